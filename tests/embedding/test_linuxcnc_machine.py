"""flank.hal in a whole simulated machine. Most tests share one, since it takes seconds to start."""

import re
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

import flank
from embedding.hal import ADVICE, as_text, wait_until
from embedding.shop import PERIOD_S, Operator
from random_models import random_parts

FEED = "G1 Z-1000 F120"
TAP_MM_S = 10
TAP = f"Z-3 R0 P0.05 F{60 * TAP_MM_S}"
OVERRIDES = ["M48", "M50 P0", "M53 P0", "M52 P1", "M49", "M51 P0"]
NO_PIN_STOPS = ["M49", "M53 P0"]
BREAKAGE, NO_TRIGGER = 18, 20


@pytest.fixture(scope="module")
def running(new_machine, simulated, tmp_path_factory):
    machine = new_machine(tmp_path_factory.mktemp("machine")).use(flank.load(simulated.model))
    samples = np.fromfile(simulated.samples, "<f4").reshape(-1, 4)
    (machine.folder / "idle").write_text(as_text(samples[:1]))
    (machine.folder / "sound").write_text(as_text(samples[:7400]))
    (machine.folder / "broken").write_text(as_text(np.vstack([samples[:3000], samples[:500]])))
    untriggered = samples[:7400].copy()
    untriggered[:, 0] /= 100
    (machine.folder / "untriggered").write_text(as_text(untriggered))
    with Operator(machine) as operator:
        yield operator


@pytest.fixture
def operator(running):
    running.reset()
    return running


def drill(operator, recording):
    operator.mdi(FEED)
    wait_until(lambda: operator.get("motion-type") == 2)
    operator.acquire(recording)


def advice(operator):
    return ADVICE[int(operator.get("advice"))]


def fresh(operator, tool, holes=0):
    operator.change_tool(tool)
    operator.press("fresh-edge")
    for _ in range(holes):
        drill(operator, "sound")
        operator.reset()


def test_a_breakage_stops_the_feed_until_acknowledged(operator):
    fresh(operator, 1)
    operator.mdi("G0 Z9000")
    wait_until(lambda: operator.get("motion-type") == 1)
    operator.acquire("sound")
    assert operator.get("cuts") == 0
    operator.reset()
    drill(operator, "sound")
    assert operator.get("cuts") == 1
    operator.acquire("broken")
    operator.stopped_at()
    operator.press("acknowledge")
    wait_until(lambda: not operator.stands())


@pytest.mark.parametrize("button", ["relearn", "fresh-edge"])
def test_a_broken_tool_is_due_until_the_operator_says_otherwise(operator, button):
    fresh(operator, 1, holes=1)
    drill(operator, "broken")
    operator.reset()
    drill(operator, "sound")
    assert (advice(operator), operator.get("reason")) == ("change", BREAKAGE)
    operator.acquire("broken")
    operator.stopped_at()
    operator.press(button)
    assert (operator.get("change-tool"), operator.stands()) == (False, True)
    operator.reset()
    drill(operator, "sound")
    assert (advice(operator), operator.get("cuts")) == ("continue", 5 if button == "relearn" else 1)


def test_a_trigger_that_does_not_fire_gives_unknown_until_it_does(operator):
    fresh(operator, 1, holes=1)
    drill(operator, "untriggered")
    assert (advice(operator), operator.get("reason")) == ("unknown", NO_TRIGGER)
    assert not operator.get("feed-inhibit")
    operator.acquire("sound")
    assert (advice(operator), operator.get("cuts")) == ("continue", 3)


def test_a_refused_limit_is_explained_and_the_models_own_holds(operator):
    fresh(operator, 1, holes=1)
    own = operator.get("remaining-cuts")
    for limit, ending in [(100, "holds. Was 0.1 meant?"), (1e9, "holds"), (-1, "holds")]:
        operator.set("limit", 0.001)
        wait_until(lambda: operator.get("change-tool") and not operator.get("limit-refused"))
        operator.set("limit", limit)
        message = operator.next_message()
        assert message.startswith(f"flank: flank.0.limit: {limit:g} is ")
        assert message.endswith(ending)
        assert (operator.get("limit-refused"), advice(operator)) == (True, "continue")
        assert operator.get("remaining-cuts") == own
    operator.wait_periods(300)
    operator.set("limit", 0)
    assert not operator.messages()


def test_a_reading_moves_the_estimate_unless_it_is_refused(operator):
    fresh(operator, 1, holes=1)
    own = operator.get("estimate")
    for reading in ("nan", -1, 9):
        operator.signal("flank-reading", reading)
        operator.press("measured")
        assert (operator.get("reading-refused"), operator.get("estimate")) == (True, own)
        assert operator.next_message().endswith(f"{reading} mm was refused: it is implausible")
    operator.signal("flank-reading", 2 * own)
    operator.press("measured")
    assert not operator.get("reading-refused")
    assert own < operator.get("estimate") < 2 * own


def test_a_bridge_that_stops_is_a_fault_until_it_runs_and_is_acknowledged(operator):
    fresh(operator, 1, holes=1)
    (bridge,) = re.findall(r"flank-bridge +(\d+)", operator.shell("halcmd show comp"))
    operator.shell(f"kill -STOP {bridge}")
    try:
        assert "flank-bridge has stopped" in operator.next_message()
        operator.press("acknowledge")
        operator.press("fresh-edge")
        assert all(map(operator.get, ["bridge-fault", "sensor-fault", "feed-inhibit"]))
        assert (advice(operator), operator.get("cuts")) == ("unknown", 1)
        operator.mdi("M49", "G0 X1000")
        wait_until(lambda: operator.get("motion-type"))
        assert operator.stopped_at()[0] < 0.1
    finally:
        operator.shell(f"kill -CONT {bridge}")
    wait_until(lambda: not operator.get("bridge-fault"))
    assert (advice(operator), operator.get("feed-inhibit")) == ("continue", True)


@pytest.mark.parametrize("feed", [FEED, "G95 G1 Z-1000 F0.2", "G93 G1 Z-1000 F0.1"])
def test_the_actual_feed_follows_the_override_and_a_pause(operator, feed):
    operator.mdi(feed)
    for command, share in [
        ("feedrate(0.7)", 0.7),
        ("auto(AUTO_PAUSE)", 0),
        ("feedrate(1)", 0),
        ("auto(AUTO_RESUME)", 1),
    ]:
        operator.do(command)
        wait_until(lambda share=share: abs(operator.get("actual-feed") - share) < 0.001)


def test_planned_ramps_rapids_and_dwells_are_no_change_of_feed(operator):
    moves = ["G1 Z-5 F3000", "X5", "G4 P0.02", "G0 Z0", "G95 G1 Z-2 F2", "G94 X0 F2000", "Z0"]
    operator.run("G61.1 G1 X0.5 F600", "G4 P0.01", *moves, "G64")
    operator.finish()
    path = operator.path()
    assert path.feed[np.argmax(path.x >= 0.5) :] == pytest.approx(1, abs=0.02)
    assert path.z.min() == -5


def test_a_slow_corner_is_an_override_that_ends_with_it(operator):
    operator.run("G64 P0.1 G1 X5 F3000", "Z-4", "G64 P0")
    operator.finish()
    path = operator.path()
    corner = (path.x > 4.9) & (path.z > -0.2) & (path.z < -0.05)
    speed = np.hypot(np.gradient(path.x), np.gradient(path.z)) / PERIOD_S
    assert path.feed[corner] == pytest.approx(speed[corner] / 50, abs=0.03)
    assert (path.feed[corner].max() < 0.7, path.feed[-1]) == (True, pytest.approx(1))


def test_flank_monitor_is_refused_the_state_that_linuxcnc_uses(operator):
    fresh(operator, 1)
    files = [operator.folder / "model.flank", "-", "--state", operator.folder / "flank.0.state"]
    command = [sys.executable, "-m", "flank", "monitor", *files]
    done = subprocess.run(command, input="", capture_output=True, text=True)
    assert done.returncode != 0
    assert "flank.0.state: in use" in done.stderr


@pytest.mark.parametrize(
    ("start", "lines"),
    [
        *(("run", [codes, FEED]) for codes in OVERRIDES),
        ("run", [f"M49 {FEED}", "G1 X5"]),
        ("run", ["M49", "G95 G1 Z-1000 F0.2"]),
        ("run", ["M49", "G18 G3 X0 Z0 I-500 F120"]),
        ("run", ["M49", "G81 Z-1000 R0 F120"]),
        ("run", ["M49", "G83 Z-1000 R0 Q500 F120"]),
        ("run", ["M49", "G86 Z-1000 R0 P1 F120"]),
        ("run", ["M49", FEED, "G84 Z-1010 R-1000"]),
        ("mdi", ["M49", FEED]),
        ("mdi", ["M49", FEED, "G84 Z-1010 R-1000"]),
        ("call", ["M49", FEED, "G0 Z0", "M48"]),
    ],
    ids=str,
)
def test_an_ordinary_feed_is_held_whatever_the_overrides(operator, start, lines):
    operator.fault_when("deep")
    getattr(operator, start)(*lines)
    stopped = operator.stopped_at()
    operator.do("auto(AUTO_PAUSE)", "auto(AUTO_STEP)")
    assert operator.stands()
    operator.do("auto(AUTO_RESUME)")
    assert operator.stands()
    assert operator.position() == stopped
    assert stopped[1] > -100

    operator.mend_sensor()
    operator.press("acknowledge")
    wait_until(lambda: operator.position() != stopped)


@pytest.mark.parametrize("start", ["run", "mdi"])
@pytest.mark.parametrize("feed", [FEED, "G95 G1 Z-1000 F0.2"])
def test_a_feed_that_no_pin_stops_is_paused_until_acknowledged_and_resumed(operator, start, feed):
    operator.fault_when("deep")
    getattr(operator, start)(*NO_PIN_STOPS, feed)
    operator.stopped_at()
    for button in ("AUTO_RESUME", "AUTO_STEP"):
        operator.do(f"auto({button})")
        assert operator.stopped_at()[1] > -100

    operator.mend_sensor()
    operator.press("acknowledge")
    assert operator.stands()
    operator.do("auto(AUTO_RESUME)")
    wait_until(lambda: not operator.stands())


def assert_unbroken(path, bottom):
    """Below the first half millimetre, one stroke down and one up, both at the full feed."""
    speed = np.diff(path.z) / PERIOD_S
    in_thread = (path.z[1:] < -0.5) & (path.z[1:] > bottom + 0.2)
    assert path.z.min() == bottom
    assert abs(speed[in_thread]) == pytest.approx(TAP_MM_S, rel=0.01)
    assert np.count_nonzero(np.diff(np.sign(speed[in_thread]))) == 1


@pytest.mark.parametrize(
    ("start", "lines", "fault"),
    [
        ("run", [f"G84 {TAP}", "X1000"], "deep"),
        ("run", ["M3", f"G84 {TAP}", "X1000"], "reversed"),
        ("run", ["M4", f"G74 {TAP}", "X1000"], "deep"),
        ("run", ["M49", f"G84 {TAP}", "X1000"], "deep"),
        ("run", [*NO_PIN_STOPS, f"G84 {TAP}", "X1000"], "deep"),
        ("mdi", [f"G84 {TAP}", "G0 X1000"], "deep"),
        ("call", ["M49", f"G84 {TAP}", "G80", "G0 X1000"], "deep"),
    ],
    ids=str,
)
def test_a_tap_comes_out_of_its_hole_before_the_machine_stops(operator, start, lines, fault):
    operator.fault_when(fault)
    getattr(operator, start)(*lines)
    wait_until(lambda: operator.get("feed-inhibit") and operator.position()[1] == 0)
    x, z = operator.stopped_at()
    assert (x < 500, z) == (True, 0)
    assert_unbroken(operator.path(), -3)


def test_the_next_tap_in_the_same_hole_does_not_start(operator):
    operator.fault_when("deep")
    operator.run("M3", f"G84 {TAP}", "Z-1000 F12")
    wait_until(lambda: operator.get("motion.program-line") == 3)
    assert operator.stopped_at()[1] > -1


def test_no_move_starts_during_an_alarm_but_the_axes_jog(operator):
    operator.fault_when("deep")
    operator.mdi(FEED)
    operator.stopped_at()
    for line in ("G0 Z5", FEED, "G84 Z-1000 R{z}"):
        operator.do("abort()")
        operator.finish()
        before = operator.position()
        operator.mdi("M49 M3", line.format(z=before[1]))
        wait_until(lambda: operator.get("motion-type"))
        assert operator.stopped_at() == pytest.approx(before, abs=1e-3)

    operator.do("abort()", "mode(MODE_MANUAL)", "teleop_enable(0)")
    operator.shell("halcmd setp joint.1.jog-enable 1; halcmd setp joint.1.jog-scale 1")
    operator.shell("halcmd setp joint.1.jog-counts 1")
    assert operator.stopped_at() == pytest.approx(before, abs=1e-3)
    operator.do("jog(JOG_INCREMENT, True, 1, 50, 2)")
    wait_until(lambda: operator.position()[1] == pytest.approx(before[1] + 2, abs=1e-3))


@pytest.mark.parametrize(
    ("lines", "end"),
    [
        (["G33 Z-4 K1", "G0 X1000"], -4),
        (["M49", "G33 Z-4 K1", "G0 X1000"], -4),
        ([*NO_PIN_STOPS, "G33 Z-4 K1", "G1 X1000 F120"], -4),
        (["G18 G76 P1 Z-4 I-1 J0.2 K1"], -4),
    ],
    ids=str,
)
def test_a_thread_that_follows_the_spindle_is_cut_to_its_end(operator, lines, end):
    operator.fault_when("deep")
    operator.run(*lines)
    wait_until(lambda: operator.get("feed-inhibit"))
    x, z = operator.stopped_at()
    path = operator.path()
    assert (abs(x) < 500, z) == (True, pytest.approx(end, abs=0.3))
    speed = np.diff(path.z)[(path.z[1:] < -1) & (path.z[1:] > -3)] / PERIOD_S
    assert abs(speed) == pytest.approx(10, rel=0.2)


def test_a_rigid_tap_comes_out_of_its_hole(operator):
    operator.set("inhibit-in", 1)  # its motion-type is 0, so it raises no alarm of its own
    operator.run("G33.1 Z-4 K1", "G0 X1000")
    wait_until(lambda: operator.path().z.min() <= -4)
    x, z = operator.stopped_at()
    operator.set("inhibit-in", 0)
    assert (x, z >= 0) == (0, True)


def test_another_feed_hold_still_works(operator):
    operator.mdi(FEED)
    wait_until(lambda: not operator.stands())
    operator.set("hold-in", 1)
    wait_until(operator.stands)
    operator.set("hold-in", 0)
    wait_until(lambda: not operator.stands())


def cuts_of(operator, tool):
    operator.change_tool(tool)
    return operator.get("cuts")


def test_fresh_edge_at_the_prompt_belongs_to_the_incoming_tool(operator):
    fresh(operator, 2, holes=1)
    fresh(operator, 1, holes=1)
    operator.ask_for_tool(2)
    operator.set("uncounted-cuts", 7)
    operator.press("fresh-edge")
    operator.set("uncounted-cuts", 0)
    operator.confirm_tool()
    operator.finish()
    assert [cuts_of(operator, tool) for tool in (2, 1)] == [7, 1]

    operator.ask_for_tool(2)
    operator.press("fresh-edge")
    operator.do("abort()")
    assert "renewed no tool" in operator.next_message()
    assert [cuts_of(operator, tool) for tool in (1, 2)] == [1, 7]


def test_pins_are_read_at_the_period_that_a_base_thread_leaves(machine):
    parts = random_parts(0, channels=1, samples=100, layers=(8,), context=())
    setup = replace(parts.setup, sample_rate_hz=1 / PERIOD_S)
    machine.use(flank.Model.build(replace(parts, setup=setup)))
    with Operator(machine, ARGUMENTS="model=model.flank") as operator:
        operator.shell("halcmd net z flank.0.channel.c0")
        operator.do("state(STATE_ESTOP_RESET)", "state(STATE_ON)")
        operator.mdi(FEED)
        wait_until(lambda: operator.position()[1] < -0.2 or operator.get("feed-inhibit"))
        assert not operator.get("feed-inhibit")
        assert not operator.messages()
