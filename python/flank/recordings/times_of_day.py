"""Reads the time of day in a stamp. Its date, which each country writes its way, is passed over."""

from __future__ import annotations

import math
import re
from typing import Any

import numpy as np
from numpy.typing import NDArray

# Spreadsheets drop the hour from a time with a fraction, and some loggers put a colon before it.
_TIME = re.compile(
    r"(?:[\d/.-]{6,10}[ T_-]+|[\w ,/-]{6,20} )??\s*"
    r"(?:(\d\d?):|(?=\d\d:\d\d[.,]\d))(\d\d?):(\d\d?)(?:[.,:](\d{1,24}))?"
    r"\s*(?:[A-Z]{1,4}|[ap]m|[+-]\d\d:?\d\d)?\s*",
    re.ASCII,
)
_SECONDS = (3600, 60, 1)


def time_of_day(cell: str) -> float:
    """Seconds since midnight, or NaN."""
    if not (match := ":" in cell and _TIME.fullmatch(cell)):
        return math.nan
    hours, minutes, seconds, fraction = match.groups("0")
    return 3600 * int(hours) + 60 * int(minutes) + float(f"{seconds}.{fraction}")


def times_of_day(cells: Any) -> NDArray[np.float64] | None:
    """The same for an Arrow array of bytes, at speed. None unless those of one length are alike."""
    _, offsets, data = cells.buffers()
    starts, text = np.frombuffer(offsets, np.int32, len(cells) + 1), np.frombuffer(data, np.uint8)
    lengths, times = np.diff(starts), np.empty(len(cells))
    for length in np.flatnonzero(np.bincount(lengths)).tolist():
        rows = np.flatnonzero(lengths == length)
        alike = np.lib.stride_tricks.sliding_window_view(text, length)[starts[rows]]
        if not (match := _TIME.fullmatch(alike[0].tobytes().decode("latin-1"))):
            return None
        weights = np.zeros(length)
        for group, size in enumerate((*_SECONDS, 10.0 ** -len(match[4] or "")), 1):
            places = np.arange(*match.span(group))
            weights[places] = size * 10.0 ** (match.end(group) - 1 - places)
        is_digit = alike - np.uint8(ord("0")) < 10
        if (is_digit != is_digit[0]).any():
            return None
        times[rows] = sum(weights[at] * (alike[:, at] - ord("0")) for at in np.flatnonzero(weights))
    return times
