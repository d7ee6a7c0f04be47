"""The figures of docs/guard.md, on fewer trials."""

import functools
import sys

import pytest

import flank
import needs

BOTH = pytest.mark.parametrize("trained", [False, True], ids=["no model", "trained"])


@functools.cache
def bench():
    sys.path.insert(0, str(needs.ROOT / "bench"))
    try:
        return needs.script("bench/guard.py")
    finally:
        sys.path.pop(0)


def public(name):
    return flank.load_campaign(needs.data(name))


@BOTH
@pytest.mark.parametrize(("name", "warnings"), [("drilling", 0.05), ("milling", 0.122)])
def test_real_lives_and_simulated_disturbances(name, warnings, trained):
    score = bench().score(public(name), trained, places=5 if name == "drilling" else 1)
    assert len(score.false_stops) <= 0.01 * score.good_cuts
    assert len(score.warnings) <= warnings * score.good_cuts
    # The first recording of a tool is garbage, which nothing yet learned can tell.
    excused = {"case12/run01.csv"} if not trained else set()
    assert (
        score.faults and {file for file, stopped in score.faults.items() if not stopped} <= excused
    )
    assert (score.share("counted"), score.share("miscounted")) == (1, 0)
    # So few trials are allowed two standard errors.
    for outcome, share in {
        "collapse caught": 0.99,
        "doubling caught": 0.99,
        "step of 25% reported": 0.95,
        "step of 15% reported": 0.8,
        "collapse in an override caught": 0.95,
    }.items():
        error = (share * (1 - share) / len(score.trials[outcome])) ** 0.5
        assert score.share(outcome) >= share - 2 * error, outcome
    harmless = [outcome for outcome in score.trials if outcome.endswith("stopped")]
    assert len(harmless) == 5 and max(map(score.share, harmless)) <= 0.02


@BOTH
def test_damaged_edges_are_flagged_at_first_sight(trained):
    flagged = bench().damage(public("chipped"), trained, as_new_edge=False)
    assert sum(flagged[True]) >= 0.9 * len(flagged[True]) > 30
    assert sum(flagged[False]) <= 2


@BOTH
@pytest.mark.parametrize("name", ["turning", "phm2010"])
def test_windows_that_repeat_are_never_stopped(name, trained):
    assert not bench().score(public(name), trained).false_stops


@pytest.mark.parametrize("gain", [0.7, 1.3])
@pytest.mark.parametrize("name", ["drilling", "turning"])
def test_a_trained_guard_takes_other_loads_from_a_tools_first_cut(name, gain):
    assert not bench().score(public(name), trained=True, places=0, gain=gain).false_stops
