#!/usr/bin/python3
"""Stands in for LinuxCNC's screen: evaluates each line of its input, and prints the answer."""

import json
import subprocess
import sys

import hal

import linuxcnc

component = hal.component("screen")
component.ready()
status, errors = linuxcnc.stat(), linuxcnc.error_channel()
names = vars(linuxcnc) | {"command": linuxcnc.command(), "status": status, "errors": errors}
names |= {"hal": hal, "subprocess": subprocess}
for line in sys.stdin:
    status.poll()
    print("\nanswer", json.dumps(eval(line, names)), flush=True)
