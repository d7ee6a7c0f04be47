"""Tells names, units and settings apart, in the rows above and beside a text file's samples."""

from __future__ import annotations

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from flank.recordings import units
from flank.recordings.numbers import is_number, to_number
from flank.recordings.rates import StatedRate, stated_rate
from flank.recordings.spelling import plain
from flank.recordings.time_columns import is_time_name

_SETTING = re.compile(
    r"\W*([^\d:=,;]+?)(?: is)?[\s:=,;]+\+?(\d[\d.,]*(?:e[+-]?\d+)?)\s*([^\W\d]*)", re.I
)
_LIKE_SETTING = re.compile(r"\s=|=\s|:\s|:$|\d:\d\d|\d[-/.]\d\d?[-/.]\d\d")
_NAMES_KEY = re.compile(r"(trace|channel|signal)?names?|source|channel|signal")
_UNITS_KEY = re.compile(r"(v|vertical|y|channel)?units?")

Cells = list[str]


@dataclass(frozen=True)
class Header:
    """The rows that are no samples, by line, and what is known of the columns under them."""

    rows: Mapping[int, Cells]
    comments: Collection[int]
    beside: Collection[int]  # the lines that hold samples too
    numeric: Sequence[int]
    rising: Collection[int]  # the columns that may hold time

    def names_line(self, wanted: Sequence[str]) -> int | None:
        """The row that names the wanted channels, or else the one that looks most like names."""
        asked = set(map(plain, wanted))
        lines = [line for line in self.rows if self._may_name(line)]
        lowest = max((line for line in self.rows if line not in self.comments), default=-1)
        ends_in_names = lowest in lines and self._is_like_names(lowest)

        def merit(line: int) -> tuple[int, ...]:
            cells = self.names(line)
            names = [units.split_title(cell)[0] for cell in cells]
            below = self.rows.get(self._below(line), [])
            return (
                len(asked & set(map(plain, cells + names))),
                len(cells) > self.numeric[-1],
                line not in self.comments,
                self._is_like_names(line),
                any(is_time_name(name) for i, name in enumerate(names) if i in self.rising),
                self._is_labelled(line) and not ends_in_names,
                self._are_units(below) and not _UNITS_KEY.fullmatch(plain(below[0])),
                line,
            )

        return max(lines, key=merit, default=None)

    def names(self, line: int) -> Cells:
        return self._labelled(line, _NAMES_KEY) if self._is_labelled(line) else self.rows[line]

    def units(self, names_line: int | None) -> Cells:
        """From the row of units nearest to the names, the one below before the one above."""
        at = max(self.rows, default=0) if names_line is None else names_line
        for line in sorted(self.rows, key=lambda line: (line < at, abs(line - at))):
            labelled = self._labelled(line, _UNITS_KEY)
            covers = all(i in self.rising or "".join(labelled[i : i + 1]) for i in self.numeric)
            if labelled and (covers or line > at):
                return labelled
            is_near = line > at or self._below(line) == at
            if names_line is not None and is_near and self._are_units(self.rows[line]):
                return self.rows[line]
        return []

    def end(self, names_line: int) -> int:
        """The line after the header. What can't be told from a faulty row is left to be one."""
        end, is_in_settings = names_line + 1, self._is_labelled(names_line)
        for line, cells in self.rows.items():
            if line <= names_line or line in self.comments:
                continue
            if is_number(cells[0]):
                break
            is_setting = self._is_setting(cells) or bool(stated_rates(cells, "."))
            is_words = not any(map(is_number, cells))
            is_more = (is_in_settings and cells[0]) or (is_words and end > names_line + 1)
            if is_setting or is_more or self._are_units(cells) or self._labelled(line, _UNITS_KEY):
                end, is_in_settings = line + 1, is_in_settings or is_setting
        return end

    def _below(self, line: int) -> int:
        return next((other for other in self.rows if other > line), -1)

    def _may_name(self, line: int) -> bool:
        cells, width = self.rows[line], self.numeric[-1] + 1
        numbers = list(filter(is_number, cells))
        if self._is_labelled(line):
            return True
        if line in self.beside or stated_rates(cells[:width], "."):
            return False
        if line in self.comments:
            return len(cells) == width and not numbers
        if 2 * len(numbers) >= len(self.numeric):  # channels may be called 1 and 2
            is_marked = is_time_name(cells[0]) or self._are_units(
                self.rows.get(self._below(line), [])
            )
            is_whole = len(cells) >= width and all(map(str.isdigit, numbers))
            return is_marked and is_whole and not is_number(cells[0]) and 0 in self.rising
        return len(cells) >= min(width, 2) and sum(map(bool, cells)) >= min(len(self.numeric), 2)

    def _is_like_names(self, line: int) -> bool:
        cells = self.rows[line]
        filled = [cell for cell in cells if cell]
        is_varied = 2 * len(set(filled)) > len(filled) and len(cells) > self.numeric[-1]
        is_other = self._is_setting(cells) or self._are_units(cells)
        return self._is_labelled(line) or (is_varied and not is_other)

    def _is_setting(self, cells: Cells) -> bool:
        """Not a sample with a date: its numbers would be where the others' are."""
        marked = [bool(_LIKE_SETTING.search(cell)) for cell in cells if cell]
        is_stamp = cells[0][:1].isdigit() and len(set(cells)) > 1
        return 2 * sum(marked) >= len(marked) and not is_stamp

    def _are_units(self, cells: Cells) -> bool:
        filled = [cells[i] for i in self.numeric if i < len(cells) and cells[i]]
        known = sum(units.bare(cell) != cell or units.is_unit(cell) for cell in filled)
        has_name = any(is_time_name(cell) and not units.is_unit(cell) for cell in filled)
        return 2 * known >= max(len(filled), 1) + has_name and not any(map(is_number, filled))

    def _is_labelled(self, line: int) -> bool:
        """Whether it is a row such as `Name,Fz,Tz` that names every column but the time."""
        names = self._labelled(line, _NAMES_KEY)
        return any(names) and all(names[i] or i in self.rising for i in self.numeric)

    def _labelled(self, line: int, key: re.Pattern[str]) -> Cells:
        """The values after a key, by column. One beside the samples is for the next signal."""
        cells = self.rows[line]
        if not key.fullmatch(plain(cells[0])):
            return []
        values = [""] * max(len(cells), self.numeric[-1] + 1)
        for index, cell in enumerate(cells):
            if cell and cell != cells[0]:
                signals = (i for i in self.numeric if i > index and i not in self.rising)
                values[index if index in self.numeric else next(signals, index)] = cell
        return values


def stated_rates(cells: Cells, mark: str | None) -> list[StatedRate]:
    """The rates in a row of settings. Each may be in one cell, or a key and a value in two."""
    rates: list[StatedRate] = []
    for index in range(len(cells)):
        match = cells[index] and _SETTING.match(" ".join(cells[index : index + 6])[:200])
        if match and is_number(text := match[2].rstrip(",.")) and stated_rate(match[1], 1):
            rates += stated_rate(match[1], to_number(text, mark), match[3])
    return rates


def stated_samples(cells: Cells) -> int:
    """As DynoWare's titles give it."""
    match = _SETTING.match(" ".join(cells)[:200])
    is_count = match and plain(match[1]) == "samplesperchannel" and match[2].isdigit()
    return int(match[2]) if match and is_count else 0
