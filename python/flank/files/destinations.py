"""Checks where a result will go before the work that makes it starts."""

from __future__ import annotations

import os
import re
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from flank.errors import FlankError
from flank.files import PathLike, writing


class Kind(NamedTuple):
    """A kind of file. One that flank wrote is known by a pattern near either of its ends."""

    name: str
    mark: bytes


END_BYTES = 2**16
PLOT_METADATA = {"Creator": "flank plot"}

MODEL = Kind("a model", rb"\AFLANKMDL")
STATE = Kind("a state file", rb"\AFLANKSTA")
TFLITE = Kind("a TFLite model", rb"(?s)\A.{4}TFL3.*\x05\0\0\0flank\0")
REPORT = Kind("a report", rb"'unsafe-inline'\">\n<title>Tool(-wear evaluation| monitoring): ")
PLOT = Kind("a plot", rb"(Creator\0|Creator \(|<dc:title>)flank plot")  # PNG, PDF and SVG


def check(path: PathLike, kind: Kind, others: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that can't be written, is one of `others`, or holds some other file."""
    target = Path(path)
    with writing(path):
        if any(other and same_file(target, Path(other)) for other in others):
            raise FlankError(
                f"{path}: is also another file of this command; give {kind.name} its own name"
            )
        if target.exists():
            _check_replaceable(target, kind)
        elif not target.parent.is_dir():
            raise FlankError(f"{path}: there is no folder {target.parent}")
        tempfile.TemporaryFile(dir=target.resolve().parent).close()


def same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def is_of_kind(path: Path, kind: Kind) -> bool:
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        start = file.read(END_BYTES)
        file.seek(max(len(start), file.seek(0, os.SEEK_END) - END_BYTES))
        return bool(re.search(kind.mark, start + file.read()))


def _check_replaceable(target: Path, kind: Kind) -> None:
    if not target.is_file():
        raise FlankError(f"{target}: is a folder or a device; give {kind.name} a file's name")
    if target.stat().st_size and not is_of_kind(target, kind):
        raise FlankError(
            f"{target}: exists and is not {kind.name} that flank wrote; "
            "remove it, or choose another name"
        )
