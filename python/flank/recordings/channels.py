"""Finds a setup's channels among a file's columns, and checks their units and rate."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from flank.errors import FlankError
from flank.recordings import timing, units
from flank.recordings.source import Block, Column, Samples, Source
from flank.recordings.spelling import plain, suggest
from flank.recordings.timing import TimeColumn
from flank.signals import Channel, Setup

ANY_TICK_S = (1.0, 1e-3, 1e-6, 1e-9)


@dataclass(frozen=True)
class Selection:
    """The columns to read: the channels', then the time column if there is one."""

    indices: list[int]
    time_column: TimeColumn | None


def wanted_titles(setup: Setup) -> list[str]:
    return [channel.column or channel.name for channel in setup.channels]


def samples_of(source: Source, setup: Setup) -> Iterator[Samples]:
    """A source's blocks as the setup's channels."""
    selection = checked_selection(source, setup)
    for block in source.blocks(selection.indices):
        if timer := selection.time_column:
            if jump := timer.follow(block[-1]):
                raise FlankError(jump)
            timer.check(setup.sample_rate_hz)
        yield as_samples(block, setup)


def as_samples(block: Block, setup: Setup) -> Samples:
    samples = np.empty((len(block[0]), len(setup.channels)), np.float32)
    with np.errstate(over="ignore", invalid="ignore"):
        for out, channel, values in zip(samples.T, setup.channels, block, strict=False):
            out[:] = values if channel.scale == 1 else values * np.float64(channel.scale)
    return samples


def checked_selection(source: Source, setup: Setup, live: bool = False) -> Selection:
    selection = select(source, setup, live)
    for channel, index in zip(setup.channels, selection.indices, strict=False):
        _check_column(source.columns[index], channel, setup.sample_rate_hz)
    return selection


def select(source: Source, setup: Setup, live: bool = False) -> Selection:
    titles = wanted_titles(setup)
    known = {column.title for column in source.columns}
    if source.leading is not None and not known.issuperset(titles):
        return _by_position(source, setup, live)
    return _with_time(source, [by_name(source.columns, title) for title in titles])


def select_all(source: Source) -> Selection:
    """Every column that is a channel: not time, counter or text."""
    indices = [
        index
        for index, column in enumerate(source.columns)
        if column.numeric and not timing.is_time(column) and not timing.is_counter(column)
    ]
    if len(indices) > 1 and indices[0] == 0 and _leads_with_time(source):
        indices = indices[1:]
    if not indices:
        raise FlankError("holds no channel of numbers")
    return _with_time(source, indices)


def distinct_names(columns: list[Column]) -> list[str]:
    """Each column's short name, or its whole title where names repeat."""
    uses = Counter(column.name for column in columns)
    return [column.name if uses[column.name] == 1 else column.title for column in columns]


def _leads_with_time(source: Source) -> bool:
    return source.leading is not None and timing.rises_evenly(source.leading)


def _with_time(source: Source, indices: list[int]) -> Selection:
    if source.leading is not None and 0 not in indices and _leads_with_time(source):
        counts = np.median(np.diff(source.leading)) == 1
        return Selection(
            [*indices, 0], TimeColumn(source.columns[0].title, () if counts else ANY_TICK_S)
        )
    spare = [(i, c) for i, c in enumerate(source.columns) if c.numeric and i not in indices]
    for index, column in spare:
        if timing.is_time(column):
            tick = timing.seconds_per_tick(column)
            return Selection(
                [*indices, index], TimeColumn(column.title, (tick,) if tick else ANY_TICK_S)
            )
    for index, column in spare:
        if timing.is_counter(column):
            return Selection([*indices, index], TimeColumn(column.title, ()))
    return Selection(indices, None)


def by_name(columns: Sequence[Column], title: str) -> int:
    for form in (str, str.casefold, plain):
        found = [i for i, c in enumerate(columns) if form(title) in map(form, (c.title, c.name))]
        if len(found) == 1:
            return found[0]
        if found:
            titles = " and ".join(repr(columns[index].title) for index in found[:2])
            raise FlankError(f"both {titles} could be channel {title!r}; rename one, or set column")
    titles = suggest(title, (column.title for column in columns if column.title))
    raise FlankError(f"no column {title!r}; {titles}")


def _by_position(source: Source, setup: Setup, live: bool) -> Selection:
    indices = [i for i, c in enumerate(source.columns) if c.numeric and not timing.is_time(c)]
    leading = source.leading if indices[:1] == [0] and source.leading is not None else np.empty(0)
    if len(indices) > len(setup.channels):
        rises = leading[1:] > leading[:-1]
        timed = len(leading) > 0 and bool(rises.all() or (live and rises.mean() >= 0.5))
    else:  # a ramp may be a signal, unless it keeps the very time or count of the samples
        steps = (1, 1 / setup.sample_rate_hz)
        timed = len(leading) > 2 and any(np.allclose(np.diff(leading), s, 0.01, 0) for s in steps)
    if len(indices) - timed != len(setup.channels):
        raise FlankError(
            f"has no column names and {len(indices) - timed} columns of numbers"
            f"{' beside the time' if timed else ''}, "
            f"but the channels are {', '.join(setup.channel_names)}; "
            'add a header row, or set column = "column2" and so on under [channel.NAME]'
        )
    selection = _with_time(source, indices[timed:])
    if live and timed and not selection.time_column:  # too few rows have come to tell its unit
        return Selection([*selection.indices, 0], TimeColumn(source.columns[0].title, ()))
    return selection


def _check_column(column: Column, channel: Channel, rate_hz: float) -> None:
    if column.rate_hz:
        timing.check_rate(column.rate_hz, rate_hz, "states")
    if (
        column.unit
        and channel.unit
        and not units.converts(column.unit, channel.scale, channel.unit)
    ):
        scaled = f" after a scale of {channel.scale:g}" if channel.scale != 1 else ""
        raise FlankError(
            f"column {column.title!r} is in {column.unit}, but {channel.unit} is expected{scaled}; "
            f"export it in that unit, or set scale under [channel.{channel.name}]"
        )
