"""What is to be monitored: a campaign, one tool's recordings, or standard input."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from flank.campaign import Campaign, load_campaign
from flank.campaign.contents import SETTINGS_FILE, is_campaign
from flank.campaign.draft import natural_order, recordings_among
from flank.errors import FlankError
from flank.files import PathLike
from flank.watching.options import Options
from flank.watching.tools import Say

STREAM = "-"


@dataclass(frozen=True)
class Sources:
    campaign: Campaign | None = None
    files: tuple[str, ...] = ()  # as typed

    @property
    def is_live(self) -> bool:
        return self.files == (STREAM,)

    @property
    def paths(self) -> Sequence[PathLike]:
        return self.campaign.files if self.campaign else self.files

    def __len__(self) -> int:
        return len(self.campaign.recordings if self.campaign else self.files)


def find_sources(typed: Sequence[PathLike], options: Options, say: Say) -> Sources:
    names = [os.fspath(source) for source in typed]
    alone = [name for name in names if name == STREAM or is_campaign(Path(name))]
    needs_samples = options.report or (options.record and options.measured is None)
    if not names and options.state and options.has_acts and not needs_samples:
        if not options.declares_tool and not Path(options.state).exists():
            raise FlankError(f"{options.state}: no such file")
        return Sources()
    if not names or (alone and len(names) > 1):
        raise FlankError("give one campaign, or one tool's recordings, or - for standard input")
    if options.raw and names != [STREAM]:
        raise FlankError("--raw is for standard input (-); a file's format is told by its name")
    if options.timeout is not None and names != [STREAM]:
        raise FlankError("--timeout is for standard input (-)")
    if names == [STREAM]:
        return Sources(files=(STREAM,))
    if alone:
        return Sources(_campaign(alone[0], options))
    if names == sorted(names) and names != sorted(names, key=lambda n: natural_order(Path(n))):
        say("These are played as given, 10 before 2; give their folder to play them by number.")
    return Sources(files=tuple(file for name in names for file in _files(name)))


def _campaign(folder: str, options: Options) -> Campaign:
    if options.context or options.operation or options.cuts_done is not None:
        raise FlankError(
            f"{folder}: a campaign's table gives its context, operation and first_cut; "
            "leave out --context, --operation and --cuts-done"
        )
    if options.corrects_tool or options.measured is not None:
        raise FlankError(
            f"{folder}: --relearn, --missed-cuts and --measured are for one tool, not a campaign"
        )
    campaign = load_campaign(folder)
    return campaign if options.tool is None else campaign.only([options.tool])


def _files(name: str) -> list[str]:
    path = Path(name)
    if not path.exists():
        raise FlankError(f"{name}: no such file or folder")
    if not path.is_dir():
        return [name]
    inside = [Path(file.name) for file in path.glob("*") if file.is_file()]
    if files := recordings_among(inside):
        return [str(path / file) for file in files]
    raise FlankError(f"{name}: holds no recordings and no {SETTINGS_FILE}; `flank init` drafts one")
