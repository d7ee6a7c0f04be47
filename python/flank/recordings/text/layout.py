"""Works out, from its first lines, how a text file is laid out."""

from __future__ import annotations

import csv
import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise, zip_longest

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.encoding import unguard
from flank.recordings.numbers import decimal_mark, is_number, to_number
from flank.recordings.rates import StatedRate
from flank.recordings.source import Column, check_width, unnamed
from flank.recordings.spelling import plain
from flank.recordings.text.header import Cells, Header, stated_rates, stated_samples
from flank.recordings.time_columns import is_time_name, rises
from flank.recordings.times_of_day import time_of_day
from flank.signals import ReadOptions

DELIMITERS = "\t;|, "
ONE_COLUMN = "\t"  # any delimiter would do that is in no line and implies no decimal mark
COMMENT_MARKS = ("#", "%", "//")
ROWS_SAMPLED = 10
MOST_NUMBERS_ABOVE = 5  # rows
TOP_ROWS = 40  # in which settings beside the samples, and columns that rise, are looked for
OVERRUN = "overrun"  # the line with which LinuxCNC's halsampler marks lost samples
SET_ROWS = (
    " (if the header was misjudged, set header_row and first_row under [recordings] in "
    "campaign.toml, or give --header-row and --first-row)"
)

_TEXT_AND_VALUE = re.compile(r"(?:[^\d\s]\s+|\D[:=])[+-]?\d+(?:[.,]\d+)?$")
_VALUE_AND_UNIT = re.compile(r"^[+-]?\d+(?:[.,]\d+ ?| )[^\d\s]{1,5}$")
_WORD = re.compile(r'"[^"]*"|\S+(?: [\[(][^\[\]()]*[\])])?')


@dataclass(frozen=True)
class Layout:
    delimiter: str
    mark: str | None  # the decimal mark, if known
    columns: tuple[Column, ...]
    named: bool
    first_row: int  # the index of the line at which the samples start
    doubtful_rows: int = 0  # the lines from there in which a fault may be more of the header
    stated_samples: int = 0
    repeated: frozenset[str] = frozenset()  # header lines, which may come again
    labels: frozenset[str] = frozenset()  # first cells of the lines that head a segment
    heading: tuple[tuple[str, str], ...] = ()  # those of the first segment, with their values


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


@dataclass(frozen=True)
class _Table:
    """What the rows of numbers show by themselves."""

    delimiter: str
    mark: str | None
    start: int  # the line of the first sound row
    rows: list[Cells]  # some of the first and of the last
    shape: tuple[int, ...]  # the columns in which most rows have numbers
    margin: list[int]  # the columns that hold settings beside the first rows, and then nothing
    times: list[int]  # the columns of times of day
    rising: list[int]


def find_layout(lines: Sequence[str], wanted: Sequence[str], options: ReadOptions) -> Layout | None:
    """The layout, or None if these lines hold no row of numbers. `wanted` helps find the header."""
    top = options.first_row - 1 if options.first_row else options.header_row or 0
    lines = lines if top else _up_to_second_header(lines, wanted)
    if not (table := _find_table(lines, top)):
        return None
    if not top and (late := _late_names(lines, table, wanted)):
        table = _find_table(lines, late) or table
    delimiter = table.delimiter
    above = _header_rows(lines[: top if options.first_row else table.start], delimiter)
    beside = {
        index: [
            cell if at in table.margin else "" for at, cell in enumerate(split(line, delimiter))
        ]
        for index, line in enumerate(lines[table.start :][:TOP_ROWS], table.start)
        if table.margin and line.lstrip('"')[:1].isalpha()
    }
    comments = {i for i in above if _is_commented(lines[i], delimiter)}
    header = Header(above | beside, comments, beside, table.shape, table.rising + table.times)

    at = header.names_line(wanted) if options.header_row is None else None
    if options.header_row and (at := options.header_row - 1) not in header.rows:
        raise FlankError(
            f"line {options.header_row}, the header_row, is empty or among the samples"
        )
    if at is None:
        titles = [] if options.header_row == 0 else _names_in_rows(table.rows, table.shape)
        _check_no_number_is_missed(table)
        faulty = (i for i, cells in above.items() if _is_faulty_row(lines[i], cells, table.shape))
        first = next(faulty, table.start)
        if not titles and is_numbering(table.rows[0]) and all("." in c for c in table.rows[-1]):
            first += 1
    else:
        titles, first = header.names(at), min(header.end(at), table.start)
    first = top if options.first_row else first

    unit_cells = header.units(at)
    settings = [cells for i, cells in header.rows.items() if i < first or i in beside]
    settings += [list(pair) for pair in zip(titles, unit_cells, strict=False)]
    rates = dict.fromkeys(rate for cells in settings for rate in stated_rates(cells, table.mark))
    if at is None or titles != header.rows[at]:  # no row has a name for every column
        pairs = enumerate(zip_longest(titles, table.rows[0]))
        names = [title or unnamed(index) for index, (title, _) in pairs]
    else:
        names = titles
    return Layout(
        delimiter,
        table.mark,
        tuple(_columns(table, names, unit_cells, tuple(rates))),
        bool(titles),
        first,
        0 if options.first_row else table.start - first + ROWS_SAMPLED,
        max(map(stated_samples, settings), default=0),
        frozenset(line.strip() for line in lines[:first] if not re.match(r"[\d.+-]", line)),
    )


def _up_to_second_header(lines: Sequence[str], wanted: Sequence[str]) -> Sequence[str]:
    """Rows of samples above a later header must not pass for its settings."""
    if not wanted:
        return lines
    names = [plain(name) for name in wanted]
    worded = (at for at, line in enumerate(lines) if line.lstrip('"')[:1].isalpha())
    headers = (at for at in worded if all(name in plain(lines[at]) for name in names))
    for first, second in pairwise(headers):
        rows = sum(line.lstrip("+-")[:1].isdigit() for line in lines[first:second])
        if rows > TOP_ROWS:
            return lines[:second]
    return lines


def _find_table(lines: Sequence[str], top: int) -> _Table | None:
    last = _last_rows(lines[top:])
    delimiter = max(DELIMITERS, key=lambda delimiter: _fit(last, delimiter))
    if not _fit(last, delimiter):
        delimiter = ONE_COLUMN
    examples = [split(line, delimiter) for line in last]
    shapes = Counter(map(numbers_at, examples))
    shape = max(shapes, key=lambda shape: shapes[shape] * len(shape), default=())
    if not shape:
        return None
    check_width(shape[-1] + 1)
    examples = [cells for cells in examples if numbers_at(cells) == shape]
    sound = examples[len(examples) // 2]  # the first may be a setting, and the last a total
    start = _first_sound_row(lines, top, delimiter, sound)
    if delimiter == "," and _is_one_column(lines[:start], last):
        delimiter, shape = ONE_COLUMN, (0,)
    first = [split(line, delimiter) for line in lines[start:][:TOP_ROWS]]
    rows = first[:ROWS_SAMPLED] + [split(line, delimiter) for line in last]
    rows = [cells for cells in rows if len(cells) > shape[-1] and numbers_at(cells)]
    mark = decimal_mark(cell for cells in rows for cell in cells)
    has_margin = rows[0][0][:1].isalpha() and not any(sound[:2])
    margin = [i for i, cell in enumerate(sound) if has_margin and not cell]
    times = [
        index
        for index, cells in enumerate(zip(*examples, strict=False))
        if 2 * sum(not math.isnan(time_of_day(cell)) for cell in cells) >= len(cells)
    ]
    rising = [i for i in shape if rises(first_values(first, i, mark, delimiter))]
    if len(set(shape) - set(rising)) == 1:
        _check_is_one_signal([cells for cells in first if len(cells) == len(sound)])
    return _Table(delimiter, mark, start, rows, shape, margin, times, rising)


def _late_names(lines: Sequence[str], table: _Table, wanted: Sequence[str]) -> int | None:
    """The line of names, if the first few rows of numbers stand above it and so are settings."""
    for index, line in enumerate(lines[table.start :][: MOST_NUMBERS_ABOVE + 1], table.start):
        cells = split(line, table.delimiter)
        names = [units.split_title(cell)[0] for cell in cells]
        is_wanted = wanted and set(map(plain, names)) >= set(map(plain, wanted))
        is_names = is_wanted or any(map(is_time_name, names))
        if is_names and len(cells) > table.shape[-1] and not numbers_at(cells):
            return None if line in lines[:index] else index
    return None


def _with_values_in_text(table: _Table, pattern: re.Pattern[str]) -> Iterator[int]:
    """The columns of text in which a number changes from row to row."""
    for index, cells in enumerate(zip(*table.rows, strict=False)):
        is_varied = 2 * len(set(cells)) > max(len(cells), 4) and index not in table.times
        if is_varied and all(pattern.search(cell) and not is_number(cell) for cell in cells):
            yield index


def _check_no_number_is_missed(table: _Table) -> None:
    """With no names to go by, a value that shares its cell with text would be lost unnoticed."""
    for index in _with_values_in_text(table, _TEXT_AND_VALUE):
        raise FlankError(
            f"line {table.start + 1}: {table.rows[0][index][:40]!r} holds text and a number in "
            "one cell; separate them, or add a header row"
        )


def _columns(
    table: _Table, titles: Cells, unit_cells: Cells, rates: tuple[StatedRate, ...]
) -> Iterator[Column]:
    numeric = {i for cells in table.rows for i in numbers_at(cells) if i not in table.margin}
    numeric |= set(_with_values_in_text(table, _VALUE_AND_UNIT))  # to be refused, not passed over
    for index, title in enumerate(map(unguard, titles)):
        name, unit = units.split_title(title)
        unit = unit or units.bare("".join(unit_cells[index : index + 1]))
        yield Column(title, name, unit, rates, index in numeric, index in table.times)


def first_values(
    rows: Sequence[Cells], index: int, mark: str | None, delimiter: str
) -> NDArray[np.float64]:
    """A column's numbers or times. Faulty rows are left to be reported when they are parsed."""
    values = []
    for cell in (cells[index] for cells in rows if index < len(cells)):
        with suppress(FlankError):
            time = time_of_day(cell)
            values.append(to_number(cell, mark, delimiter) if math.isnan(time) else time)
    return np.array(values)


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


def _first_sound_row(lines: Sequence[str], top: int, delimiter: str, sound: Cells) -> int:
    """The first line with numbers where `sound` has them, and no label where it has none."""
    shape = set(numbers_at(sound))
    matching = (
        (index, cells)
        for index, line in enumerate(lines[top:], top)
        if not is_comment(line) and shape <= set(numbers_at(cells := split(line, delimiter)))
    )
    may_be_label = min(shape) == 1 and not sound[0][:1].isalpha()
    labelled: list[int] = []
    for index, cells in matching:
        if not may_be_label or not cells[0][:1].isalpha():
            # One word in an empty column is as likely a remark on the first sample.
            return labelled[0] if not sound[0] and labelled == [index - 1] else index
        labelled.append(index)
    return labelled[0]


def _is_commented(line: str, delimiter: str) -> bool:
    """A cell that is only # names a column of row numbers."""
    return is_comment(line) and (delimiter == " " or split(line, delimiter)[0] != "#")


def _header_rows(lines: Sequence[str], delimiter: str) -> dict[int, Cells]:
    bare = (line.lstrip('#%/ "') if _is_commented(line, delimiter) else line for line in lines)
    rows = enumerate(split(line, delimiter) for line in bare)
    return {index: cells for index, cells in rows if any(cells) and cells != [OVERRUN]}


def _names_in_rows(rows: Sequence[Cells], shape: tuple[int, ...]) -> Cells:
    """Where each row repeats each name before its value."""
    names = [""] * (shape[-1] + 1)
    for index in shape:
        before = {cells[index - 1] for cells in rows}
        if index and len(before) == 1 and (name := before.pop())[:1].isalpha():
            names[index] = "" if is_number(name) else name.rstrip(":=")
    unlabelled = [index for index in shape if not names[index]]
    is_whole = not unlabelled or (
        unlabelled == [0] and len(shape) > 1 and len(rows[0]) == len(names)
    )
    return names if is_whole and len(set(names) - {""}) == len(shape) - len(unlabelled) else []


def _check_is_one_signal(rows: Sequence[Cells]) -> None:
    """Rows of time, name and value would read as one signal that leaps between several."""
    for labels in zip(*rows, strict=True):
        is_words = all(label[:1].isalpha() and not is_number(label) for label in labels)
        turns = sum(one != other for one, other in pairwise(labels))
        if is_words and 2 * turns > len(labels) >= max(2 * len(set(labels)), ROWS_SAMPLED):
            one, other, *_ = dict.fromkeys(labels)
            raise FlankError(
                f"its rows take turns between signals, such as {one!r} and {other!r}; "
                "give each signal a column"
            )


def _is_one_column(above: Sequence[str], last: list[str]) -> bool:
    """Whether `1,5` is one number: it is, under a single name."""
    texts = [cells for cells in _header_rows(above, ",").values() if not numbers_at(cells)]
    return bool(texts) and len(texts[-1]) == 1 and all(map(is_number, last))


def is_numbering(cells: list[str]) -> bool:
    """Whether a row is 0,1,2: the names that pandas gives to unnamed columns."""
    return len(cells) > 1 and cells == [str(index) for index in range(len(cells))]


def _is_faulty_row(line: str, cells: Cells, shape: tuple[int, ...]) -> bool:
    is_setting = stated_rates(cells, ".") or stated_samples(cells) or re.search("[:=]", line)
    starts_as_row = is_number(cells[0]) or len(cells) == shape[-1] + 1
    return starts_as_row and bool(numbers_at(cells)) and not is_setting and not is_comment(line)
