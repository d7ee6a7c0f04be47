"""A control loop: each period hands a block of samples to flank and acts on the events.

    python control_loop.py MODEL SAMPLES

SAMPLES stands in for the acquisition: frames of little-endian float32, or - for stdin.
"""

import math
import sys
from pathlib import Path

import numpy as np

import flank
from flank.events import Event

BLOCK_FRAMES = 10


def act_on(events: list[Event]) -> None:
    for event in events:
        if isinstance(event, flank.AlarmEvent):
            print(f"sample {event.sample}: stop, {event.kind}", flush=True)
        elif isinstance(event, flank.CutEvent):
            wear, low, high = (
                f"{math.nan if value is None else value:.7f}"
                for value in (event.estimate, event.low, event.high)
            )
            print(f"cut {event.cut}: {wear} ({low} to {high}) {event.advice}", flush=True)


def run(model_path: str, samples_path: str) -> None:
    model = flank.load(model_path)
    monitor = flank.Monitor(model)
    frame = np.dtype(("<f4", (len(model.setup.channels),)))

    monitor.new_tool("T1")
    with sys.stdin.buffer if samples_path == "-" else Path(samples_path).open("rb") as source:
        while block := source.read(BLOCK_FRAMES * frame.itemsize):
            if len(block) % frame.itemsize:
                sys.exit(f"{samples_path}: ends inside a frame")
            act_on(monitor.feed(np.frombuffer(block, frame)))
    act_on(monitor.stream_break())


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit("usage: control_loop.py MODEL SAMPLES")
    try:
        run(*sys.argv[1:])
    except (flank.FlankError, OSError) as error:
        sys.exit(str(error))
