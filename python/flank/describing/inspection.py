"""A description: as data, and in words."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

Facts = list[tuple[str, str]]


@dataclass(frozen=True)
class Inspection:
    data: dict[str, Any]  # what --json prints
    facts: Facts
    table: tuple[tuple[str, ...], ...] = ()  # headings first
    problems: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
