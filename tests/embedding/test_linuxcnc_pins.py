"""The component under a real halrun, with real drills on its pins at the servo rate."""

import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import flank
from embedding.hal import ADVICE, TRAVERSE, assert_same_cuts, periods, wait_until
from embedding.tools import flank_monitor
from flank.events import to_json
from flank.signals import Channel
from random_models import random_cuts, random_parts, run

BREAKAGE, SENSOR_FAULT = 1, 8
NO_TOOL = 2


@pytest.fixture
def drills(machine, real):
    return machine.use(flank.load(real.model))


@pytest.fixture(scope="module")
def holes(drilling):
    return lambda tool: [drilling.read(recording) for recording in drilling.only(tool).recordings]


def pause(tool=1, **commands):
    """Two periods between moves, with `commands` in the second."""
    pulses = {name: [0, value] for name, value in commands.items()}
    return periods(np.zeros((2, 2)), tool_number=tool, motion_type=TRAVERSE, **pulses)


def hole(samples, tool=1):
    """A recording as a stream of its own, and a pause."""
    is_first = np.arange(len(samples)) == 0
    return np.vstack([periods(samples, tool_number=tool, stream_break=is_first), pause(tool)])


def monitored(drills, recordings):
    files = [drills.folder / f"{number:02}.npy" for number in range(len(recordings))]
    for file, samples in zip(files, recordings, strict=True):
        np.save(file, samples)
    return flank_monitor(drills.folder / "model.flank", *files)


def test_a_real_drill_gets_the_estimates_of_flank_monitor(drills, holes):
    with drills.with_pins() as hal:
        outputs = hal.play(pause(fresh_edge=1), *map(hole, holes("drill03")))
    events = monitored(drills, holes("drill03"))
    assert_same_cuts(outputs, events)
    assert outputs.change_tool[-1]

    alarm = next(event for event in events if event["event"] == "alarm")
    stopped = outputs[outputs.feed_inhibit == 1][0]
    assert (stopped.cuts, stopped.frames - 1) == (int(alarm["file"][-6:-4]) + 1, alarm["sample"])


def test_each_tool_number_has_its_own_history(drills, holes):
    tools = {7: holes("drill03")[:4], 2**31 - 1: holes("drill04")[:4]}
    rows = [pause(number, fresh_edge=1) for number in tools]
    rows += [hole(tools[number][turn], number) for turn in range(4) for number in tools]
    with drills.with_pins() as hal:
        outputs = hal.play(*rows, pause(7), pause(7, fresh_edge=1), hole(tools[7][0], 7))
    numbers = np.vstack(rows)[:, 2]
    for number, recordings in tools.items():
        assert_same_cuts(outputs[: len(numbers)][numbers == number], monitored(drills, recordings))
    back, renewed = outputs[len(numbers)], outputs[len(numbers) + 4 :]
    assert (back.cuts, back.estimate) == (4, outputs.estimate[: len(numbers)][numbers == 7][-1])
    assert_same_cuts(renewed, monitored(drills, tools[7][:1]))


def broken(samples):
    return np.vstack([samples[:70], 0.01 * samples[70:]])


def test_a_breakage_holds_the_feed_until_acknowledged(drills, holes):
    first, second = holes("drill04")[:2]
    held_button = periods(broken(second), acknowledge=1)
    parts = [pause(fresh_edge=1), hole(first), held_button, pause(2), pause(2, fresh_edge=1)]
    with drills.with_pins() as hal:
        outputs = hal.play(*parts, pause(2, acknowledge=1))
    alarm = next(e for e in monitored(drills, [first, broken(second)]) if e["event"] == "alarm")
    assert alarm["kind"] == "breakage"
    period = len(np.vstack(parts[:2])) + alarm["sample"]
    assert np.flatnonzero(outputs.feed_inhibit).tolist() == list(range(period, len(outputs) - 1))
    assert (outputs[period].alarm, outputs[period].alarm_kinds) == (1, BREAKAGE)


@pytest.mark.parametrize("declared_only", [False, True])
def test_tools_that_were_never_declared_are_unknown(drills, holes, declared_only):
    sound = holes("drill04")[0]
    parts = [pause(0, fresh_edge=1), hole(sound, 0), pause(-1, fresh_edge=1), hole(sound, -1)]
    parts.append(hole(broken(sound), 5))
    with drills.with_pins(f"setp flank.0.declared-only {declared_only}") as hal:
        outputs = hal.play(*parts, pause(5, fresh_edge=1), hole(sound, 5))
    undeclared = outputs[: len(np.vstack(parts))]
    assert set(zip(undeclared.advice, undeclared.reason, strict=True)) == {(0, NO_TOOL)}
    assert np.isnan(undeclared.estimate).all()
    assert undeclared.feed_inhibit.any() != declared_only
    assert (outputs.cuts[-1], ADVICE[int(outputs.advice[-1])]) == (1, "continue")


def test_only_feed_moves_are_watched(drills, holes):
    sound = holes("drill04")[0]
    moves = [periods(broken(sound), motion_type=kind) for kind in (0, 1, 4, 5)]
    with drills.with_pins() as hal:
        outputs = hal.play(pause(fresh_edge=1), *moves, periods(sound, motion_type=3))
    assert not outputs.cuts[: -len(sound)].any()
    assert (outputs.cuts[-1], outputs.feed_inhibit.any()) == (1, False)


@pytest.mark.parametrize("stop", [True, False])
def test_the_feed_does_not_restart_when_a_sensor_recovers(drills, stop):
    idle = np.random.default_rng(0).normal(drills.model.sections["idle.level"], 0.1, (100, 2))
    idle[10, 1] = np.nan
    with drills.with_pins(f"setp flank.0.stop-on-fault {stop}") as hal:
        outputs = hal.play(periods(idle), pause(acknowledge=1))
    assert outputs.sensor_fault[[9, 10, 99]].tolist() == [0, 1, 0]
    assert outputs.feed_inhibit[[9, 10, 99, -1]].tolist() == [0, stop, stop, 0]
    assert not outputs.alarm.any()


def test_settings_and_other_reasons_to_stop(drills, holes):
    settings = ["limit 0.6", "warning-cuts 4", "uncounted-cuts 3", "sensitivity nan"]
    with drills.with_pins(*(f"setp flank.0.{setting}" for setting in settings)) as hal:
        outputs = hal.play(pause(fresh_edge=1), *map(hole, holes("drill04")[3:9]))
        hal.set("add-cuts", 1)
        hal.set("inhibit-in", 1)
        wait_until(lambda: hal.get("cuts") == 12 and hal.get("feed-inhibit"))
    monitor = flank.Monitor(drills.model)
    monitor.set_limit(0.6)
    monitor.set_warning(4)
    monitor.new_tool("T1", 3)
    events = [e for h in holes("drill04")[3:9] for e in monitor.feed(h) + monitor.stream_break()]
    assert {"change_soon", "change"} <= {event.advice for event in events}
    assert_same_cuts(outputs, list(map(to_json, events)))


def test_context_marked_cuts_and_names_that_hal_cannot_spell(machine):
    parts = random_parts(3, channels=2, samples=100, layers=(8,), follows_feed=True)
    setup = replace(parts.setup, channels=(Channel("Kraft in N"), Channel("x" * 40)))
    model = flank.Model.build(replace(parts, setup=setup))
    cuts = random_cuts(model, count=3)
    rows = [periods(np.zeros((2, 2 + len(setup.context))), fresh_edge=[0, 1], motion_type=TRAVERSE)]
    for samples, context in cuts:
        values = [
            c.categories.index(context[c.name]) if c.categories else context[c.name]
            for c in setup.context
        ]
        signals = np.hstack([samples, np.tile(values, (len(samples), 1))])
        rows.append(periods(signals, start_cut=np.arange(len(samples)) == 0))
    pins = ["channel-0", "channel-1", *(f"context.{name}" for name in setup.context_names)]
    with machine.use(model).with_pins(channels=pins) as hal:
        outputs = hal.play(*rows)
    assert_same_cuts(outputs, list(map(to_json, run(model, cuts))))


def saved(drills, tool="T1"):
    """What the state file says of a tool, as Python reads it."""
    monitor = flank.Monitor(drills.model)
    if drills.state.exists():
        monitor.restore_state(drills.state)
    monitor.select_tool(tool)
    return monitor.status()


@pytest.mark.parametrize("killed", [False, True])
def test_tools_outlive_the_session(drills, holes, killed):
    recordings = holes("drill04")[:5]
    with drills.with_pins() as hal:
        before = hal.play(pause(fresh_edge=1), *map(hole, recordings[:3]))
        if killed:
            last = pytest.approx(before.estimate[-1], abs=1e-6)
            wait_until(lambda: saved(drills).estimate == last)
            hal.kill()
    with drills.with_pins() as hal:
        stuck_button = periods(np.zeros((5, 2)), fresh_edge=1, motion_type=TRAVERSE)
        after = hal.play(stuck_button, *map(hole, recordings[3:]))
    assert (after.cuts[0], after.estimate[0]) == (before.cuts[-1], before.estimate[-1])
    both = np.concatenate([before, after]).view(np.recarray)
    assert_same_cuts(both, monitored(drills, recordings))


def file_calls(hal):
    """The reads and writes so far of each thread that LinuxCNC's real-time process has started."""
    names = Path(f"/proc/{hal.process.pid}/root/proc").glob("[0-9]*/task/*/comm")
    (process,) = [name.parents[2] for name in names if name.read_text() == "flank-saver\n"]
    return {
        (thread.name, (thread / "comm").read_text().strip()): (thread / "io").read_text()
        for thread in (process / "task").iterdir()
        if thread.name != process.name
    }


def test_only_the_saver_touches_files(drills, holes):
    with drills.with_pins() as hal:
        hal.shell("sleep 0.1")  # LinuxCNC's own messages are written late
        before = file_calls(hal)
        hal.play(pause(fresh_edge=1), hole(holes("drill04")[0]))
        wait_until(lambda: saved(drills).estimate is not None)
        after = file_calls(hal)
    assert before.keys() == after.keys()
    assert [name for tid, name in before if before[tid, name] != after[tid, name]] == [
        "flank-saver"
    ]


def test_a_kill_forgets_neither_an_alarm_nor_its_cut(drills, holes):
    with drills.with_pins() as hal:
        hal.play(pause(fresh_edge=1), periods(broken(holes("drill04")[0])[:90]))
        wait_until(lambda: saved(drills).alarms)
        hal.kill()
    with drills.with_pins() as hal:
        outputs = hal.play(pause(), pause(acknowledge=1))
    assert outputs.feed_inhibit.tolist() == [1, 1, 1, 0]
    assert (outputs.cuts[-1], ADVICE[int(outputs.advice[-1])]) == (1, "change")


def test_a_state_that_cannot_be_saved_shows_until_it_can(drills, holes):
    folder = drills.folder / "tools"

    def make_folder():
        folder.mkdir()
        folder.chmod(0o777)

    make_folder()
    drills.state = folder / "kept"
    with drills.with_pins(arguments="state=tools/kept") as hal:
        hal.shell("true")
        shutil.rmtree(folder)
        outputs = hal.play(pause(fresh_edge=1), hole(holes("drill04")[0]))
        wait_until(lambda: hal.get("state-fault"))
        make_folder()
        wait_until(lambda: not hal.get("state-fault") and saved(drills).cuts == 1)
    assert hal.errors.read_text().count("tools/kept: cannot be written") == 1
    assert np.isfinite(outputs.estimate[-1])
