"""Continuous cutting and tables of statistics: windows that follow each other, however short."""

from dataclasses import asdict, replace

import numpy as np
import pytest

import flank
import reference
from flank.signals import CutLength, Trigger
from random_models import answers_in, random_parts


def model(length, trigger):
    parts = random_parts(0, "ratios", channels=2, samples=length, context=())
    setup = replace(parts.setup, cut=CutLength(length, repeat=True), trigger=trigger)
    return flank.Model.build(replace(parts, setup=setup))


def load(frames):
    return np.random.default_rng(frames).uniform(1, 1.3, (frames, 2)).astype(np.float32)


def run(chosen, stream, edges=()):
    monitor = flank.Monitor(chosen, trace=True)
    monitor.new_tool("T")
    if not chosen.setup.trigger:
        monitor.start_cut()
    return [event for block in np.split(stream, edges) for event in monitor.feed(block)]


def spans(events):
    return [(event.cut, event.start, event.end) for event in events if event.event == "cut"]


@pytest.mark.parametrize("length", [1, 2, 7, 50, 300])
@pytest.mark.parametrize("trigger", [None, Trigger("c0", 0.5)], ids=["marked", "triggered"])
def test_each_whole_window_is_a_cut_however_the_stream_is_split(length, trigger):
    chosen, stream = model(length, trigger), load(12 * length + length // 2)
    whole = run(chosen, stream)
    assert spans(whole) == [(at + 1, at * length, (at + 1) * length) for at in range(12)]
    windows = [(window, {}) for window in np.split(stream[: 12 * length], 12)]
    expected = reference.answers(chosen, windows)[:, :2]
    np.testing.assert_allclose(answers_in(whole), expected, rtol=0, atol=1e-5)
    anywhere = np.sort(np.random.default_rng(0).integers(len(stream), size=9))
    for edges in range(1, len(stream)), range(length, len(stream), length), anywhere:
        split = run(chosen, stream, edges)
        np.testing.assert_equal([asdict(e) for e in split], [asdict(e) for e in whole])


def test_windows_stop_with_the_load_and_begin_anew_with_the_next():
    stream = np.vstack([np.zeros((30, 2)), load(250), np.zeros((220, 2)), load(200)])
    found = spans(run(model(100, Trigger("c0", 0.5)), stream))
    assert found == [(1, 30, 130), (2, 130, 230), (3, 500, 600), (4, 600, 700)]


def test_repeat_is_kept_in_the_model():
    assert flank.Model(model(1, None).data).setup.cut == CutLength(1, repeat=True)
