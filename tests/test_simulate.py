"""The simulated CFRP campaign."""

import numpy as np
import pytest

from flank.campaign import load_campaign
from flank.errors import FlankError
from flank.simulate import drill_holes, simulate


@pytest.mark.parametrize(
    ("test", "window"), [("T1", 20202), ("T2", 5000), ("T3", 6667), ("T4", 4000)]
)
def test_a_hole_is_idle_then_loaded_through_both_plates(test, window):
    thrust = next(drill_holes(test)).samples[:, 0]
    assert abs(thrust[:500]).max() < 5 > abs(thrust[-500:]).max()
    cut = thrust[np.argmax(thrust > 10) :][:window]
    assert cut[window // 100 :].min() > 10
    levels = [part.mean() for part in np.array_split(cut, 25)]
    assert levels[0] < 0.7 * levels[8], "the entry ramp"
    assert levels[12] < 0.9 * min(levels[8], levels[20]), "the dip between the plates"


def test_drills_differ_and_their_thrust_follows_their_wear():
    drills = [list(drill_holes(drill=drill)) for drill in range(4)]
    wear = np.array([[hole.wear_mm for hole in holes] for holes in drills])
    thrust = [hole.samples[:, 0].mean() for holes in drills for hole in holes]
    assert wear.shape == (4, 60)
    assert (np.diff(wear) > 0).all()
    assert wear[:, -1].std() > 0.005
    assert np.corrcoef(wear.ravel(), thrust)[0, 1] > 0.95


def test_a_written_campaign_holds_the_generated_holes(tmp_path):
    campaign = simulate(tmp_path, "T2,T4", tools=2, seed=3, holes=20)
    assert campaign == load_campaign(tmp_path)
    assert campaign.simulated
    assert campaign.setup.context_names == ["feed_mm_per_rev", "spindle_rpm"]
    holes = drill_holes("T4", seed=3, drill=1, holes=20)
    for recording, hole in zip(campaign.only(["drill02"]).recordings, holes, strict=True):
        np.testing.assert_array_equal(campaign.read(recording), hole.samples)
        assert recording.context == {"feed_mm_per_rev": 0.2, "spindle_rpm": 7500}
        measured = None if hole.number % 10 else pytest.approx(hole.wear_mm, abs=0.006)
        assert recording.wear_mm == measured


def test_the_seed_decides_the_signals():
    first, again, other = (next(drill_holes(seed=seed)).samples[:99] for seed in (1, 1, 2))
    assert np.array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize("wrong", [{"test": "T9"}, {"tools": 0}, {"seed": -1}, {"holes": 0}])
def test_wrong_arguments_write_nothing(tmp_path, wrong):
    with pytest.raises(FlankError):
        simulate(tmp_path / "out", **wrong)
    assert not (tmp_path / "out").exists()
