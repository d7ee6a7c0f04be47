"""Reads samples from a pipe as they arrive."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain
from typing import IO

import numpy as np

from flank.errors import FlankError
from flank.recordings.channels import samples_of, wanted_titles
from flank.recordings.source import Block, Column, Samples, Source, reading
from flank.recordings.text import CHUNK_BYTES, text_source
from flank.signals import Setup


def read_live(
    pipe: IO[bytes], setup: Setup, raw: bool = False, name: str = "standard input"
) -> Iterator[Samples]:
    """Blocks of samples x channels, each as soon as the pipe has given a whole sample.

    The pipe holds rows of text or, if `raw`, interleaved little-endian float32 in the setup's
    order. Scales apply to both. An `overrun` line becomes one sample of NaN: a sensor fault.
    """
    pieces = iter(partial(getattr(pipe, "read1", pipe.read), CHUNK_BYTES), b"")
    with reading(name, "a stream of samples"):
        if first := next(pieces, b""):
            pieces, titles = chain([first], pieces), wanted_titles(setup)
            if raw and re.fullmatch(
                rb"(?:[\t -~]+\r?\n){3}", b"".join(first[:999].splitlines(True)[:3])
            ):
                raise FlankError("holds text, not raw float32")
            source = _raw_source(pieces, titles) if raw else text_source(pieces, titles, live=True)
            yield from samples_of(source, setup, live=True)


def _raw_source(pieces: Iterator[bytes], titles: list[str]) -> Source:
    distinct = list(dict.fromkeys(titles))
    width = len(distinct)

    def blocks(indices: Sequence[int]) -> Iterator[Block]:
        rest = b""
        for piece in pieces:
            rest += piece
            if count := len(rest) // (4 * width):
                values = np.frombuffer(rest, "<f4", count * width).reshape(count, width)
                rest = rest[values.nbytes :]
                yield [values[:, index] for index in indices]
        if rest:
            raise FlankError(
                f"ends {len(rest)} bytes into a sample; it is cut short, "
                f"or its samples are not {width} float32 values"
            )

    return Source([Column(title, title) for title in distinct], blocks)
