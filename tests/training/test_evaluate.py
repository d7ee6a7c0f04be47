"""Evaluation, against figures worked out here by other means."""

import json
from dataclasses import replace

import numpy as np
import pytest

import flank
import needs
import toy_shop
from flank.evaluation import BASELINES, Policy, ToolRun, baselines
from flank.evaluation.lives import life_of
from flank.evaluation.scores import score_advice, verdict
from toy_shop import LIMIT, LIVES, QUICK


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    return toy_shop.campaign(tmp_path_factory.mktemp("shop"), every=1)


@pytest.fixture(scope="module")
def evaluation(campaign):
    return flank.evaluate(campaign, QUICK, jobs=1)


@pytest.fixture(scope="module")
def without_first(campaign):
    return flank.train(campaign.only(campaign.tools[1:]), QUICK)


def test_figures_follow_from_the_cuts(evaluation):
    document = json.loads(json.dumps(evaluation.to_json(), allow_nan=False))
    columns = ("measured", "estimate", "low", "high")
    measured, estimate, low, high = (np.array([c[k] for c in document["cuts"]]) for k in columns)
    assert (document["target"], len(measured)) == ("wear_mm", sum(LIVES))
    assert document["rmse"] == pytest.approx(np.sqrt(np.mean((estimate - measured) ** 2)))
    assert document["coverage"] == np.mean((low <= measured) & (measured <= high))
    assert document["tools"][0]["events"][0]["event"] == "cut"
    assert [tool.life for tool in evaluation.tools] == list(LIVES)
    assert evaluation.verdict.startswith("The sensors beat the counter")


def test_the_counter_is_a_line_through_the_other_tools(evaluation):
    tool, cut, wear = map(
        np.array, zip(*((c.tool, c.cut, c.measured) for c in evaluation.cuts), strict=True)
    )
    lines = {name: np.polyfit(cut[tool != name], wear[tool != name], 1) for name in set(tool)}
    counted = np.array([np.polyval(lines[name], at) for name, at in zip(tool, cut, strict=True)])
    assert evaluation.baselines["counter"] == pytest.approx(np.sqrt(np.mean((counted - wear) ** 2)))


def test_regressors_on_the_features_learn(evaluation):
    needs.package("sklearn")
    assert list(evaluation.baselines) == list(BASELINES)
    for name in BASELINES.keys() - baselines.WITHOUT_SENSORS:
        assert evaluation.baselines[name] < evaluation.baselines["counter"], name


def test_a_tool_is_scored_by_a_model_of_the_others_alone(campaign, evaluation, without_first):
    assert evaluation.tools[0].events == tuple(flank.replay(without_first, campaign.only(["T0"])))


def test_processes_do_not_change_the_result(campaign):
    few = campaign.only(["T0", "T4"])
    alone, shared = (flank.evaluate(few, QUICK, jobs=jobs) for jobs in (1, 2))
    assert alone == shared
    assert (alone.coverage, alone.advice) == (None, None)
    assert "It takes 2 more" in alone.warnings[-1]


def test_a_given_model_is_scored_as_it_is(campaign, evaluation, without_first, tmp_path):
    without_first.save(tmp_path / "m.flank")
    given = flank.evaluate(campaign.only(["T0"]), model=tmp_path / "m.flank")
    assert given.cuts == evaluation.cuts[: LIVES[0]]
    assert not given.warnings
    assert "T1" in flank.evaluate(campaign.only(["T1"]), model=without_first).warnings[0]


def test_a_cut_with_no_estimate_is_scored_as_the_counters(without_first, tmp_path):
    strange = toy_shop.campaign(tmp_path, lives=(6,), feeds=(0.5,))
    scored = flank.evaluate(strange, model=without_first)
    assert [(cut.cut, cut.by_counter) for cut in scored.cuts] == [(3, True), (6, True)]
    assert scored.rmse == pytest.approx(scored.baselines["counter"])
    assert "2 of 2 points" in scored.warnings[0]


def test_unmeasured_tools_are_replayed_but_not_scored(campaign, monkeypatch):
    monkeypatch.setattr(baselines, "find_spec", lambda name: None)
    few = campaign.only(["T0", "T2", "T4"])
    few = toy_shop.edited(few, lambda row: {"wear_mm": None} if row.tool == "T2" else None)
    scored = flank.evaluate(few, QUICK, jobs=1)
    assert {cut.tool for cut in scored.cuts} == {"T0", "T4"}
    assert (scored.tools[1].rmse, scored.tools[1].life) == (None, None)
    assert sum(event.event == "cut" for event in scored.tools[1].events) == LIVES[2]
    assert tuple(scored.baselines) == baselines.WITHOUT_SENSORS


def test_what_cannot_be_scored_is_refused(campaign, without_first):
    unmeasured = toy_shop.edited(campaign, lambda _: {"wear_mm": None})
    faster = replace(unmeasured, setup=replace(campaign.setup, sample_rate_hz=2000))
    for arguments, words in (
        ({"campaign": campaign.only(["T0"])}, "2 or more tools"),
        ({"campaign": faster, "model": without_first}, "2000 Hz"),
        ({"campaign": unmeasured}, "nothing to score"),
        ({"campaign": unmeasured, "model": without_first}, "1 or more tools"),
        ({"campaign": campaign, "model": flank.train(unmeasured)}, "estimates no wear"),
    ):
        with pytest.raises(flank.FlankError, match=words):
            flank.evaluate(**arguments)


def test_the_campaigns_limit_overrides_the_models(campaign, without_first):
    lower = replace(campaign.only(["T0"]), wear_limit_mm=LIMIT / 2)
    (tool,) = flank.evaluate(lower, model=without_first).tools
    assert tool.change_at <= tool.life == LIVES[0] // 2


def test_life_is_where_the_readings_cross_the_limit():
    readings = [(10, 0.1), (20, 0.3), (10**9, 0.4)]
    assert [life_of(readings, limit) for limit in (0.05, 0.2, 0.21, 0.3, 0.5)] == [
        5,
        15,
        16,
        20,
        None,
    ]


@pytest.mark.parametrize("seed", range(20))
def test_the_fixed_count_is_the_best_with_no_more_overruns(seed):
    random = np.random.default_rng(seed)
    lives, changes = random.integers(1, 9, (2, 4)).tolist()
    runs = [ToolRun("T", (), (), None, *pair) for pair in zip(lives, changes, strict=True)]
    score = score_advice([*runs, ToolRun("pulled early", (), (), None, None, 3)])

    def policy(stops):
        pairs = list(zip(stops, lives, strict=True))
        return Policy(np.mean([min(1, s / n) for s, n in pairs]), sum(s >= n for s, n in pairs))

    assert score.flank == policy(changes)
    allowed = [p for n in range(9) if (p := policy([n] * 4)).overruns <= score.flank.overruns]
    assert score.fixed == policy([score.fixed_count] * 4) == allowed[-1]


@pytest.mark.parametrize(
    ("error", "words"),
    [(0.05, "sensors beat"), (0.1, "sensors add little"), (0.19, "do not clearly beat")],
)
def test_the_verdict_credits_the_sensors_only_with_their_own_gain(error, words):
    assert words in verdict(error, {"mean": 0.3, "counter": 0.2, "context": 0.1}, "wear_mm")


def test_public_drills_meet_the_documented_figures():
    scored = flank.evaluate(needs.data("drilling"))
    assert len(scored.cuts) == 228
    assert not any(cut.by_counter for cut in scored.cuts)
    assert scored.rmse < 0.065
    assert 0.85 <= scored.coverage <= 0.95
    assert scored.advice.flank.life_used >= 0.85
    assert scored.advice.flank.overruns <= 1


def test_public_milling_validates_as_documented():
    notes = flank.train(needs.data("milling")).notes
    left_out = [line.split(",")[0] for line in notes["left_out"]]
    assert left_out == ["case02/run01.csv", "case12/run01.csv"]
    assert notes["validation"]["rmse"] < 0.08
