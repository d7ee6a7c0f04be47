"""Reads MATLAB files: up to v7 through SciPy, and v7.3, which is HDF5, through h5py."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flank.errors import FlankError
from flank.recordings.arrays import variable_source
from flank.recordings.source import Source, optional


@contextmanager
def open_matlab(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    from scipy.io import loadmat, matlab

    with path.open("rb") as file:
        if matlab.matfile_version(file)[0] < 2:
            yield variable_source(dict(_flattened(loadmat(file, simplify_cells=True))))
        else:
            with optional("h5py", "hdf5").File(path, "r") as root:
                yield variable_source(_datasets(root))


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            raise FlankError(
                f"{name!r} holds {len(value)} runs, and a recording is one; save each to a file, "
                "or for NASA's mill.mat run `flank import nasa-milling`"
            )
        elif not name.startswith("__"):
            array = np.asarray(value)
            is_text = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)
            yield prefix + name, array.astype(str) if is_text else array


def _datasets(root: Any) -> dict[str, Any]:
    found = {}

    def text(dataset: Any) -> str:
        is_text = (
            dataset.attrs.get("MATLAB_class") == b"char" and "MATLAB_empty" not in dataset.attrs
        )
        return dataset[()].astype("<u2").tobytes().decode("utf-16-le") if is_text else ""

    def visit(name: str, item: Any) -> None:
        # MATLAB stores text, empty arrays and objects such as tables as integers too.
        kind, path = item.attrs.get("MATLAB_class"), name.replace("/", ".")
        is_coded = kind == b"char" or {"MATLAB_empty", "MATLAB_object_decode"} & set(item.attrs)
        if name.startswith("#") or not hasattr(item, "dtype") or is_coded:
            return
        if kind == b"cell":
            found[path] = np.array([text(root[cell]) for cell in item[()].flat])
        else:
            found[path] = item

    root.visititems(visit)
    return found
