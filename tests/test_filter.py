"""The tracker's filter against a textbook Kalman filter, and the settings that a model may give."""

from dataclasses import replace

import numpy as np
import pytest

import flank
from flank.model.parts import Belief, Calibration, Filter
from random_models import random_parts

FILTER = Filter(30.0, 1e-3, np.array([4e-4, 9e-4]), 1e-4, 5e-5, 0.0)
BELIEF = Belief(np.ones(3), -np.ones(3), np.array([[0, 1], [0.3, 20]]))


def model(filter=FILTER, belief=BELIEF, kind="ratios"):
    calibration = Calibration("wear_mm", 0.3, filter=filter, belief=belief)
    return flank.Model.build(replace(random_parts(0, kind), calibration=calibration))


def update(x, P, H, value, R):
    K = P @ H / (H @ P @ H + R)
    A = np.eye(3) - np.outer(K, H)
    return x + K * (value - H @ x), A @ P @ A.T + R * np.outer(K, K)


def textbook(evidence, bias):
    """Wear and its deviation at each cut. The state is wear, its extra rate, and the bias."""
    life, loose = FILTER.life, 100 * FILTER.expected_variance
    fade = 2 * life / (2 * life + 1)
    F = np.array([[1, 1, 0], [0, fade, 0], [0, 0, fade]])
    x, P, before, found = np.zeros(3), np.diag([loose / 2, loose / life**2, 0]), 0, []
    for expected, output, reading in evidence:
        Q = np.diag([loose / 2 / life, 3 * loose / life**3, bias * (1 - fade**2 if found else 1)])
        x, P, before = F @ x + [expected - before, 0, 0], F @ P @ F.T + Q, expected
        x, P = update(x, P, np.array([1, 0, 1]), output, FILTER.noise_variance)
        found.append((x[0], np.sqrt(P[0, 0])))
        if not np.isnan(reading):
            x, P = update(x, P, np.array([1, 0, 0]), reading, FILTER.reading_variance)
    return found


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("is_joined", [False, True])
def test_on_wear_that_rises_it_is_the_textbooks_filter(seed, is_joined):
    random, cuts = np.random.default_rng(seed), np.arange(1, 41)
    wear = np.cumsum(random.uniform(0.01, 0.02, 40))
    readings = np.where(cuts % 7 == 0, wear + random.normal(0, 0.005, 40), np.nan)
    evidence = np.column_stack([0.01 * cuts, wear + random.normal(0.02, 0.004, 40), readings])
    found = model()._native.run_filter(evidence, is_joined)[:, :2]
    expected = textbook(evidence, FILTER.bias_variance[int(is_joined)])
    np.testing.assert_allclose(found, expected, rtol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_whatever_the_network_says_the_estimate_falls_by_no_more_than_its_noise(seed):
    random = np.random.default_rng(seed)
    outputs = np.where(random.random(200) < 0.2, np.nan, random.uniform(0, 0.4, 200))
    evidence = np.column_stack([np.linspace(0, 0.3, 200), outputs, np.full(200, np.nan)])
    wear = model()._native.run_filter(evidence, False)[:, 0]
    wear = wear[~np.isnan(outputs)]  # the others have no estimate
    falls = np.maximum.accumulate(wear) - wear
    assert falls.max() == pytest.approx(np.sqrt(FILTER.noise_variance), rel=1e-4)


@pytest.mark.parametrize(
    ("part", "field", "value"),
    [
        ("filter", "life", 0.5),
        ("filter", "expected_variance", 0.0),
        ("filter", "bias_variance", np.array([1e-4, -1e-4])),
        ("filter", "bias_variance", np.ones(1)),
        ("filter", "noise_variance", np.nan),
        ("belief", "scale", np.array([1, 0, 1])),
        ("belief", "threshold", np.array([-1, -1, 5])),
        ("belief", "reach", -1.0),
        ("belief", "earliest", np.array([[0.3, 1], [0.1, 20]])),
    ],
)
def test_impossible_settings_are_refused_by_name(part, field, value):
    spoiled = replace({"filter": FILTER, "belief": BELIEF}[part], **{field: value})
    with pytest.raises(flank.FlankError, match=f"{part}.{field}"):
        model(**{part: spoiled})


def test_a_filter_needs_a_network_that_feeds_it():
    with pytest.raises(flank.FlankError, match="does not suit the filter"):
        model(kind="envelope")


def test_ratios_need_limits_in_order_and_a_head_that_reads_the_loads():
    parts = random_parts(0, "ratios", channels=1, layers=(3,))
    ratios = parts.network.ratios
    states = random_parts(0, channels=1, layers=(3,), states=2).network.head
    for change, words in [
        ({"ratios": replace(ratios, low=ratios.high + 1)}, "ratios.high"),
        ({"head": states}, "does not suit wear states"),
    ]:
        with pytest.raises(flank.FlankError, match=words):
            flank.Model.build(replace(parts, network=replace(parts.network, **change)))
