"""Finding cuts as machines really make them: blips, ripple, drift, pecks, gates and breaks."""

from dataclasses import replace

import numpy as np
import pytest

import drills
import flank
from drills import LENGTH, alarms, cuts, estimates, holes, start_of, watch
from flank.campaign import Campaign, Recording
from flank.model.parts import Idle, ModelParts
from flank.signals import Channel, Context, CutLength, Setup, Trigger
from flank.training.dataset.gathering import gather

SETUP = Setup(1000, (Channel("F"),), CutLength(1000), Trigger("F", 10))


def bare(setup=SETUP, idle=0.0, **parts):
    level = Idle(np.array([idle]), np.array([0.5]))
    return drills.monitor(flank.Model.build(ModelParts.trusting(setup, idle=level, **parts)))


def steps(*levels_and_lengths):
    return np.repeat(levels_and_lengths[::2], levels_and_lengths[1::2]).astype(float)


def spans(events):
    return [(cut.cut, cut.start, cut.end) for cut in cuts(events)]


def test_a_cut_runs_from_the_first_sample_past_the_threshold_for_its_length():
    monitor = bare()
    assert monitor.feed(steps(0, 50, 10, 5, 10.001, 999)) == []
    assert spans(monitor.feed([30])) == [(1, 55, 1055)]


@pytest.mark.parametrize("width", [1, 2, 3, 5])
def test_a_blip_is_no_cut(width):
    assert spans(bare().feed(steps(0, 50, 500, width, 0, 100, 50, 1000))) == [
        (1, 150 + width, 1150 + width)
    ]


def test_a_dip_ripple_and_a_long_exit_start_no_second_cut():
    ripple = 10 + 3 * np.sin(np.arange(3000) / 20)
    hole = np.concatenate([steps(0, 10, 50, 450, 0, 100, 50, 900), ripple, steps(0, 30)])
    assert spans(bare().feed(np.tile(hole, 2))) == [(1, 10, 1010), (2, 4500, 5500)]


def test_the_idle_level_need_not_be_zero():
    assert len(bare(idle=5.5).feed(np.tile(steps(5.5, 40, 30, 1100), 3))) == 3


def test_a_trigger_may_be_falling():
    monitor = bare(replace(SETUP, trigger=Trigger("F", -10, falling=True)))
    assert spans(monitor.feed(steps(0, 5, -50, 1100, 0, 50, -50, 1000))) == [
        (1, 5, 1005),
        (2, 1155, 2155),
    ]


def test_a_break_in_the_window_counts_a_cut_without_an_estimate():
    first, second = holes(2)
    monitor = drills.monitor()
    monitor.feed(first[: start_of(first) + 2000])
    (cut,) = monitor.stream_break()
    assert (cut.cut, cut.estimate, cut.advice, cut.reason) == (1, None, "unknown", "interrupted")
    assert spans(monitor.feed(second)) == [(2, start_of(second), start_of(second) + LENGTH)]


def test_an_aborted_cut_is_reported_as_short_and_swallows_no_later_one():
    events = bare(short_share=0.2).feed(steps(0, 5, 50, 300, 0, 250, 50, 1000))
    assert [(cut.reason, cut.start) for cut in events] == [("short_cut", 5), ("learning", 555)]


def test_the_length_follows_the_context_as_the_cut_starts():
    length = CutLength(thickness_mm=10, feed_mm_per_rev="feed", spindle_rpm=6000)
    monitor = bare(replace(SETUP, cut=length, context=(Context("feed"),)), samples=700)
    found = monitor.feed(steps(50, 2000, 0, 50))
    for feed in 0.2, 0.11, 0:
        monitor.set_context(feed=feed)
        found += monitor.feed(steps(50, 100))
        monitor.set_context(feed=1)
        found += monitor.feed(steps(50, 1000, 0, 50))
    assert [cut.end - cut.start for cut in found] == [700, 500, 909, 700]
    assert (found[0].reason, found[3].reason) == ("no_context", "outside_training")


def test_without_a_trigger_the_controller_marks_the_start():
    monitor = bare(replace(SETUP, trigger=None))
    assert monitor.feed(steps(50, 1500)) == []
    monitor.start_cut()
    assert spans(monitor.feed(steps(50, 1500))) == [(1, 1500, 2500)]


def test_pecks_are_one_cut_whose_count_pauses():
    monitor = bare(replace(SETUP, cut=CutLength(1000, retract_s=0.5)))
    hole = np.concatenate([np.tile(steps(50, 300, 0, 400), 5), steps(0, 200)])
    # Each retract's first sample still counts, and the last pecks belong to the tail.
    assert spans(monitor.feed(np.tile(hole, 2))) == [(1, 0, 2197), (2, 3700, 5897)]
    (short,) = monitor.feed(steps(50, 300, 0, 600))
    assert short.reason == "short_cut"


def test_a_closed_gate_ignores_rapids_and_pauses_a_peck():
    monitor, events = bare(replace(SETUP, cut=CutLength(1000, retract_s=0.5))), []
    for is_open, samples in (False, 2000), (True, 600), (False, 300), (True, 600):
        monitor.set_gate(is_open)
        events += monitor.feed(steps(50 if is_open else np.nan, samples))
    assert spans(events) == [(1, 2000, 3300)]
    assert not alarms(events)


def learned_from(recordings, setup):
    rows = [Recording("T", str(i), i) for i in range(len(recordings))]
    campaign = Campaign("memory", setup, tuple(rows))
    return flank.Model.build(gather(campaign, read=lambda row: recordings[row.path]).parts)


def pecked(samples):
    """The hole with three retracts, in which the load eases off and comes back."""
    ease = np.concatenate([np.linspace(1, 0, 60), np.zeros(700), np.linspace(0, 1, 60)])[:, None]
    parts = np.split(samples, start_of(samples) + np.array([900, 1500, 2900]))
    idle = np.tile(samples[:410], (2, 1))
    retracts = [ease * part[-1] + (1 - ease) * idle for part in parts[:-1]]
    joined = [x for pair in zip(parts, [*retracts, idle], strict=True) for x in pair]
    return np.concatenate(joined).astype("f4")


def test_a_guard_trained_on_pecks_takes_no_retract_for_a_breakage():
    setup = drills.campaign().setup
    recordings = [pecked(samples) for samples in holes(20)]
    model = learned_from(recordings[:10], replace(setup, cut=replace(setup.cut, retract_s=0.1)))
    events = watch(recordings[10:], model)
    assert [(event.event, event.reason) for event in events] == [("cut", "no_network")] * 10


@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize("resets", [False, True])
def test_drift_is_taken_out_and_a_reset_is_no_alarm(direction, resets):
    clean = holes(40)
    drifted, level = [], 0
    for number, samples in enumerate(clean):
        level = 0 if resets and number % 20 == 0 else level
        ramp = level + direction * 0.6 * np.linspace(0, 1, len(samples))
        drifted.append(samples + ramp[:, None] * [1, 0.2, 0, 0])
        level = ramp[-1]
    assert abs(level) > 10, "far enough to hold the trigger, or to hide the entry"
    events, expected = watch(drifted), watch(clean)
    assert not alarms(events)
    np.testing.assert_allclose([c.start for c in events], [c.start for c in expected], atol=30)
    np.testing.assert_allclose(estimates(events), estimates(expected), atol=0.003)


@pytest.mark.parametrize("level", [-3, -8, -11, -14, -40, 8, 40])
def test_a_reset_from_any_level_starts_no_cut(level):
    drift = np.linspace(0, level, 60_000)
    stream = np.concatenate([drift, steps(0, 300, 50, 1000)])
    assert spans(bare().feed(stream)) == [(1, 60_300, 61_300)]


def test_a_slow_entry_is_not_taken_for_drift():
    stream = np.concatenate([steps(0, 1000), np.linspace(0, 10, 400), steps(10.5, 1000)])
    assert spans(bare().feed(stream)) == [(1, 1400, 2400)]


def test_a_dead_recording_does_not_move_the_next_ones_threshold():
    monitor = bare(idle=5.5)
    monitor.feed(steps(0, 5000))
    monitor.stream_break()
    assert spans(monitor.feed(steps(2, 1, 5.5, 99, 30, 1000))) == [(1, 100, 1100)]
