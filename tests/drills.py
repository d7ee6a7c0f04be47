"""One small simulated campaign, its models, and a drill that they never saw."""

import functools
import tempfile

import numpy as np

import flank
from flank.simulate import drill_holes, simulate

TEST, TOOLS, LENGTH = "T4", 4, 4000
_scratch = tempfile.TemporaryDirectory()


@functools.cache
def campaign():
    return simulate(_scratch.name, TEST, TOOLS)


@functools.cache
def model(preset="default"):
    return flank.train(campaign(), preset)


@functools.cache
def _life():
    return [hole.samples for hole in drill_holes(TEST, drill=TOOLS)]


def holes(count):
    """Copies, for a test to spoil."""
    return [samples.copy() for samples in _life()[:count]]


def start_of(samples):
    return int(np.argmax(samples[:, 0] > 10))


def monitor(chosen=None, **options):
    fresh = flank.Monitor(chosen or model(), **options)
    fresh.new_tool("T1")
    return fresh


def watch(blocks, chosen=None):
    """The events of one unbroken stream, for a new tool unless a monitor is given."""
    watching = chosen if isinstance(chosen, flank.Monitor) else monitor(chosen)
    return [event for block in blocks for event in watching.feed(block)]


def cuts(events):
    return [event for event in events if event.event == "cut"]


def alarms(events):
    return [event.kind for event in events if event.event == "alarm"]


def estimates(events):
    return [cut.estimate for cut in cuts(events)]
