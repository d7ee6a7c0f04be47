"""Context that counts up through a tool's life."""

from dataclasses import replace

import numpy as np
import pytest

import flank
import needs
import toy_shop
from flank.campaign import Campaign, CampaignWriter
from flank.signals import Context, CutLength
from flank.training.dataset.clocks import clocks

SETUP = replace(toy_shop.SETUP, cut=CutLength(100), context=(Context("x"),))


def campaign(folder, value, cuts_a_recording=1, **options):
    """Tools of twelve recordings, whose context is `value(tool, cut)` at the last cut of each."""
    random = np.random.default_rng(0)
    writer = CampaignWriter(Campaign(folder, SETUP, wear_limit_mm=0.3, **options))
    for tool in range(3):
        for row in range(1, 13):
            samples = [toy_shop.signals(random, row / 12) for _ in range(cuts_a_recording)]
            context = {"x": value(tool, row * cuts_a_recording)}
            writer.add(f"T{tool}", np.vstack(samples), context=context, wear_mm=row / 40)
    return flank.load_campaign(folder)


def reasons(model, values, cuts_done=0):
    monitor, random = flank.Monitor(model), np.random.default_rng(1)
    monitor.new_tool("T", cuts_done)
    found = []
    for value in values:
        monitor.set_context(x=value)
        (cut,) = monitor.feed(toy_shop.signals(random, 0.1))
        assert (cut.estimate is None) == (cut.advice == "unknown")
        found.append(cut.reason)
    return found


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return flank.train(
        campaign(tmp_path_factory.mktemp("c"), lambda _, cut: 2 * cut), toy_shop.QUICK
    )


@pytest.mark.parametrize(
    ("values", "wrong"),
    [
        ([2, 4, 5, 10, 10, 12], []),
        ([2, 2, 2, 2, 2, 12], [4, 5]),
        ([2, 2.01, 2.02, 2.03, 2.04], [4, 5]),
        ([2, 4, 3, 8], [3]),
        ([-1, 4], [1]),
        ([2, 500, 6], [2]),
    ],
)
def test_a_clock_that_stalls_falls_or_jumps_gives_unknown_until_it_is_right(model, values, wrong):
    expected = ["bad_clock" if cut in wrong else None for cut in range(1, len(values) + 1)]
    assert reasons(model, values) == expected


def test_a_used_tools_clock_must_show_its_cuts(model):
    assert (reasons(model, [2], cuts_done=6), reasons(model, [14], 6)) == (["bad_clock"], [None])


def test_a_clock_may_stand_as_long_as_it_did_in_training(tmp_path):
    model = flank.train(campaign(tmp_path, lambda _, cut: 2 * cut, 4), toy_shop.QUICK)
    assert reasons(model, [8] * 10) == [None] * 9 + ["bad_clock"]


@pytest.mark.parametrize(
    ("value", "declared", "expected"),
    [
        (lambda tool, cut: 2 * cut, None, ["x"]),
        (lambda tool, cut: 2 * cut, (), []),
        (lambda tool, cut: 0.2 + cut / 1000, None, []),
        (lambda tool, cut: 12 * tool + cut, None, []),
        (lambda tool, cut: 100 + cut, ("x",), ["x"]),
    ],
)
def test_clocks_are_declared_or_start_over_with_every_tool(tmp_path, value, declared, expected):
    assert clocks(campaign(tmp_path, value, clocks=declared)) == expected


def test_a_setting_that_rose_in_training_keeps_its_range(tmp_path):
    model = flank.train(campaign(tmp_path, lambda _, cut: 0.2 + cut / 1000), toy_shop.QUICK)
    assert reasons(model, [0.205] * 5 + [50]) == [None] * 5 + ["outside_training"]


def test_a_declared_clock_that_goes_back_is_named(tmp_path):
    with pytest.raises(flank.FlankError, match="the clock x goes back from line 5"):
        campaign(tmp_path / "written", lambda _, cut: cut % 5, clocks=("x",))
    settings = campaign(tmp_path / "read", lambda _, cut: cut % 5).folder / "campaign.toml"
    settings.write_text('clocks = ["x"]\n' + settings.read_text())
    with pytest.raises(flank.FlankError, match="line 6: the clock x goes back from line 5"):
        flank.load_campaign(settings.parent)


def test_a_worn_milling_tool_with_a_stuck_clock_is_never_told_to_continue():
    milling = flank.load_campaign(needs.data("milling"))
    model = flank.train(milling.only(set(milling.tools) - {"case09"}), toy_shop.QUICK)
    own = milling.only("case09")
    stuck = toy_shop.edited(own, lambda row: {"context": row.context | {"minutes": 2}})
    assert "bad_clock" not in {event.reason for event in flank.replay(model, own)}
    assert [event.reason for event in flank.replay(model, stuck)][-4:] == ["bad_clock"] * 4
