"""Turns NASA's mill.mat into a campaign."""

from __future__ import annotations

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from flank.campaign.contents import Campaign, Recording
from flank.campaign.writer import CampaignWriter, check_is_new, write_samples
from flank.errors import FlankError
from flank.recordings.source import reading
from flank.signals import Channel, Context, CutLength, Setup, Trigger

CREDIT = (
    "The Berkeley face-milling data: A. Agogino and K. Goebel, BEST Lab, UC Berkeley; "
    "NASA Ames Prognostics Data Repository, 2007."
)
SIGNALS = ("smcAC", "smcDC", "vib_table", "vib_spindle", "AE_table", "AE_spindle")
SETTINGS = {"minutes": "time", "depth_mm": "DOC", "feed_mm_per_rev": "feed"}
MATERIALS = {1: "cast iron", 2: "steel"}
SETUP = Setup(
    250.0,
    tuple(map(Channel, SIGNALS[:5])),  # those that flank's accuracy is measured on
    CutLength(samples=5120),
    Trigger("smcDC", 2.5),
    (*map(Context, SETTINGS), Context("material", tuple(MATERIALS.values()))),
)
WEAR_LIMIT_MM = 0.5


def import_nasa_milling(mat: str | PathLike[str], out: str | PathLike[str]) -> Campaign:
    """Write each run as a recording, and each case as a tool. Faulty runs are kept as they are."""
    from scipy.io import loadmat

    with reading(mat, "NASA's mill.mat"), Path(mat).open("rb") as file:
        mill = loadmat(file, squeeze_me=True).get("mill", np.empty(0))
        fields = ("case", "run", "VB", "material", *SETTINGS.values(), *SIGNALS)
        if missing := [name for name in fields if name not in (mill.dtype.names or ())]:
            raise FlankError(f"is not NASA's mill.mat: it has no mill.{missing[0]}")
        runs = sorted(mill.flat, key=lambda run: (run["case"], run["run"]))
        rows = tuple(_row(run, Path(out)) for run in runs)
        signals = [np.column_stack([run[name] for name in SIGNALS]) for run in runs]
    check_is_new(Path(out))
    for row, samples in zip(rows, signals, strict=True):
        write_samples(row.path, SIGNALS, samples)
    return CampaignWriter(Campaign(Path(out), SETUP, rows, WEAR_LIMIT_MM), [CREDIT]).campaign


def _row(run: Any, folder: Path) -> Recording:
    tool = f"case{int(run['case']):02}"
    file = f"{tool}/run{int(run['run']):02}.csv"
    wear = None if math.isnan(run["VB"]) else float(run["VB"])
    settings = {name: float(run[field]) for name, field in SETTINGS.items()}
    context = settings | {"material": MATERIALS[int(run["material"])]}
    return Recording(tool, file, folder / file, wear_mm=wear, context=context)
