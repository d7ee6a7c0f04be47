"""What a report shows of the signals, gathered as they pass so that none is read twice or kept."""

from __future__ import annotations

from collections import Counter, deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, Generic, TypeVar

import numpy as np

from flank.events import AlarmEvent, Band, CutEvent, Event, InternalEvent, TraceEvent
from flank.model import Model
from flank.monitor import Monitor
from flank.monitor.excerpts import Excerpt
from flank.network import SLICE_MAGNITUDES, SLICE_SAMPLES, Array, Network

MOST_EVENTS = 50_000
MOST_UNDRAWN = 256  # recordings with alarms that wait for their samples, and alarms in each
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
    band: Band | None = None  # that the alarm's channel was held to


@dataclass(frozen=True)
class Shape:
    """What the encoders were given of a cut, and what they made of it."""

    cut: CutKey
    values: Array
    codes: Array


class Evidence:
    """Takes the events and excerpts of a tracing monitor. Given `alarms` stand in for its own."""

    def __init__(self, model: Model, alarms: Iterable[AlarmEvent] | None = None) -> None:
        self.model = model
        self.events: deque[Event] = deque()  # the latest
        self.dropped = 0  # the events before those
        self.dropped_alarms: Counter[str | None] = Counter()  # by tool
        self.codes: dict[CutKey, Array] = {}  # encoded channels x codes; NaN where one has fewer
        self.shapes: Spread[Shape] = Spread(MOST_SHAPES)
        self.cuts: Spread[Sketch] = Spread(MOST_SKETCHES)
        self.alarms: list[Sketch] = []
        self._takes_alarms = alarms is None
        self._undrawn: dict[tuple[str | None, str | None], list[AlarmEvent]] = {}
        self._bands: dict[AlarmEvent, Band | None] = {}
        for alarm in alarms or ():
            self._await(alarm)

    def notice(self, event: Event, monitor: Monitor) -> None:
        """Call it before the `monitor` that gave the event goes on to another cut."""
        if isinstance(event, AlarmEvent) and event.limit is not None:
            self._bands[event] = monitor.band(event.channel)
            _keep_latest(self._bands, MOST_UNDRAWN)
        if not isinstance(event, InternalEvent):
            self._remember(event)
        elif isinstance(event, TraceEvent) and self.model.network and not event.problem:
            self._encode(self.model.network, event)
        if isinstance(event, AlarmEvent) and self._takes_alarms:
            del self._await(event)[:-MOST_UNDRAWN]
            _keep_latest(self._undrawn, MOST_UNDRAWN)

    def keep(self, excerpt: Excerpt) -> None:
        setup = self.model.setup
        names = setup.channel_names
        main = names.index(setup.trigger.channel) if setup.trigger else 0
        if not len(excerpt.samples):
            return
        if self.cuts.wants_next():
            self.cuts.items.append(_sketch(excerpt, main))
        end = excerpt.first + len(excerpt.samples)
        waiting = self._undrawn.get((excerpt.cut.tool, excerpt.cut.file), [])
        inside = [alarm for alarm in waiting if excerpt.first <= alarm.sample < end]
        waiting[:] = [alarm for alarm in waiting if alarm.sample >= end]
        if inside and len(self.alarms) < MOST_ALARM_SKETCHES:
            first = inside[0]
            sketch = _sketch(excerpt, names.index(first.channel) if first.channel else main)
            self.alarms.append(replace(sketch, alarm=first, band=self._bands.get(first)))

    def _remember(self, event: Event) -> None:
        self.events.append(event)
        if len(self.events) > MOST_EVENTS:
            oldest = self.events.popleft()
            self.dropped += 1
            if isinstance(oldest, AlarmEvent):
                self.dropped_alarms[oldest.tool] += 1

    def _await(self, alarm: AlarmEvent) -> list[AlarmEvent]:
        waiting = self._undrawn.setdefault((alarm.tool, alarm.file), [])
        waiting.append(alarm)
        return waiting

    def _encode(self, network: Network, trace: TraceEvent) -> None:
        values = trace.arrays["values"][:, None]  # channels x slices x values
        if network.front_end.kind == "spectrum":
            slices = (trace.end - trace.start) // SLICE_SAMPLES
            values = values.reshape(len(values), -1, SLICE_MAGNITUDES)[:, :slices]
        widths = [len(layers[-1].bias) for layers in network.encoders]
        codes = np.split(trace.arrays["codes"][0], np.cumsum(widths))[:-1]
        if not np.isfinite(np.concatenate(codes)).all():
            return
        key = trace.tool, trace.cut
        self.codes[key] = np.array([*zip_longest(*codes, fillvalue=np.nan)]).T
        _keep_latest(self.codes, MOST_EVENTS)
        if self.shapes.wants_next():
            shape = values.mean(axis=1)
            stride = -(-shape.shape[1] // SHAPE_POINTS)
            whole = shape[:, : shape.shape[1] // stride * stride]
            averaged = whole.reshape(len(shape), -1, stride).mean(axis=2)
            self.shapes.items.append(Shape(key, averaged, self.codes[key]))


def _keep_latest(items: dict[Any, Any], most: int) -> None:
    if len(items) > most:
        del items[next(iter(items))]


def _sketch(excerpt: Excerpt, channel: int) -> Sketch:
    signal = excerpt.samples[:, channel].astype(float)
    signal[~np.isfinite(signal)] = np.nan
    starts = np.arange(0, len(signal), -(-len(signal) // SKETCH_POINTS))
    extremes = np.stack([np.fmin.reduceat(signal, starts), np.fmax.reduceat(signal, starts)])
    return Sketch(excerpt.cut, channel, (excerpt.first + starts).astype(float), extremes)
