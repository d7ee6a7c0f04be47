"""Keeps a monitor's tools in a state file while it runs."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from flank.errors import FlankError
from flank.events import Event, Status, TraceEvent
from flank.files import locked, write_whole
from flank.monitor import Monitor
from flank.watching.tools import Say

FREE_SAVING_S = 0.5
SAVING_SHARE = 0.05  # of the run's time, once the free saving is spent
DEFERRED_S = 0.1
RETRY_S = 1.0


class StateFile:
    """Saves what each event has changed: as a cut enters, is judged and exits, and at an alarm.

    Where cuts come faster than a disk can take them, saves are put off a little and merged. One
    that fails is told of and tried again. Nothing is written before the first `update`.
    """

    def __init__(self, monitor: Monitor, path: Path, say: Say) -> None:
        self._monitor, self._path, self._say = monitor, path, say
        self._status: Status | None = None
        self._written = b""
        self._started = self._tried = time.monotonic()
        self._looked, self._spent = -math.inf, 0.0
        self._writing = threading.Lock()
        self._timer: threading.Timer | None = None
        self.failure: str | None = None  # of the last save
        self._told: str | None = None

    @property
    def path(self) -> Path:
        return self._path

    @property
    def has_begun(self) -> bool:
        return self._status is not None

    def notice(self, event: Event) -> None:
        if not isinstance(event, TraceEvent):
            self.update()

    def keep_up(self) -> None:
        """Call often. It retries, and finds what no event tells, such as a count left in doubt."""
        if time.monotonic() >= self._looked + RETRY_S:
            self.update()

    def update(self, *, thoroughly: bool = False) -> None:
        """`thoroughly` also finds a change that the status does not show, and costs more."""
        status, now = replace(self._monitor.status(), samples=0), time.monotonic()
        self._looked = now
        is_due = now >= self._tried + RETRY_S if self.failure else thoroughly
        if status != self._status or is_due:
            self._status = status
            if self._spent < FREE_SAVING_S + SAVING_SHARE * (now - self._started):
                self._save()
                self._spent += time.monotonic() - now
            elif not self._timer:
                self._timer = threading.Timer(DEFERRED_S, self._save_deferred)
                self._timer.start()
        if (failure := self.failure) != self._told:
            self._told = failure
            self._say(
                f"{failure}; monitoring goes on." if failure else f"{self._path}: saved again."
            )

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        if self._status:
            self._save()

    def _save(self) -> None:
        with self._writing:
            state, self._tried = self._monitor.state(), time.monotonic()
            try:
                if state != self._written or self.failure:
                    write_whole(self._path, state)
                self._written, self.failure = state, None
            except FlankError as error:
                self.failure = str(error)

    def _save_deferred(self) -> None:
        self._timer = None
        self._save()


@contextmanager
def remembering_in(monitor: Monitor, path: Path, say: Say) -> Iterator[StateFile]:
    """Restore the file if there is one, and leave it up to date however the run ends."""
    with locked(path):
        if path.exists():
            monitor.restore_state(path)
            monitor.stream_break()
        state = StateFile(monitor, path, say)
        try:
            yield state
        finally:
            state.close()
