"""Replays, tool memory, context and recording."""

import io
import shutil
from pathlib import Path

import numpy as np
import pytest

import flank
import needs
from flank.campaign.check import check_campaign
from flank.monitor import excerpts
from flank.watching import Options, watch

ANSWER = ("cut", "estimate", "low", "high", "remaining_cuts", "advice", "reason")


def answers(*results):
    cuts = (line for result in results for line in result.lines if line["event"] == "cut")
    return [tuple(line[key] for key in ANSWER) for line in cuts]


def stream(model, samples, **options):
    events, pipe = [], io.BytesIO(samples.astype("<f4").tobytes())
    watch(model, ["-"], Options(raw=True, **options), on_event=events.append, pipe=pipe)
    return events


def test_json_is_what_a_monitor_fed_by_hand_gives(cli, model, holes):
    monitor, wanted = flank.Monitor(flank.load(model)), []
    monitor.new_tool("T1")
    for hole in holes:
        wanted += monitor.feed(np.loadtxt(hole, delimiter=",", skiprows=1)) + monitor.stream_break()
    typed = [f"{hole.parent}/./{hole.name}" for hole in holes]
    said = cli("monitor", model, *typed, "--json")
    assert answers(said) == [tuple(getattr(cut, key) for key in ANSWER) for cut in wanted]
    assert [line["file"] for line in said.lines] == typed
    assert {line["advice"] for line in said.lines} == {"continue", "change_soon", "change"}
    assert "simulated" in said.err


def test_a_campaign_a_folder_and_files_agree(cli, model, drills, holes):
    wanted = answers(cli("monitor", model, *holes, "--json"))
    assert answers(cli("monitor", model, holes[0].parent, "--json")) == wanted
    assert answers(cli("monitor", model, drills.folder, "--tool", "drill04", "--json")) == wanted


def test_a_recording_without_a_cut_is_counted_and_said_aside(cli, model, holes):
    Path("idle.csv").write_text("".join(holes[0].read_text().splitlines(True)[:200]))
    said = cli("monitor", model, "idle.csv", holes[1], "--json")
    assert [line.get("kind") or line["cut"] for line in said.lines] == ["missing_tool", 2]
    assert "idle.csv: no cut found" in said.err


def test_limit_warning_and_sensitivity(cli, model, holes):
    def advice(*options):
        return [
            line.get("advice") for line in cli("monitor", model, *holes, "--json", *options).lines
        ]

    usual = advice()
    assert advice("--limit", 0.03).index("change") < usual.index("change")
    assert advice("--warning", 6).index("change_soon") < usual.index("change_soon")
    samples = np.loadtxt(holes[0], delimiter=",", skiprows=1)
    samples[3000:] *= 0.3
    for sensitivity, alarmed in (1, True), (0.1, False):
        events = stream(model, samples, sensitivity=sensitivity)
        assert any(event.event == "alarm" for event in events) == alarmed


@pytest.mark.parametrize("split", [1, 7, 19])
def test_runs_that_share_a_state_give_the_answers_of_one(cli, model, holes, split):
    parts = [
        cli("monitor", model, *some, "--json", "--state", "s")
        for some in (holes[:split], holes[split:])
    ]
    assert answers(*parts) == answers(cli("monitor", model, *holes, "--json"))
    assert sorted(path.name for path in Path().iterdir()) == [".s.lock", "s"]


def test_a_run_for_each_real_recording_gives_the_answers_of_one(cli, saved):
    milling = flank.load_campaign(needs.data("milling"))
    model, rows = saved(milling.only(["case01", "case03", "case11"])), milling.only("case02")
    parts = [
        cli(
            "monitor",
            model,
            row.path,
            "--json",
            "--state",
            "s",
            *(f"--context={k}={v}" for k, v in row.context.items()),
        )
        for row in rows.recordings
    ]
    wanted = answers(cli("monitor", model, milling.folder, "--tool", "case02", "--json"))
    assert answers(*parts) == wanted and wanted[-1][1] > 0


def test_a_worn_tool_never_passes_for_new(cli, model, holes):
    def run(*options, code=0):
        return cli("monitor", model, holes[0], "--json", "--state", "s", *options, code=code)

    cli("monitor", model, *holes, "--state", "s", "--tool", "T12")
    assert [(e["tool"], e["cut"], e["advice"]) for e in run().lines[-1:]] == [("T12", 21, "change")]
    assert "--new" in run("--tool", "T21", code=1).err
    assert run("--tool", "T21", "--cuts-done", 5).lines[-1]["cut"] == 6
    assert "--tool" in run(code=1).err
    assert run("--tool", "T12").lines[-1]["cut"] == 22
    assert run("--tool", "T12", "--new").lines[-1]["cut"] == 1

    damaged = Path("s").read_bytes()[:-1]
    Path("s").write_bytes(damaged)
    run("--tool", "T12", code=1)
    assert Path("s").read_bytes() == damaged


def test_a_campaign_resumes_the_tools_that_the_state_knows(cli, model, drills, holes):
    cli("monitor", model, *holes[:3], "--state", "s", "--tool", "drill04")
    for options, last in ((), 23), (("--new",), 20):
        lines = cli("monitor", model, drills.folder, "--state", "s", "--json", *options).lines
        made = {line["tool"]: line.get("cut") for line in lines}
        assert (made["drill01"], made["drill04"]) == (20, last)


def test_a_bad_file_keeps_the_cuts_before_it(cli, model, holes):
    Path("bad.csv").write_text("Fz,Tz\n1,2\n")
    first = cli("monitor", model, *holes[:2], "bad.csv", "--json", "--state", "s", code=1)
    assert "bad.csv" in first.err and "saved after cut 2" in first.err
    rest = cli("monitor", model, *holes[2:4], "--json", "--state", "s")
    assert answers(first, rest) == answers(cli("monitor", model, *holes[:4], "--json"))


def test_context_by_hand_is_the_table_s(cli, timed, timed_model):
    def run(*pairs, code=0):
        options = (f"--context={pair}" for pair in pairs)
        return cli("monitor", timed_model, timed.folder / "drill01", "--json", *options, code=code)

    wanted = answers(cli("monitor", timed_model, timed.folder, "--tool", "drill01", "--json"))
    assert answers(run("coolant=air", "minutes=2 4 6 8 10 12 14 16 18 20")) == wanted
    stalled = answers(run("coolant=air", "minutes=2"))
    assert stalled[0] == wanted[0] and {cut[-1] for cut in stalled[1:]} == {"no_context"}
    assert {cut[-2] for cut in answers(run())} == {"unknown"}
    assert "a number" in run("minutes=1,5", code=1).err
    assert "did you mean 'air'" in run("coolant=Air", code=1).err


def test_a_stream_takes_a_context_value_a_cut(timed, timed_model):
    rows = timed.only("drill01").recordings[:4]
    context = {"coolant": "air", "minutes": [2, 4, 6]}
    events = stream(timed_model, np.concatenate([timed.read(r) for r in rows]), context=context)
    wanted = [event.estimate for event in flank.replay(flank.load(timed_model), timed)][:3]
    assert [event.estimate for event in events] == [*wanted, None]


@pytest.mark.parametrize("idle", [0, 300, 30_000])
def test_records_replay_as_the_stream_did(model, drills, holes, tmp_path, monkeypatch, idle):
    monkeypatch.setattr(excerpts, "KEPT_VALUES", 0)  # so that the ring wraps
    random, blocks = np.random.default_rng(0), []
    for hole in holes[:6]:
        samples = np.loadtxt(hole, delimiter=",", skiprows=1, dtype=np.float32)
        loaded = np.flatnonzero(samples[:, 0] > 4)
        blocks += [
            samples[random.integers(400, size=idle)],
            samples[loaded[0] - 60 : loaded[-1] + 60],
        ]
    whole = np.concatenate(blocks)
    live = stream(model, whole, record=tmp_path)
    recorded = flank.load_campaign(tmp_path)
    replayed = list(flank.replay(flank.load(model), recorded))
    assert [event.estimate for event in replayed] == [event.estimate for event in live]
    assert len(live) == 6 and recorded.simulated
    for row, there, here in zip(recorded.recordings, live, replayed, strict=True):
        kept, first = recorded.read(row), there.start - here.start
        np.testing.assert_array_equal(kept, whole[first : first + len(kept)])
        assert max(kept[0, 0], kept[-1, 0]) < drills.setup.trigger.threshold and len(kept) < 12_000


def test_a_load_that_never_ends_is_kept_only_in_part(model, holes, tmp_path, monkeypatch):
    monkeypatch.setattr(excerpts, "KEPT_VALUES", 0)
    hole = np.loadtxt(holes[0], delimiter=",", skiprows=1, dtype=np.float32)
    endless = np.concatenate([hole[:4500], np.tile(hole[4000:4500], (200, 1))])
    stream(model, endless, record=tmp_path)
    recorded = flank.load_campaign(tmp_path)
    [kept] = map(recorded.read, recorded.recordings)
    assert 5000 < len(kept) <= 16_000
    np.testing.assert_array_equal(kept, endless[: len(kept)])


def test_records_of_many_runs_train_once_wear_is_added(cli, model, holes):
    kept = "--state", "s", "--record", "kept"
    cli("monitor", model, *holes[:3], *kept)
    cli("monitor", model, *holes[3:5], "--state", "s")
    cli("monitor", model, *holes[5:8], *kept)
    cli("monitor", model, *holes[:4], *kept, "--new")
    rows = flank.load_campaign("kept").recordings
    assert [row.tool for row in rows] == ["T1"] * 3 + ["T1 (2)"] * 3 + ["T1 (3)"] * 4
    assert [cut["cut"] for cut in cli("monitor", model, "kept", "--json").lines] == [
        *(1, 2, 3, 6, 7, 8),
        *(1, 2, 3, 4),
    ]
    table = Path("kept/recordings.csv")
    table.write_text(table.read_text().replace("0004.csv,", "0004.csv,0.03"))
    assert not check_campaign("kept").problems[4:]  # the second edge repeats four recordings
    assert "flank wear" in cli("train", "kept", "-o", "m.flank").out


def test_names_stay_text_in_a_terminal(cli, model, holes):
    name = "[red]<b>=1+1 $x$ :smile:"
    assert cli("monitor", model, holes[0], "--tool", name).out.startswith(name)
    shutil.copy(model, "\x1b[2J.flank")
    assert "\\x1b[2J" in cli("export", "\x1b[2J.flank", "--tflite", "\x1b[2J.flank", code=1).err
