"""How much of a 1 ms servo period the LinuxCNC component takes, on a simulated drill.

python bench/linuxcnc.py [HOLES]

The times are HAL's own, from a real halrun at the real pace, so caches are as cold as on a machine.
They include whatever interrupted the thread. `floor_us` shows how much that is.
"""

from __future__ import annotations

import ctypes
import platform
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

import flank
from flank.campaign import Campaign, CampaignWriter
from flank.network import Array
from flank.simulate import HOLES, drill_holes, simulate

ROOT = Path(__file__).parent.parent
SANDBOX = ROOT / "integrations" / "linuxcnc" / "sandbox"
PERIOD_US, TRAINING_TOOLS = 1000, 4
BLOCKS = (10, 100)  # frames that the acquisition hands over at once

# `not` stands for a function that does nothing, and presses fresh-edge once.
HAL = """
loadrt threads name1=servo-thread period1={period_ns}
loadrt flank model=model.flank period={period_ns} {source}
loadrt sampler depth={depth} cfg=ssbf
loadrt not
addf not.0 servo-thread
addf flank.0 servo-thread
addf sampler.0 servo-thread
net time flank.0.time sampler.0.pin.0
net floor not.0.time sampler.0.pin.1
net done flank.0.cut-done sampler.0.pin.2
net estimate flank.0.estimate sampler.0.pin.3
setp flank.0.tool-number 1
net fresh not.0.out flank.0.fresh-edge
setp not.0.in 1
setp flank.0.timeout 60
setp sampler.0.enable 0
start
loadusr -w sleep 0.1
setp not.0.in 0
setp sampler.0.enable 1
{run}
loadusr -w sleep 0.05
stop
loadusr -w sh collect
"""
COLLECT = "halsampler -n $(halcmd getp sampler.0.curr-depth) >periods.txt"


class Timing(NamedTuple):
    source: str
    periods: int
    median_us: float
    p999_us: float
    most_us: float
    cut_ends: int
    cut_end_median_us: float
    cut_end_most_us: float
    floor_us: float  # the 99.9th percentile of a function that does nothing, in the same periods


def build_module(folder: Path) -> Path:
    for command in (
        ["-S", ROOT, "-B", folder, "-DFLANK_LINUXCNC=ON"],
        ["--build", folder, "--target", "flank_linuxcnc"],
    ):
        subprocess.run(["cmake", *map(str, command)], check=True, stdout=subprocess.DEVNULL)
    return folder / "integrations" / "linuxcnc" / "flank.so"


def ticks_per_us(folder: Path) -> float:
    """HAL counts the time stamp counter's ticks on x86, and nanoseconds elsewhere."""
    if platform.machine() != "x86_64":
        return 1000
    source = b"long long ticks(void) { return __builtin_ia32_rdtsc(); }"
    subprocess.run(
        ["cc", "-shared", "-xc", "-", "-oticks.so"], input=source, cwd=folder, check=True
    )
    ticks = ctypes.CDLL(str(folder / "ticks.so")).ticks
    ticks.restype = ctypes.c_longlong
    first, start = ticks(), time.perf_counter()
    time.sleep(0.5)
    return float(ticks() - first) / (time.perf_counter() - start) / 1e6


def thinned(campaign: Campaign, step: int, folder: Path) -> Campaign:
    setup = replace(campaign.setup, sample_rate_hz=campaign.setup.sample_rate_hz / step)
    writer = CampaignWriter(Campaign(folder, setup, wear_limit_mm=campaign.wear_limit_mm))
    for recording in campaign.recordings:
        writer.add(recording.tool, campaign.read(recording)[::step], wear_mm=recording.wear_mm)
    return writer.campaign


def run_hal(
    module: Path, folder: Path, model: flank.Model, samples: Array, block: int | None
) -> Array:
    """A row for each period: flank's time, the floor, whether a cut ended, and the estimate.

    Without a block the samples come by pins.
    """
    rate_hz, names = model.setup.sample_rate_hz, model.setup.channel_names
    periods = int(len(samples) / rate_hz * 1e6 / PERIOD_US)
    folder.mkdir()
    folder.chmod(0o777)
    model.save(folder / "model.flank")
    np.savetxt(folder / "samples.txt", samples, "%.9g")
    (folder / "collect").write_text(COLLECT)
    if block is None:
        source = [f"\nloadrt streamer depth={periods + 1} cfg={'f' * len(names)}"]
        source += [f"net {n} streamer.0.pin.{i} flank.0.channel.{n}" for i, n in enumerate(names)]
        source += ["addf streamer.0 servo-thread", "loadusr -w halstreamer samples.txt"]
        source += ["setp streamer.0.enable 0"]
        run = ["setp streamer.0.enable 1", f"loadusr -w sleep {periods * PERIOD_US / 1e6}"]
    else:
        source = [f"stream=0 rate={rate_hz:.0f}"]
        run = ["loadusr -w echo ready", "loadusr -w halstreamer"]
    settings = {"period_ns": 1000 * PERIOD_US, "depth": 2 * periods}
    hal = HAL.format(source="\n".join(source), run="\n".join(run), **settings)
    (folder / "bench.hal").write_text(hal)

    command = [str(SANDBOX), str(module), "halrun", "-f", "bench.hal"]
    pipe = subprocess.PIPE
    with subprocess.Popen(command, cwd=folder, stdin=pipe, stdout=pipe, stderr=pipe) as halrun:
        assert halrun.stdin and halrun.stdout
        if block and halrun.stdout.readline():
            acquire(
                halrun.stdin, (folder / "samples.txt").read_bytes().splitlines(True), rate_hz, block
            )
        errors = halrun.communicate()[1]
    if halrun.returncode:
        raise RuntimeError(f"halrun failed: {errors.decode()}")
    return np.loadtxt(folder / "periods.txt", np.float32)


def acquire(pipe: IO[bytes], lines: list[bytes], rate_hz: float, block: int) -> None:
    """Writes each block when an acquisition would have it."""
    start = time.perf_counter()
    for first in range(0, len(lines), block):
        time.sleep(max(0, start + first / rate_hz - time.perf_counter()))
        pipe.write(b"".join(lines[first : first + block]))
        pipe.flush()


def summarise(source: str, rows: Array, ticks: float, holes: int) -> Timing:
    times, floor, ends_cut = rows[:, 0] / ticks, rows[:, 1] / ticks, rows[:, 2] == 1
    if (estimates := np.isfinite(rows[ends_cut, 3]).sum()) != holes:
        raise RuntimeError(f"{source}: {estimates} estimates for {holes} holes")
    ends = times[ends_cut]
    return Timing(
        source=source,
        periods=len(times),
        median_us=float(np.median(times)),
        p999_us=float(np.percentile(times, 99.9)),
        most_us=float(times.max()),
        cut_ends=len(ends),
        cut_end_median_us=float(np.median(ends)),
        cut_end_most_us=float(ends.max()),
        floor_us=float(np.percentile(floor, 99.9)),
    )


def measure(holes: int = HOLES, module: Path | None = None) -> list[Timing]:
    """The default model on a drill it never saw, by pins and by stream. A hole takes 2.2 s."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        module, ticks = module or build_module(folder / "build"), ticks_per_us(folder)
        campaign = simulate(folder / "campaign", tools=TRAINING_TOOLS, holes=max(holes, 20))
        drill = np.vstack([hole.samples for hole in drill_holes(drill=TRAINING_TOOLS, holes=holes)])
        slow = flank.train(thinned(campaign, 10, folder / "thinned"))
        rows = run_hal(module, folder / "pins", slow, drill[::10], None)
        timings = [summarise("pins, 4 channels at 1 kS/s", rows, ticks, holes)]
        model = flank.train(campaign)
        for block in BLOCKS:
            rows = run_hal(module, folder / f"stream{block}", model, drill, block)
            source = f"stream, 4 channels at 10 kS/s in blocks of {block}"
            timings.append(summarise(source, rows, ticks, holes))
        return timings


if __name__ == "__main__":
    print(f"Simulated data; microseconds of a {PERIOD_US} us period")
    for t in measure(int(sys.argv[1]) if sys.argv[1:] else HOLES):
        print(
            f"{t.source}\n"
            f"  all {t.periods} periods: median {t.median_us:.1f}, 99.9% {t.p999_us:.1f} "
            f"(an empty function: {t.floor_us:.1f}), most {t.most_us:.1f}\n"
            f"  the {t.cut_ends} that end a cut: median {t.cut_end_median_us:.1f}, "
            f"most {t.cut_end_most_us:.1f}"
        )
