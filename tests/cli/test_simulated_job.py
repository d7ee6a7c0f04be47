"""The simulated job, written by one command and piped into another."""

import csv
import json
import subprocess
import sys
from pathlib import Path

SIGNALS = ["--channels", "torque,thrust,side", "--sample-rate", "500", "--trigger", "torque=0.3"]


def test_the_live_pipe_books_each_cut_as_it_truly_was(cli):
    assert "a simulated job" in cli("simulate", "job", "--job", "--tools", 0).out
    with Path("job/simulated-job.csv").open() as stream:
        command = [sys.executable, "-m", "flank", "monitor", "none", "-", "--json", *SIGNALS]
        run = subprocess.run(command, stdin=stream, capture_output=True, text=True, check=True)
    events = list(map(json.loads, run.stdout.splitlines()))
    truth = list(csv.DictReader(Path("job/simulated-truth.csv").read_text().splitlines()))
    cuts = [(e["tool"], str(e["cut"]), e["operation"]) for e in events if e["event"] == "cut"]
    assert cuts == [(row["tool"], row["cut"], row["operation"]) for row in truth]
    [broken] = (row for row in truth if row["happened"] == "breakage")
    during = range(int(broken["start"]), int(broken["end"]))
    assert any(e.get("kind") == "breakage" and e["sample"] in during for e in events)


def test_the_drills_options_are_refused_for_the_job(cli):
    assert "for the CFRP drills" in cli("simulate", "job", "--job", "--holes", 3, code=2).err
    assert not Path("job").exists()
