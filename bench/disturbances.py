"""Faults and changes of feed, simulated on recorded cuts, and what a monitor makes of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

import flank
from flank.events import Event
from flank.network import Array

REAL_LOAD = 0.25  # of the recording's peak; below it the tool is only touching the work
WITHIN = 10  # samples
HOLD_S = 2
POWERS = 0.6, 1.0  # load follows feed to a power between these
LAG_S = 0.05  # and with this time constant

Outcomes = Iterator[tuple[str, bool]]


@dataclass(frozen=True)
class Scene:
    """A good cut, the state before it, and the tool's next good recordings."""

    monitor: flank.Monitor
    before: bytes
    samples: Array
    later: list[Array]
    idle: Array
    start: int  # of the cut's window
    end: int

    def scaled(self, samples: Array, factor: float, place: int = 0) -> Array:
        return np.vstack([samples[:place], self.idle + factor * (samples[place:] - self.idle)])

    def loaded(self, samples: Array) -> Array:
        """The places past the trigger's threshold, with a real load."""
        setup = self.monitor.model.setup
        assert setup.trigger
        channel = setup.channel_names.index(setup.trigger.channel)
        idle = self.idle[channel]
        load = (samples[:, channel] - idle) / (setup.trigger.threshold - idle)
        return np.flatnonzero((load > 1) & (load > REAL_LOAD * load.max()))

    def play(self, *recordings: Array, feed: Array | None = None) -> list[Event]:
        """From the state before. `feed` is the override at each sample."""
        self.monitor.restore(self.before)
        events = []
        for samples in recordings:
            shares = np.ones(len(samples)) if feed is None else feed
            changes = np.flatnonzero(np.diff(shares)) + 1
            for block, first in zip(np.split(samples, changes), [0, *changes], strict=True):
                self.monitor.set_override(shares[first])
                events += self.monitor.feed(block)
            events += self.monitor.stream_break()
        self.monitor.set_override(1)
        self.monitor.report_gap(2**20)  # lets the feed settle
        self.monitor.stream_break()
        return events


def at_feed(
    scene: Scene, place: int, share: float, rng: np.random.Generator
) -> tuple[Array, Array]:
    """The cut with another feed from `place` on, or with a hold there; and its override."""
    count, rate = len(scene.samples), scene.monitor.model.setup.sample_rate_hz
    if share:
        feed = np.repeat([1, share], [place, int((count - place) / share)])
    else:
        feed = np.repeat([1.0, 0, 1], [place, int(HOLD_S * rate), count - place])
    position = np.minimum(np.cumsum(feed) - feed, count - 1).round().astype(int)
    gain = feed ** rng.uniform(*POWERS)
    for change in np.flatnonzero(np.diff(feed)) + 1:
        fading = np.exp(-np.arange(1, len(feed) - change + 1) / (LAG_S * rate))
        gain[change:] += (gain[change - 1] - gain[change]) * fading
    # A sensor keeps its noise when the load goes.
    noise = rng.normal(size=(len(feed), 1)) * 1e-3 * np.ptp(scene.samples, axis=0)
    return scene.idle + gain[:, None] * (scene.samples[position] - scene.idle) + noise, feed


def _alarms(events: list[Event]) -> list[int]:
    return [event.sample for event in events if isinstance(event, flank.AlarmEvent)]


def _cuts(events: list[Event]) -> list[flank.CutEvent]:
    return [event for event in events if isinstance(event, flank.CutEvent)]


def _faults(scene: Scene, rng: np.random.Generator) -> Outcomes:
    for name, factor in ("collapse", 0), ("doubling", 2):
        place = rng.choice(scene.loaded(scene.samples))
        alarms = _alarms(scene.play(scene.scaled(scene.samples, factor, place)))
        yield f"{name} caught", bool(alarms) and 0 <= alarms[0] - place < WITHIN
    for size in 0.15, 0.25:
        loaded = scene.loaded(scene.samples)
        place = rng.choice(loaded[loaded < scene.end])
        events = scene.play(scene.scaled(scene.samples, 1 + size * rng.choice([-1, 1]), place))
        warned = any(cut.warning for cut in _cuts(events))
        yield f"step of {size:.0%} reported", warned or bool(_alarms(events))


def _harmless(name: str, events: list[Event], cuts: int) -> Outcomes:
    yield f"{name} stopped", bool(_alarms(events))
    yield "miscounted", len(_cuts(events)) != cuts


def _feeds(scene: Scene, rng: np.random.Generator) -> Outcomes:
    for name, share in ("hold", 0), ("override of 70%", 0.7), ("override of 130%", 1.3):
        place = int(rng.integers(scene.start, scene.end))
        samples, feed = at_feed(scene, place, share, rng)
        yield from _harmless(name, scene.play(samples, feed=feed), 1)
        loaded = scene.loaded(samples)
        if share and (loaded > place).any():
            broken = rng.choice(loaded[loaded > place])
            alarms = _alarms(scene.play(scene.scaled(samples, 0, broken), feed=feed))
            yield "collapse in an override caught", bool(alarms) and alarms[0] >= broken


def _batches(scene: Scene) -> Outcomes:
    cuts = [scene.samples, *scene.later]
    count = len(_cuts(plain := scene.play(*cuts)))
    if len(cuts) < 5 or _alarms(plain):
        return
    lighter = [scene.scaled(samples, 0.8) for samples in cuts[:3]]
    yield from _harmless("three cuts at x0.8", scene.play(*lighter, *cuts[3:]), count)
    heavier = [scene.scaled(samples, 1.2) for samples in cuts]
    yield from _harmless("a lasting x1.2", scene.play(*heavier), count)


def trials(scene: Scene, places: int, rng: np.random.Generator) -> Outcomes:
    """Each outcome's name, and whether it came about."""
    for _ in range(places):
        yield from _faults(scene, rng)
        yield from _feeds(scene, rng)
    yield from _batches(scene)
