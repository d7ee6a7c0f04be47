"""What users stored or wrote with the first release goes on working.

The files in stored/first-release were written by it, from simulated drills, and the figures here
are those that it gave. They are never written again.
"""

import shutil

import numpy as np
import pytest

import flank
import needs
from embedding.tools import run
from flank.simulate import drill_holes
from flank.watching import Options, watch
from snippets import BLOCK, compile_c, run_page

STORED = needs.ROOT / "tests" / "stored" / "first-release"
MODEL = STORED / "simulated.flank"
HOLE = np.load(STORED.parent / "simulated-hole.npy")
PAGES = (
    "README",
    *(f"docs/{n}" for n in ["accuracy", "cli", "embedding", "method", "papers", "your-data"]),
)


def released(path):
    """A file of that release. Of a page, only the snippets are kept."""
    return (STORED / "released" / f"{path}.txt").read_text()


@pytest.fixture(params=["as stored", "saved anew"])
def model(request, tmp_path):
    if request.param == "as stored":
        return flank.load(MODEL)
    flank.load(MODEL).save(tmp_path / "anew.flank")
    return flank.load(tmp_path / "anew.flank")


def restored(model, name):
    """By way of today's format, so that the migration is seen to lose nothing."""
    first, second = flank.Monitor(model), flank.Monitor(model)
    first.restore_state(STORED / name)
    second.restore(first.state())
    return second


def test_a_model_opens_whole(model):
    assert model.notes["simulated"] and model.notes["tools"]
    assert [c.unit for c in model.setup.channels] == ["N", "N cm", "V", "g"]
    assert (model.setup.trigger.threshold, model.setup.cut.feed_mm_per_rev) == (10, 0.2)


def test_a_state_gives_the_next_estimate(model):
    monitor = restored(model, "two-tools.state")
    (cut,) = monitor.feed(HOLE)
    assert (cut.tool, cut.cut, cut.advice) == ("T1", 9, "continue")
    assert [cut.estimate, cut.low, cut.high] == pytest.approx(
        [0.039556, 0.034206, 0.047928], abs=2e-6
    )


def test_a_state_keeps_its_counts_advice_alarms_and_guard(model):
    monitor = restored(model, "alarmed.state")
    assert (monitor.status().tool, monitor.status().alarms) == ("T7", ("overload",))
    assert [(t.tool, t.cuts, t.advice, t.reason) for t in monitor.tools()] == [
        ("worn", 60, "change", "limit"),
        ("unsure", 1, "unknown", "count_uncertain"),
        ("T7", 9, "unknown", "alarm"),
    ]
    (cut,) = monitor.feed(HOLE)
    assert (cut.cut, cut.estimate) == (10, pytest.approx(0.0420703, abs=2e-6))
    for gain, expected in (1.2, ("cut", "level")), (1.7, ("alarm", None)):
        heavier = restored(model, "alarmed.state").feed(HOLE * np.float32([gain, 1, 1, 1]))
        assert (heavier[0].event, heavier[0].warning) == expected


def test_a_models_guard_stops_a_new_tools_first_cut(model):
    monitor, broken = flank.Monitor(model), HOLE.copy()
    monitor.new_tool("T1")
    broken[3000:] = 0
    assert not monitor.status().learning
    assert [(e.kind, e.sample < 3010) for e in monitor.feed(broken)[:1]] == [("breakage", True)]


def test_a_recorded_campaign_replays_and_grows(model, tmp_path):
    folder = shutil.copytree(STORED / "recorded", tmp_path / "recorded")
    cuts = list(flank.replay(model, flank.load_campaign(folder)))
    assert [cut.cut for cut in cuts] == [5, 6]
    assert [cut.estimate for cut in cuts] == pytest.approx([0.0285406, 0.0330732], abs=2e-6)
    watch(
        model,
        [STORED.parent / "simulated-hole.npy"],
        Options(tool="T3", cuts_done=6, record=folder),
    )
    assert [row.tool for row in flank.load_campaign(folder).recordings] == ["T3"] * 3


def test_its_control_loop_runs_on_todays_library(build, tmp_path):
    for path in "cpp/include/flank.h", "examples/control_loop.c":
        (tmp_path / path.rpartition("/")[2]).write_text(released(path))
    library = build / "cpp"
    flags = f"-I{tmp_path}", f"-L{library}", f"-Wl,-rpath,{library}", "-lflank"
    run(needs.program("cc"), tmp_path / "control_loop.c", "-o", tmp_path / "old", *flags)
    np.vstack([hole.samples for hole in drill_holes("T4", drill=9, holes=3)]).tofile(
        tmp_path / "raw"
    )
    printed = run(tmp_path / "old", MODEL, tmp_path / "raw")
    assert printed == run(build / "examples" / "control_loop", MODEL, tmp_path / "raw")
    assert printed.count("continue") == 3


def test_its_c_snippets_compile(tmp_path):
    compile_c(
        released("docs/embedding.md"), tmp_path, needs.program("cc"), needs.ROOT / "cpp/include"
    )


def test_the_snippets_of_its_docs_run(tmp_path):
    for number, page in enumerate(f"{name}.md" for name in PAGES):
        then, now = BLOCK.findall(released(page)), BLOCK.findall((needs.ROOT / page).read_text())
        assert then
        if then != now[: len(then)]:  # or else the test of today's docs runs them
            (tmp_path / str(number)).mkdir()
            run_page(released(page), tmp_path / str(number))


def test_its_tflite_snippets_run_on_its_model(tmp_path):
    """Today's default has a tracker, which the graph leaves out. A stored model has none."""
    needs.package("ai_edge_litert")
    page, training = released("docs/tflite.md"), "flank train drills -o drill.flank\n"
    assert training in page
    shutil.copy(MODEL, tmp_path / "drill.flank")
    run_page(page.replace(training, ""), tmp_path)
