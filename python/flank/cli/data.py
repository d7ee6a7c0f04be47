"""Commands that make and describe data."""

from __future__ import annotations

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, BadParameter, Option

from flank.cli import terminal
from flank.cli.terminal import JsonOption, show
from flank.describing import wording
from flank.signals import ReadOptions

if TYPE_CHECKING:
    from flank.campaign import Campaign

NewFolder = Annotated[Path, Argument(metavar="OUT", help="The folder to write the campaign in.")]
HeaderRow = Annotated[
    int | None, Option(metavar="N", min=0, help="The line that names the columns; 0 for none.")
]
FirstRow = Annotated[int | None, Option(metavar="N", min=1, help="The line of the first sample.")]
TimeColumn = Annotated[
    str | None, Option(metavar="NAME", help='The column of time, such as "t [ms]"; "" for none.')
]
Resample = Annotated[bool, Option("--resample", help="The rows are not evenly spaced in time.")]


def simulate(
    out: Annotated[Path, Argument(metavar="OUT", help="The folder to write in.")],
    test: Annotated[
        str | None,
        Option(metavar="T1..T4", help="The cutting condition, or several: T2,T4.  [default: T2]"),
    ] = None,
    tools: Annotated[
        int,
        Option(metavar="N", help="How many drills; with --job, edges of each type to train on."),
    ] = 6,
    holes: Annotated[
        int | None, Option(metavar="N", help="How many holes each drills.  [default: 60]")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="The same seed gives the same signals.")] = 0,
    job: Annotated[
        bool, Option("--job", help="A whole part program of three tools, as one stream.")
    ] = False,
) -> None:
    """Write a simulated campaign of CFRP drilling, or a simulated job."""
    from flank.simulate import HOLES, simulate

    if job:
        if test is not None or holes is not None:
            raise BadParameter("--test and --holes are for the CFRP drills", param_hint="--job")
        _simulate_job(out, tools, seed)
        return
    test, holes = "T2" if test is None else test, HOLES if holes is None else holes
    with terminal.progress_bar() as bar:
        campaign = simulate(out, test, tools, seed, holes=holes, progress=partial(bar, "Drilling"))
    _show_written(campaign)
    terminal.suggest_next("train", out, "-o", "model.flank")


def _simulate_job(out: Path, tools: int, seed: int) -> None:
    from flank.simulate import simulate_job

    with terminal.progress_bar() as bar:
        job = simulate_job(out, tools, seed, progress=partial(bar, "Wearing tools out"))
    show(
        f"Wrote a simulated job in {job.stream}: {len(job.cuts)} cuts of {job.cuts[-1].part} parts."
    )
    show(f"What truly happened in each cut is in {job.truth}.")
    for campaign in job.campaigns.values():
        _show_written(campaign)
    if job.campaigns:
        terminal.suggest_next("train", job.campaigns["end-mill"].folder, "-o", "end-mill.flank")


def init(
    folder: Annotated[
        Path, Argument(metavar="FOLDER", help="Recordings, in a subfolder for each tool.")
    ],
    sample_rate: Annotated[
        float | None, Option(metavar="HZ", help="Needed if the files do not state it.")
    ] = None,
    header_row: HeaderRow = None,
    first_row: FirstRow = None,
    time_column: TimeColumn = None,
    resample: Resample = False,
) -> None:
    """Draft a campaign from a folder of recordings."""
    from flank.campaign.draft import draft_campaign
    from flank.describing.setups import setup_facts

    options = ReadOptions(header_row, first_row, time_column, resample)
    with terminal.progress_bar() as bar:
        draft = draft_campaign(
            folder, sample_rate, options=options, progress=partial(bar, "Reading recordings")
        )
    _show_written(draft.campaign)
    terminal.show_facts(setup_facts(draft.campaign.setup))
    show()
    for note in draft.notes:
        show(note)
    terminal.suggest_next("inspect", folder, "--plot", "trigger.png")


def inspect(
    path: Annotated[
        Path, Argument(metavar="PATH", help="A recording, campaign, model or state file.")
    ],
    plot: Annotated[
        Path | None, Option(metavar="FILE.png", help="Draw a campaign's trigger and cuts.")
    ] = None,
    as_json: JsonOption = False,
    header_row: HeaderRow = None,
    first_row: FirstRow = None,
    time_column: TimeColumn = None,
    resample: Resample = False,
) -> None:
    """Describe a recording, a model or a state file, or check a whole campaign."""
    from flank import describing

    options = ReadOptions(header_row, first_row, time_column, resample)
    with terminal.progress_bar(path.is_dir()) as bar:
        found = describing.inspect(path, plot, partial(bar, "Reading recordings"), options)
    if as_json:
        terminal.show_json(found.data)
        return
    terminal.show_facts(found.facts)
    if found.table:
        terminal.show_table(found.table[0], found.table[1:])
    if found.problems:
        show(f"\n{wording.counted(len(found.problems), 'problem')}:", bold=True)
    for line in found.problems:
        show(line, "yellow")
    if found.warnings:
        show("\n" + "\n".join(found.warnings), "yellow")
    if plot:
        show(f"Wrote {plot}.")


def nasa_milling(
    mat: Annotated[Path, Argument(metavar="MILL.MAT", help="The file in NASA's download.")],
    out: NewFolder,
) -> None:
    """Import the Berkeley milling data from NASA's mill.mat."""
    from flank.campaign.nasa import import_nasa_milling

    _show_written(import_nasa_milling(mat, out))
    terminal.suggest_next("evaluate", out)


def _show_written(campaign: Campaign) -> None:
    kind = "simulated campaign" if campaign.simulated else "campaign"
    recordings = wording.counted(len(campaign.recordings), "recording")
    tools = wording.counted(len(campaign.tools), "tool")
    show(f"Wrote a {kind} in {campaign.folder}: {recordings} of {tools}.")
