import base64
import hashlib
import re
import subprocess
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup
from scipy.stats import spearmanr

import flank
import needs
from flank.campaign import CampaignWriter
from flank.evaluation import ToolRun
from flank.report import charts, features, write_evaluation_report
from flank.report.evidence import Evidence, Spread
from flank.training.presets import load_preset

NAME = "<b>=1+1 $\\frac$ [red] 刀"


def read(path="r.html"):
    return BeautifulSoup(Path(path).read_text(encoding="utf-8"), "html.parser")


def words(part):
    return " ".join(part.get_text(" ").split())


def sections(page):
    return [section["id"] for section in page.select("section")]


def test_an_evaluation_has_its_verdict_first_and_needs_no_other_file(cli, drills, model):
    [found] = cli("evaluate", drills.folder, "--model", model, "--json", "--report", "r.html").lines
    page = read()
    assert " ".join(sections(page)) == (
        "verdict tools loads baselines segmentation reconstructions correlations alarms model"
    )
    assert f"{found['rmse']:.4f} mm" in words(page.select_one("#verdict"))
    assert (
        found["verdict"]
        == f"{page.select_one('#verdict h2').text}: {words(page.select_one('#verdict p'))}"
    )
    assert found["decision"] != "use it" and "trained on 3 of these" in found["verdict"]
    assert "Simulated" in words(page.header) and "flatter" in words(page.select_one(".cautions"))
    assert len(page.select("#tools img")) == len(page.select("#reconstructions img")) == 4
    assert all(tag["src"].startswith("data:") for tag in page.select("[src]"))
    assert not page.select("script, link, [href]") and not re.search(r"url\(|@import", str(page))


def test_a_replayed_campaign_is_scored_as_evaluate_scores_it(cli, timed, timed_model):
    def findings(*command):
        cli(*command, "--report", "r.html")
        page = read()
        parts = page.select("#verdict dl div")[1:3] + page.select("#baselines tbody tr")
        return [text for text in map(words, parts) if not text.startswith(("the mean", "regress"))]

    wanted = findings("evaluate", timed.folder, "--model", timed_model)
    assert findings("monitor", timed_model, timed.folder) == wanted and len(wanted) == 4


def test_the_verdict_of_a_run_is_its_gravest_finding(cli, model, guard, holes, timed, timed_model):
    samples = np.loadtxt(holes[0], delimiter=",", skiprows=1)
    samples[3000:, :2] *= 0.3
    np.save("broken.npy", samples)
    np.save("idle.npy", samples[:200])
    samples[2000] = np.nan
    np.save("faulty.npy", samples)
    for arguments, verdict in (
        ((model, holes[0]), "T1 can go on"),
        ((model, *holes), "Change T1"),
        ((model, "idle.npy"), "Alarm: inspect T1"),
        ((timed_model, timed.folder), "Change 3 of 3 tools"),
        ((guard, holes[0]), "No alarm"),
        ((guard, holes[0], "faulty.npy"), "Alarm: inspect T1"),
        ((guard, holes[0], "broken.npy"), "Change T1"),
    ):
        cli("monitor", *arguments, "--report", "r.html")
        assert read().select_one("#verdict h2").text == verdict
    page = read()
    assert sections(page) == ["verdict", "tools", "segmentation", "alarms", "model"]
    assert words(page.select_one("#alarms tbody tr")).startswith("T1 2 breakage")
    value, limit = (float(cell.text) for cell in page.select("#alarms tbody tr > *")[4:6])
    assert value < limit
    (picture,) = page.select("#alarms img")
    assert charts.GREEN in base64.b64decode(picture["src"].partition(",")[2]).decode()


def test_encoders_of_different_widths_are_each_shown(cli, timed, saved):
    model = saved(timed.only(timed.tools[:2]), preset="caggiano2023")
    cli("monitor", model, timed.folder, "--report", "r.html")
    rows = read().select_one("#correlations table").select("tbody tr")
    assert [len(re.findall(r"[+-]\d", row.text)) for row in rows] == [8, 4, 4, 4]
    assert len(read().select("#reconstructions img")) == 4
    assert "1 encoder 4000-16-8, 3 encoders 4000-16-4" in cli("inspect", model).out


@pytest.fixture
def odd_names(cli, drills):
    channels = (*drills.setup.channels[:3], replace(drills.setup.channels[3], name=NAME))
    setup = replace(drills.setup, channels=channels)
    writer = CampaignWriter(replace(drills, folder=Path("<i>"), setup=setup, recordings=()))
    for row in drills.only("drill01").recordings:
        writer.add(NAME, drills.read(row), wear_mm=row.wear_mm)
    flank.train(writer.campaign).save("m.flank")
    assert NAME in cli("evaluate", "<i>", "--model", "m.flank", "--report", "r.html").out


def test_names_stay_text_in_the_page_and_its_plots(odd_names):
    page = read()
    assert not page.select("b") and "<i>" in page.h1.text
    assert page.select_one("#tools figcaption strong").text == NAME
    pictures = (base64.b64decode(image["src"].partition(",")[2]) for image in page.select("img"))
    assert any(NAME in "".join(ElementTree.fromstring(svg).itertext()) for svg in pictures)


def test_chromium_draws_the_page(odd_names, tmp_path):
    from matplotlib.image import imread

    command = [needs.program("chromium"), "--headless", "--no-sandbox", "--window-size=1160,900"]
    command += [f"--user-data-dir={tmp_path}/profile", f"--screenshot={tmp_path}/r.png"]
    subprocess.run([*command, (tmp_path / "r.html").as_uri()], check=True, capture_output=True)
    below_the_verdict = imread(tmp_path / "r.png")[500:, :, :3]
    is_the_curve = np.abs(below_the_verdict - np.array([0x1F, 0x66, 0xB0]) / 255).max(axis=2) < 0.1
    assert is_the_curve.any(axis=0).sum() > 500


def test_a_cut_is_rebuilt_by_a_decoder_that_never_saw_it():
    random = np.random.default_rng(0)
    codes, shapes = random.normal(size=(15, 3)), random.normal(size=(15, 6))
    design = np.column_stack([np.ones(15), codes])
    for row, rebuilt in enumerate(features.rebuild(codes, shapes)):
        decoder = np.linalg.lstsq(np.delete(design, row, 0), np.delete(shapes, row, 0), None)[0]
        np.testing.assert_allclose(rebuilt, design[row] @ decoder, atol=1e-9)
    assert features.explained(shapes, features.rebuild(codes, shapes)) == 0
    assert features.rebuild(codes[:5], shapes[:5]) is None


def test_correlations_are_spearman_s():
    random = np.random.default_rng(0)
    codes, truth = random.integers(5, size=(30, 2, 3)), random.integers(9, size=30)
    wanted = [spearmanr(column, truth)[0] for column in codes.reshape(30, -1).T]
    np.testing.assert_allclose(features.spearman(codes, truth).ravel(), wanted)


@pytest.mark.parametrize("count", [1, 12, 13, 1000])
def test_a_spread_stays_small_and_even(count):
    spread = Spread(12)
    for item in range(count):
        if spread.wants_next():
            spread.items.append(item)
    assert min(count, 6) <= len(spread.items) <= 12 and len(set(np.diff(spread.items))) <= 1
    assert spread.items[-1] >= 0.8 * (count - 1)


def test_wear_states_are_named_in_events_evaluation_and_report(cli, drills, saved):
    banded = replace(drills.only(drills.tools[:2]), wear_states_mm=(0.05,))
    model = saved(banded, preset="nguyen2020")
    *_, last = cli(
        "monitor", model, drills.folder, "--tool", "drill04", "--json", "--report", "r.html"
    ).lines
    chances = last["probabilities"]
    assert max(chances, key=chances.get) == last["state"]
    assert sum(chances.values()) == pytest.approx(1)
    assert last["state"] in words(read().select_one("#verdict"))

    [found] = cli("evaluate", drills.folder, "--model", model, "--json", "--report", "r.html").lines
    rows = read().select("#baselines .scroll tbody tr")
    assert [[int(cell.text) for cell in row.select("td")[1:]] for row in rows] == found["confusion"]
    assert f"{found['accuracy']:.0%}" in words(read().select_one("#verdict dl"))


def test_the_report_describes_the_model_that_was_scored(drills, model, tmp_path):
    default, three = load_preset("default"), drills.only(drills.tools[:3])
    settings = replace(default, encoder=replace(default.encoder, codes=5))
    for given, wanted in (
        ({"model": model}, flank.load(model)),
        ({"preset": settings, "seed": 3}, flank.train(three, settings, 3)),
    ):
        write_evaluation_report(tmp_path / "r.html", flank.evaluate(three, **given, jobs=1), three)
        assert hashlib.sha256(wanted.data).hexdigest() in words(read(tmp_path / "r.html"))
    assert wanted.data != flank.train(three, "default", 3).data


def test_vibration_alone_is_guarded_but_cannot_miss_a_tool(cli, unguarded, holes):
    said = cli("inspect", unguarded).out
    assert "breakage" in said and "missing tool" not in said
    cli("monitor", unguarded, holes[0], "--report", "r.html")
    assert read().select_one("#verdict h2").text == "No alarm"


def test_costs_and_the_model_in_use_reach_the_terminal_the_json_and_the_page(
    cli, timed, timed_model
):
    command = "evaluate", timed.folder, "--model", timed_model, "--against", timed_model
    costs = "--tool-cost", 40, "--change-cost", 10, "--scrap-cost", 300
    [found] = cli(*command, *costs, "--json", "--report", "r.html").lines
    assert found["costs"] == {"tool": 40, "change": 10, "scrap": 300}
    comparison, saving = found["comparison"], f"{found['saving']:+,.2f}"
    assert (comparison["choice"], comparison["trained_on"]) == ("in use", timed.tools)
    assert comparison["new"] == comparison["in_use"]
    for text in words(read()), cli(*command, *costs).out:
        assert comparison["statement"] in text and saving in text and "at loads x0.85" in text
    cli(*command, *costs[:4], code=2)
    assert "scrap cost" in cli(*command, *costs[:5], "nan", code=1).err


def test_the_features_shown_are_the_runtimes(model, drills):
    monitor = flank.Monitor(loaded := flank.load(model), trace=True)
    monitor.new_tool("T")
    events = monitor.feed(drills.read(drills.recordings[0])) + monitor.stream_break()
    [trace] = (event for event in events if event.event == "trace")
    evidence = Evidence(loaded)
    evidence.notice(trace, flank.Monitor(evidence.model))
    np.testing.assert_array_equal(evidence.codes["T", 1], trace.arrays["codes"].reshape(4, -1))


def test_a_reading_is_drawn_and_moves_the_curve(model, drills):
    from matplotlib.figure import Figure

    monitor = flank.Monitor(flank.load(model))
    monitor.new_tool("T")
    events = monitor.feed(drills.read(drills.recordings[0])) + monitor.stream_break()
    events.append(monitor.measured(0.03))
    cut, reading = events
    refused = replace(reading, wear_mm=9.0, reason="implausible")
    axes = Figure().add_subplot()
    charts.wear(ToolRun.of("T", [*events, refused]), "wear_mm", None, 1, axes)
    assert axes.lines[0].get_ydata()[:2].tolist() == [cut.estimate, reading.estimate]
    dots = [line.get_xydata() for line in axes.lines if line.get_marker() == "o"]
    np.testing.assert_allclose(np.concatenate(dots), [[1, 0.03]], rtol=1e-6)
