#!/usr/bin/python3
"""Works the machine as its operator would, and writes what it sees to the file `seen`."""

import subprocess
import time
from pathlib import Path

import hal

import linuxcnc

component, command = hal.component("operator"), linuxcnc.command()
component.ready()
pin = hal.get_value


def note(line):
    with Path("seen").open("a") as file:
        print(line, file=file)


def wait_until(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def press(button):
    for level in "10":
        subprocess.run(["halcmd", "sets", button, level], check=True)
        wait_periods()


def wait_periods():
    time.sleep(0.2)


def change_tool(number):
    command.mdi(f"T{number} M6")
    wait_until(lambda: pin("flank.0.tool-number") == number)
    command.wait_complete()
    wait_periods()


def move(code, motion_type):
    command.mdi(code)
    wait_until(lambda: pin("flank.0.motion-type") == motion_type)


def stop():
    command.abort()
    wait_until(lambda: pin("flank.0.motion-type") == 0)
    command.wait_complete()


def acquire(file):
    goal = pin("flank.0.frames") + len(Path(file).read_text().splitlines())
    subprocess.run(["halstreamer", file], check=True)
    wait_until(lambda: pin("flank.0.frames") == goal)


def axis():
    before = pin("joint.0.motor-pos-cmd")
    wait_periods()
    return "stands" if pin("joint.0.motor-pos-cmd") == before else "moves"


hal.set_p("flank.0.timeout", "600")
for state in (linuxcnc.STATE_ESTOP_RESET, linuxcnc.STATE_ON):
    command.state(state)
    command.wait_complete()
command.mode(linuxcnc.MODE_MDI)
command.wait_complete()
change_tool(1)
press("flank-fresh-edge")

move("G0 Z1000", 1)
acquire("sound")
note(f"a hole during a rapid: cuts {pin('flank.0.cuts')}")
stop()

move("G1 Z-1000 F60", 2)
acquire("sound")
note(f"a hole during a feed: cuts {pin('flank.0.cuts')}")
acquire("broken")
wait_periods()
note(f"a breakage: the axis {axis()}")
press("flank-acknowledge")
note(f"acknowledged: the axis {axis()}")
stop()

for number in (2, 1):
    change_tool(number)
    note(f"tool {number}: cuts {pin('flank.0.cuts')}")
