"""Whole jobs: blank models, operations, a magazine, holds and overrides. All of it is simulated."""

from dataclasses import replace

import numpy as np
import pytest

import drills
import flank
import toy_shop
from drills import LENGTH, alarms, cuts, estimates, holes, start_of, watch
from flank.campaign import Campaign, CampaignWriter
from flank.signals import CutLength
from flank.training.dataset.gathering import gather

RATE, IDLE = 1000, np.array([3.0, 1.0])


def cut(level=100, length=600, ripple=1.0, seed=0, after=150):
    """Idle, a ramp to `level`, `length` samples of it, and a ramp out."""
    load = np.interp(
        np.arange(260 + length + after), np.cumsum([100, 80, length, 80]), [0, 1, 1, 0]
    )
    noise = np.random.default_rng(seed).normal(size=(len(load), 2)) * [1, 0.2]
    return IDLE + load[:, None] * [level, level / 5] + noise * np.where(load, ripple, 0.3)[:, None]


def part(count, **like):
    return [cut(seed=seed, **like) for seed in range(count)]


def broken(samples, place=400):
    return np.vstack([samples[:place], np.tile(IDLE, (len(samples) - place, 1))])


def blank(trigger=("force", 20), **options):
    monitor = flank.Monitor(flank.blank(["force", "torque"], RATE, trigger), **options)
    monitor.new_tool("T1")
    return monitor


def taught(count=5, **options):
    monitor = blank(**options)
    assert not alarms(watch(part(count), monitor))
    return monitor


def warnings(events):
    return [event.warning for event in cuts(events)]


def test_three_cuts_start_the_guard_and_the_next_edge_is_guarded_from_its_first():
    monitor, learning = blank(), []
    for samples in part(4):
        learning.append(monitor.status().learning)
        (event,) = monitor.feed(samples)
        assert (event.reason == "learning", event.advice) == (learning[-1], "unknown")
    assert learning == [True, True, True, False]
    monitor.new_tool("T1")
    alarm = monitor.feed(broken(cut()))[0]
    assert (alarm.kind, alarm.channel) == ("breakage", "force")
    assert IDLE[0] < alarm.value < alarm.limit < IDLE[0] + 100


def test_a_blank_model_is_saved_like_any_other_and_may_fall(tmp_path):
    flank.blank(["force", "torque"], RATE, ("force", -20)).save(tmp_path / "blank.flank")
    events = watch([-x for x in [*part(3), broken(cut())]], flank.load(tmp_path / "blank.flank"))
    assert (len(cuts(events)), alarms(events)) == (4, ["breakage"])


@pytest.mark.parametrize(
    "given", [([], 1), (["a", "a"], 1), (["a"], 0), (["a"], 1, ("b", 1)), (["a"], 1, ("a", 0))]
)
def test_a_blank_model_that_makes_no_sense_is_refused(given):
    with pytest.raises(flank.FlankError):
        flank.blank(*given)


def test_a_breakage_among_the_first_cuts_is_not_learned():
    monitor = blank()
    watch([cut(), broken(cut()), *part(3)], monitor)
    assert alarms(monitor.feed(broken(cut()))) == ["breakage"]


def test_a_load_that_comes_and_goes_with_each_tooth_is_no_alarm():
    teeth = 1 + 0.7 * np.sin(np.arange(len(cut(length=6000))) / 12)[:, None]
    life = [IDLE + (x - IDLE) * np.roll(teeth, 7 * i) for i, x in enumerate(part(9, length=6000))]
    assert [event.event for event in watch(life, blank())] == ["cut"] * 9


def test_without_a_trigger_the_controller_marks_both_ends():
    monitor, events = blank(None), []
    for samples in [*part(4), np.tile(IDLE, (len(cut()), 1))]:
        events += monitor.feed(samples[:100])
        monitor.start_cut()
        events += monitor.feed(samples[100:-150])
        monitor.end_cut()
    assert (len(cuts(events + monitor.poll())), alarms(events)) == (5, ["missing_tool"])


def test_each_operation_has_its_own_reference_until_the_tool_changes():
    monitor, events = blank(), []
    steps = {"spot": (40, 100), "rough": (200, 2000), "finish": (60, 900)}
    for seed in range(6):
        for name, (level, length) in steps.items():
            monitor.set_operation(name)
            events += monitor.feed(cut(level, length, seed=seed))
    assert [(e.operation, e.warning) for e in events] == [(name, None) for name in steps] * 6
    assert [event.load for event in events] == pytest.approx([1] * 18, abs=0.02)
    assert monitor.status().seconds == pytest.approx(6 * (3000 + 3 * 130) / RATE, rel=0.03)
    monitor.new_tool("T2")
    assert (monitor.status().operation, monitor.status().learning) == (None, True)
    monitor.set_operation("rough")
    assert alarms(monitor.feed(broken(cut(200, 2000)))) == ["breakage"]


def test_running_out_of_operations_is_reported_until_one_is_forgotten():
    monitor = blank(max_operations=1)
    for name, reason in ("a", "learning"), ("b", "too_many_operations"), ("a", "learning"):
        monitor.set_operation(name)
        assert monitor.feed(cut())[0].reason == reason
    monitor.forget_operation("a")
    monitor.set_operation("b")
    assert monitor.feed(cut())[0].reason == "learning"


@pytest.mark.parametrize(
    ("change", "warning"),
    [({"level": 75}, "level"), ({"level": 125}, "level"), ({"ripple": 1.6}, "ripple")],
)
def test_a_lasting_change_warns_once_and_so_does_not_stop(change, warning):
    events = watch([*part(8, **change), *part(2, **change)], taught())
    assert (alarms(events), warnings(events)) == ([], [warning] + [None] * 9)


def test_a_small_step_in_mid_cut_warns_of_shape():
    samples = cut()
    samples[600:] = IDLE + 1.15 * (samples[600:] - IDLE)
    assert [event.warning for event in taught().feed(samples)] == ["shape"]


def test_three_light_cuts_do_not_make_the_usual_ones_alarm():
    assert not alarms(watch([*part(3, level=80), *part(6)], taught()))


@pytest.mark.parametrize(("acknowledges", "stops"), [(True, 3), (False, 6)])
def test_only_acknowledged_overloads_become_the_reference(acknowledges, stops):
    monitor, events = taught(), []
    for samples in part(6, level=190):
        events += monitor.feed(samples)
        if acknowledges:
            monitor.acknowledge()
    assert alarms(events) == ["overload"] * stops
    assert cuts(events)[-1].load == pytest.approx(1.9, abs=0.03)


def test_a_broken_tool_teaches_only_after_relearn():
    monitor = taught()
    for samples in part(5, level=35):
        assert alarms(monitor.feed(samples)) == ["breakage"]
        monitor.acknowledge()
    monitor.relearn()
    events = watch(part(4, level=35), monitor)
    assert [event.load for event in events] == pytest.approx([0.35] * 4, abs=0.02)


def test_the_load_limit_advises_only_from_an_edges_first_cuts():
    monitor, levels = blank(), [100] * 3 + [104, 109, 114, 119, 126, 131, 100]
    monitor.set_load_limit(1.3)
    advice = [event.advice for event in watch(map(cut, levels), monitor)]
    assert advice == ["unknown"] * 3 + ["continue"] * 4 + ["change_soon", "change", "change"]
    monitor.new_tool("T1", cuts_done=50)
    (event,) = monitor.feed(cut())
    assert (event.load, event.advice, event.reason) == (None, "unknown", "no_first_cuts")


def test_the_band_holds_a_good_cut_and_is_what_an_overload_crosses():
    assert blank().band() is None
    monitor, samples = taught(), cut()
    band, start = monitor.band(), int(np.argmax(samples[:, 0] > 20))
    bins = np.searchsorted(band.samples, np.arange(len(samples) - start), side="right") - 1
    assert np.all((band.low[bins] < samples[start:, 0]) & (samples[start:, 0] < band.high[bins]))
    samples[:, 0] *= np.interp(np.arange(len(samples)), [200, 700], [1, 2])
    alarm = monitor.feed(samples)[0]
    assert alarm.value > alarm.limit == band.high[bins[alarm.sample - 5 * len(samples) - start]]


def at_feeds(samples, *stretches):
    """Blocks with their overrides: so many samples at each feed, and the last to the end."""
    feed = np.concatenate([np.full(count, share, float) for share, count in stretches])
    position = np.cumsum(feed).astype(int)
    feed, position = feed[position < len(samples)], position[position < len(samples)]
    rest = samples[:50].mean(0)
    loads = rest + feed[:, None] ** 0.8 * (samples[position] - rest)
    changes = np.flatnonzero(np.diff(feed)) + 1
    return list(zip(feed[np.r_[0, changes]], np.split(loads, changes), strict=True))


def run(monitor, blocks, size=10**9):
    events = []
    for share, block in blocks:
        monitor.set_override(share)
        events += watch(np.split(block, range(size, len(block), size)), monitor)
    return events


HOLD, ENDLESS = (0, 2000), 10**5


@pytest.mark.parametrize("stretch", [HOLD, (0.1, 900), (0.7, 400), (1.3, 200)])
def test_a_change_of_feed_stops_nothing_however_the_stream_is_split(stretch):
    blocks = at_feeds(cut(), (1, 350), stretch, (1, ENDLESS))
    (event,) = run(taught(), blocks)
    assert (event.cut, event.warning, event.load) == (6, None, pytest.approx(1, abs=0.02))
    assert [run(taught(), blocks, size) for size in (1, 7)] == [[event]] * 2


def test_in_a_hold_an_overload_and_a_bad_sample_still_alarm():
    for value, kind in (300, "overload"), (np.nan, "sensor_fault"):
        blocks = at_feeds(cut(), (1, 350), HOLD, (1, ENDLESS))
        blocks[1][1][1500:1504, 0] = value
        assert alarms(run(taught(), blocks))[:1] == [kind]


def test_an_override_stuck_at_zero_is_a_fault_in_every_cut_and_each_is_counted():
    monitor = taught()
    monitor.set_override(0)
    events = watch(part(3), monitor)
    assert (alarms(events).count("sensor_fault"), len(cuts(events))) == (3, 3)


def test_a_slow_sensor_needs_its_lag_set():
    for lag, expected in (0.07, ["sensor_fault"]), (0.5, []):
        monitor = taught()
        monitor.set_lag(lag)
        before, held, _ = at_feeds(cut(), (1, 350), HOLD, (1, ENDLESS))
        held[1][:, 0] += 100 * np.exp(-np.arange(2000) / (0.5 * RATE))
        assert alarms(run(monitor, [before, held])) == expected


def test_a_steady_override_keeps_the_estimate_and_a_hold_gives_none():
    *good, last = holes(6)
    plain = watch([*good, last])[-1]
    for stretches in [(0.7, ENDLESS)], [(1, start_of(last) + 900), HOLD, (1, ENDLESS)]:
        monitor = drills.monitor()
        monitor.set_lag(0.001)
        watch(good, monitor)
        (event,) = run(monitor, at_feeds(last, *stretches))
        if len(stretches) == 1:
            assert event.end - event.start == pytest.approx(LENGTH / 0.7, abs=2)
            assert event.estimate == pytest.approx(plain.estimate, rel=0.1)
        else:
            assert (event.end - event.start, event.reason) == (LENGTH + HOLD[1], "override")


def test_a_restart_in_mid_cut_counts_it_once_and_keeps_the_guard():
    before, after, samples = taught(), blank(), cut()
    before.feed(samples[:400])
    after.restore(before.state())
    events = watch([samples[400:], broken(cut())], after)
    assert (alarms(events), after.status().cuts) == (["breakage"], 7)


def test_windows_that_repeat_stop_for_an_overload_but_may_end_anywhere():
    monitor = flank.Monitor(flank.blank(["force", "torque"], RATE, ("force", 20), 50))
    monitor.new_tool("T1")
    assert not alarms(watch([cut(), broken(cut()), cut(length=2000), cut(length=90)], monitor))
    assert alarms(monitor.feed(cut(level=300)))[:1] == ["overload"]


@pytest.fixture(scope="module")
def other_type():
    """Another type of drill, with twice the load."""
    campaign = drills.campaign().only(["drill01", "drill02"])
    return flank.train(campaign, toy_shop.QUICK, read=lambda row: 2 * campaign.read(row))


@pytest.mark.parametrize("restart", [None, "added first", "added later", "absent once"])
def test_two_types_taking_turns_get_the_estimates_that_each_gets_alone(other_type, restart):
    lives = {"A": holes(8), "B": [2 * samples for samples in holes(8)]}
    monitor, events = flank.Monitor(drills.model()), []
    monitor.add_model("big", other_type)
    monitor.new_tool("A")
    monitor.new_tool("B", model="big")
    for number in range(8):
        for tool, life in lives.items():
            monitor.select_tool(tool)
            events += monitor.feed(life[number]) + monitor.stream_break()
        if restart and number == 3:
            state, monitor = monitor.state(), flank.Monitor(drills.model())
            if restart == "added first":
                monitor.add_model("big", other_type)
            monitor.restore(state)
            if restart == "absent once":
                assert (monitor.status().model, monitor.status().reason) == ("big", "no_model")
                monitor.restore(monitor.state())
            if restart != "added first":
                monitor.add_model("big", other_type)
    for tool, model in ("A", drills.model()), ("B", other_type):
        alone = drills.monitor(model)
        expected = [e for x in lives[tool] for e in alone.feed(x) + alone.stream_break()]
        assert None not in estimates(expected)
        assert [replace(e, tool="T1", model=None) for e in events if e.tool == tool] == expected


def test_a_tool_with_no_model_is_guarded_and_counted_but_never_judged():
    monitor, life = flank.Monitor(drills.model()), [3 * samples for samples in holes(5)]
    monitor.new_tool("mill", model="none")
    life[4][start_of(life[4]) + 2000 :] = 0
    events = watch(life, monitor)
    assert (estimates(events), alarms(events)) == ([None] * 5, ["breakage"])
    assert all(event.load for event in cuts(events)[:4])


def test_a_model_that_does_not_fit_the_magazine_is_refused(other_type):
    monitor = drills.monitor()
    monitor.add_model("big", other_type)
    for name, model, message in (
        ("big", other_type, "taken"),
        ("none", other_type, "taken"),
        ("odd", flank.blank(["force"], RATE), "other channels"),
    ):
        with pytest.raises(flank.FlankError, match=message):
            monitor.add_model(name, model)
    with pytest.raises(flank.FlankError, match="no model 'bigg'"):
        monitor.new_tool("T2", model="bigg")


def test_each_model_has_its_own_limit(other_type):
    monitor = drills.monitor()
    monitor.add_model("same", drills.model())
    monitor.set_limit(0.001, model="same")
    monitor.new_tool("T2", model="same")
    assert monitor.feed(holes(1)[0])[0].advice == "change"
    monitor.select_tool("T1")
    assert monitor.feed(holes(1)[0])[0].advice == "continue"


def test_settings_match_within_a_tolerance(tmp_path):
    monitor = flank.Monitor(flank.Model.build(gather(toy_shop.campaign(tmp_path)).parts))
    for feed, learning in (0.2, False), (0.2001, False), (0.215, True):
        monitor.set_context(feed=feed)
        assert monitor.status().learning == learning


def test_training_learns_each_operations_length_and_reference(tmp_path):
    writer = CampaignWriter(
        Campaign(tmp_path, replace(toy_shop.SETUP, cut=CutLength(), context=()))
    )
    steps = {"spot": (60, 200), "rough": (200, 1500)}
    rows = [(name, cut(*like, seed=seed)) for seed in range(4) for name, like in steps.items()]
    for _, samples in rows:
        writer.add("T1", samples)
    table = "".join(
        f"T1,{row.file},{name}\n"
        for row, (name, _) in zip(writer.campaign.recordings, rows, strict=True)
    )
    (tmp_path / "recordings.csv").write_text("tool,file,operation\n" + table)
    model = flank.train(tmp_path)
    events = list(flank.replay(model, flank.load_campaign(tmp_path)))
    assert [event.operation for event in events] == list(steps) * 4
    for event in events:
        loaded = steps[event.operation][1] + 145  # with most of its ramps
        assert event.end - event.start == pytest.approx(0.8 * loaded, rel=0.05)
    monitor = drills.monitor(model)
    monitor.set_operation("rough")
    assert alarms(monitor.feed(broken(cut(*steps["rough"])))) == ["breakage"]


def test_a_slow_entry_in_a_new_operation_is_not_taken_for_drift():
    monitor = taught()
    monitor.new_tool("T2")
    monitor.stream_break()
    load = np.interp(np.arange(16_000), [500, 4500, 15_000, 15_100], [0, 40, 40, 0])
    assert len(cuts(monitor.feed(IDLE + np.outer(load, [1, 0.2])))) == 1


def test_a_load_that_is_first_seen_on_a_worn_edge_is_unknown():
    monitor = taught()
    monitor.set_load_limit(1.5)
    assert cuts(watch([cut(level) for level in range(103, 125, 3)], monitor))[-1].load > 1.2
    monitor.set_operation("named late")
    last = cuts(watch(part(5, level=124), monitor))[-1]
    assert (last.load, last.advice, last.reason) == (None, "unknown", "no_first_cuts")


def test_a_tool_that_breaks_while_the_guard_learns_is_never_told_to_continue():
    monitor = blank()
    monitor.set_load_limit(1.3)
    events = cuts(watch([*part(2), broken(cut()), *part(6, level=30)], monitor))
    assert {event.advice for event in events} == {"unknown"}


def test_a_fresh_edge_keeps_the_model_of_the_last():
    monitor = blank()
    monitor.new_tool("F", model="none")
    monitor.new_tool("F")
    assert monitor.status().model == "none"
    monitor.new_tool("F", model="")
    assert monitor.status().model is None


@pytest.mark.parametrize("share", [0.05, 0.1, 0.15, 0.19])
@pytest.mark.parametrize("before", [0, 150, 350, 750])
def test_a_good_cut_at_a_crawl_stops_nothing(share, before):
    blocks = at_feeds(cut(), (1, before), (share, ENDLESS))
    assert not alarms(run(taught(), blocks))


@pytest.mark.parametrize("share", [0.1, 0.15])
def test_a_breakage_at_a_crawl_alarms(share):
    blocks = at_feeds(broken(cut(), 500), (1, 350), (share, ENDLESS))
    assert alarms(run(taught(), blocks)) == ["breakage"]


def test_an_override_stuck_at_a_crawl_is_a_fault_in_every_cut_and_each_is_counted():
    monitor = taught()
    monitor.set_override(0.1)
    events = watch(part(3), monitor)
    assert (alarms(events).count("sensor_fault"), len(cuts(events))) == (3, 3)


@pytest.mark.parametrize("window", [(), (50,)])
def test_without_a_trigger_a_cut_held_from_end_to_end_is_a_fault(window):
    for first, expected in (0, ["sensor_fault"]), (1, []):
        monitor = flank.Monitor(flank.blank(["force", "torque"], RATE, None, *window))
        monitor.new_tool("T1")
        monitor.set_override(first)
        events = monitor.feed(cut()[:100])
        monitor.start_cut()
        events += monitor.feed(cut()[100:420])
        monitor.set_override(0)
        events += monitor.feed(cut(level=0))
        monitor.end_cut()
        assert alarms(events + monitor.poll()) == expected


@pytest.mark.parametrize(("model", "is_added"), [("none", False), ("mill", True), ("mill", False)])
def test_a_tool_that_was_never_declared_keeps_its_model_over_a_restart(model, is_added):
    before, after = blank(), blank()
    for monitor in [before, after] if is_added else [before]:
        monitor.add_model("mill", flank.blank(["force", "torque"], RATE, ("force", 30)))
    before.select_tool("F", model=model)
    after.restore(before.state())
    assert (after.status().tool, after.status().model) == ("F", model if is_added else "none")


def test_a_second_relearn_teaches_one_tool_and_leaves_the_others_guarded():
    monitor, stepped = blank(), cut()
    stepped[500:] = IDLE + 0.3 * (stepped[500:] - IDLE)
    for tool in "T2", "T1":
        monitor.new_tool(tool)
        monitor.set_operation("shared")
        watch(part(4), monitor)
    for expected in ["breakage"], []:
        monitor.acknowledge()
        monitor.relearn()
        assert alarms(monitor.feed(stepped)) == expected
    assert not alarms(monitor.feed(stepped))
    monitor.select_tool("T2")
    monitor.set_operation("shared")
    assert alarms(monitor.feed(broken(cut()))) == ["breakage"]


def test_a_drill_that_breaks_at_a_crawl_alarms_and_a_sound_one_does_not():
    *good, last = holes(7)
    start = start_of(last)
    for place, expected in (len(last), []), (start + 2000, ["breakage"]):
        monitor, samples = drills.monitor(), last.copy()
        watch(good, monitor)
        samples[place:] = last[:50].mean(0)
        blocks = at_feeds(samples, (1, start + 900), (0.15, ENDLESS))
        assert alarms(run(monitor, blocks)) == expected
