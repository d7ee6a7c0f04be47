"""Reads plain HDF5 files through h5py. Attributes describe their group or dataset."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.recordings.binary.variables import variable_source
from flank.recordings.encoding import decode
from flank.recordings.source import (
    MAX_COLUMNS,
    Source,
    optional,
)


@contextmanager
def open_hdf5(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    h5py, variables = optional("h5py", "hdf5"), dict[str, Any]()

    def visit(name: str, item: Any) -> None:
        for key, value in item.attrs.items():
            value = _decoded(np.asarray(value))
            if value.size == 1 or value.dtype.kind == "U":  # a table of numbers here is no signal
                variables[f"{name}/{key}".lstrip("/")] = value
        if not isinstance(item, h5py.Dataset) or (not item.shape and item.shape != ()):
            return
        if item.dtype.names:
            variables.update({f"{name}/{field}": item[field] for field in item.dtype.names})
        elif not h5py.check_string_dtype(item.dtype):
            variables[name] = item
        elif item.size <= MAX_COLUMNS:
            variables[name] = _decoded(np.asarray(item[()]))

    with h5py.File(path, "r") as root:
        visit("", root)
        root.visititems(visit)
        yield variable_source(variables, "/")


def _decoded(array: NDArray[Any]) -> NDArray[Any]:
    cells = array.ravel().tolist() if array.dtype.kind in "OS" else []
    if not cells or not all(isinstance(cell, str | bytes) for cell in cells):
        return array
    return np.array([decode(cell) if isinstance(cell, bytes) else cell for cell in cells])
