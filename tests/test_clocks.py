"""Context that counts up through a tool's life."""

from dataclasses import replace

import numpy as np
import pytest

import flank
import needs
import toy_shop
from flank.campaign import Campaign, CampaignWriter
from flank.model.parts import ModelParts
from flank.signals import Context, CutLength
from flank.training.dataset.clocks import clocks, paces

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
        assert cut.estimate is not None or cut.advice in ("unknown", "change")
        # By its age alone a tool with a wrong clock may be due, which overrides the reason.
        found.append("bad_clock" if cut.estimate is None and cut.advice == "change" else cut.reason)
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
        ([2, 2, 2, 2, 2, 12], [3, 4, 5, 6]),
        ([2, 2.01, 2.02, 2.03, 2.04], [3, 4, 5]),
        ([2, 4, 6, 8, 10, 12, *range(2, 20, 2)], range(7, 16)),
        ([2, 4, *[30] * 8], range(3, 11)),
        ([6, 6.6, 6.1], [3]),
        ([2, 4, 1, 8, 1, 12], [3, 5]),
        ([2, 4, 3, 8], [3]),
        ([-1, 4], [1]),
        ([2, 500, 6], [2]),
    ],
)
def test_a_clock_that_stalls_falls_or_jumps_gives_unknown_and_for_good_the_second_time(
    model, values, wrong
):
    expected = ["bad_clock" if cut in wrong else None for cut in range(1, len(values) + 1)]
    assert reasons(model, values) == expected


def test_a_clock_that_is_not_given_is_not_held_against_the_tool(model):
    assert reasons(model, [2, None, None, 8]) == [None, "no_context", "no_context", None]


@pytest.mark.parametrize("by_swap", [True, False])
@pytest.mark.parametrize(("before", "after"), [([2, 4, 1, 3], 10), ([6, 12], 8)])
def test_retraining_makes_no_wrong_clock_right(model, tmp_path, by_swap, before, after):
    other = flank.train(campaign(tmp_path, lambda _, cut: 2.1 * cut), toy_shop.QUICK)
    monitor, cut = flank.Monitor(model), toy_shop.signals(np.random.default_rng(1), 0.1)
    monitor.new_tool("T")
    for value in before:
        monitor.set_context(x=value)
        monitor.feed(cut)
    if by_swap:
        monitor.swap_model(other)
    else:
        state, monitor = monitor.state(), flank.Monitor(other)
        monitor.restore(state)
    monitor.set_context(x=after)
    assert monitor.feed(cut)[-1].reason == "bad_clock"


def test_no_sound_milling_clock_is_wrong_and_every_slow_one_is():
    """Each tool is left out of the paces. The signals play no part, so they are the toy's."""
    milling = flank.load_campaign(needs.data("milling"))
    minutes = {t: [r.context["minutes"] for r in milling.only(t).recordings] for t in milling.tools}
    row = milling.setup.context_names.index("minutes")
    parts = ModelParts.trusting(SETUP)

    def wrong(pace, values, cuts_done=0):
        known = replace(parts.known, context=np.array([[-np.inf], [np.inf]]), paces=pace[None])
        monitor = flank.Monitor(flank.Model.build(replace(parts, known=known)))
        monitor.new_tool("T", cuts_done)
        for value in values:
            monitor.set_context(x=value)
            cut = monitor.feed(toy_shop.signals(np.random.default_rng(1), 0.1))[-1]
            yield cut.reason == "bad_clock"

    for tool, own in minutes.items():
        others = milling.only(set(milling.tools) - {tool})
        cuts = [(r, n) for t in others.tools for n, r in enumerate(others.only(t).recordings, 1)]
        pace = paces(others, cuts)[row]
        assert not any(wrong(pace, own))
        assert all(list(wrong(pace, [2, 2, 2, 2, 4, 4, 4, 4, 6]))[3:])
        assert all(list(wrong(pace, np.arange(1, 20) / 2))[4:])
        assert all(wrong(pace, [2], cuts_done=8))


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
