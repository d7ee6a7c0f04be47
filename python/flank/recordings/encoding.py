"""Between bytes, text and a spreadsheet's cells."""

from __future__ import annotations

import re
from pathlib import Path

from flank.errors import FlankError
from flank.recordings.source import reading

_FORMULA = r"'*[=+\-@]"


def decode(data: bytes) -> str:
    """Text in the encoding of its byte-order mark, else in UTF-8, else in Windows-1252."""
    if data.isascii():  # as nearly all recordings are, which saves the import
        return data.decode()
    from bs4.dammit import UnicodeDammit

    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def lines_of(data: bytes) -> list[str]:
    return decode(b"\n".join(data.splitlines())).split("\n") if data else []


def read_text(path: Path, most_bytes: int) -> str:
    """A small file's text, with plain line ends."""
    with reading(path, "text"), path.open("rb") as file:
        data = file.read(most_bytes + 1)
        if len(data) > most_bytes:
            raise FlankError(f"is larger than the limit of {most_bytes >> 20} MB")
        return re.sub(r"\r+\n?", "\n", decode(data).lstrip("\ufeff"))


def guard(text: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{text}" if re.match(_FORMULA, text) else text


def unguard(cell: str) -> str:
    return cell[1:] if re.match("'" + _FORMULA, cell) else cell
