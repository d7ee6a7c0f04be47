"""Appends rows to recordings.csv, in the columns and notation that it has."""

from __future__ import annotations

import csv
import io
import os
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Mapping
from itertools import zip_longest
from pathlib import Path

from flank.campaign.contents import TABLE_COLUMNS, Recording
from flank.campaign.sheet import read_sheet
from flank.errors import FlankError
from flank.files import write_whole
from flank.recordings.encoding import guard, unguard
from flank.recordings.numbers import decimal_mark, usual_mark
from flank.recordings.spelling import plain


class TableWriter:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._read()

    def _read(self) -> None:
        sheet, data = read_sheet(self.path), self.path.read_bytes()
        if not sheet.delimiter or data.decode(errors="ignore").encode() != data:
            raise FlankError(f"{self.path}: rows can't be added to it; save it as CSV in UTF-8")
        self._delimiter, self._columns = sheet.delimiter, list(map(plain, sheet.header))
        proven = decimal_mark(cell for _, cells in sheet.rows for cell in cells)
        self._mark = proven or usual_mark(sheet.delimiter) or ","
        self._unended = not data.endswith((b"\n", b"\r"))
        self.next_line = len(data.splitlines()) + 1

    def row(self, recording: Recording) -> str:
        """The recording as a line of this table, which gains any column that it needs."""
        cells = self._cells({n: getattr(recording, n) for n in TABLE_COLUMNS} | recording.context)
        return csv_line((cells.get(column, "") for column in self._columns), self._delimiter)

    def amend(self, file: str, values: Mapping[str, object]) -> None:
        """Change some cells of the last row that lists `file`."""
        self._read()  # it may have been edited since
        changed = self._cells(values)
        at = self._columns.index("file")
        lines = [line for line, cells in read_sheet(self.path).rows if cells[at : at + 1] == [file]]
        if not lines:
            raise FlankError(f"{self.path}: no longer lists {file}")

        def change(line: int, cells: list[str]) -> list[str]:
            if line != lines[-1]:
                return cells
            pairs = zip_longest(self._columns, cells, fillvalue="")
            return [changed.get(column, cell) for column, cell in pairs]

        self._rewrite(change)

    def append(self, row: str) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(f"\n{row}" if self._unended else row)
        except OSError:
            os.truncate(self.path, size)  # half a row would spoil the table
            raise
        self._unended, self.next_line = False, self.next_line + 1

    def _cells(self, values: Mapping[str, object]) -> dict[str, str]:
        cells = {plain(name): self._cell(value) for name, value in values.items()}
        for name in values:
            if cells[plain(name)] and plain(name) not in self._columns:
                self._add_column(name)
        return cells

    def _add_column(self, name: str) -> None:
        rows = {line for line, _ in read_sheet(self.path).rows}

        def widen(line: int, cells: list[str]) -> list[str]:
            if line in rows:
                return cells + [""] * (len(self._columns) + 1 - len(cells))
            is_header = [plain(unguard(cell)) for cell in cells] == self._columns
            return [*cells, guard(name)] if is_header else cells

        self._rewrite(widen)

    def _rewrite(self, change: Callable[[int, list[str]], list[str]]) -> None:
        """A row that `change` leaves alone keeps its bytes."""
        data = self.path.read_bytes()
        mark = BOM_UTF8 if data.startswith(BOM_UTF8) else b""
        lines = [line.decode() for line in data.removeprefix(mark).splitlines(keepends=True)]
        reader = csv.reader(lines, delimiter=self._delimiter, skipinitialspace=True)
        texts, done = [], 0
        for cells in reader:
            text = "".join(lines[done : reader.line_num])
            if (changed := change(done + 1, cells)) != cells:
                text = csv_line(changed, self._delimiter)[:-1] + text[len(text.rstrip("\r\n")) :]
            texts.append(text)
            done = reader.line_num
        write_whole(self.path, mark + "".join(texts).encode())
        self._read()

    def _cell(self, value: object) -> str:
        if value is None or isinstance(value, bool):
            return "yes" if value else ""
        if isinstance(value, str):
            return guard(value)
        text = str(value)
        # Between semicolons, 1,234 could be taken for a whole number; 1,2340 can't.
        padding = "0" if self._delimiter == ";" and len(text.partition(".")[2]) == 3 else ""
        return text.replace(".", self._mark) + padding


def csv_line(cells: Iterable[str], delimiter: str = ",") -> str:
    line = io.StringIO()
    csv.writer(line, delimiter=delimiter, lineterminator="\n").writerow(cells)
    return line.getvalue()
