"""Reads a recording from a file of any format."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from flank.errors import FlankError
from flank.recordings import channels
from flank.recordings.arrays import open_numpy
from flank.recordings.matlab import open_matlab
from flank.recordings.source import Samples, Source, reading
from flank.recordings.tdms import open_tdms
from flank.recordings.text.reader import open_text
from flank.signals import Setup

_OPENERS = {".npy": open_numpy, ".npz": open_numpy, ".mat": open_matlab, ".tdms": open_tdms}
SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm", *_OPENERS)


@dataclass(frozen=True)
class Description:
    """A recording's channels. Time, counter and comment columns are none."""

    channels: tuple[str, ...]
    samples: int
    sample_rate_hz: float | None  # None if the file states none and has no time column
    units: tuple[str, ...]  # empty where the file states none
    mean: tuple[float, ...]


def read(path: str | PathLike[str], setup: Setup) -> Samples:
    """A recording as samples x channels, in the setup's order and units."""
    return np.concatenate(list(read_blocks(path, setup)))


def read_blocks(path: str | PathLike[str], setup: Setup) -> Iterator[Samples]:
    """The same as `read`, a block at a time. A fault is raised when the reading reaches it."""
    with _opened(path, channels.wanted_titles(setup)) as source:
        yield from channels.samples_of(source, setup)


def stated_units(path: str | PathLike[str], setup: Setup) -> list[str]:
    """The unit that a file states for the column of each channel, or an empty string."""
    with _opened(path, channels.wanted_titles(setup)) as source:
        indices = channels.select(source, setup).indices[: len(setup.channels)]
        return [source.columns[index].unit for index in indices]


def describe(path: str | PathLike[str]) -> Description:
    with _opened(path, ()) as source:
        selection = channels.select_all(source)
        time_column = selection.time_column
        columns = [source.columns[i] for i in selection.indices[: -1 if time_column else None]]
        samples, sums = 0, np.zeros(len(columns))
        for block in source.blocks(selection.indices):
            if time_column and (jump := time_column.follow(block[-1])):
                raise FlankError(jump)
            samples += len(block[0])
            with np.errstate(over="ignore", invalid="ignore"):
                sums += [np.sum(values, dtype=float) for values in block[: len(columns)]]
        rates = sorted({float(f"{c.rate_hz:.9g}") for c in columns if c.rate_hz})
        if len(rates) > 1:
            raise FlankError(f"has channels at {rates[0]:g} Hz and at {rates[-1]:g} Hz")
    rates = rates or [
        float(f"{rate:.6g}") for rate in (time_column.rates_hz() if time_column else ())
    ]
    return Description(
        tuple(channels.distinct_names(columns)),
        samples,
        rates[0] if rates else None,
        tuple(column.unit for column in columns),
        tuple((sums / samples).tolist()),
    )


@contextmanager
def _opened(path: str | PathLike[str], wanted: Sequence[str]) -> Iterator[Source]:
    suffix = Path(path).suffix.lower()
    with reading(path, f"a {suffix} file" if suffix in _OPENERS else "text"):
        if suffix in (".xlsx", ".xls", ".ods"):
            raise FlankError("a recording can't be a workbook; save it as CSV")
        with _OPENERS.get(suffix, open_text)(Path(path), wanted) as source:
            yield source
