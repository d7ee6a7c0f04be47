"""`flank monitor MODEL -` as a real process, between real pipes."""

import json
import signal
import subprocess
import sys
import threading

import numpy as np
import pytest

import flank
from flank.watching import state_file

PATIENCE_S = 60


@pytest.fixture
def start(model, tmp_path):
    started = []

    def run(*options):
        command = [sys.executable, "-m", "flank", "monitor", model, "-", "--json", *options]
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        process = subprocess.Popen([*command, "--state", "s"], cwd=tmp_path, bufsize=0, **pipes)
        watchdog = threading.Timer(PATIENCE_S, process.kill)
        watchdog.start()
        started.append((process, watchdog))
        return process

    yield run
    for process, watchdog in started:
        watchdog.cancel()
        with process:
            process.kill()


def rows(hole):
    return hole.read_bytes().partition(b"\n")[2]


def floats(hole):
    return np.loadtxt(hole, delimiter=",", skiprows=1, dtype="<f4").tobytes()


def remembered(model, path):
    monitor = flank.Monitor(flank.load(model))
    monitor.restore_state(path)
    return monitor.status().cuts


def ends_cleanly(process):
    said = process.stderr.read().decode()
    return process.wait() == 0 and "Traceback" not in said and "Error" not in said


@pytest.mark.parametrize(("form", "options"), [(rows, ()), (floats, ("--raw",))])
def test_each_event_comes_before_the_next_hole(start, model, drills, holes, form, options):
    process = start(*options)
    wanted = flank.replay(flank.load(model), drills.only("drill04"))
    for hole, cut in zip(holes[:3], wanted, strict=False):
        process.stdin.write(form(hole))
        event = json.loads(process.stdout.readline())
        assert (event["cut"], event["estimate"], event["file"]) == (cut.cut, cut.estimate, "-")
    process.stdin.close()
    assert ends_cleanly(process)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_keeps_state_records_and_report(start, model, holes, tmp_path, number):
    process = start("--record", "kept", "--report", "r.html")
    process.stdin.write(rows(holes[0]) + rows(holes[1]) + b"0.1,0.")
    process.stdout.readline(), process.stdout.readline()
    process.send_signal(number)
    assert ends_cleanly(process)
    assert remembered(model, tmp_path / "s") == 2
    assert len(flank.load_campaign(tmp_path / "kept").recordings) == 2
    assert "2 cuts found" in (tmp_path / "r.html").read_text()


def test_a_reader_that_leaves_ends_the_run(start, model, holes, tmp_path):
    process = start("--record", "kept")
    process.stdin.write(rows(holes[0]))
    process.stdout.readline()
    process.stdout.close()
    process.stdin.write(rows(holes[1]))
    assert ends_cleanly(process)
    assert remembered(model, tmp_path / "s") == 2
    assert len(flank.load_campaign(tmp_path / "kept").recordings) == 2


def test_a_cut_that_was_shown_survives_a_kill_and_a_second_run_is_refused(
    start, model, holes, tmp_path
):
    process = start()
    process.stdin.write(rows(holes[0]))
    process.stdout.readline()
    second = start()
    assert b"in use by another run" in second.stderr.read() and second.wait() == 1
    process.kill()
    process.wait()
    assert remembered(model, tmp_path / "s") == 1


def test_saves_that_come_too_fast_are_merged_and_still_made(model, tmp_path, monkeypatch):
    monkeypatch.setattr(state_file, "FREE_SAVING_S", -1e9)
    monitor, saves, up_to_date = flank.Monitor(flank.load(model)), [], threading.Event()

    def write_whole(path, state):
        saves.append(monitor.status().cuts)
        if saves[-1] == 1000:
            up_to_date.set()

    monkeypatch.setattr(state_file, "write_whole", write_whole)
    monitor.new_tool("T1")
    state = state_file.StateFile(monitor, tmp_path / "s", print)
    for _ in range(1000):
        monitor.count_cuts(1)
        state.update()
    assert up_to_date.wait(PATIENCE_S) and len(saves) < 500
