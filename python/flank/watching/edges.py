"""Which edge each tool of a recorded campaign was, so that no later run adds another's cuts."""

from __future__ import annotations

import hashlib
import json
import os
from collections.abc import Callable
from pathlib import Path

from flank.files import write_whole

EDGES_FILE = ".edges.json"

MarkOf = Callable[[str | None], str | None]  # from a tool's id


def mark_of(state: Path, edge: int) -> str:
    """Tells an edge from the others of its id, in this state file and in any other."""
    return f"{hashlib.sha256(os.fsencode(state.resolve())).hexdigest()[:16]}/{edge}"


class Edges:
    """The mark of each recorded tool. One recorded without a state file has none."""

    def __init__(self, folder: Path) -> None:
        self._path = folder / EDGES_FILE
        try:
            self._marks: dict[str, str | None] = dict(json.loads(self._path.read_bytes()))
        except (OSError, ValueError, TypeError):  # then each edge begins a new tool
            self._marks = {}

    def matches(self, name: str, mark: str | None) -> bool:
        return self._marks.get(name) == mark

    def keep(self, name: str, mark: str | None) -> None:
        if not self.matches(name, mark):
            marks = self._marks | {name: mark}
            write_whole(self._path, json.dumps(marks, indent=1).encode())
            self._marks = marks
