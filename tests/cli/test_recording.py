"""Readings, and what a recorded campaign says of its tools."""

import csv
import io
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import flank
from flank.campaign.table_writer import TableWriter
from flank.signals import CutLength
from flank.watching import Options, Session, watch

KEPT = "--state", "s", "--record", "kept"


def column(name, folder="kept"):
    return [getattr(row, name) for row in flank.load_campaign(folder).recordings]


def test_a_reading_between_runs_acts_as_one_between_cuts(cli, model, drills, holes):
    monitor, wanted = flank.Monitor(flank.load(model)), []
    monitor.new_tool("T1")
    for cut, row in enumerate(drills.only("drill04").recordings[:6], 1):
        wanted += monitor.feed(drills.read(row)) + monitor.stream_break()
        if cut in (3, 5):
            wanted.append(monitor.measured(cut / 100))
    runs = holes[:3], ["--measured", 0.03], holes[3:5], ["--measured", 0.05, holes[5]]
    lines = [line for run in runs for line in cli("monitor", model, *run, *KEPT, "--json").lines]
    assert [(e["event"], e["estimate"]) for e in lines] == [(e.event, e.estimate) for e in wanted]
    assert column("wear_mm") == [None, None, 0.03, None, 0.05, None]
    assert "read 0.05 mm after cut 6" in cli("monitor", model, *KEPT, "--measured", 0.05).out


def test_a_refused_reading_is_no_label_and_a_low_one_counts_the_second_time(cli, model, holes):
    cli("monitor", model, *holes, *KEPT)
    assert column("pulled")[-1]
    for wear_mm, said in (9, "millimetres"), (0.001, "give it again"), ("nan", "from 0"):
        assert said in cli("monitor", model, *KEPT, "--measured", wear_mm, code=1).err
    assert not any(column("wear_mm"))
    cli("monitor", model, *KEPT, "--measured", 0.001)
    assert (column("wear_mm")[-1], column("pulled")[-1]) == (0.001, False)


def test_a_reading_labels_no_other_cut(cli, model, holes):
    cli("monitor", model, *holes[:2], *KEPT)
    cli("monitor", model, holes[2], "--state", "s")
    assert "not recorded" in cli("monitor", model, *KEPT, "--measured", 0.03).err
    assert "no tool" in cli("monitor", model, *KEPT, "--measured", 0.03, "--tool", "T9", code=1).err
    cli("monitor", model, holes[0], *KEPT, "--new", "--measured", 0.02)
    assert column("wear_mm") == [None] * 3 and column("start_wear_mm") == [None, None, 0.02]


def test_a_reading_in_mid_cut_waits_for_its_cut(model, drills, tmp_path):
    hole = drills.read(drills.recordings[0])
    with closing(Session(flank.load(model), print)) as session:
        session.record_in(tmp_path)
        session.command({"command": "new_tool", "id": "T7"})
        session.feed(np.concatenate([hole, hole[:3000]]))
        session.command({"command": "measured", "wear_mm": 0.02})
        session.feed(hole[3000:])
    assert column("wear_mm", tmp_path) == [None, 0.02]


def test_a_model_of_life_only_records_a_reading_and_its_clocks(cli, timed, timed_model):
    given = "--context=coolant=air", "--context=minutes=2", *KEPT, "--json"
    [cut] = cli("monitor", timed_model, timed.recordings[0].path, *given).lines
    [reading] = cli("monitor", timed_model, *KEPT, "--json", "--measured", 0.3).lines
    assert reading["estimate"] == cut["estimate"] and column("wear_mm") == [0.3]
    assert flank.load_campaign("kept").clocks == ("minutes",)


def test_cuts_after_which_a_change_was_advised_are_marked(cli, model, holes):
    lines = cli("monitor", model, *holes, *KEPT, "--json").lines
    assert column("pulled") == [line["advice"] != "continue" for line in lines]
    assert column("pulled")[-1] and not column("pulled")[0]


def test_a_first_release_table_gains_columns_and_loses_nothing(cli, model, holes):
    shutil.copytree(Path(__file__).parents[1] / "stored/first-release/recorded", "kept")
    before = flank.load_campaign("kept").recordings
    cli("monitor", model, *holes, *KEPT, "--new", "--measured", 0.01)
    rows = flank.load_campaign("kept").recordings
    assert rows[:2] == before and rows[2].start_wear_mm == 0.01 and rows[-1].pulled


def test_a_table_keeps_its_notes_and_notation(tmp_path):
    table = tmp_path / "recordings.csv"
    text = '\ufeff# ours\r\ntool;file;note\r\nT1;a.csv;"x;\r\ny"\r\n\r\nT1;b.csv;0,5'
    table.write_bytes(text.encode())
    TableWriter(table).amend("b.csv", {"wear_mm": 0.25})
    saved = table.read_bytes().decode()
    assert saved.startswith("\ufeff# ours\r\n")
    assert list(csv.reader(io.StringIO(saved, newline=""), delimiter=";"))[1:] == [
        ["tool", "file", "note", "wear_mm"],
        ["T1", "a.csv", "x;\r\ny", ""],
        [],
        ["T1", "b.csv", "0,5", "0,25"],
    ]


@pytest.mark.parametrize("has_trigger", [True, False])
def test_repeating_windows_replay_as_the_same_cuts(drills, saved, tmp_path, has_trigger):
    cut, trigger = CutLength(900, repeat=True), drills.setup.trigger if has_trigger else None
    setup = replace(drills.setup, cut=cut, trigger=trigger)
    model = saved(replace(drills.only(drills.tools[:2]), setup=setup))
    holes = [drills.read(row) for row in drills.only("drill04").recordings[:4]]
    live, options = [], Options(raw=True, state=tmp_path / "s", record=tmp_path / "kept")
    for some in holes[:2], holes[2:]:
        pipe = io.BytesIO(np.concatenate(some).astype("<f4").tobytes())
        watch(model, ["-"], options, on_event=live.append, pipe=pipe)
    recorded = flank.load_campaign(tmp_path / "kept")
    replayed = list(flank.replay(flank.load(model), recorded))
    assert recorded.tools == ["T1"] and len(recorded.recordings) == (4 if has_trigger else 2)
    assert [e.cut for e in replayed] == [e.cut for e in live] == list(range(1, len(live) + 1))
    assert [e.estimate for e in replayed] == pytest.approx([e.estimate for e in live], abs=1e-4)
    watch(model, [], replace(options, raw=False, measured=0.03))
    assert column("wear_mm", recorded.folder)[-1] == 0.03


def test_an_edge_is_never_added_to_another(cli, model, holes):
    cli("monitor", model, *holes[:2], *KEPT)
    cli("monitor", model, *holes[:2], "--state", "s", "--new")
    cli("monitor", model, holes[2], *KEPT)
    assert column("tool") == ["T1", "T1", "T1 (2)"]


def test_two_state_files_may_take_turns_on_one_folder(cli, model, holes):
    for hole in holes[:2]:
        for state in "ab":
            cli("monitor", model, hole, "--state", state, "--record", "kept")
    assert column("tool") == ["T1", "T1 (2)"] * 2


def test_a_block_of_the_wrong_shape_is_refused_and_not_recorded(model, drills, tmp_path):
    hole = drills.read(drills.recordings[0])
    with closing(Session(flank.load(model), print)) as session:
        session.record_in(tmp_path)
        session.command({"command": "new_tool", "id": "T7"})
        session.feed(hole[:3000])
        with pytest.raises(flank.FlankError):
            session.feed(hole[:10, :1])
        session.feed(hole[3000:])
    kept = flank.load_campaign(tmp_path)
    samples = kept.read(kept.recordings[0])
    assert samples == pytest.approx(hole[: len(samples)])
