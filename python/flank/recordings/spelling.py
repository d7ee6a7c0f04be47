"""Matches names as people type them, and suggests the one they meant."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable
from difflib import get_close_matches

MOST_LISTED = 20


def plain(name: str) -> str:
    """A name without case, spaces or punctuation: `Wear (mm)` and `wear_mm` are the same."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name


def alike(kind: str, names: Iterable[str]) -> list[str]:
    """A warning for each name that differs from an earlier one only in case or punctuation."""
    first: dict[str, str] = {}
    return [
        f"{kind}: {first[plain(name)]!r} and {name!r} count as two; if not, spell them alike"
        for name in dict.fromkeys(names)
        if first.setdefault(plain(name), name) != name
    ]


def closest(name: str, known: Iterable[str], cutoff: float = 0.6) -> str | None:
    spellings = {plain(candidate[:100]): candidate for candidate in known}
    matches = get_close_matches(plain(name[:100]), spellings, 1, cutoff)
    return spellings[matches[0]] if matches else None


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name."""
    known = list(known)
    if match := closest(name, known):
        return f"did you mean {match!r}?"
    listed = ", ".join(repr(candidate[:40]) for candidate in known[:MOST_LISTED])
    return f"there are {listed or 'none'}{' and more' if len(known) > MOST_LISTED else ''}"
