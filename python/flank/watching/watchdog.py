"""Notices that a stream has stopped."""

from __future__ import annotations

import math
import time

from flank.monitor import Monitor

TIMEOUT_S = 2.0  # many sources send their samples a second at a time
TIMEOUT_SAMPLES = 5


class Watchdog:
    """Ask it only after looking for samples, so that a slow reader never passes for a stall."""

    def __init__(self, monitor: Monitor, timeout_s: float | None = None) -> None:
        usual = max(TIMEOUT_S, TIMEOUT_SAMPLES / monitor.model.setup.sample_rate_hz)
        self._monitor, self.timeout_s = monitor, usual if timeout_s is None else timeout_s
        self._silent_since: float | None = None
        self._has_begun = False

    def samples_came(self) -> None:
        self._silent_since, self._has_begun = None, True

    def is_overdue(self) -> bool:
        """Once a stream has begun, the monitor then raises a sensor fault and doubts its count."""
        now = time.monotonic()
        if self._silent_since is None:
            self._silent_since = now
        if self._has_begun and self.timeout_s < math.inf:
            timeout_ns = min(math.ceil(self.timeout_s * 1e9), 2**63)
            self._monitor.check_clock(int(now * 1e9), timeout_ns)
        return now - self._silent_since >= self.timeout_s
