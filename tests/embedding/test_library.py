"""The runtime installs and links like any other C library."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pytest

import flank
import needs
from embedding.tools import assert_same_lines, cmake_build, libraries_needed, run, toolchain

CONSUMER = Path(__file__).parent / "consumer"
C_LIBRARIES = {"libc.so.6", "libm.so.6"}
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic-errors"]


@pytest.fixture(scope="module")
def prefix(build, tmp_path_factory):
    """Installed in one place, then moved to another."""
    folder = tmp_path_factory.mktemp("prefix")
    run("cmake", "--install", build, "--component", "library", "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def check(simulated):
    """Runs a consumer, and compares its estimates with those from Python."""
    monitor = flank.Monitor(flank.load(simulated.model))
    monitor.new_tool("T1")
    events = monitor.feed(np.fromfile(simulated.samples, "<f4").reshape(-1, 4))
    expected = "".join(f"{event.estimate:.7f}\n" for event in events)
    model = simulated.model.read_bytes()

    def check(program, shared):
        printed = run(program, len(model), input=model + simulated.samples.read_bytes())
        assert_same_lines(printed, expected)
        assert ("libflank.so.0" in libraries_needed(program)) == shared

    return check


def test_installs_only_the_library(prefix):
    assert {str(file.relative_to(prefix)) for file in prefix.rglob("*") if file.is_file()} == {
        "include/flank.h",
        "lib/libflank.a",
        "lib/libflank.so",
        "lib/libflank.so.0",
        f"lib/libflank.so.{flank.__version__}",
        "lib/cmake/flank/flankConfig.cmake",
        "lib/cmake/flank/flankConfig-release.cmake",
        "lib/cmake/flank/flankConfigVersion.cmake",
        "lib/pkgconfig/flank.pc",
    }


def assert_proper_libraries(folder):
    header = (needs.ROOT / "cpp" / "include" / "flank.h").read_text()
    declared = set(re.findall(r"^FLANK_API [^(]*?(\w+)\(", header, re.MULTILINE))
    for library, table in (("libflank.so", "--dynamic"), ("libflank.a", "--extern-only")):
        symbols = run(needs.program("nm"), table, "--defined-only", folder / library)
        assert set(re.findall(r"^\w+ \w (\S+)", symbols, re.MULTILINE)) == declared
    assert libraries_needed(folder / "libflank.so") <= C_LIBRARIES
    assert "BIND_NOW" in run("readelf", "-d", folder / "libflank.so")


def test_exports_the_header_and_needs_only_the_c_library(prefix):
    assert_proper_libraries(prefix / "lib")


@pytest.mark.parametrize("shared", [True, False])
@pytest.mark.parametrize(
    ("compiler", "standard", "source"),
    [("cc", "c99", "consumer.c"), ("c++", "c++11", "consumer.cpp")],
)
def test_pkg_config(prefix, check, tmp_path, compiler, standard, source, shared):
    environment = {**os.environ, "PKG_CONFIG_PATH": str(prefix / "lib" / "pkgconfig")}
    query = [
        "--cflags",
        "--libs",
        f"flank = {flank.__version__}",
        *([] if shared else ["--static"]),
    ]
    flags = shlex.split(run(needs.program("pkg-config"), *query, env=environment))
    flags.append(f"-Wl,-rpath,{prefix}/lib" if shared else "-static")
    program = tmp_path / "consumer"
    run(compiler, f"-std={standard}", *STRICT, CONSUMER / source, *flags, "-o", program)
    check(program, shared)


@pytest.mark.parametrize(("language", "suffix"), [("C", "c"), ("CXX", "cpp")])
def test_find_package(prefix, check, tmp_path, language, suffix):
    cmake_build(CONSUMER, tmp_path, f"-DLANGUAGES={language}", f"-DCMAKE_PREFIX_PATH={prefix}")
    check(tmp_path / f"flank_{suffix}", shared=True)
    check(tmp_path / f"flank_static_{suffix}", shared=False)


def test_add_subdirectory_leaves_the_host_project_as_it_was(check, tmp_path):
    options = [f"-DFLANK_SOURCE={needs.ROOT}", "-DCMAKE_EXPORT_COMPILE_COMMANDS=ON"]
    options += ["-DCMAKE_C_FLAGS=", "-DCMAKE_CXX_FLAGS="]
    for languages, suffix in (("C", "c"), ("C;CXX", "cpp")):
        cmake_build(CONSUMER, tmp_path, f"-DLANGUAGES={languages}", *options)
        check(tmp_path / f"flank_{suffix}", shared=True)
        check(tmp_path / f"flank_static_{suffix}", shared=False)
    assert libraries_needed(tmp_path / "flank_static_c") <= C_LIBRARIES

    assert "CMAKE_BUILD_TYPE:STRING=\n" in (tmp_path / "CMakeCache.txt").read_text()
    for unit in json.loads((tmp_path / "compile_commands.json").read_text()):
        flags = {word for word in shlex.split(unit["command"]) if re.match("-[^Ioc]", word)}
        if Path(unit["file"]).stem == "consumer":
            assert flags <= {"-std=gnu99", "-std=gnu++11"}
        else:
            assert "-O3" in flags
    run("cmake", "--install", tmp_path, "--prefix", tmp_path / "installed")
    assert not (tmp_path / "installed").exists()


def test_builds_with_the_compiler_and_cmake_of_a_stock_jetson_nano(check, tmp_path):
    programs = toolchain("stock") / "bin"
    cmake, prefix = programs / "cmake", tmp_path / "prefix"
    compilers = [
        f"-DCMAKE_{language}_COMPILER={programs}/x86_64-conda-linux-gnu-{name}"
        for language, name in (("C", "gcc"), ("CXX", "g++"))
    ]
    options = [f"-DFLANK_{option}=ON" for option in ("EXAMPLES", "BENCH", "WERROR")]
    options += [f"-DCMAKE_INSTALL_PREFIX={prefix}", "-DCMAKE_INSTALL_LIBDIR=lib"]
    built = cmake_build(needs.ROOT, tmp_path / "flank", *compilers, *options, cmake=cmake)
    run(cmake, "--build", built, "--target", "install")
    shutil.rmtree(built)
    assert_proper_libraries(prefix / "lib")

    options = ["-DLANGUAGES=C", f"-DCMAKE_PREFIX_PATH={prefix}"]
    consumer = cmake_build(CONSUMER, tmp_path / "consumer", *compilers, *options, cmake=cmake)
    check(consumer / "flank_c", shared=True)
    check(consumer / "flank_static_c", shared=False)
