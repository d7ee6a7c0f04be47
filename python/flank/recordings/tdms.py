"""Reads NI's TDMS files through npTDMS, which applies their scaling."""

from __future__ import annotations

import logging
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO

from flank.errors import FlankError
from flank.recordings import timing
from flank.recordings.arrays import Vector, vector_source
from flank.recordings.source import Column, Source, optional

LEAD_IN_BYTES = 28
BIG_ENDIAN_FLAG = 1 << 6


@contextmanager
def open_tdms(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    nptdms = optional("nptdms", "tdms")
    with path.open("rb") as file:  # given a path, npTDMS would trust a stale .tdms_index
        _check_is_whole(file)
        with _warnings_refused():
            groups = nptdms.TdmsFile.open(file).groups()
            channels = [channel for group in groups for channel in group.channels()]
            vectors = [_vector(c) for c in channels if len(c) and c.dtype.kind in "iufb"]
        yield vector_source(vectors)


def _vector(channel: Any) -> Vector:
    stated = channel.properties
    rate = timing.stated_rate("dt", float(stated.get("wf_increment", 0)))
    unit = str(stated.get("unit_string") or stated.get("NI_UnitDescription", "")).strip()
    # LabVIEW gives an increment of 1 to values that have no timing.
    column = Column(
        f"{channel.group_name}/{channel.name}", channel.name, unit, None if rate == 1 else rate
    )
    return Vector(column, len(channel), channel.__getitem__)


def _check_is_whole(file: BinaryIO) -> None:
    """npTDMS reads what it can of a broken last segment, and may pad it with zeros."""
    size, start = os.fstat(file.fileno()).st_size, 0
    while start < size:
        file.seek(start)
        lead_in = file.read(LEAD_IN_BYTES).ljust(LEAD_IN_BYTES, b"\xff")
        if not lead_in.startswith(b"TDSm"):
            raise FlankError(f"is damaged or not TDMS: no segment starts at byte {start}")
        (length,) = struct.unpack_from(">Q" if lead_in[4] & BIG_ENDIAN_FLAG else "<Q", lead_in, 12)
        if start + LEAD_IN_BYTES + length > size:
            raise FlankError(f"is cut short: the segment at byte {start} was never finished")
        start += LEAD_IN_BYTES + length
    file.seek(0)


@contextmanager
def _warnings_refused() -> Iterator[None]:
    """npTDMS only logs that it has skipped a scaling or met a partial chunk."""

    def refuse(record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING:
            raise FlankError(f"can't be read faithfully: {record.getMessage()}")
        return True

    loggers = [logging.getLogger(f"nptdms.{name}") for name in ("scaling", "tdms_segment")]
    for logger in loggers:
        logger.addFilter(refuse)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(refuse)
