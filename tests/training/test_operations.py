"""One wear estimate across a tool's operations, and across campaigns."""

from dataclasses import replace

import numpy as np
import pytest

import flank
import toy_shop
from flank.campaign import Campaign, CampaignWriter
from flank.campaign.combining import combine
from flank.signals import CutLength

# The loads differ by far more than wear ever adds.
OPERATIONS = {"spot": (0.4, 0.4), "rough": (2.0, 0.1), "finish": (0.8, 0.2)}  # load and feed


def cuts(random, parts):
    for number in range(1, 3 * parts + 1):
        name = list(OPERATIONS)[(number - 1) % 3]
        (load, feed), worn = OPERATIONS[name], number / (3 * parts)
        samples = load * toy_shop.signals(random, worn, feed)
        yield name, samples, toy_shop.LIMIT * worn


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    setup = replace(toy_shop.SETUP, cut=CutLength(), context=())
    writer = CampaignWriter(Campaign(tmp_path_factory.mktemp("job"), setup, (), toy_shop.LIMIT))
    random, names = np.random.default_rng(0), []
    for tool, parts in enumerate((12, 20, 15, 24, 10)):
        for at, (name, samples, wear) in enumerate(cuts(random, parts)):
            writer.add(f"T{tool}", samples, wear_mm=wear if at % 3 == 2 else None)
            names.append(name)
    rows = zip(writer.campaign.recordings, names, strict=True)
    recordings = tuple(replace(row, operation=name) for row, name in rows)
    return flank.train(replace(writer.campaign, recordings=recordings), toy_shop.QUICK)


def judge(monitor, operation, samples):
    monitor.set_operation(operation)
    (event,) = monitor.feed(samples)
    return event


@pytest.mark.parametrize("parts", [11, 22])
def test_three_operations_give_one_estimate_that_follows_wear(model, parts):
    monitor = flank.Monitor(model)
    monitor.new_tool("T9")
    names, signals, truth = zip(*cuts(np.random.default_rng(parts), parts), strict=True)
    estimates = [judge(monitor, *cut).estimate for cut in zip(names, signals, strict=True)]
    # Counting cuts would be out by 0.06 mm or more on both.
    assert np.sqrt(np.mean(np.square(np.subtract(estimates, truth)))) < 0.03
    assert np.abs(np.diff(estimates)).max() < 0.03
    assert monitor.status().advice == "change"


def test_an_operation_that_training_never_saw_gets_no_estimate(model):
    monitor = flank.Monitor(model)
    monitor.new_tool("T9")
    name, samples, _ = next(cuts(np.random.default_rng(0), 10))
    assert judge(monitor, name, samples).advice == "continue"
    other = judge(monitor, "chamfer", samples)
    assert (other.cut, other.estimate, other.advice) == (2, None, "unknown")


def test_operations_survive_the_model_file(model, tmp_path):
    model.save(tmp_path / "job.flank")
    operations = flank.load(tmp_path / "job.flank").network.operations
    assert set(operations.names) == set(OPERATIONS)
    assert operations.longest_gaps.tolist() == [[3, 3, 3]]


@pytest.fixture
def campaigns(tmp_path):
    """The second holds its force in other units and its columns in the other order."""
    first = toy_shop.campaign(tmp_path / "a", (8, 11))
    second = toy_shop.campaign(tmp_path / "b", (10,), seed=1)
    force, sound = second.setup.channels
    setup = replace(second.setup, channels=(sound, replace(force, scale=1024.0)))
    writer = CampaignWriter(replace(second, folder=tmp_path / "c", recordings=()))
    for row in second.recordings:
        writer.add(row.tool, second.read(row) / [1024, 1], context=row.context, wear_mm=row.wear_mm)
    return first, second, replace(writer.campaign, setup=setup)


def test_each_campaign_is_read_as_it_says_and_keeps_its_own_tools(campaigns):
    first, second, rescaled = campaigns
    both = combine([first, rescaled])
    assert both.tools == ["T0 (1)", "T1", "T0 (2)"]
    np.testing.assert_allclose(
        both.read(both.recordings[-1]), second.read(second.recordings[-1]), rtol=1e-5
    )
    model = flank.train([first.folder, rescaled], toy_shop.QUICK)
    assert (model.notes["cuts"], model.notes["validation"]["tools"]) == (29, 3)
    estimates = [
        [event.estimate for event in flank.replay(model, combine([first, other]))]
        for other in (second, rescaled)
    ]
    np.testing.assert_allclose(*estimates, atol=1e-4)


def test_campaigns_that_do_not_go_together_are_refused(campaigns):
    first, second, _ = campaigns
    with pytest.raises(flank.FlankError, match="is also in"):
        combine([first, first])
    faster = replace(second, setup=replace(second.setup, sample_rate_hz=2000.0))
    with pytest.raises(flank.FlankError, match=r"b: does not suit .*a: sampled at 2000 Hz"):
        combine([first, faster])
