"""Finds a model's channels in a table with named columns, such as a pandas DataFrame."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.channels import by_name
from flank.recordings.source import Column
from flank.signals import Channel


def in_channel_order(table: Any, channels: tuple[Channel, ...]) -> NDArray[Any]:
    """The table as samples x channels. Columns that are merely numbered are taken in order."""
    labels = tuple(getattr(table, "column_names", table.columns))  # Arrow's `columns` are values
    if all(isinstance(label, int | np.integer) for label in labels):
        return np.asarray(table)
    indices = _indices(tuple(map(str, labels)), channels)
    return np.column_stack([table[labels[index]] for index in indices])


@lru_cache(64)
def _indices(titles: tuple[str, ...], channels: tuple[Channel, ...]) -> list[int]:
    columns = [Column(title, *units.split_title(title)) for title in titles]
    try:
        return [_index(columns, channel) for channel in channels]
    except FlankError as error:
        raise FlankError(f"the table's columns are not the model's channels: {error}") from None


def _index(columns: list[Column], channel: Channel) -> int:
    """Samples are fed in the model's units, so a recording's own name serves only if unscaled."""
    as_recorded = channel.scale == 1 and any(channel.column == column.title for column in columns)
    index = by_name(columns, channel.column if channel.column and as_recorded else channel.name)
    title, unit = columns[index].title, columns[index].unit
    if unit and channel.unit and not units.converts(unit, 1, channel.unit):
        raise FlankError(f"{title!r} is in {unit}, but {channel.unit} is expected")
    return index
