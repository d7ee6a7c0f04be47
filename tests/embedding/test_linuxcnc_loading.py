"""Loading the component, and recording for it."""

import shutil
import subprocess
import sys

import numpy as np
import pytest

import flank
import needs
from embedding.hal import INTEGRATION, PATIENCE_S, Session, as_text, wait_until
from embedding.tools import run
from flank.recordings import read

PINS = "model=model.flank period=100000"
STREAM = "model=model.flank period=1000000 stream=0"


@pytest.fixture
def drills(machine, simulated):
    return machine.use(flank.load(simulated.model))


def attempt(machine, *lines, **options):
    return subprocess.run(
        machine.halrun(*lines, **options),
        cwd=machine.folder,
        capture_output=True,
        text=True,
        timeout=PATIENCE_S,
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("model=model.flank period=1000000", "at 10000 Hz, but pins in this thread give 1000 Hz"),
        (f"{STREAM} rate=5000", "model.flank: was trained at 10000 Hz, but the stream has 5000 Hz"),
        (STREAM, "give stream=NUMBER and rate=HZ together"),
        (f"{STREAM} rate=10000 block=15", "could not catch up"),
        ("model=model.flank", "give period="),
        ("period=100000", "give model="),
        ("model=absent period=100000", "absent: No such file"),
        ("model=test.hal period=100000", "test.hal: cannot be used as a flank model"),
        (f"{PINS} state=model.flank", "model.flank: cannot be used as the tools' state"),
        (f"{PINS} state=absent/state", "absent/state: cannot be written"),
        ("model=model.flank,model.flank period=100000 state=a,./a", "./a: is in use"),
        (f"{PINS} channels=a", "give model= or channels="),
        ("channels=a:a period=100000", "give up to 16 different names"),
        ("channels=a trigger=a period=100000", "trigger=a is not a channel and a threshold"),
        ("channels=a trigger=b:5 period=100000", "b is not one of channels="),
        (f"{PINS} tools=0", "tools=0 is not from 1 to 4096"),
        ("model=model.flank,model.flank period=100000 state=a,a", "cannot share the state a"),
        ("model=model.flank,model.flank period=100000 state=flank.1.state", "cannot share"),
    ],
)
def test_refuses_at_load(drills, arguments, cause):
    done = attempt(drills, f"loadrt flank {arguments}")
    assert done.returncode != 0
    assert cause in done.stderr
    assert (drills.folder / "model.flank").read_bytes() == drills.model.data
    left = {file.name for file in drills.folder.iterdir() if file.suffix != ".lock"}
    assert left == {"model.flank", "test.hal"}


@pytest.mark.parametrize(
    ("listed", "cause"),
    [
        ("1-4 none\n\n3 none", "tools.txt, line 3: tool 3 is listed twice"),
        ("1,2 none", "tools.txt, line 1: write tools from 1 and their model"),
        ("1 absent", "absent: No such file"),
        ("1 model.flank", "model.flank: has other channels or another rate"),
    ],
)
def test_refuses_a_magazine_with_the_place_and_cause(drills, listed, cause):
    (drills.folder / "tools.txt").write_text(listed)
    done = attempt(drills, "loadrt flank channels=a magazine=tools.txt period=100000")
    assert done.returncode != 0
    assert cause in done.stderr


def test_a_rounded_period_that_the_model_does_not_suit_is_refused_with_the_remedy(drills):
    threads = "loadrt threads name1=base period1=65000 name2=servo-thread period2=100000"
    done = attempt(drills, f"loadrt flank {PINS}", threads=threads)
    assert done.returncode != 0
    assert "7692.31 Hz, as its period is 130000 ns. Make SERVO_PERIOD 100000 and" in done.stderr


@pytest.mark.parametrize("name", ["kept", "links/link"])
def test_refuses_a_state_that_flank_monitor_uses(drills, name):
    (drills.folder / "links").mkdir()
    (drills.folder / "links" / "link").symlink_to("../kept")
    command = [sys.executable, "-m", "flank", "monitor", "model.flank", "-", "--raw"]
    with subprocess.Popen(
        [*command, "--state", "kept"], cwd=drills.folder, stdin=subprocess.PIPE
    ) as monitor:
        monitor.stdin.write(bytes(1 << 20))  # more than a pipe holds, so it has started to read
        monitor.stdin.flush()
        done = attempt(drills, f"loadrt flank {PINS} state={name}")
    assert done.returncode != 0
    assert f"{name}: is in use by another program" in done.stderr
    assert attempt(drills, f"loadrt flank {PINS} state={name}").returncode == 0
    assert (drills.folder / ".kept.lock").exists()


def test_a_link_to_a_state_that_is_yet_to_be_written_is_followed(drills):
    drills.state.symlink_to("kept")
    with drills.session("stream=0 rate=10000") as hal:
        hal.shell("halcmd start")
        hal.sampled(1)
    assert drills.state.is_symlink()
    assert {file.name for file in drills.folder.glob("*kept*")} == {"kept", ".kept.lock"}


def test_a_thread_of_another_period_is_a_sensor_fault(drills):
    wired = [f"setp flank.0.channel.{name} 0.01" for name in drills.model.setup.channel_names]
    lines = [f"loadrt flank {PINS}", *wired, "addf flank.0 servo-thread", "start", "loadusr -w sh"]
    with Session(drills.halrun(*lines), drills.folder) as hal:
        wait_until(lambda: hal.get("sensor-fault"))
    assert "of 100000 ns, but added to a thread of 1000000 ns" in hal.errors.read_text()


def test_each_spindle_has_its_own_model_pins_and_state(drills, real):
    shutil.copy(real.model, drills.folder / "real.flank")
    lines = ["loadrt flank model=model.flank,real.flank period=1000000 stream=0 rate=10000"]
    lines += ["addf flank.0 servo-thread", "addf flank.1 servo-thread", "setp flank.0.gate 0"]
    with Session(drills.halrun(*lines, "start", "loadusr -w sh"), drills.folder) as hal:
        wait_until(lambda: hal.get("flank.1.feed-inhibit"))  # its channels are not wired
        assert np.isnan(hal.get("flank.1.channel.thrust"))
        assert not hal.get("flank.0.feed-inhibit")
    assert {file.name for file in drills.folder.glob("*.state")} == {
        "flank.0.state",
        "flank.1.state",
    }


def test_a_hanging_disk_holds_nothing_up_and_loses_nothing(machine, build, simulated):
    sources = [
        INTEGRATION / name for name in ("feed.c", "files.c", "magazine.c", "saver.c", "spindle.c")
    ]
    sources += [
        needs.ROOT / "tests" / "embedding" / "stalling_disk.c",
        build / "cpp" / "libflank.a",
    ]
    folders = [INTEGRATION, needs.ROOT / "cpp" / "include", "/usr/include/linuxcnc"]
    flags = [*(f"-I{folder}" for folder in folders), "-DRTAPI", "-D_GNU_SOURCE", "-pthread", "-lm"]
    run("cc", *sources, *flags, "-o", machine.folder / "program")
    run(machine.folder / "program", *simulated, machine.state, timeout=PATIENCE_S)


def test_exports_only_what_linuxcnc_looks_for(machine):
    symbols = run("nm", "--dynamic", "--defined-only", "--just-symbols", machine.sandbox[1]).split()
    assert "rtapi_app_main" in symbols
    assert all(symbol.startswith(("rtapi_app_", "rtapi_info_")) for symbol in symbols)


@pytest.mark.parametrize("depth", [10_000, 3])
def test_flank_reads_what_record_wrote_unless_samples_were_lost(machine, drilling, depth):
    samples = drilling.read(drilling.recordings[1])
    (machine.folder / "rows").write_text(as_text(samples))
    shutil.copy(INTEGRATION / "record", machine.folder)
    (machine.folder / "operator").write_text(
        "until grep -q Recording said; do sleep 0.01; done; halcmd setp streamer.0.enable 1\n"
        "until [ $(halcmd getp streamer.0.empty) = TRUE ]; do sleep 0.01; done\n"
    )
    command = machine.halrun(
        "loadrt streamer depth=1000 cfg=ff",
        f"loadrt sampler depth={depth} cfg=ff",
        *(f"net signal{i} streamer.0.pin.{i} sampler.0.pin.{i}" for i in range(2)),
        *(f"addf {name}.0 servo-thread" for name in ("streamer", "sampler")),
        "setp streamer.0.enable 0",
        "loadusr -w halstreamer rows",
        "start",
        "loadusr -w sh",
    )
    with Session(command, machine.folder) as hal:
        record = "sh -c 'touch said; sh operator | ./record hole.txt >said; echo $?'"
        status = int(hal.shell(record))
        recorded = (machine.folder / "hole.txt").read_bytes()
        assert int(hal.shell("sh -c './record hole.txt </dev/null; echo $?'")) != 0
    assert (machine.folder / "hole.txt").read_bytes() == recorded

    if depth < len(samples):
        assert status == 1
        with pytest.raises(flank.FlankError, match="overrun"):
            read(machine.folder / "hole.txt", drilling.setup)
    else:
        assert status == 0
        signals = read(machine.folder / "hole.txt", drilling.setup)
        first = np.argmax(signals.any(axis=1)) - np.argmax(samples.any(axis=1))
        np.testing.assert_allclose(signals[first : first + len(samples)], samples, atol=1e-6)


def test_record_keeps_the_true_rate_of_a_thread_that_was_rounded(machine):
    (machine.folder / "shop" / "drill").mkdir(parents=True)
    (machine.folder / "shop" / "drill").chmod(0o777)
    shutil.copy(INTEGRATION / "record", machine.folder)
    lines = [
        "loadrt sampler depth=10000 cfg=f",
        "loadrt siggen",
        "addf siggen.0.update servo-thread",
    ]
    lines += ["net wave siggen.0.sine sampler.0.pin.0", "start", "loadusr -w sh"]
    threads = "loadrt threads name1=base period1=325000 name2=servo-thread period2=1000000"
    with Session(machine.halrun(*lines, threads=threads), machine.folder) as hal:
        assert int(hal.shell("sh -c './record early.txt </dev/null; echo $?'")) == 1
        hal.shell("halcmd addf sampler.0 servo-thread")
        hal.shell("sh -c 'sleep 1 | ./record shop/drill/1.txt'")
    assert "sampler.0 is in no thread" in hal.errors.read_text()
    assert not (machine.folder / "early.txt").exists()
    run(sys.executable, "-m", "flank", "init", machine.folder / "shop")
    setup = flank.load_campaign(machine.folder / "shop").setup
    assert setup.sample_rate_hz == pytest.approx(1e9 / 975_000, rel=1e-4)
    assert "overrun" not in setup.channel_names
