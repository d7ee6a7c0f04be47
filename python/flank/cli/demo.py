"""The command that shows what flank does, on simulated data."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from flank.cli import terminal
from flank.cli.models import show_trained
from flank.cli.monitoring import EventPrinter
from flank.cli.terminal import show
from flank.describing import wording

if TYPE_CHECKING:
    from flank.simulate.job_playing import Played

TRUTHS = {
    "": "an ordinary cut",
    "hold": "a feed hold",
    "override": "a feed override",
    "new_batch": "a harder batch",
    "chipped": "a chipped edge",
    "breakage": "the drill breaks",
}


def demo(
    output: Annotated[
        Path | None,
        Option("--output", "-o", metavar="DIR", help="Where to write.  [default: flank-demo]"),
    ] = None,
) -> None:
    """Simulate, train, monitor and report, all in one go."""
    from flank.demo import run_demo

    with terminal.progress_bar() as bar:
        done = run_demo(output, progress=bar)
    show(f"Simulated {len(done.campaign.tools)} CFRP drills in {done.campaign.folder}.\n")
    show_trained(done.model, done.model_path)
    show(f"\nMonitoring {done.tool}, a simulated drill that training never saw:", bold=True)
    print_event = EventPrinter(done.model)
    before = None
    for event in done.events:
        if event.event != "cut" or event.advice != before or (event.cut or 0) % 10 == 0:
            print_event(event)
        before = event.advice if event.event == "cut" else before
    _show_job(done.job, done.job_stream)
    show(f"\nOpen {done.report} for the report on the drills.", bold=True)
    terminal.suggest_next("monitor", done.model_path, done.campaign.folder, "--tool", done.tool)


def _show_job(job: Sequence[Played], stream: Path) -> None:
    """The first cut of each kind, whatever the monitor made of it, and then the totals."""
    parts = job[-1].cut.part
    show(f"\nWatching a simulated job of {parts} parts with no trained model:", bold=True)
    shown = set[tuple[str, bool]]()
    for played in job:
        cut, is_learning = played.cut, any(end.reason == "learning" for end in played.ends)
        if (kind := (cut.happened, is_learning)) in shown or (is_learning and shown):
            continue
        shown.add(kind)
        verdict, colour = ("learning", "cyan") if is_learning else ("passes", None)
        if played.alarms:
            verdict, colour = f"ALARM: {wording.alarm(played.alarms[0])}", "red"
        elif played.warning:
            verdict, colour = f"warning: its {played.warning} has changed", "yellow"
        place = f"part {cut.part:<2}  {cut.tool} {cut.operation:<6}"
        show(f"{place}  {TRUTHS[cut.happened]:<16}  {verdict}", colour)
    good = [played for played in job if played.cut.is_good]
    stops = wording.counted(sum(bool(played.alarms) for played in good), "false stop")
    warnings = wording.counted(sum(bool(played.warning) for played in good), "warning")
    show(f"In its {len(good)} good cuts: {stops} and {warnings}. The stream is {stream}.")
