"""Tells a monitor, and the people at it, what a live stream brings besides samples."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator

from flank.monitor import Monitor
from flank.recordings import Samples
from flank.recordings.live import Arrival, Fault, Silence
from flank.recordings.live_timing import Gap
from flank.watching.tools import Say
from flank.watching.watchdog import Watchdog

REMARK_EVERY_S = 1.0  # a source can fail thousands of times a second


def live_blocks(
    arrivals: Iterable[Arrival],
    monitor: Monitor,
    watchdog: Watchdog,
    catch_up: Callable[[], None],
    say: Say,
) -> Iterator[Samples]:
    """The blocks to feed. `catch_up` is called when the monitor may have news without one."""
    next_remark, is_stalled = -math.inf, False
    for arrival in arrivals:
        if isinstance(arrival, Silence):
            was_stalled, is_stalled = is_stalled, watchdog.is_overdue()
            if is_stalled:
                catch_up()
            if is_stalled and not was_stalled:
                say(f"No sample for {watchdog.timeout_s:g} s; nothing is guarded until one comes.")
        elif isinstance(arrival, Gap | Fault):
            if isinstance(arrival, Gap):
                monitor.report_gap(arrival.samples)
                catch_up()
            if time.monotonic() >= next_remark:
                next_remark = time.monotonic() + REMARK_EVERY_S
                say(f"In the stream, {arrival.cause}.")
        else:
            watchdog.samples_came()
            is_stalled = False
            yield arrival
