"""Appends rows to recordings.csv, in the columns and notation that it has."""

from __future__ import annotations

import csv
import io
import os
from collections.abc import Iterable
from pathlib import Path

from flank.campaign.contents import TABLE_COLUMNS, Recording
from flank.campaign.sheet import read_sheet
from flank.errors import FlankError
from flank.recordings.encoding import guard
from flank.recordings.numbers import decimal_mark, usual_mark
from flank.recordings.spelling import plain


class TableWriter:
    def __init__(self, path: Path) -> None:
        sheet, data = read_sheet(path), path.read_bytes()
        if not sheet.delimiter or data.decode(errors="ignore").encode() != data:
            raise FlankError(f"{path}: rows can't be added to it; save it as CSV in UTF-8")
        self.path, self._delimiter = path, sheet.delimiter
        self._columns = list(map(plain, sheet.header))
        proven = decimal_mark(cell for _, cells in sheet.rows for cell in cells)
        self._mark = proven or usual_mark(sheet.delimiter) or ","
        self._unended = not data.endswith((b"\n", b"\r"))
        self.next_line = len(data.splitlines()) + 1

    def row(self, recording: Recording) -> str:
        """The recording as a line of this table."""
        values = {name: getattr(recording, name) for name in TABLE_COLUMNS} | recording.context
        cells = {plain(name): self._cell(value) for name, value in values.items()}
        for name in values:
            if cells[plain(name)] and plain(name) not in self._columns:
                raise FlankError(f"has no column {name!r}; add it")
        return csv_line((cells.get(column, "") for column in self._columns), self._delimiter)

    def append(self, row: str) -> None:
        size = self.path.stat().st_size
        try:
            with self.path.open("a", encoding="utf-8", newline="") as file:
                file.write(f"\n{row}" if self._unended else row)
        except OSError:
            os.truncate(self.path, size)  # half a row would spoil the table
            raise
        self._unended, self.next_line = False, self.next_line + 1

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
