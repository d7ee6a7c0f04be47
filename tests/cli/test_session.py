"""A session driven by samples and commands, as a service would drive it."""

from contextlib import closing

import numpy as np
import pandas as pd
import pytest

import flank
from flank.report import evidence
from flank.watching import Options, Session, watch


@pytest.fixture
def session(model):
    with closing(Session(flank.load(model), print)) as session:
        yield session


@pytest.fixture(scope="module")
def samples(drills):
    return [drills.read(recording) for recording in drills.only("drill04").recordings[:4]]


def test_any_blocks_give_the_events_of_a_monitor(session, samples, tmp_path):
    monitor, whole = flank.Monitor(session.monitor.model), np.concatenate(samples)
    monitor.new_tool("T7", 3)
    session.record_in(tmp_path)
    events = session.command({"command": "new_tool", "id": "T7", "cuts_done": 3})
    for block in np.split(whole, np.sort(np.random.default_rng(0).integers(len(whole), size=40))):
        events += session.feed(block)
    assert events == monitor.feed(whole) and [event.cut for event in events] == [4, 5, 6, 7]


def test_a_table_is_recorded_by_its_names(session, samples, tmp_path):
    names = session.monitor.model.setup.channel_names
    session.record_in(tmp_path)
    session.command({"command": "new_tool", "id": "T7"})
    session.feed(pd.DataFrame(samples[0], columns=names)[names[::-1]])
    session.close()
    recorded = flank.load_campaign(tmp_path)
    assert (recorded.read(recorded.recordings[0]).max(0) == samples[0].max(0)).all()


def test_a_cut_is_in_the_state_file_from_its_entry(session, samples, tmp_path):
    session.remember_in(tmp_path / "s")
    session.command({"command": "new_tool", "id": "T7"})
    assert session.feed(samples[0][: len(samples[0]) // 3]) == []
    later = flank.Monitor(session.monitor.model)
    later.restore_state(tmp_path / "s")
    assert (later.status().tool, later.status().cuts) == ("T7", 1)


def test_each_edge_under_one_id_is_recorded_as_its_own_tool(session, samples, tmp_path):
    session.record_in(tmp_path)
    for _ in range(2):
        session.command({"command": "new_tool", "id": "T7"})
        session.feed(np.concatenate(samples[:2]))
    session.close()
    rows = flank.load_campaign(tmp_path).recordings
    assert [row.tool for row in rows] == ["T7", "T7", "T7 (2)", "T7 (2)"]


@pytest.mark.parametrize(
    ("command", "said"),
    [
        ({}, "no command"),
        ({"command": "save_state", "path": "s"}, "no command 'save_state'"),
        ({"command": "new_tool"}, "needs 'id'"),
        ({"command": "new_tool", "id": 7}, "cannot take 7"),
        ({"command": "new_tool", "id": "T7", "cuts": 1}, "takes no 'cuts'"),
        ({"command": "new_tool", "id": "T7", "cuts_done": True}, "cannot take True"),
        ({"command": "new_tool", "id": "T7", "cuts_done": -1}, "cuts"),
        ({"command": "new_tool", "id": "T7", "cuts_done": 10**30}, "cuts"),
        ({"command": "set_gate", "open": "false"}, "cannot take 'false'"),
    ],
)
def test_a_bad_command_is_refused_and_changes_nothing(session, command, said):
    before = session.monitor.state()
    with pytest.raises(flank.FlankError, match=said):
        session.command(command)
    assert session.monitor.state() == before


def test_a_long_run_reports_its_latest_events_and_says_so(model, holes, tmp_path, monkeypatch):
    monkeypatch.setattr(evidence, "MOST_EVENTS", 5)
    watch(model, holes[:12], Options(report=tmp_path / "r.html"))
    page = (tmp_path / "r.html").read_text()
    assert "5 cuts found" in page and "Before them came 7, with 0 alarms" in page
