"""Makes a recording of named arrays, as NumPy and MATLAB files hold them."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import timing, units
from flank.recordings.source import Block, Column, Source, check_width, unnamed
from flank.recordings.spelling import plain
from flank.signals import MAX_CHANNELS, MIN_CUT_SAMPLES

BLOCK_SAMPLES = 2**17
NAME_LISTS = ("channels", "channelnames", "names", "columns", "columnnames", "labels")


@dataclass(frozen=True)
class Vector:
    """One column's values, read when they are asked for."""

    column: Column
    length: int
    read: Callable[[slice], NDArray[Any]]


def vector_source(vectors: Sequence[Vector]) -> Source:
    if any(vector.length >= MIN_CUT_SAMPLES for vector in vectors):
        vectors = [v for v in vectors if v.length >= MIN_CUT_SAMPLES]  # the rest are settings
    if not vectors:
        raise FlankError("holds no arrays of real numbers, in one or two dimensions")
    check_width(len(vectors))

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

    channels = [vector.column.title for vector in vectors if not timing.is_time(vector.column)]
    named = channels != [unnamed(index) for index in range(len(channels))]
    leading = None if named else np.asarray(vectors[0].read(slice(200)), float)
    return Source([vector.column for vector in vectors], blocks, leading)


def variable_source(variables: Mapping[str, Any]) -> Source:
    """Vectors are channels; so are a matrix's columns. Keys are paths, such as `run.Fz`."""
    rate: float | None = None
    lists: dict[str, list[str]] = {}
    signals = {}
    for path, value in variables.items():
        name, size = path.rpartition(".")[2], math.prod(value.shape)
        if value.dtype.kind in "US":
            lists[plain(name)] = [text.strip() for text in np.ravel(value).astype(str).tolist()]
        elif value.dtype.kind in "iufb" and size == 1:
            rate = rate or timing.stated_rate(name, float(np.ravel(value)[0]))
        elif value.dtype.kind in "iufb" and size and len(value.shape) <= 2:
            signals[path] = value

    matrices = [path for path, value in signals.items() if len(_sides(value)) == 2]
    titles = next((lists[key] for key in NAME_LISTS if key in lists), [])
    vectors = []
    for path in sorted(signals, key=lambda path: path not in matrices):
        length, readers = _columns_of(signals[path])
        if path not in matrices and path:
            names = [(path, path.rpartition(".")[2])]
        elif len(matrices) <= 1 and titles:
            if len(titles) != len(readers):
                raise FlankError(f"has {len(titles)} channel names for {len(readers)} columns")
            names = [(title, title) for title in titles]
        else:
            prefix = f"{path}." if len(matrices) > 1 else ""
            names = [(prefix + unnamed(index),) * 2 for index in range(len(readers))]
        stated = lists.get("units", [])
        for index, ((title, name), read) in enumerate(zip(names, readers, strict=True)):
            name, unit = units.split_title(name)
            unit = unit or (stated[index] if len(stated) == len(readers) > 1 else "")
            vectors.append(Vector(Column(title, name, unit, rate), length, read))
    return vector_source(vectors)


def _sides(array: Any) -> list[int]:
    return [side for side in array.shape if side > 1]


def _columns_of(array: Any) -> tuple[int, list[Callable[[slice], NDArray[Any]]]]:
    """The number of samples and a reader a channel. Samples run along the long side."""
    if len(array.shape) == 1:
        return array.shape[0], [array.__getitem__]
    rows, columns = array.shape
    check_width(min(rows, columns))
    if rows < columns and (columns > MAX_CHANNELS or rows == 1):
        return columns, [partial(lambda i, part: array[i, part], i) for i in range(rows)]
    return rows, [partial(lambda i, part: array[part, i], i) for i in range(columns)]


@contextmanager
def open_numpy(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    variables: dict[str, Any] = {}
    try:
        loaded = np.load(path, mmap_mode="r", allow_pickle=False)
        if isinstance(loaded, np.ndarray):
            variables[""] = loaded
        else:
            with loaded:
                variables.update(loaded)
    except ValueError as error:
        if "pickle" in str(error) or "Python objects" in str(error):
            raise FlankError(
                "is not a NumPy file of plain numbers, and flank never unpickles Python objects"
            ) from None
        raise
    for name, array in list(variables.items()):
        for field in array.dtype.names or ():
            variables[f"{name}.{field}".lstrip(".")] = array[field]
    yield variable_source(variables)
