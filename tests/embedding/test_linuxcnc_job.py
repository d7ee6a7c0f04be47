"""A part program in a whole simulated machine, with no trained model, and a simulated thrust."""

import numpy as np
import pytest

from embedding.hal import as_text, wait_until
from embedding.shop import Operator

BREAKAGE, MISSING_TOOL = 1, 4
THRUST_N = 200  # of tool 1 at the programmed feed; tool 2 has twice that
FEEDS = {1: "G94 F480", 2: "G95 F0.8"}  # the same, at 600 rpm
OPERATION = "M68 E3 Q10"


def holes(tool, count):
    cycle = f"G91 G81 X1 Z-4 R0 L{count}"
    return [f"T{tool} M6", "M3 S600", OPERATION, FEEDS[tool], "M64 P3", cycle, "G90 G80 M65 P3"]


def part(count):
    return [*holes(1, count), "M68 E3 Q0", *holes(2, count), "M68 E3 Q0"]


@pytest.fixture
def operator(machine):
    noise = np.random.default_rng(0).normal(0, 2, (59_000, 1))
    (machine.folder / "noise").write_text(as_text(noise))
    with Operator(
        machine, "cutting.hal", ARGUMENTS="channels=thrust trigger=thrust:50"
    ) as operator:
        operator.shell("halstreamer noise")
        operator.do("state(STATE_ESTOP_RESET)", "state(STATE_ON)")
        yield operator


def put_in_tool(operator, is_fresh=False):
    wait_until(lambda: operator.get("tool-change") or operator.get("feed-inhibit"))
    assert not operator.get("feed-inhibit"), operator.messages()
    if is_fresh:
        operator.press("fresh-edge")
    operator.confirm_tool()


def hold_then_override(operator, share):
    """Halfway down the next hole."""
    wait_until(lambda: operator.get("halfway.under") and operator.get("actual-feed") == 0)
    operator.wait_periods(400)
    assert (operator.get("cutting"), operator.get("thrust.out") < 20) == (True, True)
    assert not operator.get("learning")
    operator.do(f"feedrate({share})")
    operator.shell("halcmd unlinkp flank.0.hold-in; halcmd setp flank.0.hold-in 0")


def test_two_tools_a_hold_and_overrides_run_unstopped_and_a_breakage_stops(operator):
    operator.run(*part(4))
    for _ in FEEDS:
        put_in_tool(operator, is_fresh=True)
    operator.finish()
    assert operator.get("operations") == 2

    operator.run(*part(2))
    for share in (0.7, 1.3):
        wait_until(lambda: operator.get("tool-change") or operator.get("feed-inhibit"))
        operator.do("feedrate(1)")
        operator.shell("halcmd net halfway flank.0.hold-in")
        put_in_tool(operator)
        hold_then_override(operator, share)
        wait_until(lambda: operator.get("cuts") >= 6 and not operator.get("cutting"))
        assert operator.get("cuts") == 6
        assert operator.get("actual-feed") == pytest.approx(share, abs=0.01)
    operator.finish()
    assert not operator.path().inhibited.any()
    assert not operator.messages()

    operator.do("feedrate(1)")
    operator.shell("halcmd net halfway in-work.sel1")
    operator.run(*holes(1, 2))
    put_in_tool(operator)
    assert -3 < operator.stopped_at()[1] < -2.5
    assert (operator.get("alarm-kinds"), operator.get("change-tool")) == (BREAKAGE, True)
    assert operator.get("alarm-channel") == 0
    assert 0 < operator.get("alarm-value") < operator.get("alarm-limit") < THRUST_N
    assert "T1: breakage: thrust was " in operator.next_message()

    operator.do("abort()")
    operator.finish()
    operator.press("acknowledge")
    assert (operator.get("alarm-channel"), operator.get("cuts")) == (-1, 7)
    operator.shell("halcmd unlinkp in-work.sel1; halcmd setp in-work.sel1 1")
    operator.run("G90 G0 X0 Z0", *holes(1, 2)[1:])
    assert operator.stopped_at() == pytest.approx((1, -4), abs=0.01)
    assert operator.get("alarm-kinds") == MISSING_TOOL
