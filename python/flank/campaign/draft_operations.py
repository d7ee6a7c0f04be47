"""Fills a draft's `operation` column. Names that the table already has are kept."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from collections.abc import Container, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from flank.campaign.contents import Campaign, Recording
from flank.campaign.grouping import Outline, operations_of, outline
from flank.campaign.proposal import idle_level
from flank.errors import FlankError


def with_operations(
    campaign: Campaign,
    readable: Container[Recording],
    in_table: Mapping[Path, str],
    notes: list[str],
) -> Campaign:
    """The campaign with an operation for each recording, if its tools' cuts fall into groups."""
    rows = campaign.recordings
    if any(in_table.values()) and all(row.path.resolve() in in_table for row in rows):
        return campaign
    numbers = operations_of([row.tool for row in rows], _outlines(campaign, readable))
    names = {number: f"op{number + 1}" for number in sorted(n for n in numbers if n is not None)}
    if any(in_table.values()):
        names = _as_in_table(rows, numbers, in_table)
        notes.append("Check the operation of each new row: it is that of the rows most like it.")
    elif names and in_table:
        notes.append(
            f"The cuts fall into {len(names)} groups, which the table does not tell apart. Name "
            "them in an `operation` column, or move the table away for a proposal."
        )
        return campaign
    elif names:
        groups = ", ".join(
            f"{name} ({numbers.count(n)} recordings, such as {rows[numbers.index(n)].file})"
            for n, name in names.items()
        )
        notes.append(
            f"The cuts fall into {len(names)} groups that take turns, so the `operation` column "
            f"proposes {groups}. Rename them as your controller will name them."
        )
    given = [None if number is None else names.get(number) for number in numbers]
    named = tuple(replace(row, operation=name) for row, name in zip(rows, given, strict=True))
    new = (row for row in named if row.path.resolve() not in in_table)
    if (names or any(in_table.values())) and (left := [r.file for r in new if not r.operation]):
        notes.append(f"Fill in the operation where it is empty, first for {left[0]}.")
    return replace(campaign, recordings=named)


def _outlines(campaign: Campaign, readable: Container[Recording]) -> list[Outline | None]:
    if math.isnan(campaign.setup.sample_rate_hz):  # outlines are in samples, so any rate will do
        campaign = replace(campaign, setup=replace(campaign.setup, sample_rate_hz=1))
    setup, outlines = campaign.setup, list[Outline | None]()
    idle = None if setup.trigger else np.zeros(len(setup.channels))
    for row in campaign.recordings:
        outlines.append(None)
        with suppress(FlankError):
            if row in readable and len(samples := campaign.read(row)):
                level = idle_level([samples]) if idle is None else idle
                outlines[-1] = outline(samples, setup, level)
                idle = level if outlines[-1] else idle
    return outlines


def _as_in_table(
    rows: tuple[Recording, ...], numbers: list[int | None], in_table: Mapping[Path, str]
) -> dict[int, str]:
    """Each group's name, where most of its listed rows agree on one."""
    seen: dict[int, Counter[str]] = defaultdict(Counter)
    for row, number in zip(rows, numbers, strict=True):
        if number is not None and (name := in_table.get(row.path.resolve())):
            seen[number][name] += 1
    commonest = {number: names.most_common(1)[0] for number, names in seen.items()}
    return {n: name for n, (name, count) in commonest.items() if count > seen[n].total() / 2}
