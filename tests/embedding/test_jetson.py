"""The Jetson build under emulation, which shows that it is right and says nothing of its speed."""

import re
import zipfile

import pytest

import needs
from embedding.tools import assert_same_lines, libraries_needed, run, toolchain

GLIBC = {"libc.so.6", "libm.so.6", "libpthread.so.0", "librt.so.1", "ld-linux-aarch64.so.1"}


@pytest.fixture(scope="module")
def jetson(once):
    toolchain("cross"), toolchain("python")

    def make(folder):
        run(needs.ROOT / "integrations" / "jetson" / "build", "--python", folder)
        (wheel,) = folder.glob("flank-*-cp310-cp310-linux_aarch64.whl")
        with zipfile.ZipFile(wheel) as archive:
            archive.extractall(folder / "wheel")

    return once("jetson", make)


@pytest.fixture(scope="module")
def emulated():
    """Runs a program on a Nano's processor, with glibc 2.17."""
    sysroot = toolchain("cross") / "aarch64-conda-linux-gnu" / "sysroot"
    qemu = [needs.program("qemu-aarch64"), "-cpu", "cortex-a57", "-L", sysroot]
    return lambda *command, **options: run(*qemu, *command, **options)


@pytest.mark.parametrize(
    "pattern", ["lib/libflank.so", "bin/control_loop", "bin/flank_bench", "wheel/flank/*.so"]
)
def test_needs_nothing_but_the_glibc_of_a_nano(jetson, pattern):
    (binary,) = jetson.glob(pattern)
    headers = run(needs.program("readelf"), "--file-header", "--version-info", binary)
    assert "AArch64" in headers
    assert libraries_needed(binary) <= GLIBC
    versions = re.findall(r"Name: GLIBC_(\S+)", headers)
    assert max(tuple(map(int, version.split("."))) for version in versions) <= (2, 27)


@pytest.mark.parametrize("tool", ["real", "simulated"])
def test_replays_a_tool_as_this_machine_does(jetson, emulated, control_loop, request, tool):
    replay = request.getfixturevalue(tool)
    assert_same_lines(emulated(jetson / "bin" / "control_loop", *replay), control_loop(replay))


def test_python_package_replays_a_real_tool(jetson, emulated, control_loop, real):
    python = [toolchain("python") / "bin" / "python3.10", "-B"]
    environment = {"PYTHONPATH": str(jetson / "wheel"), "OPENBLAS_NUM_THREADS": "1"}
    kernels = emulated(*python, "-c", "import flank; print(*flank.kernel_sets())", env=environment)
    assert kernels.split() == ["neon", "portable"]
    printed = emulated(*python, needs.ROOT / "examples" / "control_loop.py", *real, env=environment)
    assert_same_lines(printed, control_loop(real))


def test_wheel_holds_nothing_of_the_c_library(jetson):
    names = [file.relative_to(jetson / "wheel") for file in (jetson / "wheel").rglob("*")]
    assert all(re.fullmatch(r"flank(-.*\.dist-info)?", name.parts[0]) for name in names)
    assert not [name for name in names if re.search(r"libflank|\.(h|pc|cmake)$", name.name)]


def test_benchmark_runs_on_the_neon_kernels(jetson, emulated):
    assert "neon" in emulated(jetson / "bin" / "flank_bench", 2)
