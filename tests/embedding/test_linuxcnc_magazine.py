"""Tool types, operations and readings under a real halrun, on the pins."""

from dataclasses import replace

import numpy as np
import pytest

import flank
from embedding.hal import ADVICE, FEED, TRAVERSE, assert_same_cuts, periods, wait_until
from flank.events import to_json
from random_models import random_cuts, random_parts, run

BLANK = "channels=thrust:torque trigger=thrust:50"
NO_TOOL, TOO_MANY_TOOLS, TOO_MANY_OPERATIONS = 2, 3, 27
MISSING_TOOL = 4
LEVEL = 1


@pytest.fixture
def blank(machine):
    machine.model, machine.source = flank.blank(["thrust", "torque"], 1000), BLANK
    return machine


@pytest.fixture
def noise():
    rng = np.random.default_rng(0)
    return lambda frames: rng.normal(0, 1, (frames, 2))


@pytest.fixture
def cut(noise):
    """Rows of a simulated cut, with its approach and its exit."""

    def rows(level=200, **commands):
        shape = np.interp(np.arange(170), [40, 50, 130, 140], [0, level, level, 0])
        return periods(shape[:, None] * [1, 0.5] + noise(170), **commands)

    return rows


def press(button, tool=1):
    rows = np.zeros((2, 2))
    return periods(rows, tool_number=tool, motion_type=TRAVERSE, **{button: [0, 1]})


def test_with_no_model_the_load_limit_gives_the_advice_across_a_restart(blank, cut):
    levels = 200 * np.r_[np.ones(5), np.linspace(1.02, 1.26, 9)]
    with blank.with_pins("setp flank.0.load-limit 1.2") as hal:
        first = hal.play(press("fresh_edge"), *map(cut, levels[:7]))
    with blank.with_pins("setp flank.0.load-limit 1.2") as hal:
        second = hal.play(*map(cut, levels[7:]))
        hal.set("load-limit", 120)
        wait_until(lambda: hal.get("limit-refused"))
    outputs = np.concatenate([first, second]).view(np.recarray)
    cuts = outputs[outputs.cut_done == 1]
    advice = [ADVICE[int(number)] for number in cuts.advice]
    assert list(dict.fromkeys(advice)) == ADVICE
    assert cuts.load[5:] == pytest.approx(levels[5:] / 200, abs=0.02)
    assert (outputs.learning[0], second.learning.any(), outputs.feed_inhibit.any()) == (1, 0, 0)


def test_each_operation_of_each_tool_has_its_own_reference(blank, cut):
    steps = [(1, 1, 100), (1, 2, 400), (2, 1, 800), (2, 2, 150), (3, 2, 300)]
    part = lambda: [cut(level, tool_number=t, operation=o) for t, o, level in steps]  # noqa: E731
    rows = [press("fresh_edge", tool) for tool in (1, 2, 3)]
    rows += [row for _ in range(4) for row in part()]
    with blank.with_pins() as hal:
        outputs = hal.play(*rows, cut(125, operation=1))
        assert (hal.get("tools"), hal.get("operations"), hal.get("warning")) == (3, 5, LEVEL)
    assert not outputs.feed_inhibit.any()
    monitor = flank.Monitor(blank.model)
    monitor.restore_state(blank.state)
    assert monitor.status().operation == "T1 1"


def test_running_out_of_tools_or_operations_is_reported(blank, cut):
    rows = [press("fresh_edge"), cut(operation=1), cut(operation=2), press("fresh_edge", 2)]
    with blank.with_pins(arguments="tools=1 operations=1") as hal:
        outputs = hal.play(*rows)
        wait_until(lambda: "raise tools=" in hal.errors.read_text())
    ends = np.cumsum([len(part) for part in rows]) - 1
    assert outputs.no_room[ends].tolist() == [0, 0, 1, 1]
    assert outputs.reason[ends[2:]].tolist() == [TOO_MANY_OPERATIONS, TOO_MANY_TOOLS]
    assert "T1: no room to learn this operation: raise operations=" in hal.errors.read_text()


def test_a_restart_in_mid_cut_counts_the_cut_once(blank, cut):
    rows = cut()
    with blank.with_pins() as hal:
        hal.play(press("fresh_edge"), cut(), rows[:80], then=FEED)
    with blank.with_pins() as hal:
        outputs = hal.play(rows[80:], cut())
    assert outputs.cuts[[0, 89, -1]].tolist() == [2, 2, 3]


@pytest.mark.parametrize("override", [0, np.nan])
def test_an_override_that_was_never_written_blinds_nothing(blank, cut, noise, override):
    broken = [cut()[:90], periods(noise(30))]
    with blank.with_pins(f"setp flank.0.override {override}") as hal:
        outputs = hal.play(press("fresh_edge"), *(cut() for _ in range(4)), *broken)
        assert hal.get("actual-feed") == 1
        for share in (0.5, 0):
            hal.set("override", share)
            wait_until(lambda share=share: hal.get("actual-feed") == share)
    assert outputs.alarm_kinds[[-31, -20]].tolist() == [0, 1]


def test_a_cut_that_ends_with_no_load_is_a_missing_tool(blank, cut):
    marks = {"start_cut": np.arange(170) == 0, "end_cut": np.arange(170) == 60}
    with blank.with_pins() as hal:
        outputs = hal.play(press("fresh_edge"), cut(**marks), cut(0, **marks)[:61])
    assert outputs.alarm_kinds[-2:].tolist() == [0, MISSING_TOOL]


def test_tools_that_take_turns_get_what_their_own_model_gives_alone(machine):
    models = {}
    for tool in (1, 12):
        parts = random_parts(tool, channels=2, samples=100, layers=(8,), context=())
        models[tool] = flank.Model.build(
            replace(parts, setup=replace(parts.setup, sample_rate_hz=1000))
        )
    models[12].save(machine.folder / "other drill.flank")
    listed = "\ufeffT10-T12\tother drill.flank  # spares too\r\n\r\n1 ./model.flank\r\n5 none"
    (machine.folder / "tools.txt").write_bytes(listed.encode())
    cuts = {tool: random_cuts(model, count=4) for tool, model in models.items()}
    cuts[5] = cuts[6] = cuts[1]

    def turn(number):
        rows = []
        for tool, made in cuts.items():
            samples = made[number][0]
            rows += [press("stream_break", tool)]
            rows += [periods(samples, tool_number=tool, start_cut=np.arange(len(samples)) == 0)]
            rows += [press("acknowledge", tool)]
        return rows

    halves = [
        [*(press("fresh_edge", tool) for tool in cuts), *turn(0), *turn(1)],
        turn(2) + turn(3),
    ]
    outputs = []
    for rows in halves:
        with machine.use(models[1]).with_pins(arguments="magazine=tools.txt") as hal:
            outputs.append(hal.play(*rows))
    outputs = np.concatenate(outputs).view(np.recarray)
    numbers = np.vstack(halves[0] + halves[1])[:, 2]
    for tool, model in models.items():
        assert_same_cuts(outputs[numbers == tool], list(map(to_json, run(model, cuts[tool]))))
    for tool in (5, 6):
        assert outputs.cuts[numbers == tool][-1] == 4
        assert np.isnan(outputs.estimate[numbers == tool]).all()


def test_a_face_mill_is_never_judged_as_a_drill(machine, real, drilling):
    hole = drilling.read(drilling.only("drill04").recordings[0])

    def milled(tool):
        return periods(3 * hole, tool_number=tool, stream_break=np.arange(len(hole)) == 0)

    with machine.use(flank.load(real.model)).with_pins() as hal:
        as_drill = hal.play(
            press("fresh_edge", 2), periods(hole, tool_number=2), milled(9), press("acknowledge", 9)
        )
    assert as_drill.alarm.any()
    (machine.folder / "tools.txt").write_text("1 model.flank\n")
    with machine.with_pins(arguments="magazine=tools.txt") as hal:
        outputs = hal.play(milled(9), milled(2))
        wait_until(lambda: "T2 has another model now" in hal.errors.read_text())
    assert not outputs.alarm.any()
    assert outputs.reason[len(hole) - 1] == NO_TOOL
    assert (outputs.cuts[-1], np.isnan(outputs.estimate).all()) == (2, True)
