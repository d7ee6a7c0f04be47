import fcntl
import os
import subprocess
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

import flank
import needs
from embedding.hal import Machine
from embedding.tools import cmake_build, run
from flank.simulate import drill_holes, simulate

UNSEEN = {"drill03", "drill04"}
LINUXCNC_HEADER = Path("/usr/include/linuxcnc/hal.h")


class Replay(NamedTuple):
    """The arguments of the control loop."""

    model: Path
    samples: Path


@pytest.fixture(scope="session")
def once(tmp_path_factory):
    """Fills a named folder once, however many processes share the tests."""
    root = tmp_path_factory.getbasetemp()
    root = root.parent if "PYTEST_XDIST_WORKER" in os.environ else root

    def made(name, make):
        folder = root / f"once-{name}"
        folder.mkdir(exist_ok=True)
        with (folder / "lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if not (folder / "complete").exists():
                make(folder)
                (folder / "complete").touch()
        return folder

    return made


@pytest.fixture(scope="session")
def build(once):
    """A build for this machine, with the LinuxCNC component where that can be built."""
    linuxcnc = LINUXCNC_HEADER.exists()
    options = ["-DFLANK_EXAMPLES=ON", "-DFLANK_WERROR=ON", f"-DFLANK_LINUXCNC={linuxcnc}"]
    options.append("-DCMAKE_INSTALL_LIBDIR=lib")
    return once("build", lambda folder: cmake_build(needs.ROOT, folder, *options))


@pytest.fixture(scope="session")
def simulated(once):
    """A model of simulated drills, and the first holes of another."""

    def make(folder):
        flank.train(simulate(folder / "campaign", tools=4, holes=20)).save(folder / "model.flank")
        np.vstack([hole.samples for hole in drill_holes(drill=4, holes=4)]).tofile(folder / "raw")

    folder = once("simulated", make)
    return Replay(folder / "model.flank", folder / "raw")


@pytest.fixture(scope="session")
def drilling():
    """The real drills, their samples taken as 1 ms apart: one to a servo period."""
    campaign = flank.load_campaign(needs.data("drilling"))
    return replace(campaign, setup=replace(campaign.setup, sample_rate_hz=1000.0))


@pytest.fixture(scope="session")
def real(once, drilling):
    """A model of real drills, and the whole life of another, which ends in a breakage."""

    def make(folder):
        model = flank.train(drilling.only(set(drilling.tools) - UNSEEN))
        model.save(folder / "model.flank")
        idle = np.tile(model.sections["idle.level"], (20, 1))
        holes = [drilling.read(recording) for recording in drilling.only("drill03").recordings]
        stream = np.vstack([part for hole in holes for part in (hole, idle)])
        stream.astype("<f4").tofile(folder / "raw")

    folder = once("real", make)
    return Replay(folder / "model.flank", folder / "raw")


@pytest.fixture(scope="session")
def control_loop(build):
    """What the C example prints on this machine."""
    return lambda replay: run(build / "examples" / "control_loop", *replay)


@pytest.fixture(scope="session")
def new_machine(request):
    """Makes a machine of a folder."""
    needs.program("halrun")
    needs.require(LINUXCNC_HEADER.exists(), "linuxcnc-uspace-dev")
    module = request.getfixturevalue("build") / "integrations" / "linuxcnc" / "flank.so"
    folder = request.getfixturevalue("tmp_path_factory").mktemp("sandbox")
    command = [*Machine(module, folder).sandbox, "true"]
    tried = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    needs.require(tried.returncode == 0, f"namespaces to run LinuxCNC in: {tried.stderr}")
    return partial(Machine, module)


@pytest.fixture
def machine(new_machine, tmp_path):
    return new_machine(tmp_path)
