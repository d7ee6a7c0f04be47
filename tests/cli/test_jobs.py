"""Whole jobs: several tools and models, no model at all, and columns that carry commands."""

import io
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

import flank
from flank.watching import Options, Session, watch
from flank.watching.commands import VERBS, parse

RATE = 250
BLANK = flank.blank(["thrust", "torque"], RATE, trigger=("thrust", 50))
SIGNALS = "none", "--channels", "thrust,torque", "--sample-rate", RATE, "--trigger", "thrust=50"


def hole(seed=0, load=400, length=500):
    shape = np.r_[np.zeros(200), np.minimum(np.arange(length) / 20, 1), np.zeros(200)]
    noise = np.random.default_rng(seed).normal(size=(len(shape), 2))
    return np.round(np.outer(shape * load, [1, 0.1]) + noise * [3, 0.3], 2)


def text(columns, *stretches, channels="thrust,torque"):
    """Each stretch is samples, and the cells that go beside every one of them."""
    lines = [f"{channels},{columns}\n"]
    for samples, cells in stretches:
        lines += [f"{','.join(map(str, row))},{cells}\n" for row in samples.tolist()]
    return "".join(lines)


class Trickle(io.BytesIO):
    def read1(self, _):
        return super().read1(701)


def live(data, model=BLANK, pipe=io.BytesIO, **options):
    events, said = [], []
    given = {"on_event": events.append, "say": said.append, "pipe": pipe(data.encode())}
    watch(model, ["-"], Options(**options), **given)
    return [replace(event, file=None) for event in events], "\n".join(said)


def test_every_command_of_a_monitor_is_a_verb():
    others = {"feed", "push", "poll", "status", "tools", "band", "check_clock", "model_in_use"}
    files = {"add_model", "swap_model", "state", "restore", "save_state", "restore_state"}
    assert {n for n in vars(flank.Monitor) if n[0] != "_"} - others - files == set(VERBS)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("measured 0.21", {"wear_mm": 0.21}),
        ("new_tool", {"id": "T3"}),
        ("new_tool 'T 7' 4 model=drill", {"id": "T 7", "cuts_done": 4, "model": "drill"}),
        ("set_operation O1234 rough", {"name": "O1234 rough"}),
        ("set_load_limit none", {"limit": None}),
        ("set_gate 0", {"open": False}),
        ("set_context feed=0.2", {"values": {"feed": "0.2"}}),
    ],
)
def test_commands_as_typed(typed, meant):
    assert parse(typed, float, "T3") == {"command": typed.split()[0], **meant}


@pytest.mark.parametrize("pipe", [io.BytesIO, Trickle])
def test_columns_act_as_commands_at_their_own_sample(pipe, tmp_path):
    monitor, wanted, stretches = flank.Monitor(BLANK), [], []
    for at in range(10):
        tool, samples = str(1 + at % 2), hole(at, 400 + 200 * (at % 2))
        (monitor.new_tool if at < 2 else monitor.select_tool)(tool)
        monitor.set_operation("rough")
        slowed = 0.7 if at == 8 else 1
        for part, share, gate in zip(
            np.split(samples, [333, 450, 850]), (1, slowed, 1, 1), (1, 1, 1, 0), strict=True
        ):
            monitor.set_override(share)
            monitor.set_gate(gate)
            wanted += monitor.feed(part)
            stretches.append((part, f"{tool},rough,{share},{gate}"))
    data = text("tool,operation,override,gate", *stretches)
    events, _ = live(data, pipe=pipe)
    cuts = [(event.tool, event.cut) for event in events if event.event == "cut"]
    assert events == wanted and cuts == [(tool, cut) for cut in range(1, 6) for tool in "12"]
    (tmp_path / "job.csv").write_text(data)
    from_file = []
    watch(BLANK, [tmp_path / "job.csv"], on_event=from_file.append)
    assert [replace(event, file=None) for event in from_file] == wanted


def test_a_bad_command_is_told_and_monitoring_goes_on():
    commands = "acknowlege", "measured much", "measured 0.21", "new_tool T1 model=mill"
    events, said = live(text("command", *((hole(at), c) for at, c in enumerate(commands))))
    assert [event.event for event in events] == ["cut", "cut", "reading", "cut", "cut"]
    assert "line 2, command" in said and "did you mean 'acknowledge'" in said
    assert "line 902, command" in said and "no model 'mill'" in said


def test_a_command_needs_no_sample_and_a_torn_line_gives_none(tmp_path):
    broken = hole(9)
    broken[450:] = hole(9, 0)[450:] + np.outer(np.arange(450) < 250, [100, 10])
    data = text("tool,command", *((hole(at), "T12,") for at in range(5)), (broken, "T12,"))
    events, _ = live(data + ",,,acknowledge; new_tool\n" + "0,0,T12,\n" * 9, state=tmp_path / "s")
    assert [event.kind for event in events if event.event == "alarm"] == ["breakage"]
    later = flank.Monitor(BLANK)
    later.restore_state(tmp_path / "s")
    assert (later.status().cuts, later.status().alarms) == (0, ())
    events, _ = live(data.replace("T12,\n", "T12,\n0,0,T1,0,0\n", 1))
    assert {event.tool for event in events} == {"T12"}


def test_a_tool_that_the_state_file_lacks_never_passes_for_new(tmp_path):
    live(text("tool", (hole(), "T1"), (hole(), "T2")), state=tmp_path / "s")
    events, said = live(text("tool", (hole(), "T2"), (hole(), "T3")), state=tmp_path / "s")
    assert [(e.tool, e.cut) for e in events] == [("T2", 2), ("T3", None)] and "'T3'" in said
    events, _ = live(text("tool", (hole(), "T1"), (hole(), "T2")), state=tmp_path / "s", new=True)
    assert [(e.tool, e.cut) for e in events] == [("T1", 1), ("T2", 3)]


def test_context_columns_are_the_table_s(timed, timed_model):
    rows = timed.only("drill01").recordings[:3]
    stretches = [(timed.read(row), f"{row.context['minutes']},air") for row in rows]
    data = text("minutes,coolant", *stretches, channels="Fz,Tz,AE,V")
    events, said = live(data, timed_model)
    wanted = list(flank.replay(flank.load(timed_model), replace(timed, recordings=rows)))
    assert [e.estimate for e in events] == [e.estimate for e in wanted] and "Without" not in said


def test_with_no_model_it_learns_follows_the_load_and_explains_an_alarm(cli):
    loads = [400] * 4 + [400 * 1.03**at for at in range(1, 10)] + [1500]
    Path("job.csv").write_text(
        text("operation", *((hole(at, load), "bore") for at, load in enumerate(loads)))
    )
    command = "monitor", *SIGNALS, "job.csv", "--load-limit", 1.2
    lines = cli(*command, "--json").lines
    cuts = [line for line in lines if line["event"] == "cut"]
    [alarm] = (line for line in lines if line["event"] == "alarm")
    assert [cut["learning"] for cut in cuts[:5]] == [True] * 3 + [False] * 2
    assert [cuts[at]["advice"] for at in (0, 4, 12)] == ["unknown", "continue", "change"]
    assert cuts[12]["load"] == pytest.approx(1.03**9, rel=0.02)
    assert (alarm["kind"], alarm["operation"]) == ("overload", "bore")
    assert alarm["value"] > alarm["limit"]
    said = cli(*command, "--report", "r.html").out
    for words in "bore", "learning", "load 130%", f"above the limit of {alarm['limit']:.4g}":
        assert words in said
    assert "--channels" in cli("monitor", "none", "job.csv", code=1).err


def test_a_missing_tool_is_caught_in_a_stream_and_in_a_recording(cli):
    stretches = (hole(), "start_cut 400"), (hole(1)[:9], ""), (hole(load=0), "start_cut 400")
    events, _ = live(text("command", *stretches))
    assert [e.kind for e in events if e.event == "alarm"] == ["missing_tool"]
    Path("air.csv").write_text(text("note", (hole(load=0), "")))
    assert "missing tool" in cli("monitor", *SIGNALS, "air.csv").out


def test_without_a_trigger_commands_mark_the_cuts_and_records_hold_only_them(tmp_path):
    model, stretches = flank.blank(["thrust", "torque"], RATE), []
    for at in range(3):
        stretches += zip(np.split(hole(at), [200, 700]), ("", "start_cut", "end_cut"), strict=True)
    events, _ = live(text("command", *stretches), model, record=tmp_path)
    assert [(e.start, e.end) for e in events] == [(at, at + 500) for at in (200, 1100, 2000)]
    recorded = flank.load_campaign(tmp_path)
    assert [len(recorded.read(row)) for row in recorded.recordings] == [500] * 3
    assert [(e.cut, e.reason) for e in flank.replay(model, recorded)] == [
        (e.cut, e.reason) for e in events
    ]


def test_operations_are_recorded_and_replayed_but_an_overridden_cut_is_not(cli):
    kinds = ("spot", 200, 300), ("bore", 500, 600)
    stretches = [(hole(at, *kind[1:]), f"{kind[0]},1") for at in range(4) for kind in kinds]
    events, said = live(text("operation,override", *stretches, (hole(), "ream,0.7")), record="kept")
    assert "Cut 9 of T1 is not recorded" in said
    lines = cli("monitor", "none", "kept", "--json").lines
    assert [line["operation"] for line in lines] == ["spot", "bore"] * 4
    assert [line["load"] for line in lines] == pytest.approx([e.load for e in events[:8]], abs=0.01)


def test_each_tool_has_its_own_model_across_a_restart(cli, model, timed_model, drills):
    samples = [drills.read(row) for row in drills.only("drill04").recordings[:2]]
    for at, cut in enumerate(samples):
        stretches = [(cut, f"{tool},{2 * at + 2},air") for tool in "ABC"]
        Path(f"{at}.csv").write_text(
            text("tool,minutes,coolant", *stretches, channels="Fz,Tz,AE,V")
        )
    given = "--add-model", f"timed={timed_model}", "--state", "s", "--record", "kept", "--json"
    named = "--tool-model", "B=timed", "--tool-model", "C=none"
    lines = cli("monitor", model, "0.csv", *given, *named).lines
    lines += cli("monitor", model, "1.csv", *given).lines
    assert [line["model"] for line in lines] == [None, "timed", "none"] * 2
    for tool, own, folder in ("A", model, "kept"), ("B", timed_model, "kept/timed"):
        alone = cli("monitor", own, folder, "--json").lines
        together = [line["estimate"] for line in lines if line["tool"] == tool]
        assert together == pytest.approx([line["estimate"] for line in alone], rel=1e-3)
    assert flank.load_campaign("kept/none").tools == ["C"] and lines[-1]["estimate"] is None
    assert "no model 'timed'" in cli("monitor", model, "0.csv", *named, code=1).err


def test_a_fresh_edge_takes_the_model_of_the_last():
    with closing(Session(BLANK, print, models={"mill": BLANK})) as session:
        session.command({"command": "new_tool", "id": "T7", "model": "mill"})
        session.command({"command": "new_tool", "id": "T7"})
        assert session.monitor.status().model == "mill"


@pytest.mark.parametrize("cells", ["A,new_tool C model=typo", f"{'C' * 64},"])
def test_after_a_refused_tool_change_no_cut_is_booked_to_the_last_tool(cells):
    events, said = live(text("tool,command", (hole(), "A,"), (hole(1), cells)))
    assert [(e.tool, e.cut) for e in events if e.event == "cut"] == [("A", 1), ("?", None)]
    assert "monitoring goes on" in said
