import subprocess
import sys

import numpy as np
import pytest

import needs
from embedding.tools import assert_same_lines, flank_monitor, run


@pytest.fixture(params=["C", "Python"])
def example(request, build):
    if request.param == "C":
        return [build / "examples" / "control_loop"]
    return [sys.executable, needs.ROOT / "examples" / "control_loop.py"]


def as_printed(event):
    if event["event"] == "alarm":
        return f"sample {event['sample']}: stop, {event['kind']}\n"
    wear = np.array([event["estimate"], event["low"], event["high"]], float)
    return "cut {}: {:.7f} ({:.7f} to {:.7f}) {}\n".format(event["cut"], *wear, event["advice"])


def test_prints_what_flank_monitor_finds(example, simulated, tmp_path):
    samples = np.fromfile(simulated.samples, "<f4").reshape(-1, 4)[:-3000]
    samples[-500:] *= 0.01  # the last hole breaks the drill, and the stream ends in its window
    samples.tofile(tmp_path / "raw")
    events = flank_monitor(simulated.model, "-", "--raw", input=samples.tobytes())
    expected = "".join(map(as_printed, events))
    assert "breakage" in expected
    assert "cut 4: nan" in expected

    assert_same_lines(run(*example, simulated.model, tmp_path / "raw"), expected)
    assert_same_lines(run(*example, simulated.model, "-", input=samples.tobytes()), expected)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [
        ([], "usage"),
        (["absent", "ragged"], "absent"),
        (["ragged", "-"], "ragged"),
        (["model", "absent"], "absent"),
        (["model", "ragged"], "ragged: ends inside a frame"),
    ],
)
def test_names_what_is_wrong(example, simulated, tmp_path, arguments, named):
    (tmp_path / "model").symlink_to(simulated.model)
    (tmp_path / "ragged").write_bytes(bytes(37))
    done = subprocess.run([*example, *arguments], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1
    assert named in done.stderr
    assert len(done.stderr.splitlines()) == 1
