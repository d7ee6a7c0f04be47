"""What cuts are labelled with, and what intervals are made from errors."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from flank.campaign import Recording
from flank.campaign.cuts import Cut
from flank.network import FrontEnd
from flank.training.dataset.examples import MAX_FOLDS, Examples
from flank.training.dataset.targets import interpolate, measurements
from flank.training.validation import interval_table, run_in_cuts

NAN = np.nan


def cut(number, is_last=True, problem=None, **row):
    return Cut(Recording("T", "f", Path("f"), **row), number, is_last, problem=problem)


def examples(tools, measured):
    count = len(tools)
    nothing = np.zeros((count, 0))
    columns = nothing, np.array(tools), np.ones(count), nothing, measured, measured, np.zeros(count)
    return Examples("wear_mm", FrontEnd(), (), (), *columns)


def test_wear_is_interpolated_from_zero_and_not_past_the_last_reading():
    labels = interpolate(np.array([1.0, 2, 3, 6, 7]), np.array([NAN, 0.2, NAN, 0.4, NAN]))
    np.testing.assert_allclose(labels, [0.1, 0.2, 0.25, 0.4, NAN])
    assert np.isnan(interpolate(np.array([1.0, 2]), np.array([NAN, NAN]), "cubic")).all()


def test_a_new_edge_wears_fastest_at_first_and_a_part_worn_one_starts_where_it_was():
    numbers, measured = np.array([1.0, 4, 5, 6]), np.array([NAN, 0.2, NAN, 0.4])
    np.testing.assert_allclose(interpolate(numbers, measured, "run_in"), [0.1, 0.2, 0.3, 0.4])
    part_worn = interpolate(numbers, measured, "run_in", start=0.16)
    np.testing.assert_allclose(part_worn, [0.17, 0.2, 0.3, 0.4])


def test_cubic_interpolation_stays_between_its_readings():
    measured = np.full(12, NAN)
    measured[[1, 9, 11]] = 0.2, 0.21, 0.6
    labels = interpolate(np.arange(1.0, 13), measured, "cubic")
    np.testing.assert_allclose(labels[[1, 9, 11]], [0.2, 0.21, 0.6])
    assert (np.diff(labels) > 0).all()


def test_a_reading_belongs_to_the_last_cut_of_its_recording():
    cuts = [cut(1, False, wear_mm=0.1), cut(2, wear_mm=0.1), cut(3)]
    np.testing.assert_array_equal(measurements(cuts, "wear_mm"), [NAN, 0.1, NAN])


@pytest.mark.parametrize(
    ("last", "expected"),
    [
        ([cut(2)], [NAN, NAN]),
        ([cut(4, end_of_life=True)], [0.25, 1]),
        ([cut(2, problem="broke", end_of_life=True)], [0.5, 1]),
        ([cut(2, False, end_of_life=True), cut(3, problem="x", end_of_life=True)], [0.5, 1, NAN]),
        ([cut(4, end_of_life=True, pulled=True)], [NAN, NAN]),
    ],
    ids=[
        "pulled early",
        "cuts unrecorded",
        "broke in its last cut",
        "debris after it",
        "on advice",
    ],
)
def test_share_of_life(last, expected):
    np.testing.assert_array_equal(measurements([cut(1), *last], "life_used"), expected)


def test_windows_stay_within_a_tool():
    rows, present = examples([0, 0, 0, 1, 1], np.ones(5)).recent_rows(3)
    seen = [rows[present[:, at], at].tolist() for at in range(5)]
    assert seen == [[0], [0, 1], [0, 1, 2], [3], [3, 4]]


def test_folds_leave_out_each_measured_tool_whole_and_once():
    tools = np.repeat(np.arange(40), 2)
    folds = np.array(list(examples(tools, np.where(tools == 7, NAN, 1.0)).folds()))
    assert len(folds) == MAX_FOLDS
    np.testing.assert_array_equal(folds.sum(axis=0), tools != 7)
    np.testing.assert_array_equal(folds[:, ::2], folds[:, 1::2])


@pytest.mark.parametrize("growth", [0, 1])
def test_intervals_cover_new_errors_at_low_and_high_wear(growth):
    random = np.random.default_rng(growth)
    estimates = random.uniform(0.1, 1, 8000)
    truth = estimates + random.normal(0, 0.02, 8000) * (estimates / 0.55 + 1) ** growth
    at, low, high = interval_table(examples(np.arange(4000) // 40, truth[::2]), estimates[::2]).T
    estimates, truth = estimates[1::2], truth[1::2]
    inside = (np.interp(estimates, at, low) <= truth) & (truth <= np.interp(estimates, at, high))
    assert 0.87 < inside[estimates < 0.4].mean() < 0.94
    assert 0.87 < inside[estimates > 0.7].mean() < 0.94


def test_the_same_errors_from_fewer_tools_give_wider_intervals():
    estimates = np.linspace(0.1, 1, 60)
    truth = estimates + np.random.default_rng(0).normal(0, 0.02, 60)
    few, many = (interval_table(examples(np.arange(60) % n, truth), estimates) for n in (3, 30))
    assert (few[:, 2] - few[:, 1] > 1.3 * (many[:, 2] - many[:, 1])).all()


def test_run_in_is_that_of_the_median_tool_whatever_its_rate():
    tools, numbers = np.repeat([0, 1, 2], 10), np.tile(np.arange(1.0, 11), 3)
    wear = (numbers + np.take([2, 5, 40], tools)) * np.take([0.01, 0.03, 0.002], tools)
    assert run_in_cuts(replace(examples(tools, wear), numbers=numbers), wear) == pytest.approx(5)
