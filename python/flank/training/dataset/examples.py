"""Cuts and their targets as arrays: what every recipe learns from."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from flank.network import Array, FrontEnd
from flank.signals import Context

Target = Literal["wear_mm", "life_used", "state"]
Mask = NDArray[np.bool_]
Indices = NDArray[np.integer]

MAX_FOLDS = 16


@dataclass(frozen=True)
class Examples:
    """A row a sound cut, each tool's together and in the order cut."""

    target: Target
    front_end: FrontEnd
    context_fields: tuple[Context, ...]
    clocks: tuple[str, ...]  # the context that counts up through a tool's life
    values: Array  # cuts x the front end's channels x values
    tools: Indices
    numbers: Array  # a tool's first cut is 1
    context: Array  # cuts x context values; a category is its index
    measured: Array  # NaN where the truth is not known
    labels: Array  # the measurements and what is interpolated between them; NaN elsewhere
    starts: Array  # the wear with which the cut's tool began: 0 for a new edge
    trigger: int = 0  # the channel that starts a cut; without a trigger, the first
    operations: NDArray[np.str_] | None = None  # if any cut names one

    def __len__(self) -> int:
        return len(self.tools)

    def __getitem__(self, rows: Mask | Indices) -> Examples:
        columns = ("values", "tools", "numbers", "context", "measured", "labels", "starts")
        operations = None if self.operations is None else self.operations[rows]
        return replace(self, operations=operations, **{n: getattr(self, n)[rows] for n in columns})

    @property
    def labelled(self) -> Mask:
        return ~np.isnan(self.labels)

    @property
    def measured_tools(self) -> Indices:
        return np.unique(self.tools[~np.isnan(self.measured)])

    def each_tool(self) -> list[slice]:
        edges = np.flatnonzero(np.diff(self.tools, prepend=-1, append=-1))
        return [slice(start, end) for start, end in pairwise(edges)]

    def each_operation(self) -> dict[str, list[Indices]]:
        """For each operation, the rows of each tool that did it."""
        names = np.full(len(self), "") if self.operations is None else self.operations
        found: dict[str, list[Indices]] = {}
        for own in self.each_tool():
            for name in np.unique(names[own]).tolist():
                found.setdefault(name, []).append(own.start + np.flatnonzero(names[own] == name))
        return found

    def recent_rows(self, length: int) -> tuple[Indices, Mask]:
        """Steps x cuts: the rows that end at each cut, and which of them its tool has made."""
        rows = np.arange(len(self)) + np.arange(1 - length, 1)[:, None]
        present = (rows >= 0) & (self.tools[np.maximum(rows, 0)] == self.tools)
        return np.maximum(rows, 0), present

    def folds(self, most: int = MAX_FOLDS) -> Iterator[Mask]:
        """The cuts to leave out in turn: a measured tool's, or several tools' if there are many."""
        tools = self.measured_tools
        for first in range(min(len(tools), most)):
            yield np.isin(self.tools, tools[first::most])
