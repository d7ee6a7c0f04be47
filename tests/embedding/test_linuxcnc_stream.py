"""The component under a real halrun, with a simulated 10 kS/s drill in shared memory."""

import os
import time

import numpy as np
import pytest

import flank
from embedding.hal import ADVICE, TRAVERSE, as_text, assert_same_cuts, wait_until
from embedding.tools import flank_monitor

RATE_HZ, BLOCK_FRAMES = 10_000, 100
SENSOR_FAULT, COUNT_UNCERTAIN = 8, 15

# An acquisition that does not wait for room. It ends when 9,000 frames were refused.
FLOOD = """
import hal
stream, refused = hal.stream(hal.component("flood"), hal.streamer_base + 3), 0
while refused < 9000:
    try:
        stream.write((0.0, 0.0, 0.0, 0.0))
    except OSError:
        refused += 1
"""


@pytest.fixture
def samples(simulated):
    return np.fromfile(simulated.samples, "<f4").reshape(-1, 4)


@pytest.fixture
def hal(machine, simulated):
    machine.use(flank.load(simulated.model))
    settings = ["setp flank.0.tool-number 1", "setp flank.0.timeout 60"]
    with machine.session(f"stream=3 rate={RATE_HZ}", *settings) as hal:
        hal.shell("halcmd start")
        hal.sampled(1)
        hal.set("fresh-edge", 1)
        wait_until(lambda: hal.get("reason") != 2)
        yield hal


def acquire(hal, samples, paced=False):
    """Writes blocks to halstreamer, and returns when the component has taken them all."""
    goal, pipe = hal.get("frames") + len(samples), hal.folder / "pipe"
    blocks = [as_text(samples[i : i + BLOCK_FRAMES]) for i in range(0, len(samples), BLOCK_FRAMES)]
    os.mkfifo(pipe)
    hal.shell("halcmd loadusr halstreamer -c 3 pipe")
    with pipe.open("w") as file:
        for block in blocks:
            file.write(block)
            file.flush()
            time.sleep(paced * BLOCK_FRAMES / RATE_HZ)
    pipe.unlink()
    wait_until(lambda: hal.get("frames") == goal)


def test_estimates_are_those_of_flank_monitor_and_a_breakage_stops_the_feed(
    hal, simulated, samples
):
    samples[-4000:] *= 0.01
    acquire(hal, samples, paced=True)
    outputs = hal.sampled()
    events = flank_monitor(simulated.model, "-", "--raw", input=samples.tobytes())
    assert_same_cuts(outputs, events)

    alarm = next(event for event in events if event["event"] == "alarm")
    assert alarm["kind"] == "breakage"
    taken, stopped = np.argmax(outputs.frames > alarm["sample"]), np.argmax(outputs.feed_inhibit)
    assert stopped == taken
    assert not outputs.sensor_fault.any()


def test_a_breakage_at_the_end_of_a_128_frame_block_stops_the_feed_in_two_periods(
    machine, simulated, samples
):
    samples[3000:] *= 0.01
    events = flank_monitor(simulated.model, "-", "--raw", input=samples[:3500].tobytes())
    alarm = next(event["sample"] for event in events if event["event"] == "alarm")
    machine.use(flank.load(simulated.model))
    with machine.session(f"stream=3 rate={RATE_HZ}", "setp flank.0.timeout 60") as hal:
        hal.shell("halcmd start")
        acquire(hal, samples[: alarm - 127])
        hal.shell("halcmd stop")
        assert not hal.sampled().feed_inhibit.any()
        (hal.folder / "block").write_text(as_text(samples[alarm - 127 : alarm + 1]))
        hal.shell("halstreamer -c 3 block")
        hal.shell("halcmd start")
        outputs = hal.sampled(2)
    assert outputs.feed_inhibit.tolist() == [0, 1]


def test_an_overrun_is_a_fault_and_makes_the_count_uncertain(hal, samples):
    acquire(hal, samples[:7400])
    assert ADVICE[int(hal.get("advice"))] == "continue"
    hal.shell("halcmd stop")
    (hal.folder / "flood.py").write_text(FLOOD)
    hal.shell("python3 flood.py")
    hal.shell("halcmd start")
    wait_until(lambda: hal.get("lost-frames") and not hal.get("backlog"))
    assert hal.get("lost-frames") == pytest.approx(9000 + 2 * RATE_HZ + 64, abs=1)
    assert hal.get("frames") == 7400 + hal.get("lost-frames")
    assert (hal.get("reason"), hal.get("feed-inhibit")) == (COUNT_UNCERTAIN, True)

    hal.set("add-cuts", 1)
    hal.set("acknowledge", 1)
    acquire(hal, samples[7400:15000])
    assert (hal.get("cuts"), ADVICE[int(hal.get("advice"))]) == (2, "continue")
    assert not hal.get("feed-inhibit")


def test_an_acquisition_that_starts_first_loses_nothing_that_matters(machine, simulated):
    (machine.folder / "flood.py").write_text(FLOOD)
    with machine.use(flank.load(simulated.model)).session(
        f"stream=3 rate={RATE_HZ}", "setp flank.0.timeout 60"
    ) as hal:
        hal.shell("python3 flood.py")
        hal.shell("halcmd start")
        outputs = hal.sampled(400)
    assert (outputs.backlog[-1], outputs.frames[-1], outputs.feed_inhibit.any()) == (0, 0, False)


def test_silence_is_a_fault_only_in_a_feed_move_even_after_a_break(hal, samples):
    acquire(hal, samples[:100])
    hal.set("motion-type", TRAVERSE)
    hal.set("timeout", 0.02)
    hal.set("stream-break", 1)
    hal.sampled()
    assert not hal.sampled(100).feed_inhibit.any()
    hal.set("motion-type", 2)
    wait_until(lambda: hal.get("sensor-fault") and hal.get("feed-inhibit"))
    assert hal.get("alarm-kinds") == SENSOR_FAULT


@pytest.mark.parametrize(("latency_s", "estimated"), [(0, False), (10, True)])
def test_latency_keeps_the_end_of_a_move(hal, samples, latency_s, estimated):
    hal.set("latency", latency_s)
    acquire(hal, samples[:5000])
    hal.set("motion-type", TRAVERSE)
    acquire(hal, samples[5000:7400])
    assert (hal.get("cuts"), np.isfinite(hal.get("estimate"))) == (1, estimated)
