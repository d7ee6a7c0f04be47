"""Tells a file's format, by its first bytes or else its suffix, and opens it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from flank.errors import FlankError
from flank.recordings.binary.hdf5 import open_hdf5
from flank.recordings.binary.matlab import open_matlab
from flank.recordings.binary.numpy_files import open_numpy
from flank.recordings.binary.parquet import open_parquet
from flank.recordings.binary.sinumerik import open_sinumerik
from flank.recordings.binary.tdms import open_tdms
from flank.recordings.binary.wav import open_wav
from flank.recordings.source import Source, reading
from flank.recordings.text.reader import open_text
from flank.signals import ReadOptions


@dataclass(frozen=True)
class _Format:
    name: str
    suffixes: str
    start: bytes | None  # a pattern for its first bytes
    opener: Callable[[Path, Sequence[str]], AbstractContextManager[Source]] | None = None
    way_out: str = ""  # of a format that flank does not read


_FORMATS = (
    _Format("a NumPy file", ".npy .npz", rb"\x93NUMPY", open_numpy),
    _Format("a MATLAB file", ".mat", rb"MATLAB \d\.\d MAT-file", open_matlab),
    _Format("a TDMS file", ".tdms", rb"TDSm", open_tdms),
    _Format("an HDF5 file", ".h5 .hdf5 .hdf", rb"\x89HDF", open_hdf5),
    _Format("a Parquet file", ".parquet", rb"PAR1[\0-\x08\x0e-\x1f]", open_parquet),
    _Format("a WAV file", ".wav", rb"R(IFF|IFX|F64)....WAVE", open_wav),
    _Format("JSON", ".json", rb'\s*\{\s*"Header"', open_sinumerik),
    _Format("a workbook", ".xlsx .xls .ods", None, way_out="save it as CSV"),
    _Format(
        "an ASAM MDF file",
        ".mf4 .mdf",
        rb"(MDF {5}|UnFinMF )\d",
        way_out="convert it to Parquet or CSV with the Python package asammdf",
    ),
    _Format(
        "a Universal File (UFF)",
        ".uff .unv",
        rb" {4}-1 *\r?\n( {4}58b?| {3}151| {3}164)( [^\n]*)?\r?\n *[^\s\d+-]",
        way_out="read it with the Python package pyuff, and save the channels with numpy.savez",
    ),
    _Format(
        "a Dewesoft file",
        ".dxd .dxz .d7d .d7z",
        None,
        way_out="export it from DewesoftX as text or MATLAB, or with the package dwdatareader",
    ),
    _Format(
        "a catman binary file",
        "",
        rb"[\x92-\x94]\x13",
        way_out="export it from catman as ASCII or MATLAB",
    ),
    _Format(
        "an MTConnect log",
        "",
        rb"(\* [^\n]*\n)*\d{4}-\d\d-\d\dT[\d:.]+Z?(\|[A-Za-z][^|\n]*\|[^|\n]*)+\r?\n"
        rb"|(<\?xml[^>]*>\s*)*<MTConnectStreams",
        way_out="convert it to CSV with a time column and a column for each item, "
        "and set resample = true under [recordings] in campaign.toml",
    ),
)
_BY_SUFFIX = {suffix: known for known in _FORMATS for suffix in known.suffixes.split()}
SUFFIXES = (
    *(".csv", ".tsv", ".txt", ".dat", ".asc", ".lvm"),
    *(suffix for suffix, known in _BY_SUFFIX.items() if known.opener and suffix != ".json"),
)
# Files with these are as often something else, or are recordings that flank can only name.
OTHER_SUFFIXES = ("", ".log", ".bin", *(suffix for suffix in _BY_SUFFIX if suffix not in SUFFIXES))


@contextmanager
def opened(
    path: str | PathLike[str], wanted: Sequence[str], options: ReadOptions
) -> Iterator[Source]:
    with reading(path, "a file"):
        known = format_of(Path(path))
    with reading(path, known.name if known else "text"):
        if not known:
            opening: AbstractContextManager[Source] = open_text(Path(path), wanted, options)
        elif known.opener:
            opening = known.opener(Path(path), wanted)
        else:
            raise FlankError(f"is {known.name}, which flank does not read; {known.way_out}")
        with opening as source:
            yield source


def format_of(path: Path) -> _Format | None:
    """None for text."""
    start = b""
    if path.is_file():  # a look into a named pipe would use its bytes up
        with path.open("rb") as file:
            start = file.read(4096)
    matching = (known for known in _FORMATS if known.start and re.match(known.start, start, re.S))
    return next(matching, _BY_SUFFIX.get(path.suffix.lower()))
