"""Splits a stream's blocks where its time column shows that samples were lost."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flank.recordings.channels import check_rates
from flank.recordings.rates import StatedRate
from flank.recordings.source import Samples
from flank.recordings.time_columns import TimeColumn
from flank.recordings.timing import OPENING_SAMPLES, Jump, Timing


@dataclass(frozen=True)
class Gap:
    """Samples were lost here. Where nobody knows how many, it is one."""

    samples: int
    cause: str


class LiveTiming:
    def __init__(self, column: TimeColumn, stated: Sequence[StatedRate], rate_hz: float) -> None:
        self._timing, self._stated, self._rate_hz = Timing(column, rate_hz), stated, rate_hz
        self._held: Samples | None = None

    def follow(self, samples: Samples, stamps: NDArray[np.float64]) -> Iterator[Samples | Jump]:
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
        for jump in jumps:
            if jump.at - first > start:
                yield samples[start : jump.at - first]
                start = jump.at - first
            yield jump
        if end > start:
            yield samples[start:end]

    def release(self) -> Iterator[Samples | Jump]:
        """No next sample is coming, so a jump is believed."""
        if self._held is not None:
            yield from self.follow(self._held[:0], np.empty(0))
