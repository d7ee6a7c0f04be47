"""Cuts out of a stream each cut with its lead-in and tail, in memory that does not grow."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from flank.campaign.replaying import in_pieces
from flank.events import AlarmEvent, CutEvent, Event, GapEvent
from flank.monitor import Monitor

KEPT_VALUES = 2**23  # pecks can make a cut many times its length
RESTS_IN_A_CUT = 50  # the runtime ends a tail after a fiftieth of a cut at rest


@dataclass(frozen=True)
class Clip:
    cut: CutEvent
    first: int  # where `samples` start in the recording or stream
    samples: NDArray[np.float32]


class Clipper:
    """Feed the monitor through `tap`, show each event to `notice`, and `finish` at each break.

    A clip holds no load of the cuts beside it, so it replays as exactly one cut. Nor does it
    span a gap or a stall, which a replay could not see: a cut with one in its window has no clip.
    """

    def __init__(self, monitor: Monitor, keep: Callable[[Clip], None]) -> None:
        length, channels = monitor.model.cut_samples, len(monitor.model.setup.channels)
        self._monitor, self._keep = monitor, keep
        self._lead_in, self._tail = length, length // 4
        self._step = max(3, length // RESTS_IN_A_CUT)
        self._ring = np.empty((max(4 * length, KEPT_VALUES // channels), channels), np.float32)
        self._open: CutEvent | None = None
        self._first = self._position = self._least_rest = self._whole_from = 0
        self._at_rest_from: int | None = None
        self.finish()

    def tap(self, blocks: Iterable[ArrayLike]) -> Iterator[ArrayLike]:
        for piece in in_pieces(blocks, self._step):
            at = self._position % len(self._ring)
            fitting = min(len(piece), len(self._ring) - at)
            self._ring[at : at + fitting] = piece[:fitting]
            self._ring[: len(piece) - fitting] = piece[fitting:]
            self._position += len(piece)
            yield piece
            if self._open or self._at_rest_from is None:
                self._follow(self._monitor.status().cutting)

    def notice(self, event: Event) -> None:
        if isinstance(event, CutEvent):
            self._begin(event)
        elif isinstance(event, GapEvent):
            self._resume_at(event.end)
        elif isinstance(event, AlarmEvent) and event.kind == "sensor_fault" and not event.channel:
            self._resume_at(self._position)

    def finish(self) -> None:
        self._close(self._position)
        self._position, self._whole_from, self._at_rest_from = 0, 0, -2 * self._lead_in

    def _resume_at(self, position: int) -> None:
        self._close(self._position)
        # A cut that starts at the very first sample may have started before it.
        self._position, self._whole_from = position, position + 1

    def _begin(self, event: CutEvent) -> None:
        # However soon this cut follows the last, the samples just before it are at rest.
        split = event.start - self._least_rest
        self._close(split)
        if self._at_rest_from is not None:
            split = min(split, (self._at_rest_from + event.start) // 2)
        oldest = max(self._whole_from, self._position - len(self._ring) + self._step)
        self._first = max(event.start - self._lead_in, split, oldest)
        self._open, self._at_rest_from = event if event.start >= self._whole_from else None, None
        self._least_rest = (event.end - event.start) // RESTS_IN_A_CUT

    def _follow(self, cutting: bool) -> None:
        rest = self._at_rest_from
        if rest is None and not cutting:
            self._at_rest_from = self._position
        elif rest is not None and cutting:
            self._close((rest + self._position - self._step) // 2)
        is_full = self._position + self._step - self._first >= len(self._ring)
        if is_full or (rest is not None and self._position >= rest + self._tail):
            self._close(self._position)

    def _close(self, end: int) -> None:
        cut, self._open = self._open, None
        if cut:
            samples = self._ring.take(np.arange(self._first, end) % len(self._ring), axis=0)
            self._keep(Clip(cut, self._first, samples))
