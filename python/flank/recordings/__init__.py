"""Reads recordings."""

from __future__ import annotations

from collections.abc import Iterator
from os import PathLike

import numpy as np
from numpy.typing import NDArray

from flank.recordings.source import reading
from flank.signals import Setup

Samples = NDArray[np.float32]


def read(path: str | PathLike[str], setup: Setup) -> Samples:
    from pyarrow import csv

    names = [c.column or c.name for c in setup.channels]
    with reading(path, "CSV"):
        options = csv.ConvertOptions(column_types=dict.fromkeys(names, "f4"))
        table = csv.read_csv(str(path), convert_options=options)
        return np.column_stack(
            [table[n].to_numpy() * c.scale for n, c in zip(names, setup.channels)]
        )


def read_blocks(path: str | PathLike[str], setup: Setup) -> Iterator[Samples]:
    yield read(path, setup)
