"""Sample rates: those that a file states, and those that its time column shows."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.source import Column
from flank.recordings.spelling import plain

RATE_TOLERANCE = 0.01

_TIME = re.compile(
    r"(?:(?:elapsed|relative|rel|abs)?time(?:stamp)?|t|zeit|temps|tempo|tiempo|elapsed|xvalue)"
    r"(s|sec|seconds|ms|us|ns)?|seconds"
)
_COUNTER = re.compile(r"|index|idx|unnamed0|row|#|(sample|scan)s?(no|nr|number|index)?")
_RATE = re.compile(
    r"(?:fs|sr|rate|(?:sampl(?:e|ing)|scan)(?:rate|freq|frequency))([km]?hz|k?ss|sps)?"
)
_PERIOD = re.compile(r"(?:dt|deltat|sampl(?:e|ing)(?:interval|period))(s|ms|us)?")


def is_time(column: Column) -> bool:
    if column.unit:
        return units.size(column.unit)[0] == "s" and bool(_TIME.fullmatch(plain(column.name)))
    # T, Ts and the like are torques and temperatures.
    return bool(_TIME.fullmatch(plain(column.name))) and not re.fullmatch("Ts?", column.name)


def is_counter(column: Column) -> bool:
    return bool(_COUNTER.fullmatch(plain(column.name))) and not column.unit


def seconds_per_tick(column: Column) -> float | None:
    """The unit of a time column, if it states one."""
    match = _TIME.fullmatch(plain(column.name))
    unit = column.unit or (match and match[1])
    return units.size(unit)[1] if unit else None


def stated_rate(key: str, value: float, unit: str = "") -> float | None:
    """The rate given by a setting such as `fs` or `Sampling rate [kHz]`, if it is one."""
    if not 0 < value < math.inf:
        return None
    if match := _RATE.fullmatch(plain(key)):
        return value * {"k": 1e3, "m": 1e6}.get((unit or match[1] or "")[:1].lower(), 1)
    if match := _PERIOD.fullmatch(plain(key)):
        return 1 / (value * units.size(unit or match[1] or "s")[1])
    return None


def check_rate(stated_hz: float, rate_hz: float, where: str, slack: float = 0.0) -> None:
    if abs(stated_hz / rate_hz - 1) > RATE_TOLERANCE + slack:
        raise FlankError(
            f"{where} a sample rate of {stated_hz:.6g} Hz, but {rate_hz:g} Hz is expected; "
            "record at that rate, or correct sample_rate_hz"
        )


def rises_evenly(values: NDArray[Any]) -> bool:
    steps = np.diff(values.astype(float))
    typical = np.median(steps) if len(steps) > 1 else 0
    return bool(typical > 0 and (steps > 0).all() and np.mean(abs(steps / typical - 1) < 0.4) > 0.9)


class TimeColumn:
    """Follows a time column or sample counter, a block at a time."""

    def __init__(self, title: str, ticks_s: tuple[float, ...]) -> None:
        """`ticks_s` holds the units that the column may be in, likeliest first."""
        self.title, self.ticks_s = title, ticks_s
        self.count = 0
        self._first = self._last = math.nan
        self._least_step, self._most_step = math.inf, -math.inf

    def follow(self, times: NDArray[Any]) -> str | None:
        """Take the next stamps. Tells of a jump among steps that are otherwise even."""
        stamps = np.concatenate([[self._last] if self.count else [], times])
        before = max(self.count - 1, 0)
        self._first = self._first if self.count else float(stamps[0])
        self._last, self.count = float(stamps[-1]), self.count + len(times)
        with np.errstate(invalid="ignore", over="ignore"):
            steps = np.diff(stamps)
        if not len(steps) or not np.isfinite(steps).all():
            return None
        least, most = float(steps.min()), float(steps.max())
        self._least_step, self._most_step = min(least, self._least_step), max(most, self._most_step)
        # Stamps that repeat are rounded, or were given to whole blocks, and can't show a gap.
        if most < 1.5 * least or not steps.all() or (typical := np.median(steps)) == 0:
            return None
        odd = abs(steps - typical) > abs(typical) / 2
        if typical < 0:
            at = int(np.argmin(steps))
        elif odd.mean() < 0.1 and abs(np.sum(steps[odd] - typical)) > 0.75 * typical:
            at = int(np.argmax(abs(steps - typical)))
        else:
            return None  # jitter, which evens out
        return (
            f"column {self.title!r} jumps from {stamps[at]:.10g} to {stamps[at + 1]:.10g} at "
            f"sample {before + at + 1}, so samples are lost or out of order; split the file there"
        )

    def rates_hz(self) -> list[float]:
        span = self._last - self._first
        ticks = self.ticks_s if 0 < span < math.inf else ()
        return [(self.count - 1) / (span * tick) for tick in ticks]

    def check(self, rate_hz: float) -> None:
        if rates := self.rates_hz():
            jitter = 2 * max(self._most_step - self._least_step, 0) / (self._last - self._first)
            slack = jitter + RATE_TOLERANCE
            fitting = (rate for rate in rates if abs(rate / rate_hz - 1) <= slack)
            check_rate(next(fitting, rates[0]), rate_hz, f"column {self.title!r} shows", jitter)
