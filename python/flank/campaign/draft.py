"""Drafts campaign.toml and recordings.csv for a folder of recordings."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from statistics import median

import numpy as np

from flank.campaign.contents import Campaign, Recording
from flank.campaign.problems import Problems, checked_name
from flank.campaign.proposal import propose
from flank.campaign.writer import CampaignWriter, check_is_new
from flank.errors import FlankError
from flank.recordings import SUFFIXES, Description, Samples, describe, read_blocks
from flank.recordings.source import reading
from flank.recordings.timing import check_rate
from flank.signals import MAX_CHANNELS, MIN_CUT_SAMPLES, Channel, CutLength, Setup

FEWEST_STUDIED, MOST_STUDIED = 4, 60  # recordings
VALUES_STUDIED = 2**26


@dataclass(frozen=True)
class Draft:
    campaign: Campaign  # its rate is NaN if neither the files nor the caller gave one
    notes: tuple[str, ...]  # what was proposed, and what the user should check or fill in


def draft_campaign(
    folder: str | PathLike[str],
    sample_rate_hz: float | None = None,
    *,
    progress: Callable[[int, int], None] | None = None,
) -> Draft:
    """Write the two description files for a folder with a subfolder a tool.

    `progress` is called with the files looked at and their total.
    """
    folder = Path(folder)
    check_is_new(folder)
    if sample_rate_hz is not None and not 0 < sample_rate_hz < math.inf:
        raise FlankError(f"the sample rate must be above zero, not {sample_rate_hz}")
    with reading(folder, "a folder"):
        found = _candidates(folder)
    described, faults = {}, {}
    for done, recording in enumerate(found, 1):
        try:
            described[recording] = describe(recording.path)
        except FlankError as error:
            faults[recording] = str(error)
        if progress:
            progress(done, len(found))
    if not described:
        Problems(faults.values()).raise_any()
        raise FlankError(f"{folder}: no recordings here ({', '.join(SUFFIXES)})")

    notes: list[str] = []
    listed = _one_file_a_cut(found, described, faults, notes)
    readable = [recording for recording in listed if recording in described]
    descriptions = [described[recording] for recording in readable]
    with reading(folder, "a campaign"):
        rate = _rate(descriptions, sample_rate_hz)
        channels = _channels(descriptions, notes)
        setup = Setup(rate or 1, channels, CutLength(MIN_CUT_SAMPLES))  # a proposal is in samples
        typical = median(description.samples for description in descriptions)
        setup, remarks = propose(setup, list(_studied(readable, setup, typical)))
    if not rate:
        setup = replace(setup, sample_rate_hz=math.nan)
        remarks.insert(
            0, "The recordings state no sample rate: set sample_rate_hz in campaign.toml."
        )
    writer = CampaignWriter(Campaign(folder, setup, tuple(listed)), remarks)
    to_do = "In recordings.csv, fill in wear_mm where it was measured, or else end_of_life."
    return Draft(writer.campaign, (*notes, *remarks, to_do))


def natural_order(path: Path) -> list[list[str | int]]:
    """A sort key that puts hole2 before hole10."""
    pieces = (re.split(r"([0-9]+)", part.casefold()) for part in path.with_suffix("").parts)
    return [[int(p) if index % 2 else p for index, p in enumerate(part)] for part in pieces]


def is_recording(path: Path) -> bool:
    """Judged by a path from the campaign's folder. Systems and editors leave hidden copies."""
    hidden = any(part.startswith((".", "~", "__")) for part in path.parts)
    return path.suffix.lower() in SUFFIXES and not hidden


def _candidates(folder: Path) -> list[Recording]:
    if not folder.is_dir():
        raise FlankError("no such folder")
    paths = [*folder.glob("*"), *(path for sub in folder.glob("*/") for path in sub.rglob("*"))]
    files = sorted({path.relative_to(folder) for path in paths if path.is_file()})
    files = sorted(filter(is_recording, files), key=natural_order)
    tools = {file: file.parts[0] for file in files if len(file.parts) > 1}
    tools = tools or dict.fromkeys(files, folder.resolve().name)
    return [Recording(checked_name(t), f.as_posix(), folder / f) for f, t in tools.items()]


def _one_file_a_cut(
    found: list[Recording],
    described: dict[Recording, Description],
    faults: dict[Recording, str],
    notes: list[str],
) -> list[Recording]:
    """Leaves out notes and second exports. A faulty recording stays: its cut wore the tool."""
    usual = Counter(recording.path.suffix for recording in described).most_common(1)[0][0]
    stems = {r.path.with_suffix("") for r in found if r.path.suffix == usual}
    patterns = {re.sub(r"\d+", "", recording.path.name) for recording in described}
    listed = []
    for recording in found:
        path = recording.path
        if path.suffix != usual and path.with_suffix("") in stems:
            notes.append(f"Left out {path}: taken for a copy of {path.stem}{usual}")
        elif recording in faults and re.sub(r"\d+", "", path.name) not in patterns:
            notes.append(f"Left out {faults[recording]}")
        else:
            listed.append(recording)
            notes += [f"Listed, but can't read {faults[recording]}"] if recording in faults else []
    return listed


def _rate(descriptions: list[Description], given: float | None) -> float | None:
    if not (stated := [d.sample_rate_hz for d in descriptions if d.sample_rate_hz]):
        return given
    rate = float(f"{median(stated):.5g}")
    if given:  # a time column with no unit was taken for seconds
        check_rate(rate * 1000 ** round(math.log(given / rate, 1000)), given, "its files state")
    return given or rate


def _channels(descriptions: list[Description], notes: list[str]) -> tuple[Channel, ...]:
    usual = Counter((d.channels, d.units) for d in descriptions).most_common(1)[0][0]
    channels = [Channel(checked_name(name), unit) for name, unit in zip(*usual, strict=True)]
    if len(channels) > MAX_CHANNELS:
        notes.append(f"Took the first {MAX_CHANNELS} of {len(channels)} channels, the limit.")
    return tuple(channels[:MAX_CHANNELS])


def _studied(listed: list[Recording], setup: Setup, typical_samples: float) -> Iterator[Samples]:
    """Recordings from all over the campaign; of very long ones, the start."""
    fitting = int(VALUES_STUDIED / (1.5 * typical_samples * len(setup.channels)))
    count = min(len(listed), max(fitting, FEWEST_STUDIED), MOST_STUDIED)
    for index in range(count):
        with suppress(FlankError):
            blocks, values = [], 0
            for block in read_blocks(listed[index * len(listed) // count].path, setup):
                blocks.append(block)
                if (values := values + block.size) > VALUES_STUDIED // count:
                    break
            yield np.concatenate(blocks)
