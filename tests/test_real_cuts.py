"""Cuts and alarms on the two public campaigns."""

import functools
from collections import Counter

import numpy as np
import pytest

import drills
import flank
import needs
import reference
from flank.campaign.cuts import remembering
from flank.training.dataset.gathering import gather
from random_models import answers_in

CORRUPT = {"case02/run01.csv", "case12/run01.csv"}


@functools.cache
def public(name):
    campaign = flank.load_campaign(needs.data(name))
    return campaign, remembering(campaign)


@functools.cache
def trained(name):
    return flank.train(public(name)[0])


@functools.cache
def replayed(name):
    return drills.cuts(flank.replay(trained(name), *public(name)))


def test_each_sound_milling_recording_is_one_cut_with_an_estimate():
    estimated = Counter(cut.file for cut in replayed("milling") if cut.estimate is not None)
    assert estimated == Counter(
        {r.file for r in public("milling")[0].recordings} - {"case12/run01.csv"}
    )
    assert next(cut.cut for cut in replayed("milling") if cut.tool == "case12") == 2
    assert {line.split(",")[0] for line in trained("milling").notes["left_out"]} == CORRUPT


def test_drilling_has_228_holes_with_estimates():
    estimated = Counter(cut.file for cut in replayed("drilling") if cut.estimate is not None)
    assert (estimated.total(), len(estimated), estimated["drill04/hole03.csv"]) == (228, 227, 2)


def test_milling_joined_into_one_stream_gives_the_same_cuts():
    campaign, read = public("milling")
    monitor = drills.monitor(flank.Model.build(gather(campaign, read=read).parts))
    alone = {cut.file: cut for cut in replayed("milling")}
    offset, expected, found = 0, [], []
    for recording in campaign.recordings:
        samples = read(recording)
        if recording.file not in CORRUPT and samples[[0, -1], 1].max() < 1.9:
            monitor.set_context(recording.context)
            found += [(cut.start, cut.end) for cut in drills.cuts(monitor.feed(samples))]
            expected.append(
                (offset + alone[recording.file].start, offset + alone[recording.file].end)
            )
            offset += len(samples)
    assert len(expected) > 30
    assert found == expected


def test_blocks_of_any_size_give_identical_events():
    campaign, read = public("drilling")
    stream = np.concatenate([read(recording) for recording in campaign.only("drill03").recordings])
    whole = drills.watch([stream], trained("drilling"))
    assert len(whole) > 20
    for size in 1, 7, 1000:
        assert (
            drills.watch(np.split(stream, range(size, len(stream), size)), trained("drilling"))
            == whole
        )


def test_holes_back_to_back_get_the_estimates_they_get_apart():
    campaign, read = public("drilling")
    drill = campaign.only("drill09")
    joined = drills.watch(map(read, drill.recordings), trained("drilling"))
    apart = flank.replay(trained("drilling"), drill, read)
    np.testing.assert_allclose(drills.estimates(joined), drills.estimates(apart), atol=0.005)


@pytest.mark.parametrize("name", ["milling", "drilling"])
def test_rigs_that_do_not_drift_get_the_answers_of_their_plain_samples(name):
    campaign, read = public(name)
    for tool in set(campaign.tools) - {"case02", "case12", "drill03", "drill04"}:
        monitor = flank.Monitor(trained(name), trace=True)
        monitor.set_sensitivity(0.1)  # the network leaves out a cut that alarms
        events = list(flank.replay(monitor, campaign.only(tool), read))
        rows = zip(campaign.only(tool).recordings, drills.cuts(events), strict=True)
        windows = [(read(row)[cut.start : cut.end], row.context) for row, cut in rows]
        expected = reference.answers(trained(name), windows)
        np.testing.assert_allclose(answers_in(events), expected[:, :2], rtol=0, atol=1e-5)
