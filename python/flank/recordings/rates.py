"""Sample rates: those that a file states, and how they must agree with its time column."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.spelling import plain

RATE_TOLERANCE = 0.01

_RATE = re.compile(
    r"(?:fs|sr|rate|abtastrate|(?:sampl(?:e|ing)|scan)(?:rate|freq|frequency))([km]?hz|k?ss|sps)?"
)
_PERIOD = re.compile(
    r"(?:dt|deltat|[xt]?increment|tinc|hresolution|sampl(?:e|ing)(?:interval|period)|sampletime(?=.s))"
    r"(s|ms|us|ns)?"
)
_PER_SECOND = re.compile(r"([km]?)(hz|sa?|ss|sps|samples)", re.I)


@dataclass(frozen=True)
class StatedRate:
    key: str
    hz: float
    has_unit: bool = True


def stated_rate(key: str, value: float, unit: str = "") -> tuple[StatedRate, ...]:
    """The rate given by a setting such as `fs` or `Sampling rate [kHz]`, if it is one."""
    if not 0 < value < math.inf:
        return ()
    if match := _RATE.fullmatch(plain(key)):
        is_time = unit.islower() and units.size(unit)[0] == "s"  # ms, and not MS
        if not is_time and (per_second := _PER_SECOND.fullmatch(match[1] or unit)):
            return (StatedRate(key, value * {"k": 1e3, "m": 1e6, "": 1}[per_second[1].lower()]),)
        if not units.is_unit(unit):
            return (StatedRate(key, value, has_unit=False),)
    match = match or _PERIOD.fullmatch(plain(key))  # some loggers give a "rate" of 10 ms
    if match and units.is_unit(unit := match[1] or unit):
        base, size = units.size(unit)
        return (StatedRate(key, 1 / (value * size)),) if base == "s" else ()
    return (StatedRate(key, 1 / value, has_unit=False),) if match else ()


def agree(one_hz: float, other_hz: float, slack: float = 0.0) -> bool:
    return abs(one_hz / other_hz - 1) <= RATE_TOLERANCE + slack


def check_rate(found_hz: Sequence[float], rate_hz: float, where: str, slack: float = 0.0) -> None:
    """One of the rates found, if there are any, must be the one expected."""
    if found_hz and not any(agree(hz, rate_hz, slack) for hz in found_hz):
        raise FlankError(
            f"{where} a sample rate of {found_hz[0]:.6g} Hz, but {rate_hz:g} Hz is expected; "
            "record at that rate, or correct sample_rate_hz"
        )


def possible_rates(
    stated: Sequence[StatedRate], measured_hz: Sequence[float] = (), slack: float = 0.0
) -> list[float]:
    """The rates that a file may have, likeliest first: time with no unit measures several."""

    def fits(rate: StatedRate) -> bool:
        return any(agree(hz, rate.hz, slack) for hz in measured_hz)

    if measured_hz:
        stated = [rate for rate in stated if rate.has_unit] or list(filter(fits, stated))[:1]
    if not stated:
        return list(measured_hz)
    said = f"its {stated[0].key!r} gives a sample rate of {stated[0].hz:.6g} Hz"
    for other in stated:
        if not agree(other.hz, stated[0].hz):
            raise FlankError(f"{said}, but its {other.key!r} gives {other.hz:.6g} Hz; remove one")
    if measured_hz and not fits(stated[0]):
        raise FlankError(
            f"{said}, but its time column shows {measured_hz[0]:.6g} Hz; remove the wrong one"
        )
    return [stated[0].hz]
