"""Tool memory, advice, and saved state."""

import os
import signal
import subprocess
import sys
import time
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest

import drills
import flank
import toy_shop
from drills import estimates, holes, watch
from flank.describing import inspect
from flank.model.parts import ModelParts
from flank.signals import Channel, CutLength, Setup


def test_a_tool_never_declared_gets_unknown():
    monitor = flank.Monitor(drills.model())
    first, second = holes(2)
    events = monitor.feed(first)
    monitor.select_tool("stranger")
    events += monitor.feed(second)
    assert [(e.tool, e.cut, e.estimate, e.advice, e.reason) for e in events] == [
        (tool, None, None, "unknown", "no_tool") for tool in (None, "stranger")
    ]


def test_each_tool_keeps_its_own_history():
    life, monitor = holes(30), drills.monitor()
    events = watch(life[:3], monitor)
    monitor.new_tool("T2", cuts_done=25)
    assert [cut.cut for cut in watch(life[25:], monitor)] == [26, 27, 28, 29, 30]
    monitor.select_tool("T1")
    assert estimates(events + watch(life[3:6], monitor)) == estimates(watch(life[:6]))


def test_a_full_table_refuses_a_tool_until_one_is_forgotten():
    monitor = drills.monitor(max_tools=1)
    monitor.new_tool("T2")
    assert watch(holes(1), monitor)[0].reason == "too_many_tools"
    monitor.forget_tool("T1")
    monitor.new_tool("T2")
    assert watch(holes(1), monitor)[0].advice == "continue"
    monitor.select_tool("T1")
    assert monitor.status().reason == "no_tool"


def test_change_comes_before_the_estimate_reaches_the_limit_and_after_a_warning():
    monitor, limit = drills.monitor(), 0.08
    monitor.set_limit(limit)
    monitor.set_warning(4)
    cuts = watch(holes(60), monitor)
    for cut in cuts:
        assert cut.low <= cut.estimate <= cut.high
        left = cut.remaining_cuts
        assert cut.advice == ("change" if left == 0 else "change_soon" if left <= 4 else "continue")
    advice = [cut.advice for cut in cuts]
    assert list(dict.fromkeys(advice)) == ["continue", "change_soon", "change"]
    assert 0.7 * limit < cuts[advice.index("change")].estimate < limit


def test_change_holds_until_the_tool_is_replaced():
    monitor = drills.monitor()
    monitor.set_limit(0.001)
    watch(holes(1), monitor)
    monitor.set_limit(None)
    (spoiled,) = holes(1)
    spoiled[2000] = np.nan
    assert [cut.advice for cut in drills.cuts(watch([*holes(1), spoiled], monitor))] == [
        "change"
    ] * 2
    monitor.new_tool("T1")
    assert watch(holes(1), monitor)[0].advice == "continue"


def test_stopping_at_any_cut_changes_no_later_estimate(tmp_path):
    stream = np.concatenate(holes(12))
    stream[:, 0] += np.linspace(0, 8, len(stream))
    whole = watch([stream])
    for done, cut in enumerate(whole, 1):
        for stop in cut.end, cut.end + 1500:
            before, after = drills.monitor(), flank.Monitor(drills.model())
            before.feed(stream[:stop])
            before.save_state(tmp_path / "state")
            after.restore_state(tmp_path / "state")
            # A cut teaches the guard as its tail ends, so one that is saved before then does not.
            assert [replace(e, warning=None) for e in after.feed(stream[stop:])] == whole[done:]


def test_a_cut_under_way_is_saved_as_made():
    before, after = drills.monitor(), flank.Monitor(drills.model())
    first, second = holes(2)
    watch([first, second[:3000]], before)
    after.restore(before.state())
    assert (after.status().cuts, after.status().advice) == (2, "unknown")


@pytest.mark.parametrize("swapped", [False, True])
def test_under_a_retrained_model_counts_survive_and_features_go(swapped):
    retrained = flank.train(drills.campaign().only(["drill01", "drill02"]))
    monitor, life = drills.monitor(), holes(8)
    watch(life[:5], monitor)
    if swapped:
        monitor.swap_model(retrained)
    else:
        state, monitor = monitor.state(), flank.Monitor(retrained)
        monitor.restore(state)
    assert (monitor.status().cuts, monitor.status().reason) == (5, "no_cut_yet")
    declared = flank.Monitor(retrained)
    declared.new_tool("T1", cuts_done=5)
    assert estimates(watch(life[5:], monitor)) == estimates(watch(life[5:], declared))


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        (("N", 1), ("kN", 1), False),
        (("", 1), ("N", 100), False),
        (("N", 100), ("N", 1), True),
        (("", 1), ("N", 1), True),
    ],
)
def test_a_swap_is_refused_if_samples_would_be_in_another_unit(before, after, is_same):
    def model(unit, scale):
        setup = Setup(1000.0, (Channel("force", unit, scale=scale),), CutLength(100))
        return flank.Model.build(ModelParts.trusting(setup))

    monitor = flank.Monitor(model(*before))
    with nullcontext() if is_same else pytest.raises(flank.FlankError, match="units"):
        monitor.swap_model(model(*after))


def test_a_damaged_state_is_refused_by_name(tmp_path):
    (tmp_path / "tools.state").write_bytes(drills.monitor().state()[:-1])
    with pytest.raises(flank.FlankError, match=r"tools\.state: .*damaged"):
        drills.monitor().restore_state(tmp_path / "tools.state")


SAVING = """
import flank, itertools, sys
monitor = flank.Monitor(flank.load(sys.argv[1]))
for cuts in itertools.count():
    for tool in range(200):
        monitor.new_tool(str(tool), cuts)
    monitor.save_state(sys.argv[2])
    if cuts == 0:
        print(flush=True)
"""


def test_a_kill_during_a_save_leaves_a_whole_state(tmp_path):
    drills.model().save(tmp_path / "model")
    for delay in np.random.default_rng(0).uniform(0, 0.02, 8):
        command = [sys.executable, "-c", SAVING, tmp_path / "model", tmp_path / "state"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as saver:
            saver.stdout.readline()
            time.sleep(delay)
            os.kill(saver.pid, signal.SIGKILL)
        monitor = drills.monitor()
        monitor.restore_state(tmp_path / "state")
        assert monitor.status().tools == 200


def test_a_new_limit_or_warning_acts_on_the_status_at_once():
    monitor = drills.monitor()
    watch(holes(5), monitor)
    for limit, warning, advice in (
        (0.01, 2, "change"),
        (None, 99, "change_soon"),
        (None, 2, "continue"),
    ):
        monitor.set_limit(limit)
        monitor.set_warning(warning)
        assert [s.advice for s in (monitor.status(), *monitor.tools())] == [advice] * 2


@pytest.fixture(scope="module")
def of_life(tmp_path_factory):
    campaign = toy_shop.campaign(tmp_path_factory.mktemp("life"), every=0, ended=range(5))
    return flank.train(campaign, toy_shop.QUICK)


def test_a_limit_far_past_training_is_refused_with_what_was_meant(of_life):
    for model, limit, message in (
        (drills.model(), 120, r"120 mm is far past .* did you mean 0\.12\?"),
        (drills.model(), 1.2, r"did you mean 0\.12\?"),
        (drills.model(), 1e9, r"what training measured$"),
        (of_life, 90, r"9,000% of life .* did you mean 0\.9\?"),
    ):
        with pytest.raises(flank.FlankError, match=message):
            flank.Monitor(model).set_limit(limit)
    with pytest.raises(flank.FlankError, match=r"campaign\.toml: wear_limit_mm: .* mean 0\.12\?"):
        flank.train(replace(drills.campaign().only("drill01"), wear_limit_mm=120))


def test_a_limit_in_shares_does_not_become_one_in_millimetres(of_life, tmp_path):
    monitor = flank.Monitor(of_life)
    monitor.set_limit(0.55)
    monitor.swap_model(flank.train(toy_shop.campaign(tmp_path), toy_shop.QUICK))
    monitor.new_tool("T1")
    monitor.set_context(feed=0.2)
    life = (toy_shop.signals(np.random.default_rng(cut), cut / 20) for cut in range(1, 21))
    assert watch(life, monitor)[-1].advice == "change"


def test_a_state_file_is_described_without_its_model(tmp_path):
    monitor, (hole,) = drills.monitor(), holes(1)
    monitor.new_tool("T2", 7)
    hole[2500:, :2] = 0
    monitor.feed(hole)
    monitor.save_state(tmp_path / "tools.state")
    assert inspect(tmp_path / "tools.state").data == {
        "kind": "state",
        "tool": "T2",
        "alarms": ("breakage",),
        "tools": [
            {"id": "T1", "cuts": 0, "change": None, "count_uncertain": False},
            {"id": "T2", "cuts": 8, "change": "breakage", "count_uncertain": False},
        ],
    }
