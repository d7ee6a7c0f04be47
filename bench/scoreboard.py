"""One measured figure beside its target."""

from __future__ import annotations

import math
from typing import NamedTuple


class Row(NamedTuple):
    title: str
    figure: float
    at_least: float = -math.inf
    at_most: float = math.inf
    unit: str = "x"
    note: str = ""

    def __str__(self) -> str:
        verdict = "met " if self.at_least <= self.figure <= self.at_most else "LOST"
        target = f">= {self.at_least:g}" if self.at_most == math.inf else f"<= {self.at_most:g}"
        return f"{verdict} {self.title:<58}{self.figure:8.2f}{self.unit:<4}{target:<9}{self.note}"
