"""What an edge's load has shown outlasts changes of process. All of it is simulated."""

import numpy as np
import pytest

import flank


def cut(monitor, level, length=400):
    shape = np.interp(np.arange(length + 460), np.cumsum([200, 30, length, 30]), [0, 1, 1, 0])
    noise = np.random.default_rng(length).normal(0, 3, len(shape))
    (event,) = monitor.feed((1000 * level * shape + noise)[:, None])
    return event


def wear(monitor, first, last):
    return [cut(monitor, level) for level in np.linspace(first, last, 20)][-1]


@pytest.fixture
def monitor():
    monitor = flank.Monitor(flank.blank(["thrust"], 500, ("thrust", 100)))
    monitor.set_load_limit(1.5)
    return monitor


def test_relearning_a_longer_cut_keeps_the_load(monitor):
    monitor.new_tool("T1")
    worn = wear(monitor, 1, 1.47)
    monitor.relearn()
    last = [cut(monitor, 1.47, length=700) for _ in range(5)][-1]
    assert last.load == pytest.approx(worn.load, abs=0.04)
    assert worn.advice == last.advice == "change_soon"


@pytest.mark.parametrize(("worn", "advice"), [(1.08, "change_soon"), (1.35, "unknown")])
def test_an_operation_that_a_worn_edge_meets_does_not_take_it_for_new(monitor, worn, advice):
    monitor.new_tool("T1")
    monitor.set_operation("first")
    assert wear(monitor, 1, worn).advice == "continue"
    monitor.set_operation("second")
    assert wear(monitor, worn, 1.6).advice == advice


@pytest.mark.parametrize("mount", ["new_tool", "select_tool"])
def test_relearn_pressed_twice_before_a_cut_is_one_request(monitor, mount):
    getattr(monitor, mount)("T1")
    wear(monitor, 1, 1)
    monitor.relearn()
    monitor.relearn()
    cut(monitor, 1)
    assert not monitor.status().learning


@pytest.mark.parametrize("share", [0.1, 0.15])
def test_cuts_at_a_crawl_are_each_counted_and_never_vouched_for(monitor, share):
    monitor.new_tool("T1")
    wear(monitor, 1, 1)
    monitor.set_override(share)
    events = [cut(monitor, share**0.7, length=round(400 / share)) for _ in range(3)]
    assert [(event.cut, event.advice) for event in events] == [(n, "unknown") for n in (21, 22, 23)]
    assert {event.reason for event in events} == {"override"}


def test_a_dip_in_one_operation_does_not_hide_the_load_of_another(monitor):
    monitor.new_tool("T1")
    for share in [0, 0, *np.linspace(0, 1, 20)]:
        for name, rise in ("first", 0.47), ("second", 0.43):
            monitor.set_operation(name)
            cut(monitor, 1 + share * rise)
    monitor.restore(monitor.state())
    monitor.set_operation("first")
    assert cut(monitor, 1.36).advice == "change_soon"
