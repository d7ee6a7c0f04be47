"""`flank monitor` on a 1 GB CSV of simulated holes, beside `pandas.read_csv` alone."""

from __future__ import annotations

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

MAKE_MODEL = [
    ("simulate", "drills", "--tools", "3"),
    ("train", "drills", "-o", "drill.flank"),
]
PANDAS = """
import time, pandas
start = time.perf_counter()
rows = len(pandas.read_csv("holes.csv"))
print(time.perf_counter() - start, rows)
"""


def measure(size: int = 10**9, rounds: int = 3) -> tuple[float, float, float]:
    """Median seconds of flank, start-up included, and of pandas, import not; flank's peak MB."""
    ours, theirs, peaks = [], [], []
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for command in MAKE_MODEL:
            _run(folder, "-m", "flank", *command)
        holes, rows = _write_holes(folder, size)
        for _ in range(rounds):
            monitor = ("-m", "flank", "monitor", "drill.flank", "holes.csv", "--json")
            output, seconds, peak = _run(folder, *monitor)
            cuts = sum(json.loads(line)["event"] == "cut" for line in output.splitlines())
            pandas_seconds, pandas_rows = _run(folder, "-c", PANDAS)[0].split()
            if (cuts, int(pandas_rows)) != (holes, rows):
                raise RuntimeError(f"read {cuts} of {holes} holes, {pandas_rows} of {rows} rows")
            ours.append(seconds)
            theirs.append(float(pandas_seconds))
            peaks.append(peak)
    return median(ours), median(theirs), max(peaks)


def _write_holes(folder: Path, size: int) -> tuple[int, int]:
    """One drill's holes over and over. Returns the number of holes and of rows."""
    files = [path.read_bytes().partition(b"\n") for path in sorted(folder.glob("*/drill01/*"))]
    life = b"".join(rows for _, _, rows in files)
    lives = -(-size // len(life))
    with (folder / "holes.csv").open("wb") as file:
        file.writelines([files[0][0] + b"\n", *[life] * lives])
    return lives * len(files), lives * life.count(b"\n")


def _run(folder: Path, *arguments: str) -> tuple[str, float, float]:
    """A Python process's output, seconds and peak MB."""
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        child = subprocess.Popen(
            [sys.executable, *arguments], cwd=folder, stdout=output, stderr=errors
        )
        _, child.returncode, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - start
        output.seek(0)
        errors.seek(0)
        if child.returncode:
            raise RuntimeError(errors.read())
        return output.read(), seconds, usage.ru_maxrss * 1024 / 1e6


if __name__ == "__main__":
    flank, pandas, peak_mb = measure()
    print(f"flank {flank:.2f} s in {peak_mb:.0f} MB, pandas {pandas:.2f} s: {pandas / flank:.2f}x")
