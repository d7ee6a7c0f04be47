"""Finds lost samples from a stream's time column or sample counter, as they are lost."""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flank.recordings.source import Samples
from flank.recordings.timing import RATE_TOLERANCE, TimeColumn

RATE_CHECK_SAMPLES = 200
MOST_LOST = 2**32 - 1  # the runtime's longest gap

# How far recent steps were from one sample's time decides how small a loss can be told.
EXACT, EVEN = 1e-3, 0.25
FORGETTING = 0.98  # a sample
LATE_S = 0.1  # allowed to uneven stamps: those that are rounded, or taken as samples arrive


@dataclass(frozen=True)
class Gap:
    """Samples were lost here. Where nobody knows how many, it is one."""

    samples: int
    cause: str


class LiveTiming:
    """Splits blocks at their gaps. A stamp is judged with the next, as one alone may be garbled."""

    def __init__(self, time_column: TimeColumn, rate_hz: float) -> None:
        self._time_column, self._rate_hz = time_column, rate_hz
        self._opening: list[float] | None = []
        self._held: tuple[Samples, NDArray[np.float64]] | None = None
        self._step = math.nan  # one sample's time, in the column's unit
        self._first = self._last = self._due = math.nan
        self._count, self._unevenness = 0, 0.0

    def follow(self, samples: Samples, stamps: NDArray[np.float64]) -> Iterator[Samples | Gap]:
        """A last sample whose stamp jumps is held back for the next call, or for `release`."""
        self._check_rate(stamps)
        if self._held:
            samples, stamps = np.r_[self._held[0], samples], np.r_[self._held[1], stamps]
            self._held = None
        start, end = 0, len(samples)
        times = [] if self._take_exact(stamps) else stamps.tolist()
        for at, stamp in enumerate(times):
            if at == end - 1 and self._jumps(stamp):
                self._held, end = (samples[at:], stamps[at:]), at
            elif gap := self._take(stamp, times[min(at + 1, end - 1)]):
                if at > start:
                    yield samples[start:at]
                yield gap
                start = at
        if end > start:
            yield samples[start:end]

    def release(self) -> Iterator[Samples | Gap]:
        """No next sample is coming, so a jump is believed."""
        if self._held:
            (samples, stamps), self._held = self._held, None
            yield self._restart(float(stamps[0]))
            yield samples

    def _check_rate(self, stamps: NDArray[np.float64]) -> None:
        """Once, on the first stamps that follow each other."""
        if self._opening is None:
            return
        for stamp in stamps.tolist():
            self._opening = [*self._opening, stamp] if math.isfinite(stamp) else []
            if len(self._opening) == RATE_CHECK_SAMPLES:
                self._time_column.follow(np.array(self._opening))
                self._opening = None
                return self._time_column.check(self._rate_hz)

    def _take_exact(self, stamps: NDArray[np.float64]) -> bool:
        """The usual case, at speed."""
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(stamps, prepend=self._due - self._step) / self._step
        if self._unevenness >= EXACT or not (abs(steps - 1) < EXACT).all():
            return False
        self._last = float(stamps[-1])
        self._due = self._last + self._step
        return True

    def _take(self, stamp: float, following: float) -> Gap | None:
        if math.isnan(self._step) and not self._learn_step(stamp):
            return None
        if self._jumps(stamp):
            is_catching_up = 0 <= following - stamp < self._step / 2
            was_late = is_catching_up and 0 < stamp - self._due < self._late()
            is_alone = math.isfinite(following) and not self._jumps(following, ahead=1)
            if is_alone and not was_late:
                stamp = math.nan
            elif not was_late:
                return self._restart(stamp)
        if not math.isfinite(stamp):
            stamp = self._last + self._step
        off = abs((stamp - self._last) / self._step - 1)
        self._unevenness = max(min(off, 1), FORGETTING * self._unevenness)
        # Stamps that repeat fall behind, and may then leap to where they are due.
        self._due = max(stamp + self._step, self._due + (1 - 2 * RATE_TOLERANCE) * self._step)
        self._last = stamp
        return None

    def _learn_step(self, stamp: float) -> bool:
        """A stated unit is believed. Otherwise the pace so far tells it, once that is plain."""
        self._count += 1
        if not math.isfinite(stamp):
            return False
        if not stamp >= self._first:
            self._first, self._count = stamp, 0
        if stamp == self._first:
            return False
        pace = (stamp - self._first) / self._count
        steps = [1 / (self._rate_hz * tick) for tick in self._time_column.ticks_s]
        step = min(steps or [1, 1 / self._rate_hz], key=lambda s: max(s / pace, pace / s))
        if len(steps) != 1 and abs(pace / step - 1) > RATE_TOLERANCE:
            if self._count < RATE_CHECK_SAMPLES:
                return False
            step = step if steps else pace
        self._step, self._unevenness = step, float(self._count > 1)
        self._due = self._first + step if self._count == 1 else stamp
        self._last = self._due - step
        return True

    def _late(self) -> float:
        return max(1.5, LATE_S * self._rate_hz) * self._step

    def _jumps(self, stamp: float, ahead: int = 0) -> bool:
        allowed = self._late()
        if self._unevenness < EVEN:
            allowed = (0.5 if self._unevenness < EXACT else 1.5) * self._step
        is_late = stamp > self._due + ahead * self._step + allowed
        return math.isfinite(stamp) and (is_late or stamp < self._last - allowed)

    def _restart(self, stamp: float) -> Gap:
        lost = round(min(max((stamp - self._due) / self._step, 1), MOST_LOST))
        cause = f"column {self._time_column.title!r} jumps from {self._last:.14g} to {stamp:.14g}"
        self._last, self._due = stamp, stamp + self._step
        return Gap(lost, cause)
