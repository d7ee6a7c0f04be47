"""What the readers of all formats share."""

from __future__ import annotations

import importlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings.rates import StatedRate

MAX_COLUMNS = 1000
BLOCK_SAMPLES = 2**17
START_SAMPLES = 200

Samples = NDArray[np.float32]
Block = list[NDArray[Any]]  # a stretch of each column that was asked for


@dataclass(frozen=True)
class Column:
    title: str  # as the file has it, such as "Fz [N]" or "run/Fz"
    name: str  # "Fz"
    unit: str = ""
    rates: tuple[StatedRate, ...] = ()
    numeric: bool = True
    is_time_of_day: bool = False  # text, which is read as seconds since midnight
    is_date: bool = False  # of a type for dates, which is read as seconds since the first
    samples: int | None = None  # where columns may differ in it

    @property
    def named(self) -> bool:
        return not re.fullmatch(r"column\d+", self.title)


@dataclass(frozen=True)
class Source:
    """An open recording. `blocks` takes the indices of the columns to read, and is called once."""

    columns: Sequence[Column]
    blocks: Callable[[Sequence[int]], Iterator[Block]]
    start: Callable[[int], NDArray[np.float64]]  # up to START_SAMPLES of one column
    advice: str = ""  # ends an error about its columns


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
