"""Alarms and sensor faults, none of which may ever look like a good tool."""

from dataclasses import replace

import numpy as np
import pytest

import drills
import flank
from drills import LENGTH, alarms, cuts, estimates, holes, start_of, watch
from flank.training.dataset.gathering import gather

MILLISECOND = 1_000_000


def test_a_whole_life_raises_no_alarm():
    events = watch(holes(60))
    assert [event.cut for event in events] == list(range(1, 61))


@pytest.mark.parametrize(("factor", "kind"), [(0, "breakage"), (2, "overload")])
@pytest.mark.parametrize("number", [1, 6])
def test_a_step_in_the_load_alarms_within_two_milliseconds(factor, kind, number):
    for place in np.random.default_rng(0).integers(300, LENGTH + 100, 10):
        *before, spoiled = holes(number)
        place += start_of(spoiled)
        spoiled[place:, :2] *= factor
        monitor = drills.monitor()
        watch(before, monitor)
        monitor.stream_break()
        alarm = next(e for e in monitor.feed(spoiled[: place + 20]) if e.event == "alarm")
        assert (alarm.kind, alarm.tool) == (kind, "T1")
        assert alarm.sample >= place


def overloaded(samples, factor):
    samples[:, 0] *= np.interp(
        np.arange(len(samples)) - start_of(samples), [500, 1500], [1, factor]
    )
    return samples


def test_an_alarm_latches_until_acknowledged_and_its_cut_is_not_learned():
    *good, bad, after = holes(6)
    monitor = drills.monitor()
    events = watch([*good, overloaded(bad, 1.6), bad], monitor)
    assert alarms(events) == ["overload"] * 2
    assert {(cut.advice, cut.reason) for cut in cuts(events)[4:]} == {("unknown", "alarm")}
    (cut,) = monitor.feed(after)
    assert monitor.status().alarms == ("overload",)
    monitor.acknowledge()
    assert monitor.status().alarms == ()

    unseen = drills.monitor()
    watch(good, unseen)
    unseen.count_cuts(2)
    assert estimates(unseen.feed(after)) == [pytest.approx(cut.estimate, rel=1e-4)]


@pytest.mark.parametrize(
    ("sensitivity", "factor", "expected"),
    [(1, 1.2, []), (2, 1.2, ["overload"]), (0.3, 1.6, [])],
)
def test_sensitivity_divides_the_margins(sensitivity, factor, expected):
    *good, last = holes(6)
    monitor = drills.monitor()
    watch(good, monitor)
    monitor.set_sensitivity(sensitivity)
    assert alarms(monitor.feed(overloaded(last, factor)))[:1] == expected


def test_an_announced_cut_without_load_is_a_missing_tool():
    (samples,), monitor = holes(1), drills.monitor()
    monitor.start_cut()
    assert not alarms(monitor.feed(samples))
    monitor.stream_break()
    monitor.start_cut(within=300)
    assert [(e.kind, e.sample) for e in monitor.feed(samples[:500])] == [("missing_tool", 299)]
    assert (monitor.status().cuts, monitor.status().advice) == (1, "unknown")
    monitor.start_cut()
    monitor.set_gate(False)
    assert alarms(monitor.poll()) == ["missing_tool"]


def test_without_a_trigger_a_missing_tool_is_told_from_a_breakage():
    campaign = drills.campaign().only("drill01")
    campaign = replace(
        campaign, setup=replace(campaign.setup, trigger=None), recordings=campaign.recordings[:10]
    )

    def from_contact(samples):
        return samples[start_of(samples) - 100 :]

    model = flank.Model.build(gather(campaign, read=lambda r: from_contact(campaign.read(r))).parts)
    (samples,) = holes(1)
    air, hole = np.tile(samples[:500], (9, 1)), from_contact(samples)
    for block, expected in (
        (hole, []),
        (air, ["missing_tool"]),
        (np.vstack([hole[:1000], air]), ["breakage"]),
    ):
        monitor = drills.monitor(model)
        monitor.start_cut()
        assert alarms(monitor.feed(block))[:1] == expected


def put(value, channel, count):
    def spoil(window):
        window[1000 : 1000 + count, channel] = window[1000, channel] if value is None else value

    return spoil


def saturate(channel, share):
    def spoil(window):
        window[:, channel] = np.minimum(window[:, channel], share * window[:, channel].max())

    return spoil


FAULTS = {
    "nan": put(np.nan, 2, 1),
    "nan on the trigger": put(np.nan, 0, 3200),
    "infinity": put(-np.inf, 0, 3),
    "absurd": put(1e30, 1, 1),
    "dead": put(0, 3, 3000),
    "stuck": put(None, 1, 1000),
    "stuck trigger": put(None, 0, 1000),
    "saturated": saturate(0, 0.8),
    "saturated vibration": saturate(3, 0.3),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_sensor_fault_is_counted_leaves_no_trace_and_clears(fault):
    stream = holes(6)
    FAULTS[fault](stream[3][start_of(stream[3]) :])
    monitor = drills.monitor()
    events = watch(stream, monitor)
    assert alarms(events) == ["sensor_fault"]
    spoiled = cuts(events)[3]
    assert (spoiled.cut, spoiled.estimate, spoiled.advice, spoiled.reason) == (
        4,
        None,
        "unknown",
        "sensor_fault",
    )
    assert (monitor.status().alarms, monitor.status().advice) == ((), "continue")

    unseen = drills.monitor()
    watch(stream[:3], unseen)
    unseen.count_cuts(1)
    assert estimates(events)[4:] == estimates(watch(stream[4:], unseen))


@pytest.mark.parametrize("value", [np.nan, 0.0, 3.0])
def test_a_cut_hidden_by_a_dead_trigger_channel_is_still_counted(value):
    stream = holes(3)
    stream[1][:, 0] = value
    events = watch(stream)
    assert alarms(events) == ["sensor_fault"]
    assert [(cut.cut, cut.advice) for cut in cuts(events)] == [
        (1, "continue"),
        (2, "unknown"),
        (3, "continue"),
    ]


def test_amplifiers_held_in_reset_are_no_fault():
    first, second = holes(2)
    assert [event.cut for event in watch([first, np.zeros((5 * LENGTH, 4)), second])] == [1, 2]


def test_clipping_that_training_saw_is_no_fault():
    campaign, rail = drills.campaign(), 0.8 * holes(1)[0][:, 0].max()

    def clipped(samples):
        return np.minimum(samples, np.float32([rail, np.inf, np.inf, np.inf]))

    model = flank.Model.build(gather(campaign, read=lambda r: clipped(campaign.read(r))).parts)
    assert not alarms(watch(map(clipped, holes(60)), model))


@pytest.mark.parametrize(("lost", "advice"), [(100, "continue"), (3 * LENGTH, "unknown")])
def test_a_gap_long_enough_to_hide_a_cut_makes_the_count_uncertain(lost, advice):
    first, second = holes(2)
    monitor = drills.monitor(ring_frames=len(first))
    assert not monitor.push(np.vstack([first, np.zeros((lost, 4))]))
    events = monitor.poll()
    assert monitor.push(second)
    _, gap, cut = events + monitor.poll()
    assert (gap.event, gap.start, gap.end) == ("gap", len(first), len(first) + lost)
    assert (cut.advice, cut.reason) == (advice, "count_uncertain" if lost > 100 else None)
    monitor.count_cuts(0)
    assert monitor.status().advice == "continue"


def test_samples_that_stop_arriving_are_a_fault_that_clears():
    first, second, third = holes(3)
    monitor, middle = drills.monitor(), start_of(second) + 1000
    watch([first, second[:middle]], monitor)
    for now, expected in (0, []), (9, []), (10, ["sensor_fault"]), (20, []):
        monitor.check_clock(now * MILLISECOND, 10 * MILLISECOND)
        assert alarms(monitor.poll()) == expected
    assert (monitor.status().alarms, monitor.status().advice) == (("sensor_fault",), "unknown")
    assert [cut.advice for cut in watch([second[middle:], third], monitor)] == [
        "unknown",
        "continue",
    ]
    assert monitor.status().alarms == ()


def test_silence_after_a_break_is_no_fault_until_a_cut_is_announced():
    monitor = drills.monitor()
    monitor.stream_break()
    for second in range(3):
        monitor.check_clock(second * 1000 * MILLISECOND, MILLISECOND)
    assert monitor.poll() == []
    monitor.start_cut()
    monitor.check_clock(3000 * MILLISECOND, MILLISECOND)
    assert alarms(monitor.poll()) == ["sensor_fault"]


@pytest.mark.parametrize("gain", [0.05, 20])
def test_a_signal_unlike_training_gets_no_estimate(gain):
    (samples,) = holes(1)
    samples[:, 3] *= gain
    (cut,) = cuts(watch([samples]))
    assert (cut.estimate, cut.advice, cut.reason) == (None, "unknown", "outside_training")


def collapsed(samples):
    samples[start_of(samples) + 2000 :, :2] = 0
    return samples


def test_a_broken_tool_is_to_be_changed_until_it_is_renewed_or_found_sound():
    life, monitor = holes(8), drills.monitor()
    events = watch([*life[:3], collapsed(life[3])], monitor)
    monitor.acknowledge()
    restarted = flank.Monitor(drills.model())
    restarted.restore(monitor.state())
    events += watch(life[4:6], restarted)
    assert [(c.advice, c.reason) for c in cuts(events)[3:]] == [("change", "breakage")] * 3
    restarted.relearn()
    assert [cut.advice for cut in watch(life[6:], restarted)] == ["continue"] * 2
    monitor.new_tool("T1")
    assert watch(life[:1], monitor)[0].advice == "continue"


def test_relearning_never_lifts_a_change_that_wear_caused():
    (first, second, third), monitor = holes(3), drills.monitor()
    monitor.set_limit(0.001)
    watch([first, collapsed(second)], monitor)
    monitor.set_limit(None)
    monitor.relearn()
    (cut,) = monitor.feed(third)
    assert (cut.advice, cut.reason) == ("change", "limit")


@pytest.mark.parametrize("gain", [0.3, 2.2])
def test_relearning_ends_a_lasting_alarm_and_the_guard_goes_on(gain):
    life, monitor = holes(12), drills.monitor()
    for samples in life[4:]:
        samples[:, :2] *= gain
    assert alarms(watch(life[:5], monitor)) and alarms(watch(life[5:6], monitor))
    monitor.relearn()
    events = watch(life[6:11], monitor)
    assert [event.cut for event in events] == [7, 8, 9, 10, 11]
    assert alarms(monitor.feed(collapsed(life[11]))) == ["breakage"]


def with_weak_trigger(samples):
    samples[:, 0] /= 100
    return samples


def test_cuts_that_only_other_channels_show_are_counted_as_unknown():
    life, monitor = holes(5), drills.monitor()
    watch(life[:2], monitor)
    hidden = np.vstack([with_weak_trigger(samples) for samples in life[2:4]])
    events = monitor.feed(hidden[:LENGTH])
    assert (events, monitor.status().advice, monitor.status().reason) == (
        [],
        "unknown",
        "no_trigger",
    )
    events = watch([hidden[LENGTH:], life[4]], monitor)
    assert [(e.cut, e.reason) for e in events] == [(3, "no_trigger"), (4, "no_trigger"), (5, None)]


def announced_again(monitor, air):
    monitor.start_cut()
    monitor.feed(air)
    monitor.start_cut()


def announced_before_a_break(monitor, air):
    monitor.start_cut()
    monitor.feed(air)
    monitor.stream_break()


def fed_three_times(monitor, air):
    monitor.set_gate(False)
    for _ in range(3):
        assert monitor.status().advice == "continue"
        monitor.set_gate(True)
        monitor.feed(air)
        monitor.set_gate(False)
    monitor.set_gate(True)


@pytest.mark.parametrize("tell", [announced_again, announced_before_a_break, fed_three_times])
def test_being_told_of_cuts_that_never_trigger_withdraws_continue(tell):
    (first, second), monitor = holes(2), drills.monitor()
    monitor.feed(first)
    tell(monitor, np.tile(first[:500], (6, 1)))
    assert (monitor.status().advice, monitor.status().reason) == ("unknown", "no_trigger")
    assert monitor.feed(second)[0].reason == "count_uncertain"
    monitor.count_cuts(0)
    assert monitor.status().advice == "continue"


def test_announced_cuts_that_end_in_missing_tool_leave_the_count_uncertain():
    (first, second, third), monitor = holes(3), drills.monitor()
    monitor.feed(first)
    monitor.start_cut()
    assert monitor.feed(second / 100)[0].kind == "missing_tool"
    monitor.acknowledge()
    assert monitor.feed(third)[-1].reason == "count_uncertain"


@pytest.mark.parametrize("idle_samples", [0, 500])
def test_a_swap_measures_drift_from_the_new_models_idle_level(idle_samples):
    offset, campaign = np.float32([-60, 8, 0, 0]), drills.campaign().only(["drill01", "drill02"])
    trigger = replace(campaign.setup.trigger, threshold=-50.0)
    remounted = replace(campaign, setup=replace(campaign.setup, trigger=trigger))
    retrained = flank.train(remounted, read=lambda r: campaign.read(r) + offset)
    life, monitor = [samples + offset for samples in holes(3)], drills.monitor()
    monitor.feed(np.tile(life[0][:500], (8, 1)))
    monitor.swap_model(retrained)
    life[0] = life[0][start_of(life[0] - offset) - idle_samples - 1 :]
    swapped, alone = watch(life, monitor), watch(life, retrained)
    assert [event.cut for event in swapped] == [1, 2, 3]
    assert estimates(swapped) == pytest.approx(estimates(alone), abs=1e-4)
