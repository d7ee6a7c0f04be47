"""Reads Parquet files through Arrow, a batch of rows at a time."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import units
from flank.recordings.binary.vectors import seconds_since
from flank.recordings.source import (
    BLOCK_SAMPLES,
    START_SAMPLES,
    Block,
    Column,
    Source,
    check_width,
)
from flank.recordings.times_of_day import time_of_day


@contextmanager
def open_parquet(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    from pyarrow import parquet, types

    def is_number(kind: Any) -> bool:
        tests = (types.is_integer, types.is_floating, types.is_decimal, types.is_boolean)
        return any(test(kind) for test in tests)

    with path.open("rb") as stream:
        file = parquet.ParquetFile(stream)
        check_width(len(file.schema_arrow))
        if not file.metadata.num_rows:
            raise FlankError("holds no rows")
        head, columns = next(file.iter_batches(START_SAMPLES)), []
        for field, values in zip(head.schema, head.columns, strict=True):
            name, unit = units.split_title(field.name)
            if types.is_timestamp(field.type) or types.is_duration(field.type):
                columns.append(Column(field.name, name, "s", is_date=True))
            elif is_number(field.type):
                columns.append(Column(field.name, name, unit))
            elif not math.isnan(time_of_day(str(values[0]))):
                columns.append(Column(field.name, name, numeric=False, is_time_of_day=True))

        def numbers(batch: Any, index: int) -> NDArray[np.float64]:
            column = columns[index]
            values = batch.column(column.title).to_numpy(zero_copy_only=False)
            if column.is_time_of_day:
                return np.array([time_of_day(str(value)) for value in values])
            if column.is_date:
                first = head.column(column.title)[:1].to_numpy(zero_copy_only=False)
                return seconds_since(first, values)
            return np.asarray(values, float)  # pandas saves NaN as null, and so it comes back

        def blocks(indices: Sequence[int]) -> Iterator[Block]:
            titles = list({columns[index].title for index in indices})
            for batch in file.iter_batches(BLOCK_SAMPLES, columns=titles):
                yield [numbers(batch, index) for index in indices]

        yield Source(columns, blocks, partial(numbers, head))
