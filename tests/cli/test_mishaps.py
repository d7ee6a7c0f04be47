"""What goes wrong around a run: the source, the disk, other writers, and alarms left standing."""

import fcntl
import io
import os
import resource
import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest

import flank
import needs
from flank.campaign.check import check_campaign
from flank.watching import Options, state_file, watch

HEADER = b"Time [s],Fz,Tz,AE,V\n"


def samples_of(holes):
    return np.concatenate([np.loadtxt(hole, delimiter=",", skiprows=1) for hole in holes])


def lines_of(holes):
    text, samples = io.BytesIO(), samples_of(holes)
    np.savetxt(text, np.c_[np.arange(len(samples)) / 10_000, samples], "%.9g", ",")
    return text.getvalue().splitlines(keepends=True)


def live(model, data, **options):
    events = []
    watch(model, ["-"], Options(**options), on_event=events.append, pipe=io.BytesIO(data))
    return events


def told(events):
    """Each event's kind of alarm, or its reason for having no advice, or else its type."""
    return [
        getattr(event, "kind", (event.advice == "unknown" and event.reason) or event.event)
        for event in events
    ]


def state_of(cli, path="s"):
    [found] = cli("inspect", path, "--json").lines
    return found["alarms"], [(tool["cuts"], tool["change"]) for tool in found["tools"]]


@pytest.fixture
def broken(cli, model, holes):
    """A state file `s` that holds a breakage in the second cut."""
    samples = samples_of(holes[1:2])
    samples[3000:] *= 0.3
    np.save("broken.npy", samples)
    assert "--acknowledge" in cli("monitor", model, holes[0], "broken.npy", "--state", "s").err
    assert state_of(cli) == (["breakage"], [(2, "breakage")])


def test_only_an_operator_clears_an_alarm(cli, model, holes, broken):
    assert "--acknowledge" in cli("monitor", model, holes[2], "--state", "s").err
    cli("monitor", model, "--state", "s", "--acknowledge", "--relearn", "--tool", "T9", code=1)
    assert state_of(cli) == (["breakage"], [(3, "breakage")])
    cli("monitor", model, "--state", "s", "--acknowledge")
    assert state_of(cli) == ([], [(3, "breakage")])
    [cut] = cli("monitor", model, holes[3], "--state", "s", "--relearn", "--json").lines
    assert (cut["cut"], cut["advice"]) == (4, "continue")
    assert state_of(cli) == ([], [(4, None)])


def test_a_fresh_edge_or_a_replay_leaves_the_alarm(cli, model, drills, broken):
    cli("monitor", model, "--state", "s", "--new")
    assert state_of(cli) == (["breakage"], [(0, None)])
    monitor = flank.Monitor(flank.load(model))
    monitor.restore_state("s")
    assert list(flank.replay(monitor, drills.only("drill04")))
    assert monitor.status().alarms == ("breakage",)


@pytest.mark.parametrize("which", ["model", "guard", "unguarded"])
def test_empty_input_leaves_the_state_file_alone(broken, request, which):
    before = Path("s").read_bytes(), Path("s").stat().st_ino
    for state in "s", "other":
        assert live(request.getfixturevalue(which), b"", state=state) == []
    assert (Path("s").read_bytes(), Path("s").stat().st_ino) == before
    assert not Path("other").exists()


def test_every_writer_takes_one_lock_that_stays(cli, model, broken, monkeypatch):
    monkeypatch.setattr(flank.files, "LOCK_WAIT_S", 0.01)
    monitor, before = flank.Monitor(flank.load(model)), Path("s").read_bytes()
    Path("link").symlink_to("s")
    with Path(".s.lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        with pytest.raises(flank.FlankError, match="link: in use"):
            monitor.save_state("link")
        assert "in use" in cli("monitor", model, "--state", "link", "--acknowledge", code=1).err
        assert state_of(cli) and Path("s").read_bytes() == before
        fcntl.flock(lock, fcntl.LOCK_UN)
        monitor.save_state("link")
        assert os.path.samestat(os.fstat(lock.fileno()), Path(".s.lock").stat())


def test_a_stall_in_mid_cut_is_a_fault_at_once_and_guarding_goes_on(cli, model, holes):
    lines, events, alarmed = lines_of(holes[:3]), [], threading.Event()
    reader, writer = os.pipe()

    def send():
        with os.fdopen(writer, "wb") as pipe:
            pipe.write(b"".join(lines[:3000]))
            pipe.flush()
            alarmed.wait(60)
            pipe.write(b"".join(lines[3000:]))

    def on_event(event):
        events.append(event)
        if not alarmed.is_set():
            shutil.copy("s", "as-if-killed")
        alarmed.set()

    threading.Thread(target=send, daemon=True).start()
    with os.fdopen(reader, "rb") as pipe:
        options = Options(timeout=0.5, state="s", record="kept")
        watch(model, ["-"], options, on_event=on_event, pipe=pipe)
    assert told(events) == ["sensor_fault", "sensor_fault", "count_uncertain", "count_uncertain"]
    assert (events[0].event, events[0].sample) == ("alarm", 3000)
    [cut] = cli("monitor", model, holes[1], "--state", "as-if-killed", "--json").lines
    assert (cut["cut"], cut["reason"]) == (2, "count_uncertain")
    assert [row.first_cut for row in flank.load_campaign("kept").recordings] == [2, None]
    [cut] = cli("monitor", model, holes[4], "--state", "s", "--missed-cuts", 1, "--json").lines
    assert (cut["cut"], cut["advice"]) == (5, "continue")


def test_a_source_that_starts_late_is_told_of_and_is_no_fault(model, holes):
    reader, writer = os.pipe()
    remarks, events = [], []

    def say(remark):
        remarks.append(remark)
        if "No sample" in remark:
            os.write(writer, b"".join(lines_of(holes[:1])[:300]))
            os.close(writer)

    with os.fdopen(reader, "rb") as pipe:
        watch(model, ["-"], Options(timeout=0.1), on_event=events.append, say=say, pipe=pipe)
    assert any("No sample" in remark for remark in remarks) and not events


def test_holes_that_a_time_column_skips_make_the_count_uncertain(model, holes):
    lines, first = lines_of(holes[:5]), len(samples_of(holes[:1]))
    last = len(lines) - len(samples_of(holes[4:5]))
    events = live(model, HEADER + b"".join(lines[:first] + lines[last:]))
    assert told(events) == ["cut", "gap", "count_uncertain"]
    assert (events[1].start, events[1].end, events[2].advice) == (first, last, "unknown")


def test_a_gap_in_a_cut_is_no_breakage_and_is_in_no_record(cli, model, holes):
    lines, second = lines_of(holes[:3]), len(samples_of(holes[:1]))
    whole = live(model, HEADER + b"".join(lines))
    del lines[second + 3000 : whole[1].end + 900]
    events = live(model, HEADER + b"".join(lines), record="kept", report="r.html")
    assert told(events) == ["cut", "gap", "gap", "cut"]
    assert [(e.cut, e.start) for e in events if e.cut] == [(e.cut, e.start) for e in whole]
    assert [cut["cut"] for cut in cli("monitor", model, "kept", "--json").lines] == [1, 3]
    assert not any(checked.problem for checked in check_campaign("kept").recordings)


@pytest.mark.parametrize(
    "line", [b"0.3,0.2\n", b"0.3" + b",UNAVAILABLE" * 4 + b"\n", b"0.3,,1,1,1\n"]
)
def test_a_breakage_after_a_bad_line_is_still_caught(model, holes, line):
    lines = lines_of(holes[:2])
    lines[3000], at = line, len(samples_of(holes[:1])) + 3000
    lines[at:] = [text.split(b",")[0] + b",0.1,0,0,0\n" for text in lines[at : at + 20]]
    events = live(model, HEADER + b"".join(lines))
    assert told(events)[:3] == ["sensor_fault", "sensor_fault", "breakage"]
    assert events[0].sample == 3000


@contextmanager
def files_of_at_most(size):
    usual = resource.getrlimit(resource.RLIMIT_FSIZE)
    try:
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, usual[1]))
        yield lambda: resource.setrlimit(resource.RLIMIT_FSIZE, usual)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, usual)


@pytest.mark.parametrize("size", [0, 1000])
def test_a_disk_that_is_full_for_a_while_costs_only_those_records(
    cli, model, holes, monkeypatch, size
):
    monkeypatch.setattr(state_file, "RETRY_S", 0)
    events, remarks = [], []
    with files_of_at_most(size) as make_room:

        def on_event(event):
            events.append(event)
            if event.cut == 3:
                make_room()

        with pytest.raises(flank.FlankError, match="2 cuts could not be recorded"):
            options = Options(state="s", record="kept")
            watch(model, holes[:4], options, on_event=on_event, say=remarks.append)
    assert [event.cut for event in events] == [1, 2, 3, 4]
    assert [remark[:9] for remark in remarks if remark[:2] == "s:"] == ["s: cannot", "s: saved "]
    assert state_of(cli) == ([], [(4, None)])
    assert [cut["cut"] for cut in cli("monitor", model, "kept", "--json").lines] == [3, 4]
    assert len(list(Path("kept/T1").iterdir())) == 2


def test_a_disk_that_stays_full_fails_the_run_only_at_its_end(cli, model, holes):
    cli("monitor", model, holes[0], "--state", "s")
    with files_of_at_most(0):
        said = cli("monitor", model, *holes[1:3], "--state", "s", "--record", "kept", code=1)
    assert "cut 3" in said.out and "T1 has made 3 cuts" in said.err
    assert state_of(cli) == ([], [(1, None)])
    assert not list(Path("kept").glob("[!.]*"))
    Path("kept/campaign.toml").touch()
    cli("monitor", model, holes[3], "--record", "kept")


def test_half_a_row_is_not_left_in_the_table(cli, model, holes):
    cli("monitor", model, holes[0], "--record", "kept")
    writer = flank.campaign.CampaignWriter(flank.load_campaign("kept").only([]), extend=True)
    before = Path("kept/recordings.csv").read_bytes()
    with files_of_at_most(len(before) + 5), pytest.raises(flank.FlankError, match="recordings"):
        writer.add("T1", np.zeros((1, 4)))
    assert Path("kept/recordings.csv").read_bytes() == before
    assert len(list(Path("kept/T1").iterdir())) == 1


@pytest.mark.parametrize("both", [False, True])
def test_output_to_a_full_disk_does_not_end_the_run(cli, model, holes, both):
    command = [sys.executable, "-m", "flank", "monitor", model, "-", "--json", "--state", "s"]
    with Path("/dev/full").open("w") as full:
        errors = full if both else subprocess.PIPE
        done = subprocess.run(
            command, input=b"".join(lines_of(holes[:3])), stdout=full, stderr=errors
        )
    assert done.returncode == 1 and state_of(cli) == ([], [(3, None)])
    assert both or done.stderr.count(b"Not on standard output") == 3


def test_a_second_run_cannot_record_into_the_same_folder(cli, model, holes, monkeypatch):
    monkeypatch.setattr(flank.files, "LOCK_WAIT_S", 0.01)

    def second_run(event):
        with pytest.raises(flank.FlankError, match="in use by another run"):
            watch(model, holes[:2], Options(record="kept"))

    assert watch(model, holes[:2], Options(record="kept"), on_event=second_run).recorded == 2
    assert [row.tool for row in flank.load_campaign("kept").recordings] == ["T1", "T1"]


def test_a_fresh_edge_whose_first_cut_is_not_recorded_is_still_a_tool_of_its_own(cli, model, holes):
    np.save("idle.npy", samples_of(holes[:1])[:200])
    cli("monitor", model, holes[0], "--record", "kept")
    cli("monitor", model, "idle.npy", holes[1], "--record", "kept", "--new")
    assert flank.load_campaign("kept").tools == ["T1", "T1 (2)"]


@pytest.mark.parametrize("name", ["t.png", "t.svg", "t.pdf", "r.html", "m.flank", "m.tflite"])
def test_only_a_file_that_flank_wrote_is_replaced(cli, model, holes, name):
    from matplotlib.figure import Figure

    Path("shop/a").mkdir(parents=True)
    shutil.copy(holes[0], "shop/a")
    cli("init", "shop", "--sample-rate", 10000)
    command = {
        "r.html": ("monitor", model, holes[0], "--report"),
        "m.flank": ("train", "shop", "-o"),
        "m.tflite": ("export", model, "--tflite"),
    }.get(name, ("inspect", "shop", "--plot"))
    if name == "m.tflite":
        needs.package("ai_edge_litert")
    cli(*command, name)
    cli(*command, name)
    Path(name).write_bytes(b"....TFL3" if name == "m.tflite" else b"<!doctype html>mine")
    if name.startswith("t."):
        Figure().savefig(name)
    mine = Path(name).read_bytes()
    assert "that flank wrote" in cli(*command, name, code=1).err
    assert Path(name).read_bytes() == mine
