"""Turns a stream's lines into numbers. A line that is wrong costs one sample, not the stream."""

from __future__ import annotations

import csv
import math
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings.source import Block
from flank.recordings.text.layout import OVERRUN, Layout
from flank.recordings.text.rows import RowParser

LONGEST_FOOTNOTE = 100  # lines


class LiveRowParser(RowParser):
    def __init__(self, layout: Layout, indices: Sequence[int]) -> None:
        super().__init__(layout, indices)
        self._least_cells = max(self._least_cells, max(indices) + 1)  # the first row may be torn
        self._next_line = layout.first_row + 1
        self._faults: list[str] = []
        self._remark, self._remarks = "", 0  # lines of words: lost samples, if more samples follow

    def parse(self, chunk: bytes) -> tuple[Block, list[str]]:
        """The columns, with NaN for what can't be read, and why it can't."""
        self._faults, first = [], self._next_line
        self._next_line += len(chunk.splitlines())
        with suppress(ValueError, IndexError, csv.Error):
            rows = self.regular(chunk) or self.one_by_one(chunk, first)
            if not rows.footnote and not self._remarks:
                return rows.block, self._faults
        self._faults = []
        parts = [self._line(line, number) for number, line in enumerate(chunk.splitlines(), first)]
        return list(np.concatenate([self._lost(0), *parts], axis=1)), self._faults

    def _line(self, line: bytes, number: int) -> NDArray[np.float64]:
        try:
            rows = self.one_by_one(line, number)
        except (ValueError, IndexError, csv.Error) as error:
            cause = str(error) if isinstance(error, FlankError) else f"line {number}: unreadable"
            is_overrun = line.strip() == OVERRUN.encode()
            self._faults.append(f"line {number}: samples were lost" if is_overrun else cause)
            block = self._lost(1)
        else:
            block = np.array(rows.block)
            if rows.footnote:
                self._remark, self._remarks = rows.footnote, self._remarks + 1
        if self._remarks and (block.size or self._remarks > LONGEST_FOOTNOTE):
            self._faults.insert(0, self._remark)
            block, self._remarks = np.c_[self._lost(self._remarks), block], 0
        return block

    def _advice(self, number: int) -> str:
        return ""

    def _lost(self, samples: int) -> NDArray[np.float64]:
        return np.full((len(self._indices), samples), np.nan)

    def _value(self, cells: list[str], index: int, number: int) -> float:
        """The other channels of the row are kept, so that cuts are still counted."""
        try:
            return super()._value(cells, index, number)
        except FlankError as error:
            self._faults.append(str(error))
            return math.nan
