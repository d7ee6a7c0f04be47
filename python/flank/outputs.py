"""Checks where a result will go before the work that makes it starts."""

from __future__ import annotations

import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from flank.errors import FlankError
from flank.storage import PathLike

if TYPE_CHECKING:
    from flank.campaign import Campaign


class Kind(NamedTuple):
    """A kind of output. An older one is known by its suffix, or by a mark in its first bytes."""

    name: str
    suffixes: tuple[str, ...]
    mark: bytes


MODEL = Kind("a model", (".flank",), b"FLANKMDL")
STATE = Kind("a state file", (), b"FLANKSTA")
TFLITE = Kind("a TFLite model", (".tflite",), b"TFL3")
REPORT = Kind("a report", (".html", ".htm"), b"<!doctype html>")
PLOT = Kind("a plot", (".png", ".svg", ".pdf"), b"\x89PNG")


def check_output(path: PathLike, kind: Kind, others: Iterable[PathLike | None] = ()) -> None:
    """Refuse a path that can't be written, is one of `others`, or holds another kind of file."""
    target = Path(path)
    try:
        if any(other and same_file(target, Path(other)) for other in others):
            raise FlankError(
                f"{path}: is also another file of this command; give {kind.name} its own name"
            )
        if target.exists():
            _check_replaceable(target, kind)
        elif not target.parent.is_dir():
            raise FlankError(f"{path}: there is no folder {target.parent}")
        tempfile.TemporaryFile(dir=target.resolve().parent).close()
    except OSError as error:
        raise FlankError(f"{path}: cannot be written: {error.strerror}") from None


def campaign_files(campaign: Campaign) -> list[Path]:
    from flank.campaign.contents import SETTINGS_FILE, TABLE_FILES

    descriptions = [campaign.folder / name for name in (SETTINGS_FILE, *TABLE_FILES)]
    return descriptions + [recording.path for recording in campaign.recordings]


def same_file(one: Path, other: Path) -> bool:
    if one.exists() and other.exists():
        return one.samefile(other)
    return one.resolve() == other.resolve()


def is_of_kind(path: Path, kind: Kind) -> bool:
    if path.suffix.lower() in kind.suffixes:
        return True
    if not path.is_file():  # a pipe can be read only once
        return False
    with path.open("rb") as file:
        return kind.mark in file.read(16)


def _check_replaceable(target: Path, kind: Kind) -> None:
    if not target.is_file():
        raise FlankError(f"{target}: is a folder or a device; give {kind.name} a file's name")
    if target.stat().st_size and not is_of_kind(target, kind):
        raise FlankError(f"{target}: exists and is not {kind.name}; choose another name")
