"""What a monitor reports. A value that is not known is None.

Samples count from 0 at the last stream break, and `end` is one past the last. `file` is set by a
replay.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

Advice = Literal["continue", "change_soon", "change", "unknown"]
AlarmKind = Literal["breakage", "overload", "missing_tool", "sensor_fault"]


class CutEvent(NamedTuple):
    """A cut's window has ended. `low` and `high` are a 90% interval."""

    tool: str | None
    cut: int | None
    estimate: float | None
    low: float | None
    high: float | None
    remaining_cuts: int | None
    advice: Advice
    reason: str | None
    state: str | None
    probabilities: tuple[float, ...] | None
    start: int
    end: int
    file: str | None = None
    event: Literal["cut"] = "cut"


class AlarmEvent(NamedTuple):
    """Stop now."""

    tool: str | None
    kind: AlarmKind
    sample: int
    channel: str | None
    file: str | None = None
    event: Literal["alarm"] = "alarm"


class GapEvent(NamedTuple):
    """Samples were pushed into a full ring, and lost."""

    tool: str | None
    start: int
    end: int
    file: str | None = None
    event: Literal["gap"] = "gap"


class NoCutEvent(NamedTuple):
    """A replayed recording showed no cut, and was counted as one all the same."""

    tool: str | None
    cut: int
    file: str | None = None
    event: Literal["no_cut"] = "no_cut"


class TraceEvent(NamedTuple):
    """For training: what the runtime saw of a whole cut. `problem` is why it has no values."""

    tool: str | None
    cut: int
    problem: str | None
    start: int
    end: int
    arrays: dict[str, NDArray[np.float32]]
    file: str | None = None
    event: Literal["trace"] = "trace"


Event = CutEvent | AlarmEvent | GapEvent | NoCutEvent | TraceEvent


class Status(NamedTuple):
    """The current tool as of its last cut, and the monitor as of now."""

    tool: str | None
    cuts: int
    estimate: float | None
    low: float | None
    high: float | None
    remaining_cuts: int | None
    advice: Advice
    reason: str | None
    state: str | None
    probabilities: tuple[float, ...] | None
    alarms: tuple[AlarmKind, ...]
    cutting: bool
    samples: int
    tools: int


def to_json(event: Event) -> dict[str, Any]:
    """The event as `flank monitor --json` prints it."""
    return {"event": event.event, "tool": event.tool, "file": event.file, **event._asdict()}
