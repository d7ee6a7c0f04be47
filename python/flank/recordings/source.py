"""What the readers of all formats share."""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError

MAX_COLUMNS = 1000

Samples = NDArray[np.float32]
Block = list[NDArray[Any]]  # a stretch of each column that was asked for


@dataclass(frozen=True)
class Column:
    title: str  # as the file has it, such as "Fz [N]" or "run/Fz"
    name: str  # "Fz"
    unit: str = ""
    rate_hz: float | None = None
    numeric: bool = True


@dataclass(frozen=True)
class Source:
    """An open recording. `blocks` takes the indices of the columns to read, and is called once."""

    columns: Sequence[Column]
    blocks: Callable[[Sequence[int]], Iterator[Block]]
    # Where the file names no columns: the start of the first, which may turn out to hold time.
    leading: NDArray[Any] | None = None


def unnamed(index: int) -> str:
    return f"column{index + 1}"


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise FlankError(
            f"has {columns} columns, and the limit is {MAX_COLUMNS}; give each sample a row"
        )


@contextmanager
def reading(path: object, kind: str) -> Iterator[None]:
    """Turn whatever goes wrong inside into a FlankError that names the file."""
    try:
        yield
    except FlankError as error:
        if str(error).startswith(f"{path}:"):
            raise
        raise FlankError(f"{path}: {error}") from None
    except Exception as error:  # on a damaged file, libraries raise errors of any type
        if isinstance(error, OSError) and error.filename:
            raise FlankError(f"{path}: {error.strerror}") from None
        raise FlankError(f"{path}: damaged, cut short or not {kind} ({error})") from error


def optional(module: str, extra: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError:
        raise FlankError(
            f'needs {module}, which is optional; in flank\'s folder, run: pip install ".[{extra}]"'
        ) from None
