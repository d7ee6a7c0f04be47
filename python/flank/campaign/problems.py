"""Collects what is wrong with a campaign, so that one run shows all of it."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from flank.errors import FlankError
from flank.signals import MAX_NAME_BYTES

MOST_SHOWN = 20


class Problems(list[str]):
    @contextmanager
    def at(self, place: object) -> Iterator[None]:
        """Note a FlankError raised inside as a problem at `place`, and carry on."""
        try:
            yield
        except FlankError as error:
            self.append(f"{place}: {error}")

    def raise_any(self) -> None:
        if self:
            more = [f"and {len(self) - MOST_SHOWN} more"] if len(self) > MOST_SHOWN else []
            raise FlankError("\n".join(self[:MOST_SHOWN] + more))


def checked_name(name: str) -> str:
    """A name that the runtime can hold."""
    if not name:
        raise FlankError("is empty")
    if len(name.encode(errors="replace")) > MAX_NAME_BYTES:
        raise FlankError(f"{name[:20]!r}... is longer than {MAX_NAME_BYTES} bytes; shorten it")
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in name):
        raise FlankError(f"{name!r} holds a line break or another control character")
    return name


def check_count(items: Sequence[object], most: int) -> None:
    if len(items) > most:
        raise FlankError(f"has {len(items)} entries, and the limit is {most}")
