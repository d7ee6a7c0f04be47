import os
import pty
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import flank
import needs
from flank import demo


def test_help_loads_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "flank", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded and not loaded & {"numpy", "rich", "flank._runtime"}
    assert "monitor" in done.stdout


def test_version(cli):
    assert cli("--version").out == f"flank {flank.__version__}\n"


def test_train_says_what_was_left_out_and_what_could_not_be_validated(cli):
    assert "simulated" in cli("simulate", "s", "--tools", 2, "--holes", 10, "--test", "T4").out
    Path("s/drill02/hole0003.csv").write_text("Fz,Tz,AE,V\n" + "0,0,0,0\n" * 99)
    said = cli("train", "s", "-o", "m.flank")
    for words in "drill02/hole0003.csv", "Validated", "simulated":
        assert words in said.out
    assert said.err == ""
    assert flank.load("m.flank").target == "wear_mm"


def test_evaluate_prints_the_same_error_for_people_and_programs(cli, drills, model):
    [found] = cli("evaluate", drills.folder, "--model", model, "--json").lines
    assert {"target", "rmse", "coverage", "baselines"} <= set(found)
    errors = [cut["estimate"] - cut["measured"] for cut in found["cuts"]]
    assert len(errors) == 8
    assert found["rmse"] == pytest.approx(np.sqrt(np.mean(np.square(errors))))
    assert f"{found['rmse']:.4f} mm" in cli("evaluate", drills.folder, "--model", model).out
    cli("evaluate", drills.folder, "--model", model, "--seed", 0, code=2)


def test_inspect_a_recording_in_strict_json(cli):
    Path("r.csv").write_text("time,[red]a,b\n0,1,inf\n0.5,2,1\n1,6,1\n")
    [found] = cli("inspect", "r.csv", "--json").lines
    wanted = {"channels": ["[red]a", "b"], "samples": 3, "sample_rate_hz": 2, "mean": [3, None]}
    assert wanted.items() <= found.items()
    assert "[red]a" in cli("inspect", "r.csv").out


def test_inspect_a_model_under_any_name(cli, model, guard):
    shutil.copy(model, "weights.bin")
    [found] = cli("inspect", "weights.bin", "--json").lines
    assert (found["target"], found["limit"], found["simulated"]) == ("wear_mm", 0.05, True)
    assert "simulated" in cli("inspect", model).out
    assert "alarms only" in cli("inspect", guard).out


def test_init_then_inspect_finds_every_cut(cli, holes):
    Path("shop/a").mkdir(parents=True)
    for hole in holes[:5]:
        shutil.copy(hole, "shop/a")
    cli("init", "shop", "--sample-rate", 10000)
    [found] = cli("inspect", "shop", "--json", "--plot", "t.png").lines
    assert [len(recording["cuts"]) for recording in found["recordings"]] == [1] * 5
    assert Path("t.png").read_bytes().startswith(b"\x89PNG")
    assert "Kept recordings.csv" in cli("init", "shop").out


def test_export(cli, model, guard):
    needs.package("ai_edge_litert")
    cli("export", model, "--tflite", "m.tflite")
    assert Path("m.tflite").read_bytes()[4:8] == b"TFL3"
    assert "no network" in cli("export", guard, "--tflite", "g.tflite", code=1).err


def test_import(cli):
    cli("import", "nasa-milling", needs.data("formats/mill_two_runs.mat"), "mill")
    assert len(flank.load_campaign("mill").recordings) == 2


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ("train nowhere -o m.flank", "nowhere: no such folder"),
        ("train DRILLS -o no/m.flank", "there is no folder no"),
        ("train DRILLS -o .", "is a folder"),
        ("train DRILLS -o notes.txt", "is not a model"),
        ("train DRILLS -o HOLE", "another file of this command"),
        ("train DRILLS -o m.flank --preset defualt", "no preset"),
        ("evaluate DRILLS --report notes.txt", "is not a report"),
        ("evaluate DRILLS --model MODEL --report MODEL", "another file of this command"),
        ("export MODEL --tflite MODEL", "another file of this command"),
        ("inspect gone.csv", "gone.csv: no such file"),
        ("inspect DRILLS --plot notes.txt", "is not a plot"),
        ("simulate s --test T9", "no test 'T9'"),
        ("monitor notes.txt HOLE", "cannot be used as a flank model"),
        ("monitor MODEL HOLE gone.csv --state s", "gone.csv: no such file"),
        ("monitor MODEL DRILLS HOLE", "give one campaign"),
        ("monitor MODEL HOLE --raw", "standard input"),
        ("monitor MODEL HOLE --limit nan", "positive"),
        ("monitor MODEL HOLE --warning -1", "--warning"),
        ("monitor MODEL HOLE --sensitivity 99", "0.1 to 10"),
        ("monitor MODEL HOLE --context a=1", "no context 'a'"),
        ("monitor MODEL HOLE --state notes.txt", "is not a state file"),
        ("monitor MODEL HOLE --state MODEL", "another file of this command"),
        ("monitor MODEL HOLE --state x --report x", "another file of this command"),
        ("monitor MODEL --state s --acknowledge", "s: no such file"),
        ("monitor MODEL HOLE --acknowledge", "--state"),
        ("monitor MODEL HOLE --state s --relearn --new", "one or the other"),
        ("monitor MODEL DRILLS --state s --relearn", "for one tool"),
        ("monitor MODEL - --timeout nan", "above zero"),
        ("monitor MODEL DRILLS --record DRILLS", "being replayed"),
        ("monitor MODEL DRILLS --tool drill4", "did you mean 'drill04'"),
        ("simulate out --job --tools -1", "tools must be from 0"),
        ("demo -o .", "did not write"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(cli, drills, model, holes, words, cause):
    Path("notes.txt").write_text("mine")
    paths = {"DRILLS": drills.folder, "MODEL": model, "HOLE": holes[0]}
    before = model.read_bytes(), holes[0].read_bytes()
    said = cli(*(paths.get(word, word) for word in words.split()), code=1)
    assert cause in said.err and said.out == ""
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"notes.txt": "mine"}
    assert (model.read_bytes(), holes[0].read_bytes()) == before


def test_a_terminal_gets_a_progress_bar(tmp_path):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "flank", "simulate", tmp_path, "--tools", "1", "--holes", "3"]
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "100"}
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs, env=environment) as run:
        os.close(theirs)
        shown = b""
        with open(ours, "rb", 0) as terminal, suppress(OSError):  # noqa: PTH123
            while text := terminal.read(4096):
                shown += text
        assert b"3/3" in shown and b"3/3" not in run.stdout.read()


def test_the_demo_replaces_only_its_own_work(cli, monkeypatch):
    monkeypatch.setattr(demo, "TRAINING_DRILLS", 1)
    monkeypatch.setattr(demo, "UNSEEN_DRILLS", 1)
    shown = cli("demo").out
    assert "drill02, a simulated drill" in shown
    for line in (
        "ordinary cut +learning",
        "hold +passes",
        "override +passes",
        "batch +warning",
        "chipped edge +(warning|ALARM)",
        r"breaks +ALARM: .* in thrust .*\d is below the limit of \d",
    ):
        assert re.search(line, shown)
    assert flank.load("flank-demo/simulated.flank").notes["tools"] == ["drill01"]
    cli("demo")
    assert [path.name for path in Path().iterdir()] == ["flank-demo"]
    Path("flank-demo/report.html").write_text("my notes")
    assert "flank-demo-2/report.html" in cli("demo").out
    assert Path("flank-demo/report.html").read_text() == "my notes"
