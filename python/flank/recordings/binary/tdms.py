"""Reads NI's TDMS files through npTDMS, which applies their scaling."""

from __future__ import annotations

import logging
import math
import os
import struct
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from typing import Any, BinaryIO

from flank.errors import FlankError
from flank.recordings.binary.vectors import KINDS, Vector, vector_source
from flank.recordings.rates import StatedRate, agree
from flank.recordings.source import Block, Column, Source, optional
from flank.recordings.timing import LATE_S, check_segment_start

LEAD_IN_BYTES = 28
BIG_ENDIAN_FLAG = 1 << 6
NEVER_CLOSED = 2**64 - 1  # a segment's length, until its writer has finished it
STARTS = {"wf_start_offset": 0.0, "wf_start_time": LATE_S}  # each with its slack in seconds

# A property's values in seconds, each with the samples before it, by channel and property.
History = dict[tuple[str, str], list[tuple[int, float]]]


@contextmanager
def open_tdms(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    nptdms = optional("nptdms", "tdms")
    with path.open("rb") as file:  # given a path, npTDMS would trust a stale .tdms_index
        is_closed = _is_closed(file)
        with _warnings_refused(is_closed):
            history = _history(file)
            groups = nptdms.TdmsFile.open(file).groups()
            channels = [c for g in groups for c in g.channels() if len(c) and c.dtype.kind in KINDS]
            channels = [c for c in channels if _title(c) in wanted or not _is_copy(c, channels)]
            source = vector_source([_vector(c, channels, is_closed) for c in channels])
        by_title = {_title(channel): channel for channel in channels}

        def blocks(indices: Sequence[int]) -> Iterator[Block]:
            _check_timing([by_title[source.columns[index].title] for index in indices], history)
            return source.blocks(indices)

        yield replace(source, blocks=blocks)


def _title(channel: Any) -> str:
    return f"{channel.group_name}/{channel.name}"


def _step(channel: Any) -> float:
    """Zero if unknown. LabVIEW gives an increment of 1 to values that have no timing."""
    step = float(channel.properties.get("wf_increment", 0))
    return step if 0 < step < math.inf and step != 1 else 0.0


def _is_copy(channel: Any, channels: Sequence[Any]) -> bool:
    """Whether it is a thinned preview of a channel with the same name."""
    return any(
        other.name == channel.name
        and 0 < 2 * _step(other) <= _step(channel)
        and abs(len(other) * _step(other) / _step(channel) - len(channel)) <= 2
        for other in channels
    )


def _vector(channel: Any, channels: Sequence[Any], is_closed: bool) -> Vector:
    stated, step, length = channel.properties, _step(channel), len(channel)
    unit = str(stated.get("unit_string") or stated.get("NI_UnitDescription", "")).strip()
    rates = (StatedRate("wf_increment", 1 / step),) if step else ()
    if not is_closed:  # the writer may have stopped between two channels
        group = channel.group_name
        length = min(len(c) for c in channels if (c.group_name, _step(c)) == (group, step))
    column = Column(_title(channel), channel.name, unit, rates)
    return Vector(column, length, lambda part: channel[slice(*part.indices(length)[:2])])


def _history(file: BinaryIO) -> History:
    """npTDMS keeps only a property's last value, so its reader is watched a segment at a time."""
    reader = optional("nptdms.reader", "tdms").TdmsReader(file)
    read_segment, history = reader._read_segment_metadata, History()

    def watched(*arguments: Any) -> Any:
        segment, properties = read_segment(*arguments)
        for path, pairs in (properties or {}).items():
            before = getattr(reader.object_metadata.get(path), "num_values", 0)
            for key, value in pairs:
                if key == "wf_start_time" and getattr(value, "seconds", 0):  # zero is unset
                    seconds = value.seconds + value.second_fractions / 2**64
                    history.setdefault((path, key), []).append((before, seconds))
                elif key in ("wf_increment", "wf_start_offset"):
                    history.setdefault((path, key), []).append((before, float(value)))
        return segment, properties

    reader._read_segment_metadata = watched
    reader.read_metadata()
    file.seek(0)
    return history


def _check_timing(channels: Sequence[Any], history: History) -> None:
    timed = list(filter(_step, channels))
    for channel in timed:
        steps = dict(history[channel.path, "wf_increment"])  # the last word on each sample counts
        for (_, old), (at, new) in pairwise(steps.items()):
            if old > 0 and new > 0 and not agree(old, new):
                raise FlankError(
                    f"the rate of {_title(channel)!r} changes from {1 / old:g} Hz to "
                    f"{1 / new:g} Hz at sample {at}; split the file there"
                )
    for key, slack in STARTS.items():
        firsts = []
        for channel in timed:
            starts, step = list(dict(history.get((channel.path, key), ())).items()), _step(channel)
            firsts += [(start - at * step, _title(channel), step) for at, start in starts[:1]]
            for (before, old), (at, new) in pairwise(starts):
                name = f"at sample {at}, {key} of {_title(channel)!r}"
                check_segment_start(name, new - old, at - before, step, slack)
        if firsts and (apart := max(firsts)[0] - min(firsts)[0]) > firsts[0][2] + slack:
            raise FlankError(
                f"{min(firsts)[1]!r} and {max(firsts)[1]!r} start {apart:.6g} s apart; "
                "record them in one task, or use channels that start together"
            )


def _is_closed(file: BinaryIO) -> bool:
    """npTDMS reads what it can of a broken last segment, and may pad it with zeros."""
    size, start, length = os.fstat(file.fileno()).st_size, 0, 0
    while start < size:
        file.seek(start)
        lead_in = file.read(LEAD_IN_BYTES).ljust(LEAD_IN_BYTES, b"\xff")
        if not lead_in.startswith(b"TDSm"):
            raise FlankError(f"is damaged or not TDMS: no segment starts at byte {start}")
        (length,) = struct.unpack_from(">Q" if lead_in[4] & BIG_ENDIAN_FLAG else "<Q", lead_in, 12)
        is_open = length == NEVER_CLOSED and start + LEAD_IN_BYTES <= size
        if start + LEAD_IN_BYTES + length > size and not is_open:
            raise FlankError(f"is cut short: the segment at byte {start} was never finished")
        start += LEAD_IN_BYTES + length
    file.seek(0)
    return length != NEVER_CLOSED


@contextmanager
def _warnings_refused(is_closed: bool) -> Iterator[None]:
    """npTDMS only logs that it has skipped a scaling or met a partial chunk."""

    def refuse(record: logging.LogRecord) -> bool:
        is_expected = record.name == "nptdms.reader" or (
            "scaling" not in record.name and not is_closed
        )
        if record.levelno >= logging.WARNING and not is_expected:
            raise FlankError(f"can't be read faithfully: {record.getMessage()}")
        return False

    loggers = [
        logging.getLogger(f"nptdms.{name}") for name in ("reader", "scaling", "tdms_segment")
    ]
    for logger in loggers:
        logger.addFilter(refuse)
    try:
        yield
    finally:
        for logger in loggers:
            logger.removeFilter(refuse)
