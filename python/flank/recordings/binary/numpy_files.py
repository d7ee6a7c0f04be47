"""Reads .npy and .npz files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flank.errors import FlankError
from flank.recordings.binary.variables import variable_source
from flank.recordings.source import Source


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
