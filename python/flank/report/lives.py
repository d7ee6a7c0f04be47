"""Events, sorted into the life of each tool."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from flank.events import AlarmEvent, CutEvent, Event, NoCutEvent


@dataclass(frozen=True)
class Life:
    name: str
    events: Sequence[Event]
    measured: Sequence[tuple[int, float]] = ()  # cut, truth; a state is its index

    @property
    def cuts(self) -> list[CutEvent]:
        return [event for event in self.events if isinstance(event, CutEvent)]

    @property
    def counted(self) -> list[CutEvent | NoCutEvent]:
        return [event for event in self.events if isinstance(event, CutEvent | NoCutEvent)]

    @property
    def first(self) -> int:
        return min((event.cut or 1 for event in self.counted), default=1)

    @property
    def last(self) -> int:
        return max((event.cut or 1 for event in self.counted), default=1)

    @property
    def highest(self) -> float:
        estimates = [cut.high or cut.estimate or 0 for cut in self.cuts]
        return max([0, *estimates, *(value for _, value in self.measured)])

    @property
    def blank(self) -> list[int]:
        """The cuts with neither an estimate nor a state."""
        judged = {c.cut for c in self.cuts if c.estimate is not None or c.state is not None}
        return [event.cut for event in self.counted if event.cut and event.cut not in judged]

    @property
    def change_at(self) -> int | None:
        return next((cut.cut for cut in self.cuts if cut.advice == "change"), None)

    @property
    def alarms(self) -> list[tuple[int | None, AlarmEvent]]:
        """Each with the cut that it came in or after, within its recording."""
        starts: dict[str | None, list[tuple[int, int | None]]] = {}
        for event in self.counted:
            starts.setdefault(event.file, []).append((getattr(event, "start", 0), event.cut))

        def cut_of(alarm: AlarmEvent) -> int | None:
            own = starts.get(alarm.file, [(0, None)])
            return own[max(0, bisect_right(own, alarm.sample, key=lambda pair: pair[0]) - 1)][1]

        return [(cut_of(event), event) for event in self.events if isinstance(event, AlarmEvent)]


def by_tool(events: Iterable[Event]) -> dict[str, list[Event]]:
    tools: dict[str, list[Event]] = {}
    for event in events:
        tools.setdefault(event.tool or "", []).append(event)
    return tools
