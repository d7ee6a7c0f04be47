"""What the command line does and says about a tool's count."""

import io

import numpy as np

from flank.watching import Options, watch


def test_time_that_goes_back_leaves_the_count_uncertain(cli, model, drills):
    holes = [drills.read(row) for row in drills.only("drill04").recordings[:2]]
    rows = [np.c_[np.arange(len(hole)) / drills.setup.sample_rate_hz, hole] for hole in holes]
    pipe, events = io.BytesIO(), []
    header = ",".join(["Time [s]", *drills.setup.channel_names])
    np.savetxt(pipe, np.vstack(rows), "%.6f", ",", header=header, comments="")
    pipe.seek(0)
    watch(model, ["-"], Options(state="s"), on_event=events.append, pipe=pipe)
    assert [e.advice for e in events if e.event == "cut"] == ["continue", "unknown"]
    assert "2, uncertain" in cli("inspect", "s").out


def test_cuts_done_says_what_it_wiped(cli, model, holes):
    cli("monitor", model, *holes, "--state", "s")
    said = cli("monitor", model, holes[0], "--state", "s", "--cuts-done", 3).err
    assert "wiped what was known of T1: 20 cuts; advice: change" in said
