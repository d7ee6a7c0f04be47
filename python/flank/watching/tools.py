"""Decides whether a tool is fresh or resumed. In doubt it refuses: a worn one must not pass."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from flank.campaign.problems import checked_name
from flank.describing import wording
from flank.errors import FlankError
from flank.events import Event
from flank.watching.options import Options

if TYPE_CHECKING:
    from flank.watching.session import Session

DEFAULT_TOOL = "T1"

Say = Callable[[str], None]


class Magazine:
    """Changes tools for a run, once its state file has been restored."""

    def __init__(self, session: Session, options: Options, say: Say) -> None:
        self._session, self._options, self._say = session, options, say
        self._stored = {status.tool for status in session.monitor.tools()}
        self._met: set[str] = set()

    def mount_first(self, named: str | None = None) -> list[Event]:
        """The tool that the options are about. Without --tool, a stream may have `named` it."""
        options, before = self._options, self._session.monitor.status()
        given = named if options.tool is None else options.tool
        if given is None and before.tools > 1:
            raise FlankError(f"{options.state}: knows {before.tools} tools; name one with --tool")
        try:
            tool = checked_name((before.tool or DEFAULT_TOOL) if given is None else given)
        except FlankError as error:
            raise FlankError(f"--tool {error}") from None
        for old in self._session.monitor.tools() if options.cuts_done is not None else ():
            if old.tool == tool:
                made, advice = wording.counted(old.cuts, "cut"), wording.advice(old)
                self._say(f"--cuts-done wiped what was known of {tool}: {made}; advice: {advice}.")
        if options.declares_tool:
            return self.declare(tool, options.cuts_done or 0)
        if (before.tools or options.acts_on_tool) and tool not in self._stored:
            raise FlankError(
                f"{options.state}: knows no tool {tool!r}; add --new if it is a fresh edge, "
                "or --cuts-done if it has cut before"
            )
        events = self.mount(tool)
        if options.relearn:
            events += self._session.command({"command": "relearn"})
        if options.missed_cuts is not None:
            events += self._session.command({"command": "count_cuts", "cuts": options.missed_cuts})
        return events

    def mount(self, tool: str) -> list[Event]:
        """An unknown tool is fresh only where no state file could have known it."""
        is_first = tool not in self._met
        self._met.add(tool)
        known = (
            {status.tool: status for status in self._session.monitor.tools()} if is_first else {}
        )
        if (stored := known.get(tool)) and tool in self._stored:
            self._say(
                f"{tool} resumes after cut {stored.cuts}; if it has been replaced, give --new."
            )
            if self._options.tool_model.get(tool, stored.model) != stored.model:
                self._say(f"{tool} keeps the model that it started with, until it is replaced.")
        elif is_first and tool not in known:
            if not self._stored:
                self._say(
                    f"{tool} is taken to be a fresh edge; if it has cut before, give --cuts-done."
                )
                return self.declare(tool)
            self._say(f"{self._options.state}: knows no tool {tool!r}, until a new_tool command.")
        return self._session.command({"command": "select_tool", "id": tool})

    def declare(self, tool: str, cuts_done: int = 0) -> list[Event]:
        self._met.add(tool)
        return self._session.command({"command": "new_tool", "id": tool, "cuts_done": cuts_done})

    def knows(self, tool: str) -> bool:
        return tool in self._stored
