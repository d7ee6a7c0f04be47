"""Commands as data, such as {"command": "new_tool", "id": "T7"}, and the table that runs them."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from types import UnionType
from typing import Any

from flank.errors import FlankError
from flank.events import Event, ReadingEvent
from flank.monitor import Monitor
from flank.recordings.spelling import suggest

Command = Mapping[str, Any]
Kinds = Mapping[str, type | UnionType]


@dataclass(frozen=True)
class Verb:
    """The arguments of the monitor's method of that name, in its order if `needed`."""

    needed: Kinds = field(default_factory=dict)
    optional: Kinds = field(default_factory=dict)
    is_saved: bool = False  # it changes what a state file holds


VERBS = {
    "new_tool": Verb({"id": str}, {"cuts_done": int}, is_saved=True),
    "select_tool": Verb({"id": str}, is_saved=True),
    "forget_tool": Verb({"id": str}, is_saved=True),
    "count_cuts": Verb({"cuts": int}, is_saved=True),
    "measured": Verb({"wear_mm": int | float}, is_saved=True),
    "relearn": Verb(is_saved=True),
    "acknowledge": Verb(is_saved=True),
    "set_context": Verb({"values": Mapping}),
    "start_cut": Verb(optional={"within": int}),
    "set_gate": Verb({"open": bool}),
    "report_gap": Verb({"samples": int}),
    "stream_break": Verb(),
    "set_limit": Verb({"limit": int | float | None}),
    "set_warning": Verb({"cuts": int}),
    "set_sensitivity": Verb({"sensitivity": int | float}),
}


def verb_of(command: Command) -> Verb:
    """Refuses a command that is unknown, or whose arguments are not its verb's."""
    name = command.get("command")
    if not isinstance(name, str) or name not in VERBS:
        raise FlankError(f"there is no command {name!r}; {suggest(str(name), VERBS)}")
    verb = VERBS[name]
    kinds = {"command": str, **verb.needed, **verb.optional}
    if missing := [key for key in verb.needed if key not in command]:
        raise FlankError(f"{name} needs {missing[0]!r}")
    for key, value in command.items():
        if key not in kinds:
            raise FlankError(f"{name} takes no {key!r}")
        if not isinstance(value, kinds[key]) or isinstance(value, bool) != (kinds[key] is bool):
            raise FlankError(f"{name} cannot take {value!r} for {key!r}")
    return verb


def dispatch(monitor: Monitor, command: Command) -> list[Event]:
    verb = verb_of(command)
    needed = (command[key] for key in verb.needed)
    optional = {key: command[key] for key in verb.optional if key in command}
    try:
        events = getattr(monitor, command["command"])(*needed, **optional)
    except (TypeError, OverflowError):  # how the bindings refuse a number that C cannot hold
        raise FlankError(f"a value is out of range in {dict(command)}") from None
    return [*([events] if isinstance(events, ReadingEvent) else events or ()), *monitor.poll()]
