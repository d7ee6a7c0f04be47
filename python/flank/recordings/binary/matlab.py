"""Reads MATLAB files: up to v7 through SciPy, and v7.3, which is HDF5, through h5py."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flank.errors import FlankError
from flank.recordings.binary.variables import variable_source
from flank.recordings.source import Source, optional

STRINGS = object()  # stands for a variable of the class string


@contextmanager
def open_matlab(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    from scipy.io import loadmat, matlab

    with path.open("rb") as file, ExitStack() as stack:
        if matlab.matfile_version(file)[0] < 2:
            variables = dict(_flattened(loadmat(file, simplify_cells=True)))
        else:
            variables = _datasets(stack.enter_context(optional("h5py", "hdf5").File(path, "r")))
        source = variable_source({k: v for k, v in variables.items() if v is not STRINGS})
        has_strings = any(value is STRINGS for value in variables.values())
        if has_strings and not all(column.named for column in source.columns):
            raise FlankError(
                "holds a string array, which may name the columns but which only MATLAB can read; "
                "save it as cellstr(names)"
            )
        yield source


def _flattened(struct: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in struct.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, list) and value and isinstance(value[0], dict):
            raise FlankError(
                f"{name!r} holds {len(value)} runs, and a recording is one; save each to a file, "
                "or for NASA's mill.mat run `flank import nasa-milling`"
            )
        elif type(value).__name__ == "MatlabOpaque":
            if "'string'" in repr(value):
                yield prefix + name, STRINGS
        elif not name.startswith("__"):
            array = np.asarray(value)
            is_text = array.dtype == object and all(isinstance(cell, str) for cell in array.flat)
            yield prefix + name, array.astype(str) if is_text else array


def _datasets(root: Any) -> dict[str, Any]:
    found: dict[str, Any] = {}

    def texts(dataset: Any) -> list[str]:
        """The rows of a char matrix, which HDF5 holds on its side."""
        if dataset.attrs.get("MATLAB_class") != b"char" or "MATLAB_empty" in dataset.attrs:
            return [""]
        rows = np.atleast_2d(dataset[()].T)
        return [row.astype("<u2").tobytes().decode("utf-16-le", "replace") for row in rows]

    def visit(name: str, item: Any) -> None:
        # MATLAB stores text, empty arrays and objects such as tables as integers too.
        kind, path = item.attrs.get("MATLAB_class"), name.replace("/", ".")
        if name.startswith("#") or not hasattr(item, "dtype") or "MATLAB_empty" in item.attrs:
            return
        if kind == b"string":
            found[path] = STRINGS
        elif kind == b"char":
            found[path] = np.array(texts(item))
        elif kind == b"cell":
            found[path] = np.array([texts(root[cell])[0] for cell in item[()].flat])
        elif "MATLAB_object_decode" not in item.attrs:
            found[path] = item

    root.visititems(visit)
    return found
