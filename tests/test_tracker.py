"""What the tracker makes of a toy tool's life, and of readings under a microscope."""

import struct
import zlib
from dataclasses import replace

import numpy as np
import pytest

import flank
import toy_shop
from flank.campaign import Campaign, CampaignWriter
from flank.campaign.replaying import play
from flank.signals import Channel, CutLength, Setup
from flank.training.dataset.gathering import gather
from toy_shop import LIMIT, QUICK

LIFE = 20
SCALAR = Setup(1.0, (Channel("power"),), CutLength(1, repeat=True))


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return toy_shop.campaign(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="module")
def model(campaign):
    return flank.train(campaign, QUICK)


@pytest.fixture(scope="module")
def by_count(tmp_path_factory):
    lives = 19, 20, 21, 20, 22
    return flank.train(toy_shop.campaign(tmp_path_factory.mktemp("deaf"), lives, deaf=True), QUICK)


class Tool:
    """Its cuts have the same noise whichever tool makes them."""

    def __init__(self, model, cuts_done=0):
        self.monitor = flank.Monitor(model, trace=True)
        self.monitor.new_tool("T", cuts_done)
        self.monitor.set_context(feed=0.2)

    def cut(self, worn=None, gain=1):
        number = self.monitor.status().cuts + 1
        samples = toy_shop.signals(np.random.default_rng(number), worn or number / LIFE) * gain
        events = self.monitor.feed(samples[:, : len(self.monitor.model.setup.channels)])
        self.output = events[-1].arrays["outputs"][0, 0]
        return next(event for event in events if event.event == "cut")

    def cuts(self, count, **how):
        return [self.cut(**how) for _ in range(count)]


def width(event):
    return event.high - event.low


def covers(event):
    return event.low <= LIMIT * event.cut / LIFE <= event.high


def test_a_plain_life_is_covered_and_ends_in_time(model):
    cuts = Tool(model).cuts(LIFE)
    assert all(map(covers, cuts[1:]))
    assert 0.7 * LIFE <= [cut.advice for cut in cuts].index("change") + 1 < LIFE


def test_when_the_load_drops_the_estimate_falls_by_no_more_than_its_noise(model):
    tool = Tool(model)
    before, noise = tool.cuts(10)[-1].estimate, np.sqrt(model.calibration.filter.noise_variance)
    after = tool.cuts(3, gain=[0.7, 1])
    assert tool.output < before - 5 * noise
    assert min(cut.estimate for cut in after) >= before - 1.001 * noise


def test_a_sudden_rise_widens_the_interval_upwards_and_is_not_subtracted(model):
    plain, tool = Tool(model).cuts(9)[-1], Tool(model)
    tool.cuts(8)
    risen = tool.cut(gain=1.12)
    assert plain.high - plain.estimate == pytest.approx(plain.estimate - plain.low, abs=1e-6)
    assert risen.high - risen.estimate > 2 * (risen.estimate - risen.low)
    assert risen.estimate > plain.estimate


@pytest.mark.parametrize("trouble", ["alarm", "sensor_fault", "not_recorded"])
def test_cuts_that_tell_nothing_age_the_tool_and_the_next_is_judged_afresh(model, trouble):
    tool = Tool(model)
    before = tool.cuts(6)[-1]
    for _ in range(2 if trouble == "alarm" else 4):
        if trouble == "not_recorded":
            tool.monitor.count_cuts(1)
        else:
            tool.cut(gain=[2, 1] if trouble == "alarm" else [1, np.nan])
        status = tool.monitor.status()
        assert (status.advice, status.reason) == ("unknown", trouble)
        tool.monitor.acknowledge()
    after = tool.cut()
    assert after.advice == "continue"
    assert after.estimate > before.estimate
    assert after.estimate == pytest.approx(Tool(model).cuts(after.cut)[-1].estimate, abs=0.015)


def test_a_tool_that_is_never_heard_again_still_comes_to_change(model):
    tool = Tool(model)
    tool.cuts(8)
    advice = [cut.advice for cut in tool.cuts(LIFE - 8, gain=[1, np.nan])]
    assert list(dict.fromkeys(advice)) == ["unknown", "change"]


@pytest.mark.parametrize("how", ["declared", "swapped", "new operation"])
def test_joining_in_mid_life_widens_the_interval_and_is_not_late(campaign, model, how):
    if how == "declared":
        tool = Tool(model, cuts_done=12)
    else:
        tool = Tool(flank.train(campaign, QUICK, seed=1) if how == "swapped" else model)
        tool.cuts(12)
        tool.monitor.swap_model(model) if how == "swapped" else tool.monitor.set_operation("b")
        tool.monitor.set_context(feed=0.2)
    joined, plain = tool.cuts(7), Tool(model).cuts(19)[12:]
    assert all(map(covers, joined))
    assert joined[-1].advice == "change"
    if how != "new operation":  # there the filter keeps what it knew
        assert width(joined[0]) / joined[0].estimate > 1.2 * width(plain[0]) / plain[0].estimate


@pytest.mark.parametrize("cuts_done", [0, 10])
def test_a_tool_read_as_part_worn_before_its_first_cut_is_not_late(model, cuts_done):
    tool = Tool(model, cuts_done)
    tool.monitor.measured(LIMIT / 2)
    cuts = [tool.cut(number / LIFE) for number in range(11, LIFE)]
    assert cuts[0].advice != cuts[-1].advice == "change"
    assert cuts[-1].low <= LIMIT * 19 / LIFE <= cuts[-1].high


def test_far_past_any_training_life_the_advice_is_not_continue(model):
    tool = Tool(model)
    tool.monitor.set_limit(2 * LIMIT)
    cuts = tool.cuts(3 * max(toy_shop.LIVES), worn=0.1)
    assert cuts[max(toy_shop.LIVES)].advice == "continue"
    assert {(cut.advice, cut.reason) for cut in cuts[2 * max(toy_shop.LIVES) :]} == {
        ("unknown", "outlived")
    }


def test_remaining_cuts_count_down_steadily(model):
    left = [cut.remaining_cuts for cut in Tool(model).cuts(LIFE)]
    due = left.index(0)
    assert set(np.diff(left[4 : due + 1])) <= {0, -1, -2}
    assert np.abs(left[4:due] - np.arange(due - 4, 0, -1)).max() <= 3


def test_remaining_cuts_follow_wear_that_speeds_up(model):
    steady, quick = Tool(model), Tool(model)
    for number in range(1, 17):
        slow, fast = steady.cut(number / 40), quick.cut(number / 40 + max(0, number - 12) * 0.08)
    assert fast.remaining_cuts < 0.6 * slow.remaining_cuts


def eventful_life(tool, number):
    cut = tool.cut(gain={5: [1, np.nan], 9: 1.12, 10: 1.12}.get(number, 1))
    tool.monitor.acknowledge()
    return cut, tool.monitor.measured(0.17) if number == 12 else None


def test_a_tool_saved_after_every_cut_goes_on_bit_for_bit(model):
    unbroken, broken = Tool(model), Tool(model)
    for number in range(1, LIFE):
        assert eventful_life(broken, number) == eventful_life(unbroken, number)
        state, broken.monitor = broken.monitor.state(), flank.Monitor(model, trace=True)
        broken.monitor.restore(state)
        assert broken.monitor.status().estimate == unbroken.monitor.status().estimate


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("filter.mean", struct.pack("<d", np.nan)),
        ("filter.variance", struct.pack("<d", -1)),
        ("belief.damage", struct.pack("<d", -1)),
        ("belief.read_at", struct.pack("<d", 1000)),
        ("loads.mean", struct.pack("<f", -np.inf)),
    ],
)
def test_a_state_with_an_impossible_belief_is_refused(model, field, value):
    tool = Tool(model)
    tool.cuts(5)
    state = bytearray(tool.monitor.state()[:-4])

    def restore():
        flank.Monitor(model).restore(bytes(state) + struct.pack("<I", zlib.crc32(state)))

    restore()
    at = state.index(field.encode() + b"\0") + 64
    state[at : at + len(value)] = value
    with pytest.raises(flank.FlankError, match="damaged"):
        restore()


@pytest.mark.parametrize("offset", [-0.03, 0.03])
def test_a_reading_moves_the_estimate_and_narrows_the_interval_from_then_on(model, offset):
    tool, plain = Tool(model), Tool(model).cuts(11)
    tool.cuts(8)
    reading = tool.monitor.measured(plain[7].estimate + offset)
    assert (reading.cut, reading.wear_mm) == (8, pytest.approx(plain[7].estimate + offset))
    for read, unread in (reading, plain[7]), (tool.cuts(3)[-1], plain[10]):
        assert 0.6 < (read.estimate - unread.estimate) / offset < 1.1
        assert width(read) < 0.75 * width(unread)


def test_a_reading_sets_change_and_another_lifts_it(model):
    tool = Tool(model)
    tool.cuts(5)
    assert tool.monitor.measured(LIMIT).advice == "change"
    assert tool.cut().advice == "change"
    assert tool.monitor.measured(0.09).advice == "continue"


def test_a_reading_lifts_change_that_wear_caused_but_not_a_breakage(model):
    tool = Tool(model)
    assert tool.cuts(LIFE)[-1].advice == "change"
    assert tool.monitor.measured(LIMIT / 2).advice == "continue"
    assert tool.cut().advice == "continue"
    tool.cut(gain=np.arange(190)[:, None] < 100)
    reading = tool.monitor.measured(LIMIT / 2)
    assert (reading.advice, reading.reason) == ("change", "breakage")


@pytest.mark.parametrize(
    ("wear_mm", "words"),
    [(-0.1, "0 to 10"), (np.nan, "0 to 10"), (250, "0 to 10"), (2.5, "past"), (0.02, "below")],
)
def test_an_implausible_reading_is_refused_and_changes_nothing(model, wear_mm, words):
    tool = Tool(model)
    tool.cuts(15)
    with pytest.raises(flank.FlankError, match=words):
        tool.monitor.measured(wear_mm)
    assert tool.cut() == Tool(model).cuts(16)[-1]


def test_a_very_low_reading_is_taken_the_second_time(model):
    tool = Tool(model)
    tool.cuts(15)
    with pytest.raises(flank.FlankError, match="give it again"):
        tool.monitor.measured(0.02)
    assert tool.monitor.measured(0.02).estimate == pytest.approx(0.02, abs=0.005)


def test_a_reading_needs_a_tool(model):
    with pytest.raises(flank.FlankError, match="declared tool"):
        flank.Monitor(model).measured(0.1)


def test_a_model_of_life_used_only_records_a_reading(tmp_path):
    model = flank.train(toy_shop.campaign(tmp_path, every=0, ended=range(5)), QUICK)
    tool, plain = Tool(model), Tool(model).cuts(9)
    tool.cuts(8)
    reading = tool.monitor.measured(2)
    assert (reading.wear_mm, reading.estimate) == (2, plain[7].estimate)
    assert tool.cut() == plain[8]


def test_a_reading_shifts_the_estimates_of_a_model_without_a_filter(campaign, model):
    calibration = replace(model.calibration, filter=None, belief=None)
    parts = replace(gather(campaign).parts, network=model.network, calibration=calibration)
    tool = Tool(flank.Model.build(parts))
    before = tool.cuts(8)[-1].estimate
    assert tool.monitor.measured(before + 0.05).estimate == pytest.approx(before + 0.05)
    assert tool.cut().estimate == pytest.approx(tool.output + 0.05)


@pytest.mark.parametrize("reads_new_edge", [False, True])
def test_where_sensors_add_nothing_the_advice_is_the_best_count_and_says_so(
    by_count, reads_new_edge
):
    tool = Tool(by_count)
    if reads_new_edge:
        tool.monitor.measured(0)
    cuts = tool.cuts(18, worn=0.5)  # the shortest life in training was 19
    assert [cut.remaining_cuts for cut in cuts] == list(range(17, -1, -1))
    assert {cut.reason for cut in cuts} == {"count"}
    assert [cut.advice for cut in cuts[-4:]] == ["continue", *["change_soon"] * 2, "change"]


def test_a_part_worn_tool_does_not_get_the_whole_count(by_count):
    tool = Tool(by_count)
    tool.monitor.measured(0.7 * LIMIT)
    assert tool.cuts(6, worn=0.5)[-1].advice == "change"


@pytest.mark.parametrize(("gain", "reason"), [(1, None), (0.5, "unusual_start")])
def test_a_model_of_one_scalar_channel_notices_an_unusual_start(tmp_path, gain, reason):
    random = np.random.default_rng(0)
    writer = CampaignWriter(Campaign(tmp_path, SCALAR, wear_limit_mm=LIMIT))

    def loads(life):
        return 100 * (1 + 3 * np.arange(1, life + 1) / life) + random.normal(0, 1, life)

    for tool, life in enumerate((10, 36, 14, 28, 20)):
        for cut, load in enumerate(loads(life), 1):
            writer.add(f"T{tool}", [[load]], wear_mm=LIMIT * cut / life)
    monitor = flank.Monitor(flank.train(writer.campaign, QUICK))
    monitor.new_tool("T")
    monitor.start_cut()
    cuts = monitor.feed(gain * loads(LIFE)[:8])
    assert {(cut.advice, cut.reason) for cut in cuts[3:]} == {
        ("unknown" if reason else "continue", reason)
    }


@pytest.mark.parametrize("limit", [0.45, 0.59])
def test_a_limit_beyond_training_needs_readings_once_the_tool_is_beyond_it_too(model, limit):
    tool = Tool(model)
    tool.monitor.set_limit(limit)
    cuts = tool.cuts(24)
    assert {cut.advice for cut in cuts[:15]} == {"continue"}
    assert (cuts[-1].advice, cuts[-1].reason) == ("unknown", "outside_training")
    assert tool.monitor.measured(0.33).advice == tool.cut().advice == "continue"
    assert "continue" not in [cut.advice for cut in tool.cuts(15)[2:]]


def test_a_life_limit_beyond_any_life_does_not_let_a_tool_run_on(tmp_path):
    tool = Tool(flank.train(toy_shop.campaign(tmp_path, every=0, ended=range(5)), QUICK))
    tool.monitor.set_limit(1.2)
    assert "continue" not in [cut.advice for cut in tool.cuts(2 * LIFE)[24:]]


def test_a_limit_that_slipped_in_training_does_not_let_a_tool_run_on(campaign):
    tool = Tool(flank.train(replace(campaign, wear_limit_mm=10 * LIMIT), QUICK))
    assert "continue" not in [cut.advice for cut in tool.cuts(2 * LIFE)[23:]]


@pytest.mark.parametrize(
    ("limit", "said"),
    [(3, r"mean 0.3\?"), (30, r"mean 0.3\?"), (300, r"mean 0.3\?"), (0, "above 0, not 0$")],
)
def test_a_refused_limit_is_told_what_was_meant(model, limit, said):
    with pytest.raises(flank.FlankError, match=said):
        flank.Monitor(model).set_limit(limit)


@pytest.mark.parametrize("then", ["restore", "swap", "unseen cut", "no trigger"])
def test_a_change_that_a_lowered_limit_caused_is_kept(model, by_count, then):
    tool = Tool(model)
    tool.cuts(10)
    monitor = tool.monitor
    monitor.set_limit(0.1)
    if then == "restore":
        state, monitor = monitor.state(), flank.Monitor(model)
        monitor.restore(state)
    elif then == "swap":
        monitor.swap_model(by_count)
    elif then == "unseen cut":
        monitor.count_cuts(1)
    else:
        monitor.start_cut()
        monitor.stream_break()
    monitor.set_limit(None)
    assert (monitor.status().advice, monitor.status().reason) == ("change", "limit")


def test_a_recording_without_a_cut_settles_no_count(model):
    tool = Tool(model)
    tool.monitor.report_gap(1000)
    list(play(tool.monitor, [toy_shop.signals(np.random.default_rng(0), 0)[:40]], "idle.csv"))
    assert (tool.monitor.status().cuts, tool.cut().reason) == (1, "count_uncertain")


def test_a_state_with_an_id_twice_or_a_clock_that_is_no_number_is_refused(model):
    monitor = Tool(model).monitor
    monitor.new_tool("first")
    monitor.new_tool("other")
    body = monitor.state()[:-4]
    at = body.index(struct.pack("<II", 1, 16), body.index(b"clocks.last")) + 8

    def sealed(body):
        return body + struct.pack("<I", zlib.crc32(body))

    monitor.restore(sealed(body[:at] + struct.pack("<f", 1) + body[at + 4 :]))
    not_a_number = body[:at] + struct.pack("<f", np.nan) + body[at + 4 :]
    for damaged in body.replace(b"other\0", b"first\0"), not_a_number:
        with pytest.raises(flank.FlankError, match="damaged"):
            monitor.restore(sealed(damaged))


@pytest.mark.parametrize("waited", [0, 2])
def test_a_reading_outlives_a_swap_of_models(campaign, model, waited):
    tool = Tool(model)
    tool.cuts(5)
    tool.monitor.measured(0.7 * LIMIT)  # the signals show a quarter of it
    tool.cuts(waited)
    state = tool.monitor.state()
    tool.monitor = flank.Monitor(flank.train(campaign, QUICK, seed=1), trace=True)
    tool.monitor.restore(state)
    tool.monitor.set_context(feed=0.2)
    assert tool.cut().estimate > 0.7 * LIMIT


def test_cuts_that_were_missed_early_do_not_end_a_life(model):
    tool = Tool(model)
    tool.cuts(4)
    tool.monitor.count_cuts(4)
    after = tool.cut()
    assert covers(after) and after.advice == "continue"


def test_only_the_same_reading_again_confirms_one_that_was_refused(model):
    tool = Tool(model)
    tool.cuts(16)
    for wear_mm in 0, 0.01:
        with pytest.raises(flank.FlankError):
            tool.monitor.measured(wear_mm)
    tool.monitor.measured(0.01)
    assert tool.monitor.status().estimate < 0.03


def test_an_operation_named_only_by_unmeasured_tools_is_judged_like_any(campaign):
    added = [
        replace(row, tool="new", operation="hole", wear_mm=None) for row in campaign.recordings[:4]
    ]
    grown = replace(campaign, recordings=(*campaign.recordings, *added))
    tool = Tool(flank.train(grown, QUICK))
    tool.monitor.set_operation("hole")
    assert covers(tool.cuts(5)[-1])
