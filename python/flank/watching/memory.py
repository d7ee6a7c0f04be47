"""Keeps a monitor's tools in a state file while it runs."""

from __future__ import annotations

import fcntl
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from numpy.typing import ArrayLike

from flank.errors import FlankError
from flank.events import Status
from flank.monitor import Monitor

FREE_SAVING_S = 0.5
SAVING_SHARE = 0.05  # of the run's time, once the free saving is spent
DEFERRED_S = 0.1


class StateFile:
    """Saves whenever the current tool's status has changed: as a cut starts, is judged and ends.

    Where cuts come faster than a disk can take them, saves are put off a little and merged.
    """

    def __init__(self, monitor: Monitor, path: Path) -> None:
        self._monitor, self._path = monitor, path
        self._saved: Status | None = None
        self._started, self._spent = time.monotonic(), 0.0
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None

    def tap(self, blocks: Iterable[ArrayLike]) -> Iterator[ArrayLike]:
        self.update()
        for block in blocks:
            yield block
            self.update()

    def update(self) -> None:
        status = replace(self._monitor.status(), samples=0)
        if status == self._saved:
            return
        self._saved, now = status, time.monotonic()
        if self._spent < FREE_SAVING_S + SAVING_SHARE * (now - self._started):
            self._save()
            self._spent += time.monotonic() - now
        elif not self._timer:
            self._timer = threading.Timer(DEFERRED_S, self._save_deferred)
            self._timer.start()

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        if self._saved:
            self._save()

    def _save(self) -> None:
        with self._writing:
            self._monitor.save_state(self._path)

    def _save_deferred(self) -> None:
        self._timer = None
        with suppress(FlankError):  # the run's own next save meets the same fault, and reports it
            self._save()


@contextmanager
def remembering_in(monitor: Monitor, path: Path) -> Iterator[StateFile]:
    """Restore the file if there is one, and leave it up to date however the run ends."""
    with _locked(path):
        if path.exists():
            monitor.restore_state(path)
            monitor.stream_break()
            monitor.acknowledge()
        state = StateFile(monitor, path)
        try:
            yield state
        finally:
            state.close()


@contextmanager
def _locked(path: Path) -> Iterator[None]:
    """Two runs on one file would undo each other's counts. Saves replace it, so lock beside it."""
    lock = path.resolve().with_name(f".{path.resolve().name}.lock")
    with lock.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise FlankError(f"{path}: in use by another run; give each its own") from None
        try:
            yield
        finally:
            lock.unlink(missing_ok=True)
