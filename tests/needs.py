"""What some tests need from outside the checkout. Missing, it skips them, or fails them in CI."""

import importlib.util
import os
import runpy
import shutil
import types
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
DATA = Path(os.environ.get("FLANK_DATA", ROOT.parent / "shared" / "data"))


def require(present, what):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"needs {what}")


def data(name):
    """A file or folder of the public data sets."""
    require((DATA / name).exists(), f"{name} in FLANK_DATA")
    return DATA / name


def program(name):
    require(shutil.which(name), f"the program {name}")
    return shutil.which(name)


def package(name):
    require(importlib.util.find_spec(name), f"the package {name}")
    return importlib.import_module(name)


def script(path):
    """One of the project's scripts, as a module."""
    return types.SimpleNamespace(**runpy.run_path(str(ROOT / path)))
