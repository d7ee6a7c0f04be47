"""Tells the columns that hold time, or count samples, from those that hold signals."""

from __future__ import annotations

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flank.recordings import units
from flank.recordings.source import Column, Source
from flank.recordings.spelling import plain

ANY_TICK_S = (1.0, 1e-3, 1e-6, 1e-9)
# Ticks, and their counts in about 2001 and 2065: since 1970, since 1601 and since the year 1.
EPOCHS = (
    *((tick, 1e9 / tick, 3e9 / tick) for tick in ANY_TICK_S),
    (1e-7, 1.26e17, 1.47e17),
    (1e-7, 6.31e17, 6.52e17),
)
DAY_NUMBERS = ((36_900, 60_300), (730_800, 754_300))  # the same years in spreadsheets and MATLAB
DAY_S = 86400.0
FEWEST_COUNTED = 20  # rows that go up by one, before a column of any name is a counter

_WORD = "time|zeit|temps|tempo|tiempo|elapsed"
_NAME = re.compile(
    rf"(?:(?:elapsed|relative|rel|abs)?time(?:stamp)?|{_WORD}|t|xvalue)"
    r"(s|sec|seconds|ms|us|ns)?|(seconds?)"
)
_HINT = re.compile(rf"{_WORD}|stamp|^date|epoch|second|millis|micros|nanos")
_SHORT_HINT = re.compile(r"t([\W_\d].*)?|ts|secs?|[mun]s|(in )?[\[(]?[mun]?s[\])]?")
_COUNTER = re.compile(r"|index|idx|unnamed0|row|#|(sample|scan)s?(no|nr|number|index)?")
_UNIT_IN_NAME = re.compile(
    r"(?<![a-z])(s|[mun]s|[mun]?secs?|(?:milli|micro|nano)(?:seconds|s)|seconds)(?![a-z])"
)


@dataclass(frozen=True)
class TimeColumn:
    index: int
    title: str
    ticks_s: tuple[float, ...]  # the units that it may be in, likeliest first; none for a counter
    is_time_of_day: bool = False


def is_time_name(name: str) -> bool:
    # T, Ts and the like are torques and temperatures.
    return bool(_NAME.fullmatch(plain(name))) and not re.fullmatch("Ts?", name)


def time_columns(source: Source, channels: Collection[int] = ()) -> list[TimeColumn]:
    """Every column of time or sample numbers besides `channels`, the most telling first."""
    ranked = []
    is_leading, starts = True, list[NDArray[np.float64]]()
    for index, column in enumerate(source.columns):
        if not column.numeric and not column.is_time_of_day:
            continue
        if index in channels:
            is_leading = False
            continue
        start = source.start(index)
        is_sure = _is_surely_time(column, start)
        is_again = any(np.array_equal(start, earlier) for earlier in starts)
        may_follow = (is_leading or is_again) and len(start) >= FEWEST_COUNTED
        is_placed = (
            not column.named
            and ((is_leading and not starts) or may_follow)
            and _rises_evenly(start)
        )
        found = as_time_column(source, index)
        if is_sure or _is_likely_time(column, start):
            pass
        elif _is_counter(column, start) or (is_placed and np.median(np.diff(start)) == 1):
            found = TimeColumn(index, column.title, ())
        elif not is_placed:
            is_leading = False
            continue
        starts.append(start)
        is_coarse = 2 * len(np.unique(start)) <= len(start)
        rank = (not found.ticks_s, not is_sure, is_coarse, len(found.ticks_s), index)
        ranked.append((rank, found))
    return [found for _, found in sorted(ranked, key=lambda pair: pair[0])]


def as_time_column(source: Source, index: int, unit: str = "") -> TimeColumn:
    column = source.columns[index]
    name = _NAME.fullmatch(plain(column.name))
    in_name = _UNIT_IN_NAME.search(column.name.lower())
    named = (name and (name[1] or name[2])) or (in_name and in_name[0]) or ""
    base, size = units.size(unit or column.unit or named)
    ticks: tuple[float, ...] = (1.0 if column.is_time_of_day else size,)
    if base != "s" and not column.is_time_of_day:
        # Microseconds since a start-up can look like a date, so the other units stay possible.
        ticks = tuple(dict.fromkeys([_epoch_tick(source.start(index)) or 1.0, *ANY_TICK_S]))
    return TimeColumn(index, column.title, ticks, column.is_time_of_day)


def rises(values: NDArray[np.float64]) -> bool:
    return len(values) > 2 and bool(values[-1] > values[0] and (values[1:] >= values[:-1]).all())


def _is_surely_time(column: Column, start: NDArray[np.float64]) -> bool:
    if column.is_time_of_day or column.is_date:
        return True
    if column.unit and units.is_unit(column.unit):
        return _is_in_seconds(column) and bool(re.match(f"{_WORD}|t$|xvalue", plain(column.name)))
    # Counts of an encoder may look like seconds since 1970, but not like milliseconds.
    return is_time_name(column.name) or ((_epoch_tick(start) or 1) < 1 and rises(start))


def _is_in_seconds(column: Column) -> bool:
    return units.size(column.unit)[0] == "s"


def _is_likely_time(column: Column, start: NDArray[np.float64]) -> bool:
    if units.is_unit(column.unit):
        return _is_in_seconds(column) and rises(start)
    if _SHORT_HINT.fullmatch(column.name):  # a temperature creeps up too
        return _rises_evenly(start)
    return bool(_HINT.search(plain(column.name))) and rises(start)


def _epoch_tick(start: NDArray[np.float64]) -> float | None:
    first = next(iter(start[np.isfinite(start)]), 0)
    is_day = any(low < first < high for low, high in DAY_NUMBERS)
    if is_day and rises(start) and start[-1] - first < 1e-5 * len(start):  # too slow for seconds
        return DAY_S
    return next((tick for tick, low, high in EPOCHS if low < first < high), None)


def _is_counter(column: Column, start: NDArray[np.float64]) -> bool:
    if units.is_unit(column.unit):
        return False
    counts = len(start) >= FEWEST_COUNTED and rises(start) and np.mean(np.diff(start) == 1) > 0.9
    return bool(counts or _COUNTER.fullmatch(plain(column.name)))


def _rises_evenly(values: NDArray[np.float64]) -> bool:
    """Rounded stamps too: they go up by the same amount, after the same number of rows."""
    if not rises(values) or not np.isfinite(values).all():
        return False
    changes = np.flatnonzero(np.diff(values, prepend=-np.inf))
    paces = np.diff(values[changes]) / np.diff(changes)
    if len(changes) < len(values):
        paces = paces[1:]
    is_steady = len(paces) > 1 and np.mean(abs(paces / np.median(paces) - 1) < 0.55) > 0.8
    return bool(is_steady and len(values) - changes[-1] <= 2 * np.median(np.diff(changes)))
