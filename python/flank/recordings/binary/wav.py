"""Reads WAV files through SciPy. Whole numbers are scaled so that full scale is 1."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings.binary.vectors import Vector, vector_source
from flank.recordings.rates import StatedRate
from flank.recordings.source import (
    Column,
    Source,
    unnamed,
)


@contextmanager
def open_wav(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    from scipy.io import wavfile

    with warnings.catch_warnings():
        warnings.simplefilter("ignore", wavfile.WavFileWarning)  # of chunks that hold no samples
        warnings.filterwarnings("error", "Reached EOF", wavfile.WavFileWarning)
        try:
            rate_hz, data = wavfile.read(path, mmap=True)
        except ValueError:  # samples of 24 bits can't be mapped
            rate_hz, data = wavfile.read(path)
    if not len(data):
        raise FlankError("holds no samples")
    full_scale = 1 if data.dtype.kind == "f" else 2 ** (8 * data.dtype.itemsize - 1)
    zero = full_scale if data.dtype.kind == "u" else 0

    def read(values: NDArray[Any], part: slice) -> Any:
        return (values[part].astype(float) - zero) / full_scale

    rates = (StatedRate("header", rate_hz),)
    yield vector_source(
        [
            Vector(Column(unnamed(i), unnamed(i), rates=rates), len(values), partial(read, values))
            for i, values in enumerate(data.reshape(len(data), -1).T)
        ]
    )
