"""Splits a stream's blocks where its time column shows that samples were lost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from flank.recordings.channels import check_rates
from flank.recordings.rates import StatedRate
from flank.recordings.source import Samples
from flank.recordings.time_columns import TimeColumn
from flank.recordings.timing import FEW, MOST_LOST, OPENING_SAMPLES, Jump, Timing

RIDDLED = 8  # jumps running, each a few rows from the last


@dataclass(frozen=True)
class Gap:
    """Samples were lost here. Where nobody knows how many, it is one."""

    samples: int
    cause: str
    is_counted: bool = True  # `samples` tells how many


@dataclass(frozen=True)
class Fault:
    """What is wrong with the stream. Values that can't be read follow as NaN, a sensor fault."""

    cause: str


class LiveTiming:
    def __init__(self, column: TimeColumn, stated: Sequence[StatedRate], rate_hz: float) -> None:
        self._timing, self._stated, self._rate_hz = Timing(column, rate_hz), stated, rate_hz
        self._held: Samples | None = None
        self._last_jump = self._close_jumps = 0
        self._is_frozen = False

    def follow(
        self, samples: Samples, stamps: NDArray[np.float64]
    ) -> Iterator[Samples | Jump | Fault]:
        """A last sample whose stamp jumps is held back for the next call, or for `release`."""
        timing, opening = self._timing, OPENING_SAMPLES - self._timing.count
        if 0 < opening < len(stamps):
            yield from self.follow(samples[:opening], stamps[:opening])
            samples, stamps = samples[opening:], stamps[opening:]
        jumps = timing.follow(stamps)
        if timing.count == OPENING_SAMPLES and len(stamps):
            check_rates(self._stated, timing, self._rate_hz)
        if self._held is not None:
            samples = np.concatenate([self._held, samples])
        first, start, end = timing.count - len(samples), 0, len(samples) - timing.is_undecided
        self._held = samples[end:] if timing.is_undecided else None
        for jump, until in self._joined(jumps):
            if jump.at - first > start:
                yield samples[start : jump.at - first]
            start = max(start, until - first)
            yield jump
        if end > start:
            yield samples[start:end]
        was_frozen, self._is_frozen = self._is_frozen, timing.is_frozen()
        if self._is_frozen and not was_frozen:
            yield Fault(f"column {timing.column.title!r} stands still, so lost samples don't show")

    def _joined(self, jumps: list[Jump]) -> list[tuple[Jump, int]]:
        """Each with the sample after it. A stretch riddled with jumps is lost as a whole."""
        joined: list[tuple[Jump, int]] = []
        for jump in jumps:
            self._close_jumps = self._close_jumps + 1 if jump.at - self._last_jump <= FEW else 1
            self._last_jump, whole = jump.at, jump
            if self._close_jumps >= RIDDLED:
                if joined:
                    before, until = joined.pop()
                    lost = min(before.lost + jump.at - until + jump.lost, MOST_LOST)
                    whole = replace(before, lost=lost)
                whole = replace(whole, is_counted=False)  # many short gaps hide cuts too
            joined.append((whole, jump.at))
        return joined

    def release(self) -> Iterator[Samples | Jump | Fault]:
        """No next sample is coming, so a jump is believed."""
        if self._held is not None:
            yield from self.follow(self._held[:0], np.empty(0))
