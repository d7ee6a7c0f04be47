"""Makes a recording of columns that are each an array of their own."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings.source import BLOCK_SAMPLES, START_SAMPLES, Block, Column, Source, check_width
from flank.signals import MIN_CUT_SAMPLES

KINDS = "iufbMm"  # NumPy's letters for real numbers, dates and durations

Reader = Callable[[slice], NDArray[Any]]


@dataclass(frozen=True)
class Vector:
    """One column's values, read when they are asked for."""

    column: Column
    length: int
    read: Reader


def vector_source(vectors: Sequence[Vector]) -> Source:
    if any(vector.length >= MIN_CUT_SAMPLES for vector in vectors):
        vectors = [v for v in vectors if v.length >= MIN_CUT_SAMPLES]  # the rest are settings
    if not vectors:
        raise FlankError("holds no arrays of real numbers, in one or two dimensions")
    check_width(len(vectors))
    vectors = [_dates_as_seconds(vector) for vector in vectors]

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        first, *others = chosen = [vectors[index] for index in indices]
        for other in others:
            if other.length != first.length:
                raise FlankError(
                    f"{first.column.title!r} has {first.length} samples "
                    f"but {other.column.title!r} has {other.length}"
                )
        for start in range(0, first.length, BLOCK_SAMPLES):
            yield [vector.read(slice(start, start + BLOCK_SAMPLES)) for vector in chosen]

    @cache
    def start(index: int) -> NDArray[np.float64]:
        return np.asarray(vectors[index].read(slice(START_SAMPLES)), float)

    return Source([replace(v.column, samples=v.length) for v in vectors], blocks, start)


def seconds_since(first: Any, times: NDArray[Any]) -> NDArray[np.float64]:
    return np.asarray((times - first) / np.timedelta64(1, "s"))


def _dates_as_seconds(vector: Vector) -> Vector:
    first = vector.read(slice(1))
    if first.dtype.kind not in "Mm":
        return vector
    column = replace(vector.column, unit="s", is_date=first.dtype.kind == "M")
    return Vector(column, vector.length, lambda part: seconds_since(first, vector.read(part)))
