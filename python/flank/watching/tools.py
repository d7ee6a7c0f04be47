"""Decides whether a tool is fresh or resumed. In doubt it refuses: a worn one must not pass."""

from __future__ import annotations

from collections.abc import Callable, Iterable

from flank.campaign.problems import checked_name
from flank.errors import FlankError
from flank.monitor import Monitor
from flank.watching.options import Options

DEFAULT_TOOL = "T1"

Say = Callable[[str], None]


def mount(monitor: Monitor, options: Options, say: Say) -> None:
    """Put in the spindle the one tool that recordings or a stream are of."""
    before = monitor.status()
    if options.tool is None and before.tools > 1:
        raise FlankError(f"{options.state}: knows {before.tools} tools; name one with --tool")
    try:
        tool = checked_name((before.tool or DEFAULT_TOOL) if options.tool is None else options.tool)
    except FlankError as error:
        raise FlankError(f"--tool {error}") from None
    if (before.tools or options.acts_on_tool) and not options.declares_tool:
        if not resumable(monitor, [tool], say):
            raise FlankError(
                f"{options.state}: knows no tool {tool!r}; add --new if it is a fresh edge, "
                "or --cuts-done if it has cut before"
            )
        if options.relearn:
            monitor.relearn()
        if options.missed_cuts is not None:
            monitor.count_cuts(options.missed_cuts)
        return
    monitor.new_tool(tool, options.cuts_done or 0)
    if not options.declares_tool:
        say(f"{tool} is taken to be a fresh edge; if it has cut before, give --cuts-done.")


def resumable(monitor: Monitor, tools: Iterable[str], say: Say) -> set[str]:
    """Those of `tools` that the monitor already knows."""
    known = set()
    for tool in tools:
        monitor.select_tool(tool)
        if (status := monitor.status()).reason != "no_tool":
            known.add(tool)
            say(f"{tool} resumes after cut {status.cuts}; if it has been replaced, give --new.")
    return known
