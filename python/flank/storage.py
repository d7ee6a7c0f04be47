"""Reading and writing whole files, with errors that name them."""

from __future__ import annotations

import os
from pathlib import Path

from flank.errors import FlankError

PathLike = str | os.PathLike[str]


def read_whole(path: PathLike, most_bytes: int) -> bytes:
    try:
        if Path(path).stat().st_size > most_bytes:
            raise FlankError(f"{path}: larger than the limit of {most_bytes:,} bytes")
        return Path(path).read_bytes()
    except OSError as error:
        raise FlankError(f"{path}: {error.strerror}") from None


def write_whole(path: PathLike, data: bytes) -> None:
    """Replace a file so that a kill or a power cut leaves either the old one or the new."""
    target = Path(path).resolve()
    draft = target.with_name(f".{target.name}.{os.urandom(4).hex()}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise FlankError(f"{path}: cannot be written: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()
