"""Reads CSV and its relatives from a file or a pipe, a chunk of lines at a time."""

from __future__ import annotations

import codecs
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from flank.errors import FlankError
from flank.recordings import labview
from flank.recordings.encoding import lines_of
from flank.recordings.layout import (
    ROWS_SAMPLED,
    Layout,
    find_layout,
    is_numbering,
    numbers_at,
    split,
)
from flank.recordings.numbers import to_number
from flank.recordings.rows import RowParser, Rows
from flank.recordings.source import Block, Source
from flank.recordings.spelling import plain

CHUNK_BYTES = 2**20
HEAD_BYTES = 2**16  # titles, header and first rows must fit
MAX_LINE_BYTES = 2**15
MAX_THREADS = 4


@contextmanager
def open_text(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    with path.open("rb") as file:
        yield text_source(iter(partial(file.read, CHUNK_BYTES), b""), wanted, live=False)


def text_source(pieces: Iterator[bytes], wanted: Sequence[str], live: bool) -> Source:
    """Reads no further than the layout takes. In a live source, lost samples become a NaN."""
    chunks, head = _whole_lines(_narrow(pieces)), b""
    layout: Layout | None = None
    for chunk in chunks:
        head += chunk
        start = head if len(head) <= HEAD_BYTES else head[: _end_of_lines(head[:HEAD_BYTES])]
        if b"\0" in start:
            raise FlankError("is neither text nor a format that flank reads")
        lines = lines_of(start)
        is_labview = "".join(lines[:3]).lstrip().startswith(labview.SIGNATURE)
        layout = labview.labview_layout(lines) if is_labview else find_layout(lines, wanted)
        if len(head) > HEAD_BYTES or (layout and _is_settled(layout, lines, wanted)):
            break
    if layout is None:
        where = f" in its first {HEAD_BYTES >> 10} KB" * (len(head) > HEAD_BYTES)
        raise FlankError(f"holds no rows of numbers{where}" if head.strip() else "is empty")

    above = start.splitlines(keepends=True)[: layout.first_row]
    body = head[sum(map(len, above)) :].removeprefix(codecs.BOM_UTF8)
    leading = None if layout.named else _first_column(lines, layout)
    return Source(layout.columns, partial(_blocks, chain([body], chunks), layout, live), leading)


def _is_settled(layout: Layout, lines: list[str], wanted: Sequence[str]) -> bool:
    """Whether samples have begun. A pipe may so far have given only a title, such as `Rate,250`."""
    cells = [cell for cell in split(lines[-1], layout.delimiter) if cell]
    numbers, names = len(numbers_at(cells)), {plain(column.name) for column in layout.columns}
    return (
        len(lines) - layout.first_row > ROWS_SAMPLED
        or (numbers == len(cells) > 0 and not is_numbering(cells))
        or (numbers >= len(wanted) > 0 and names.issuperset(map(plain, wanted)))
    )


def _first_column(lines: list[str], layout: Layout) -> NDArray[np.float64]:
    values = []
    for line in lines[layout.first_row :][:200]:
        with suppress(FlankError, IndexError):  # faulty rows are reported when they are parsed
            values.append(to_number(split(line, layout.delimiter)[0], layout.mark))
    return np.array(values)


def _narrow(pieces: Iterator[bytes]) -> Iterator[bytes]:
    """The same text in an encoding whose digits and line ends are single bytes."""
    first = next(pieces, b"")
    pieces = chain([first], pieces)
    if first.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return (text.encode() for text in codecs.iterdecode(pieces, "utf-16"))
    return pieces


def _end_of_lines(data: bytes) -> int:
    # A last carriage return may be half of a line end.
    return data.rfind(b"\n") + 1 or data.rfind(b"\r", 0, -1) + 1


def _whole_lines(pieces: Iterator[bytes]) -> Iterator[bytes]:
    rest = b""
    for piece in pieces:
        if end := _end_of_lines(piece):
            yield b"".join([rest, memoryview(piece)[:end]])
            rest = b""
        rest += piece[end:]
        if len(rest) > MAX_LINE_BYTES:
            raise FlankError(f"has a line over {MAX_LINE_BYTES >> 10} KB; give each sample a row")
    if rest:
        yield rest


def _blocks(
    chunks: Iterator[bytes], layout: Layout, live: bool, indices: Sequence[int]
) -> Iterator[Block]:
    parser = RowParser(layout, indices, live)
    samples, stated, footnote = 0, layout.stated_samples, None
    line = layout.first_row + 1
    for chunk, regular in _tried(parser.regular, chunks, ahead=not live):
        rows = regular or parser.one_by_one(chunk, line)
        line += rows.lines
        if count := len(rows.block[0]):
            if footnote:
                raise FlankError(footnote)
            samples += count
            yield rows.block
        footnote = footnote or rows.footnote
        stated += rows.stated_samples
    if samples < stated:
        raise FlankError(f"is cut short: it holds {samples} of the {stated} samples it states")


def _tried(
    parse: Callable[[bytes], Rows | None], chunks: Iterator[bytes], ahead: bool
) -> Iterator[tuple[bytes, Rows | None]]:
    """Each chunk with its result. Threads work a few chunks ahead in a file of more than one."""
    first = list(islice(chunks, 2 * ahead))
    if len(first) < 2:
        yield from ((chunk, parse(chunk)) for chunk in chain(first, chunks))
        return
    threads = min(os.cpu_count() or 1, MAX_THREADS)
    pending: deque[Future[tuple[bytes, Rows | None]]] = deque()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in chain(first, chunks):
            pending.append(pool.submit(lambda chunk: (chunk, parse(chunk)), chunk))
            if len(pending) > 2 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
