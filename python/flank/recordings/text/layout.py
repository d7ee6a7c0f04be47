"""Works out, from its first lines, how a text file is laid out."""

from __future__ import annotations

import csv
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from flank.recordings import timing, units
from flank.recordings.encoding import unguard
from flank.recordings.numbers import decimal_mark, is_number, to_number
from flank.recordings.source import Column, check_width, unnamed
from flank.recordings.spelling import plain

DELIMITERS = "\t;|, "
ONE_COLUMN = "\t"  # any delimiter would do that is in no line and implies no decimal mark
COMMENT_MARKS = ("#", "%", "//")
ROWS_SAMPLED = 10

_WORD = re.compile(r'"[^"]*"|\S+(?: [\[(][^\[\]()]*[\])])?')
_SETTING = re.compile(r"\W*([^\d:=,;]+?)[\s:=,;]+(\d[\d.,]*(?:e[+-]?\d+)?)\s*(\w*)", re.I)
_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d):(\d\d[.,]\d+)")


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: str | None  # the decimal mark, if known
    columns: tuple[Column, ...]
    named: bool
    first_row: int  # the index of the line at which the samples start
    stated_samples: int = 0
    repeated: frozenset[str] = frozenset()  # header lines, which may come again
    labels: frozenset[str] = frozenset()  # first cells of further lines to pass over


def split(line: str, delimiter: str) -> list[str]:
    if delimiter == " ":
        return [word.strip('"') for word in _WORD.findall(line)]
    if '"' in line:
        cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    else:
        cells = line.split(delimiter)
    return [cell.strip() for cell in cells]


def is_comment(line: str) -> bool:
    """A spreadsheet's error, such as #N/A, is no comment: it stands where a sample was."""
    line = line.lstrip(' "')
    return line.startswith(COMMENT_MARKS) and not re.match(r"#(N/?A|NV|[A-Z/0]+[!?])", line)


def find_layout(lines: Sequence[str], wanted: Sequence[str] = ()) -> Layout | None:
    """The layout, or None if these lines hold no row of numbers. `wanted` helps find the header."""
    last = _last_rows(lines)
    delimiter = max(DELIMITERS, key=lambda delimiter: _fit(last, delimiter))
    if not _fit(last, delimiter):
        delimiter = ONE_COLUMN
    shapes = Counter(numbers_at(split(line, delimiter)) for line in last)
    shape = max(shapes, key=lambda shape: shapes[shape] * len(shape), default=())
    if not shape:
        return None
    check_width(shape[-1] + 1)
    first = next(i for i, line in enumerate(lines) if _has_shape(line, delimiter, shape))

    above = {i: split(lines[i], delimiter) for i in range(first)}
    if delimiter == "," and _is_one_column(above, last):
        delimiter, shape = ONE_COLUMN, (0,)
    titles, unit_cells, first = _header(lines, above, first, delimiter, shape, wanted)
    rows = [split(line, delimiter) for line in (*lines[first : first + ROWS_SAMPLED], *last)]
    rows = [cells for cells in rows if len(cells) > shape[-1] and numbers_at(cells)]
    mark = decimal_mark(cell for cells in rows for cell in cells)
    if not titles and is_numbering(rows[0]) and all("." in cell for cell in rows[-1]):
        first += 1

    rate, samples = _settings(lines[:first], delimiter, mark)
    rate = rate or _rate_from_times_of_day(lines[first : first + 100])
    numeric = {index for cells in rows for index in numbers_at(cells)}
    columns = []
    for index, title in enumerate(titles or map(unnamed, range(len(rows[0])))):
        name, unit = units.split_title(unguard(title))
        unit = unit or units.bare(unit_cells[index] if index < len(unit_cells) else "")
        columns.append(Column(unguard(title), name, unit, rate, index in numeric))
    repeated = frozenset(line.strip() for line in lines[:first] if not re.match(r"[\d.+-]", line))
    return Layout(delimiter, mark, tuple(columns), bool(titles), first, samples, repeated)


def _last_rows(lines: Sequence[str]) -> list[str]:
    """The last lines that may be samples: they end the search for titles and settings."""
    rows: list[str] = []
    for line in reversed(lines):
        if len(rows) == ROWS_SAMPLED or (rows and re.search(r"[a-z\])]\s*[:=]", line[:80], re.I)):
            break
        if re.search(r"\d|nan|inf", line, re.I) and not is_comment(line):
            rows.append(line)
    return rows[::-1]


def _fit(lines: list[str], delimiter: str) -> int:
    """How much of the text is numbers, when split at the delimiter."""
    rows = (split(line, delimiter) for line in lines if delimiter in line.strip(" "))
    return sum(len(cell.rstrip(",")) + 1 for cells in rows for cell in cells if is_number(cell))


def numbers_at(cells: list[str]) -> tuple[int, ...]:
    return tuple(index for index, cell in enumerate(cells) if is_number(cell))


def _has_shape(line: str, delimiter: str, shape: tuple[int, ...]) -> bool:
    return not is_comment(line) and set(shape) <= set(numbers_at(split(line, delimiter)))


def _is_one_column(above: dict[int, list[str]], last: list[str]) -> bool:
    """Whether `1,5` is one number: it is, under a single name."""
    texts = [cells for cells in above.values() if any(cells) and not numbers_at(cells)]
    return bool(texts) and len(texts[-1]) == 1 and all(map(is_number, last))


def is_numbering(cells: list[str]) -> bool:
    """Whether a row is 0,1,2: the names that pandas gives to unnamed columns."""
    return len(cells) > 1 and cells == [str(index) for index in range(len(cells))]


def _header(
    lines: Sequence[str],
    above: dict[int, list[str]],
    first: int,
    delimiter: str,
    shape: tuple[int, ...],
    wanted: Sequence[str],
) -> tuple[list[str], list[str], int]:
    """The names, the units and the line after them. Faulty rows under them are not skipped."""
    width, names = shape[-1] + 1, set(map(plain, wanted))
    texts, comments = {}, {}
    for index, cells in above.items():
        if is_comment(lines[index]) and cells[0] != ("" if delimiter == " " else "#"):
            cells = split(lines[index].lstrip('#%/ "'), delimiter)
            if len(cells) == width and not numbers_at(cells):
                comments[index] = cells
        elif any(cells) and len(cells) >= min(width, 2) and 2 * len(numbers_at(cells)) < len(shape):
            texts[index] = cells

    def matches(cells: list[str]) -> int:
        return len(names & {plain(n) for c in cells for n in (c, units.split_title(c)[0])})

    rows = dict(sorted((comments | texts).items()))
    at = max(reversed(rows), key=lambda index: matches(rows[index]), default=None)
    if at is None or not matches(rows[at]):
        rows = texts or comments
        full = [i for i, cells in rows.items() if sum(map(bool, cells)) >= min(len(shape), 2)]
        if not full:
            faulty = (i for i, cells in above.items() if _is_faulty_row(lines[i], cells, width))
            return [], [], next(faulty, first)
        at = full[-2] if len(full) > 1 and _are_units(rows[full[-1]]) else full[-1]
    below = next((index for index in rows if index > at), None)
    if below is not None and _are_units(rows[below]):
        return rows[at], rows[below], below + 1
    return rows[at], [], at + 1


def _is_faulty_row(line: str, cells: list[str], width: int) -> bool:
    is_setting = any(_settings([line], ",", None)) or re.search("[:=]", line)
    starts_as_row = bool(cells) and (is_number(cells[0]) or len(cells) == width)
    return starts_as_row and bool(numbers_at(cells)) and not is_setting and not is_comment(line)


def _are_units(cells: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    like_units = sum(units.bare(cell) != cell or units.is_unit(cell) for cell in filled)
    return 2 * like_units >= len(filled)


def _settings(lines: Sequence[str], delimiter: str, mark: str | None) -> tuple[float | None, int]:
    """The rate and the number of samples that title lines state, as DynoWare's do."""
    rate, samples = None, 0
    for line in lines:
        cells = " ".join(split(line[:200], delimiter))
        if (match := _SETTING.match(cells)) and is_number(text := match[2].rstrip(",.")):
            if plain(match[1]) == "samplesperchannel" and text.isdigit():
                samples = int(text)
            elif timing.stated_rate(match[1], 1):
                rate = timing.stated_rate(match[1], to_number(text, mark), match[3])
    return rate, samples


def _rate_from_times_of_day(lines: Sequence[str]) -> float | None:
    stamps = [match.groups() for line in lines if (match := _TIME_OF_DAY.search(line))]
    seconds = [3600 * int(h) + 60 * int(m) + float(s.replace(",", ".")) for h, m, s in stamps]
    steps = np.diff(seconds)
    if len(steps) > 1 and steps.min() > 0.99 * steps.max() > 0:
        return float(f"{1 / steps.mean():.6g}")
    return None
