"""Between bytes, text and a spreadsheet's cells."""

from __future__ import annotations

import re
from pathlib import Path

from flank.errors import FlankError
from flank.recordings.source import reading

ENCODINGS = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
_FORMULA = r"'*[=+\-@]"


def encoding_of(data: bytes) -> str:
    from charset_normalizer import from_bytes

    match = from_bytes(
        data, cp_isolation=ENCODINGS, threshold=100, preemptive_behaviour=False
    ).best()
    if match is None:
        raise FlankError("is not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8")
    return match.encoding


def read_text(path: Path, most_bytes: int) -> str:
    """A small file's text, with plain line ends."""
    with reading(path, "text"), path.open("rb") as file:
        data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise FlankError(f"is larger than the limit of {most_bytes >> 20} MB")
        return re.sub(r"\r+\n?", "\n", data.decode(encoding_of(data)).lstrip("\ufeff"))


def guard(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def unguard(cell: str) -> str:
    return cell[1:] if re.match("'" + _FORMULA, cell) else cell
