"""The simulated job: its physics, its files, and what a monitor makes of it."""

import csv
from collections import Counter
from itertools import groupby

import numpy as np
import pytest

import needs
from flank.campaign import load_campaign
from flank.errors import FlankError
from flank.simulate import job_cuts, simulate_job
from flank.simulate.cutting import DRILL, END_MILL, Edge

BENCH = needs.script("bench/job.py")
HOLE, ROUGH = DRILL.operations[0], END_MILL.operations[1]


def cut(tool=DRILL, operation=HOLE, chipped=False, **happens):
    edge = Edge(tool, np.random.default_rng(0))
    edge.is_chipped = chipped
    return edge.cut(operation, **happens)


def loaded(thrust):
    return thrust[thrust > np.quantile(thrust, 0.7) / 2]


@pytest.mark.parametrize("share", [0.7, 1.3])
def test_an_override_stretches_a_cut_and_changes_its_load_less_than_in_proportion(share):
    usual, changed = loaded(cut()[:, 1]), loaded(cut(overrides=((0, share),))[:, 1])
    assert len(changed) == pytest.approx(len(usual) / share, rel=0.03)
    assert 0.5 < np.log(changed.mean() / usual.mean()) / np.log(share) < 0.8


def test_a_hold_only_puts_off_the_rest_of_the_cut():
    held = cut(overrides=((400, 0.0), (1400, 1.0)))
    assert abs(len(held) - len(cut()) - 1000) <= 1
    assert abs(held[600:1400, 1]).max() < 15 and held[1500:1600, 1].min() > 1000


def test_at_a_breakage_the_force_falls_at_once_and_the_drives_torque_lags():
    torque, thrust, _ = cut(breaks_at=400).T
    assert thrust[403] < 0.05 * thrust[399]
    assert torque[424] / torque[399] == pytest.approx(np.exp(-1), abs=0.03)  # 50 ms on


def test_a_chip_shows_once_a_revolution():
    def once_a_turn(samples):
        side = samples[250:600, 2]
        turns = np.arange(len(side)) / 500 * ROUGH.rpm / 60
        return abs(np.mean((side - side.mean()) * np.exp(2j * np.pi * turns)))

    assert once_a_turn(cut(END_MILL, ROUGH, True)) > 4 * once_a_turn(cut(END_MILL, ROUGH))


def test_the_seed_decides_the_job():
    first, again, other = (next(job_cuts(seed)).samples for seed in (1, 1, 2))
    assert np.array_equal(first, again) and not np.array_equal(first, other)


def test_the_stream_and_the_truth_hold_the_generated_cuts(tmp_path):
    job = simulate_job(tmp_path, tools=1, seed=2)
    with job.stream.open() as stream, job.truth.open() as truth:
        (header, *rows), told = csv.reader(stream), list(csv.DictReader(truth))
    assert header == ["torque", "thrust", "side", "tool", "operation", "override", "command"]
    samples = np.array([row[:3] for row in rows], np.float32)
    np.testing.assert_array_equal(samples, np.concatenate([c.samples for c in job_cuts(2)]))
    for line in told:
        own = rows[int(line["start"]) : int(line["end"])]
        assert {(row[3], row[4]) for row in own} == {(line["tool"], line["operation"])}
        assert (own[0][6] == f"new_tool {line['tool']}") == (line["cut"] == "1")
        shares = [share for share, _ in groupby(row[5] for row in own)]
        assert (shares == ["1", "0", "1"]) == (line["happened"] == "hold")
        assert (shares[-1] != "1") == (line["happened"] == "override")
    happened = Counter(line["happened"] for line in told)
    assert set(happened) == {"", "hold", "override", "new_batch", "chipped", "breakage"}
    assert happened["breakage"] == 1 == sum(row[6] == "acknowledge" for row in rows)
    for name, campaign in job.campaigns.items():
        assert campaign == load_campaign(tmp_path / name) and campaign.simulated


@pytest.mark.parametrize("wrong", [{"tools": -1}, {"seed": -1}])
def test_wrong_arguments_write_nothing(tmp_path, wrong):
    with pytest.raises(FlankError):
        simulate_job(tmp_path / "out", **wrong)
    assert not (tmp_path / "out").exists()


def test_nothing_is_overwritten(tmp_path):
    (tmp_path / "drill").mkdir()
    with pytest.raises(FlankError, match="drill: already exists"):
        simulate_job(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["drill"]


@pytest.mark.parametrize("edges", [0, 3], ids=["untrained", "trained"])
def test_a_monitor_lets_good_cuts_pass_and_notices_the_rest(edges):
    models = BENCH.trained_models(edges)
    assert len(models) == (3 if edges else 0)
    total = sum((BENCH.score(seed, models) for seed in range(3)), Counter())
    assert total["good"] > 1000
    assert total["stops"] <= 0.01 * total["good"]
    assert total["warnings"] <= 0.05 * total["good"]
    assert total["miscounts"] == 0
    assert total["batch warned"] == total["chip flagged"] == total["breakage stopped"] == 3
