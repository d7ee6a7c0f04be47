#!/usr/bin/python3
"""flank-bridge: the part of flank that needs LinuxCNC's status, which real-time code cannot read.

LinuxCNC ignores motion.feed-inhibit while the spindle override is off, as after M49, and
motion.feed-hold after M53 P0. It obeys a pause always. A hold or a pause would also halt a G84 or
G74 tap in its thread, and no pin tells such a tap from a feed after M49. So this program does.
"""

from __future__ import annotations

import math
import os
import time
from contextlib import suppress

import hal

import linuxcnc

LOOK_EVERY_S = 0.002
TAP_APPROACH_MM = 0.5  # so far past its R plane, a tap is taken to be still above the work
TAP_WITHDRAWS_TURNING = {840: -1, 740: 1}  # the spindle's direction, by ten times the G code


def running_code(status: linuxcnc.stat) -> int | None:
    """The G code of the move under way. None if LinuxCNC shows a line that it has read ahead."""
    line, code = status.gcodes[:2]
    return code if line == status.motion_id else None


def obeys_inhibit(status: linuxcnc.stat) -> bool:
    return bool(status.spindle[0]["override_enabled"])


def may_be_tapping(status: linuxcnc.stat) -> bool:
    """A tapping cycle switches both overrides off, and waits for each stroke to end."""
    if status.interp_state == linuxcnc.INTERP_IDLE:
        return False
    if status.feed_override_enabled or obeys_inhibit(status):
        return False
    if not status.motion_type:  # perhaps at the bottom of the hole
        return True
    return (
        status.motion_type == linuxcnc.MOTION_TYPE_FEED
        and status.queue <= 1
        and running_code(status) in (None, *TAP_WITHDRAWS_TURNING)
    )


def is_withdrawing(status: linuxcnc.stat) -> bool:
    direction = TAP_WITHDRAWS_TURNING.get(running_code(status))
    return any(spindle["direction"] == direction for spindle in status.spindle)


class Stop:
    """One stop, from the rise of feed-inhibit to its fall."""

    def __init__(self) -> None:
        self.holds = False
        self._clear_at: tuple[float, ...] | None = None  # where no tap can have been in the work

    def follow(self, status: linuxcnc.stat) -> None:
        if not may_be_tapping(status):
            self.holds, self._clear_at = True, status.position
        elif not status.motion_type:
            return
        elif is_withdrawing(status):
            self.holds, self._clear_at = False, status.position
        elif self._travel_mm(status) < TAP_APPROACH_MM:
            self.holds = True
        else:
            self.holds, self._clear_at = False, None

    def needs_pause(self, status: linuxcnc.stat) -> bool:
        """Also after a resume or a step, since it asks whether the machine moves."""
        if not self.holds or obeys_inhibit(status) or status.feed_hold_enabled:
            return False
        return status.interp_state != linuxcnc.INTERP_IDLE and status.current_vel > 0

    def _travel_mm(self, status: linuxcnc.stat) -> float:
        if self._clear_at is None:
            return math.inf
        return math.dist(self._clear_at, status.position) / status.linear_units


def main() -> None:
    pins = hal.component("flank-bridge")
    pins.newpin("feed-inhibit", hal.HAL_BIT, hal.HAL_IN)
    pins.newpin("may-hold", hal.HAL_BIT, hal.HAL_OUT)
    pins.newpin("tool-change", hal.HAL_BIT, hal.HAL_OUT)
    pins.newpin("spindle-rps", hal.HAL_FLOAT, hal.HAL_OUT)
    pins.newpin("heartbeat", hal.HAL_S32, hal.HAL_OUT)
    linuxcnc.nmlfile = os.environ.get("NMLFILE", linuxcnc.nmlfile)
    status, command, stop = linuxcnc.stat(), linuxcnc.command(), Stop()
    pins.ready()
    while True:
        pins["heartbeat"] = (pins["heartbeat"] + 1) % 2**30
        # Read by name: machines have signals on these pins already, each under its own name.
        pins["spindle-rps"] = hal.get_value("spindle.0.speed-in")
        pins["tool-change"] = hal.get_value("iocontrol.0.tool-change")
        if pins["feed-inhibit"]:
            status.poll()
            stop.follow(status)
        else:
            stop = Stop()
        pins["may-hold"] = stop.holds
        if stop.needs_pause(status):
            command.auto(linuxcnc.AUTO_PAUSE)
        time.sleep(LOOK_EVERY_S)


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):  # how HAL unloads a program
        main()
