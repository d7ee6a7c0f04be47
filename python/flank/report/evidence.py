"""What a report shows of the signals, gathered as they pass so that none is read twice or kept."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Generic, TypeVar

import numpy as np

from flank.clips import Clip
from flank.events import AlarmEvent, CutEvent, Event, TraceEvent
from flank.model import Model
from flank.network import SLICE_MAGNITUDES, SLICE_SAMPLES, Array, Network
from flank.training.nn.layers import run_dense

SKETCH_POINTS = 500
MOST_SKETCHES = 12
MOST_ALARM_SKETCHES = 12
MOST_SHAPES = 512
SHAPE_POINTS = 512

Item = TypeVar("Item")
CutKey = tuple[str | None, int | None]  # tool, cut


class Spread(Generic[Item]):
    """Keeps at most `most` items, evenly spaced over however many come."""

    def __init__(self, most: int) -> None:
        self.items: list[Item] = []
        self._most, self._stride, self._seen = most, 1, 0

    def wants_next(self) -> bool:
        self._seen += 1
        if len(self.items) == self._most:
            self.items, self._stride = self.items[::2], 2 * self._stride
        return (self._seen - 1) % self._stride == 0


@dataclass(frozen=True)
class Sketch:
    """One channel around a cut, as the least and most of each stretch of samples."""

    cut: CutEvent
    channel: int
    at: Array
    extremes: Array
    alarm: AlarmEvent | None = None


class Evidence:
    """Takes the events and clips of a tracing monitor. Given `alarms` stand in for its own."""

    def __init__(self, model: Model, alarms: Iterable[AlarmEvent] | None = None) -> None:
        self.model = model
        self.events: list[Event] = []
        self.codes: dict[CutKey, Array] = {}  # encoded channels x codes; NaN where one has fewer
        self.shapes: Spread[tuple[CutKey, Array]] = Spread(MOST_SHAPES)  # what was encoded
        self.cuts: Spread[Sketch] = Spread(MOST_SKETCHES)
        self.alarms: list[Sketch] = []
        self._takes_alarms = alarms is None
        self._undrawn: dict[tuple[str | None, str | None], list[AlarmEvent]] = {}
        for alarm in alarms or ():
            self._await(alarm)

    def notice(self, event: Event) -> None:
        if not isinstance(event, TraceEvent):
            self.events.append(event)
        elif self.model.network and not event.problem:
            self._encode(self.model.network, event)
        if isinstance(event, AlarmEvent) and self._takes_alarms:
            self._await(event)

    def keep(self, clip: Clip) -> None:
        setup = self.model.setup
        names = setup.channel_names
        main = names.index(setup.trigger.channel) if setup.trigger else 0
        if not len(clip.samples):
            return
        if self.cuts.wants_next():
            self.cuts.items.append(_sketch(clip, main))
        end = clip.first + len(clip.samples)
        waiting = self._undrawn.get((clip.cut.tool, clip.cut.file), [])
        inside = [alarm for alarm in waiting if clip.first <= alarm.sample < end]
        waiting[:] = [alarm for alarm in waiting if alarm.sample >= end]
        if inside and len(self.alarms) < MOST_ALARM_SKETCHES:
            first = inside[0]
            self.alarms.append(
                _sketch(clip, names.index(first.channel) if first.channel else main, first)
            )

    def _await(self, alarm: AlarmEvent) -> None:
        self._undrawn.setdefault((alarm.tool, alarm.file), []).append(alarm)

    def _encode(self, network: Network, trace: TraceEvent) -> None:
        values = trace.arrays["values"][:, None]  # channels x frames x values
        if network.front_end.kind == "spectrum":
            frames = (trace.end - trace.start) // SLICE_SAMPLES
            values = values.reshape(len(values), -1, SLICE_MAGNITUDES)[:, :frames]
        pairs = zip(network.encoders, values, strict=True)
        codes = [run_dense(layers, rows).mean(axis=0) for layers, rows in pairs]
        if not np.isfinite(np.concatenate(codes)).all():
            return
        self.codes[trace.tool, trace.cut] = np.array([*zip_longest(*codes, fillvalue=np.nan)]).T
        if self.shapes.wants_next():
            shape = values.mean(axis=1)
            stride = -(-shape.shape[1] // SHAPE_POINTS)
            whole = shape[:, : shape.shape[1] // stride * stride]
            averaged = whole.reshape(len(shape), -1, stride).mean(axis=2)
            self.shapes.items.append(((trace.tool, trace.cut), averaged))


def _sketch(clip: Clip, channel: int, alarm: AlarmEvent | None = None) -> Sketch:
    signal = clip.samples[:, channel].astype(float)
    signal[~np.isfinite(signal)] = np.nan
    starts = np.arange(0, len(signal), -(-len(signal) // SKETCH_POINTS))
    extremes = np.stack([np.fmin.reduceat(signal, starts), np.fmax.reduceat(signal, starts)])
    return Sketch(clip.cut, channel, (clip.first + starts).astype(float), extremes, alarm)
