"""The header of a LabVIEW measurement file (.lvm), whose rows are plain text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain

from flank.errors import FlankError
from flank.recordings import timing
from flank.recordings.numbers import decimal_mark
from flank.recordings.source import Column
from flank.recordings.text.layout import ROWS_SAMPLED, Layout, numbers_at, split

SIGNATURE = "LabVIEW Measurement"


def labview_layout(lines: Sequence[str]) -> Layout | None:
    """The layout that a LabVIEW measurement file declares."""
    delimiter = "," if any(line.startswith("Separator,") for line in lines[:20]) else "\t"
    at = next((i for i, line in enumerate(lines) if line.startswith("X_Value")), len(lines))
    rows = [split(line, delimiter) for line in lines[at + 1 : at + 1 + ROWS_SAMPLED]]
    if not any(map(numbers_at, rows)):
        return None
    header = {cells[0]: cells for cells in (split(line, delimiter) for line in lines[:at])}

    def stated(key: str, index: int) -> str:
        return "".join(header.get(key, [])[index : index + 1])

    mark = stated("Decimal_Separator", 1) or decimal_mark(chain(*rows))
    columns = []
    for index, title in enumerate(split(lines[at], delimiter)):
        numeric = title != "Comment" and any(index in numbers_at(cells) for cells in rows)
        column = Column(title, title, "s" if title == "X_Value" else "", numeric=numeric)
        if title not in ("X_Value", "Comment"):
            if stated("X_Dimension", index) not in ("Time", ""):
                raise FlankError(f"{title!r} runs over {stated('X_Dimension', index)}, not time")
            step = stated("Delta_X", index)
            rate = timing.stated_rate("dt", float(step.replace(",", "."))) if step else None
            column = replace(column, unit=stated("Y_Unit_Label", index), rate_hz=rate)
        columns.append(column)
    # Under one heading, Samples is the size of one write and says nothing of the file's.
    samples = int(stated("Samples", 1) or 0) if stated("Multi_Headings", 1) == "Yes" else 0
    repeated = frozenset(line.strip() for line in lines[: at + 1])
    labels = frozenset(
        {"Channels", "Samples", "Date", "Time", "X0", "Notes", "***End_of_Header***"}
    )
    return Layout(delimiter, mark, tuple(columns), True, at + 1, samples, repeated, labels)
