"""Finds operations: groups of like cuts that a tool comes back to, part after part.

Wear, a new batch or another setting also change the cuts, but the tool never comes back from them.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np
from numpy.typing import NDArray

from flank.recordings import Samples
from flank.signals import Setup

BINS = 8
ALIKE = 0.15  # cuts that differ by less than this share are of one group
SAME_OPERATION = 0.5  # as far as another edge or batch may move a group
CLEAR = 5  # how many times further groups lie apart than the same cut of two parts
FEWEST_VISITS = 3
MOST_OPERATIONS = 16
CUTS_STUDIED = 150  # of each tool, for its scatter
MOSTLY = 0.75


@dataclass(frozen=True)
class Outline:
    """One cut's length, and each channel's load along it."""

    samples: int
    loads: NDArray[np.float64]  # BINS x channels

    def distance(self, other: Outline) -> float:
        """The share by which they differ: in length, or in one channel's level and shape."""
        apart = np.r_[abs(self.samples - other.samples), abs(self.loads - other.loads).sum(0)]
        size = np.r_[self.samples + other.samples, (self.loads + other.loads).sum(0)] / 2
        return float(np.max(apart / np.maximum(size, np.finfo(float).tiny)))


def outline(samples: Samples, setup: Setup, idle: NDArray[np.float64]) -> Outline | None:
    """None unless the recording holds one sound cut."""
    if trigger := setup.trigger:
        signal = samples[:, setup.channel_names.index(trigger.channel)]
        loaded = np.flatnonzero((signal > trigger.threshold) != trigger.falling)
        if not len(loaded) or len(loaded) < MOSTLY * (loaded[-1] - loaded[0]):
            return None
        samples = samples[loaded[0] : loaded[-1] + 1]
    if len(samples) < BINS or not np.isfinite(samples).all():
        return None
    squares = [np.mean((part - idle) ** 2, 0) for part in np.array_split(samples, BINS)]
    return Outline(len(samples), np.sqrt(squares))


def operations_of(tools: Sequence[str], outlines: Sequence[Outline | None]) -> list[int | None]:
    """Each cut's operation, from 0 in the order met; all None if the cuts fall into no groups."""
    cuts = {index: cut for index, cut in enumerate(outlines) if cut}
    by_tool = defaultdict(list)
    for index in cuts:
        by_tool[tools[index]].append(index)
    groups = [_recurring(own, cuts) for own in by_tool.values()]
    none: list[int | None] = [None] * len(outlines)
    if sum(len(group) for own in groups for group in own) <= len(outlines) / 2:
        return none

    fresh: dict[int, Outline] = {}  # each operation, as the first tool to do it began
    found: dict[int, int] = {}
    for own in groups:
        ends: dict[int, int] = {}  # each operation's last cut so far, of this tool
        for group in own:
            # Groups that take turns are not one operation.
            free = {n: cut for n, cut in fresh.items() if n not in ends}
            free |= {n: cuts[end] for n, end in ends.items() if end < group[0]}
            distance, number = _nearest(cuts[group[0]], free)
            if distance > SAME_OPERATION:
                if (number := len(fresh)) == MOST_OPERATIONS:
                    return none
                fresh[number] = cuts[group[0]]
            ends[number] = group[-1]
            found |= dict.fromkeys(group, number)
    for indices in by_tool.values():
        latest = dict(fresh)
        for index in indices:
            if index in found:
                latest[found[index]] = cuts[index]
            else:
                found[index] = _nearest(cuts[index], latest)[1]
    return [found.get(index) for index in range(len(outlines))]


def _nearest(cut: Outline, others: Mapping[int, Outline]) -> tuple[float, int]:
    return min(((cut.distance(other), n) for n, other in others.items()), default=(np.inf, -1))


def _recurring(own: list[int], cuts: dict[int, Outline]) -> list[list[int]]:
    """One tool's groups that take turns. Each follows its latest cut, and so follows wear."""
    groups: list[list[int]] = []
    recent: list[list[int]] = []
    for index in own:
        distances = [cuts[index].distance(cuts[group[-1]]) for group in recent]
        # The latest of those about as near: wear may carry a cut to where another group once was.
        reach = min(ALIKE, min(distances, default=0) + ALIKE / 2)
        near = [at for at, distance in enumerate(distances) if distance <= reach]
        if not near:
            groups.append([])
        group = recent.pop(near[-1]) if near else groups[-1]
        group.append(index)
        recent = [*recent[1 - MOST_OPERATIONS :], group]

    after = dict(pairwise(own))
    groups = [g for g in groups if 1 + sum(after[a] != b for a, b in pairwise(g)) >= FEWEST_VISITS]
    if len(groups) < 2 or sum(map(len, groups)) < len(own) / 2:
        return []
    leaving = (a for group in groups for a, b in pairwise(group) if after[a] != b)
    between = median(cuts[a].distance(cuts[after[a]]) for a in leaving)
    return groups if between > CLEAR * _scatter([cuts[i] for i in own[:CUTS_STUDIED]]) else []


def _scatter(cuts: list[Outline]) -> float:
    """How far a cut is from the same one of the next part, however many cuts a part takes.

    It is not measured within the groups, since even chance makes groups of like cuts.
    """
    periods = range(1, len(cuts) // FEWEST_VISITS + 1)
    return min(median(map(Outline.distance, cuts, cuts[period:])) for period in periods)
