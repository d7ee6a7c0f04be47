"""Makes a recording of named variables, as NumPy, MATLAB and HDF5 files hold them."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from functools import cache, partial
from itertools import takewhile
from typing import Any

import numpy as np

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.binary.vectors import KINDS, Reader, Vector, vector_source
from flank.recordings.rates import StatedRate, stated_rate
from flank.recordings.source import Column, Source, check_width, unnamed
from flank.recordings.spelling import plain
from flank.signals import MAX_CHANNELS, MIN_CUT_SAMPLES

_SURELY_NAMES = re.compile(r"(ch|chan|channel|col|column)?(names|labels)|channels|columns")
_LIKELY_NAMES = re.compile(r"name|label|chan|col|head|title|signal|item")
_UNITS = re.compile(r".*units?")


def variable_source(variables: Mapping[str, Any], separator: str = ".") -> Source:
    """Vectors are channels; so are a matrix's columns. Keys are paths, such as `run.Fz`."""
    found = _Variables(variables, separator)
    matrices = [path for path, value in found.signals.items() if len(_sides(value)) == 2]
    long = [path for path in matrices if max(found.signals[path].shape) >= MIN_CUT_SAMPLES]
    matrices, vectors = long or matrices, []
    for path in sorted(found.signals, key=lambda path: path not in matrices):
        length, readers = _columns_of(found.signals[path])
        if len(readers) == 1 and path:
            names = [(path, found.name(path))]
        else:
            is_alone = matrices in ([path], [])
            prefix = "" if is_alone else path + separator
            titles = found.names(path, len(readers), is_alone)
            numbered = [prefix + unnamed(index) for index in range(len(readers))]
            names = [(prefix + title, title) for title in titles] or [(n, n) for n in numbered]
        stated, rates = found.units(path, len(readers)), found.rates(path)
        for (title, name), stated_unit, read in zip(names, stated, readers, strict=True):
            name, unit = units.split_title(name)
            vectors.append(Vector(Column(title, name, unit or stated_unit, rates), length, read))
    return vector_source(vectors)


class _Variables:
    """Sorts variables into signals, and the texts and numbers that describe them."""

    def __init__(self, variables: Mapping[str, Any], separator: str) -> None:
        self._separator = separator
        self.signals: dict[str, Any] = {}
        self._lists: dict[str, list[str]] = {}
        self._rates: dict[str, tuple[StatedRate, ...]] = {}
        for path, value in variables.items():
            size = math.prod(value.shape)
            if value.dtype.kind in "US":
                self._lists[path] = [str(text).strip() for text in np.ravel(value).astype(str)]
            elif value.dtype.kind in "iuf" and size == 1:
                if rates := stated_rate(self.name(path), float(np.ravel(value)[0])):
                    self._rates[path] = rates
            elif value.dtype.kind in KINDS and size > 1 and len(value.shape) <= 2:
                self.signals[path] = value
        check_width(len(self.signals))
        self._beside = cache(self._signals_beside)

    def name(self, path: str) -> str:
        return path.rpartition(self._separator)[2]

    def rates(self, signal: str) -> tuple[StatedRate, ...]:
        return tuple(r for path in self._about(signal, self._rates) for r in self._rates[path])

    def units(self, signal: str, count: int) -> list[str]:
        for path in filter(self._holds_units, self._about(signal, self._lists)):
            is_its_own = self._beside(path) == [signal]
            if len(stated := self._lists[path]) == count > 1 or (len(stated) == 1 and is_its_own):
                return [units.bare(unit) for unit in stated] * (count // len(stated))
        return [""] * count

    def names(self, matrix: str, count: int, is_alone: bool) -> list[str]:
        """Whichever list of text fits: columns taken in order instead might be swapped."""
        fitting = {}
        for path in self._about(matrix, self._lists):
            texts, key = self._lists[path], plain(self.name(path))
            is_likely = bool(_LIKELY_NAMES.search(key))
            if len(texts) == 1 and is_likely:
                texts = re.split(r"\s*[,;\t]\s*", texts[0])
            if len(texts) == count and not self._holds_units(path):
                if is_likely or len(set(texts)) == count:
                    is_sure = bool(_SURELY_NAMES.fullmatch(key))
                    shared = list(takewhile(bool, map(str.__eq__, path, matrix)))
                    fitting[path] = (is_sure, is_likely, len(shared)), texts
            elif is_alone and _SURELY_NAMES.fullmatch(key):
                raise FlankError(f"has {len(texts)} channel names for {count} columns")
        best = [p for p, (rank, _) in fitting.items() if rank == max(fitting.values())[0]]
        for other in best:
            if fitting[other] != fitting[best[0]]:
                raise FlankError(
                    f"both {best[0]!r} and {other!r} could name the columns of {matrix!r}; "
                    "call the right one channels"
                )
        return fitting[best[0]][1] if best else []

    def _holds_units(self, path: str) -> bool:
        return bool(_UNITS.fullmatch(plain(self.name(path))))

    def _signals_beside(self, path: str) -> list[str]:
        """The signals in a setting's struct or group, or the one whose attribute it is."""
        home = path.removesuffix(self.name(path))
        return [signal for signal in self.signals if (signal + self._separator).startswith(home)]

    def _about(self, signal: str, settings: Mapping[str, Any]) -> list[str]:
        """The settings beside a signal, and those that are beside none."""
        return [path for path in settings if signal in (self._beside(path) or [signal])]


def _sides(array: Any) -> list[int]:
    return [side for side in array.shape if side > 1]


def _columns_of(array: Any) -> tuple[int, list[Reader]]:
    """The number of samples and a reader a channel. Samples run along the long side."""
    if len(array.shape) == 1:
        return array.shape[0], [array.__getitem__]
    rows, columns = array.shape
    check_width(min(rows, columns))
    if rows < columns and (columns > MAX_CHANNELS or rows == 1):
        return columns, [partial(lambda i, part: array[i, part], i) for i in range(rows)]
    return rows, [partial(lambda i, part: array[part, i], i) for i in range(columns)]
