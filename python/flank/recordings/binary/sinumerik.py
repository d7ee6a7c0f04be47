"""Reads the high-frequency signals in a capture by Siemens' Sinumerik Edge, which is JSON."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from flank.errors import FlankError
from flank.recordings.binary.vectors import Vector, vector_source
from flank.recordings.rates import StatedRate
from flank.recordings.source import (
    Column,
    Source,
)

COUNTER = "CYCLE"


@contextmanager
def open_sinumerik(path: Path, wanted: Sequence[str]) -> Iterator[Source]:
    def packed(item: dict[str, Any]) -> dict[str, Any]:
        """As it is parsed: lists of Python's floats would take four times the memory."""
        return {"HFData": np.array(item["HFData"], float)} if item.get("HFData") else item

    capture = json.loads(path.read_bytes(), object_hook=packed)
    header = capture.get("Header") if isinstance(capture, dict) else None
    if not isinstance(header, dict) or "SignalListHFData" not in header:
        raise FlankError("is JSON, but no capture by Sinumerik Edge; save its samples as CSV")
    titles = [signal.get("Address") or signal["Name"] for signal in header["SignalListHFData"]]
    parts = [item["HFData"] for item in capture["Payload"] if len(item.get("HFData", ()))]
    if {part.shape[1:] for part in parts} != {(len(titles),)}:
        raise FlankError(f"its HFData are not rows of the {len(titles)} signals that it lists")
    cycle_ms = float(header.get("CycleTimeMs", 0))
    rates = (StatedRate("CycleTimeMs", 1000 / cycle_ms),) if cycle_ms > 0 else ()
    columns = (Column(title, "index" if title == COUNTER else title, "", rates) for title in titles)
    pairs = zip(columns, np.concatenate(parts).T, strict=True)
    yield vector_source([Vector(c, len(values), values.__getitem__) for c, values in pairs])
