"""A clock is context that counts up through a tool's life, such as minutes in the cut."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

import numpy as np

from flank.campaign import Campaign, Recording
from flank.model.parts import NO_PACE
from flank.network import Array

LEEWAY = 3  # how much faster than ever in training a clock may run
SLOW_LEEWAY = 1.5  # less, since a slow one makes a worn tool look new
STALLS = 2  # and how much longer it may stand still


def clocks(campaign: Campaign) -> list[str]:
    """Those that the campaign declares, or else the context that starts over with every tool."""
    if campaign.clocks is not None:
        return list(campaign.clocks)
    rows = sorted(campaign.recordings, key=lambda recording: recording.tool)
    tools = [list(own) for _, own in groupby(rows, lambda recording: recording.tool)]
    cut = campaign.setup.cut
    in_length = cut.thickness_mm, cut.feed_mm_per_rev, cut.spindle_rpm
    numbers = (c.name for c in campaign.setup.context if not c.categories)
    return [name for name in numbers if name not in in_length and _starts_over(name, tools)]


def _starts_over(name: str, tools: Sequence[Sequence[Recording]]) -> bool:
    readings = [[float(recording.context[name]) for recording in own] for own in tools]
    steps = np.concatenate([np.diff(own) for own in readings])
    if not len(steps) or np.mean(steps > 0) <= 0.5 or np.mean(steps < 0) >= 0.05:
        return False
    # Near zero, that is, for the cuts that the tool had made by its first recording.
    firsts = [row[0] / (own[0].first_cut or 1) for row, own in zip(readings, tools, strict=True)]
    return bool(max(firsts) <= LEEWAY * steps.max())


def paces(campaign: Campaign, cuts: Sequence[tuple[Recording, int]]) -> Array:
    """For each context value, how a clock may run. `cuts` has each cut's recording and number."""
    table = np.tile(NO_PACE, (len(campaign.setup.context), 1))
    for name in clocks(campaign):
        start = min(0.0, *(float(recording.context[name]) for recording in campaign.recordings))
        advances, made = np.array(list(_spans(name, start, cuts))).T
        if len(rates := (advances / made)[advances > 0]):
            row = start, rates.min() / SLOW_LEEWAY, rates.max() * LEEWAY, made.max() * STALLS
            table[campaign.setup.context_names.index(name)] = row
    return table


def _spans(
    name: str, start: float, cuts: Sequence[tuple[Recording, int]]
) -> Iterator[tuple[float, int]]:
    """The advance and the cuts made from each of a tool's readings to its next, or to its end."""
    for _, own in groupby(sorted(cuts, key=lambda cut: cut[0].tool), lambda cut: cut[0].tool):
        changes = [(start, 0)]
        for recording, number in own:
            if number == 1 and float(recording.context[name]) == start:
                changes = [(start, 1)]  # it is read as a cut begins, and has not stood still
            if (reading := float(recording.context[name])) != changes[-1][0]:
                changes.append((reading, number))
        changes.append((changes[-1][0], number + 1))
        for (before, since), (after, until) in pairwise(changes):
            yield after - before, until - since
