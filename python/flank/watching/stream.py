"""Tells a session, and the people at it, what a live stream brings besides samples."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Iterable, Iterator

from flank.events import Event
from flank.recordings import Samples
from flank.recordings.live import Arrival, Silence
from flank.recordings.live_timing import Fault, Gap
from flank.recordings.text.cues import Cue
from flank.watching.session import Session
from flank.watching.tools import Say
from flank.watching.watchdog import Watchdog

REMARK_EVERY_S = 1.0  # a source can fail thousands of times a second


def live_events(
    arrivals: Iterable[Arrival],
    session: Session,
    timeout_s: float | None,
    say: Say,
    take: Callable[[Samples | Cue], list[Event]],
) -> Iterator[list[Event]]:
    """The events of each arrival. `take` acts on samples and cues."""
    watchdog = Watchdog(session.monitor, timeout_s)
    next_remark, is_stalled = -math.inf, False
    for arrival in arrivals:
        if isinstance(arrival, Silence):
            was_stalled, is_stalled = is_stalled, watchdog.is_overdue()
            if is_stalled and session.state_file and session.state_file.has_begun:
                session.save()
            if is_stalled:
                yield session.poll()
            if is_stalled and not was_stalled:
                say(f"No sample for {watchdog.timeout_s:g} s; nothing is guarded until one comes.")
        elif isinstance(arrival, Gap | Fault):
            if isinstance(arrival, Gap):
                if not arrival.is_counted and not session.monitor.status().count_uncertain:
                    yield session.command({"command": "doubt_count"})
                yield session.command({"command": "report_gap", "samples": int(arrival.samples)})
            if time.monotonic() >= next_remark:
                next_remark = time.monotonic() + REMARK_EVERY_S
                say(f"In the stream, {arrival.cause}.")
        else:
            if not isinstance(arrival, Cue):
                watchdog.samples_came()
                is_stalled = False
            yield take(arrival)
