"""Turns NASA's mill.mat into a campaign.

The data is the Berkeley face-milling set: A. Agogino and K. Goebel, BEST Lab, UC Berkeley, in the
NASA Ames Prognostics Data Repository, 2007.
"""

from __future__ import annotations

import math
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from flank.campaign.contents import Campaign
from flank.campaign.writer import CampaignWriter
from flank.errors import FlankError
from flank.recordings.source import reading
from flank.signals import Channel, Context, CutLength, Setup, Trigger

CHANNELS = ("smcAC", "smcDC", "vib_table", "vib_spindle", "AE_table", "AE_spindle")
SETTINGS = {"minutes": "time", "depth_mm": "DOC", "feed_mm_per_rev": "feed"}
MATERIALS = {1: "cast iron", 2: "steel"}
SETUP = Setup(
    250.0,
    tuple(map(Channel, CHANNELS)),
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
        fields = ("case", "run", "VB", "material", *SETTINGS.values(), *CHANNELS)
        if missing := [name for name in fields if name not in (mill.dtype.names or ())]:
            raise FlankError(f"is not NASA's mill.mat: it has no mill.{missing[0]}")
        runs = [_run(run) for run in sorted(mill.flat, key=lambda run: (run["case"], run["run"]))]
    writer = CampaignWriter(Campaign(Path(out), SETUP, wear_limit_mm=WEAR_LIMIT_MM))
    for run in runs:
        writer.add(**run, stem="run")
    return writer.campaign


def _run(run: Any) -> dict[str, Any]:
    context = {name: float(run[field]) for name, field in SETTINGS.items()}
    return {
        "tool": f"case{int(run['case']):02}",
        "samples": np.column_stack([run[name] for name in CHANNELS]),
        "context": context | {"material": MATERIALS[int(run["material"])]},
        "wear_mm": None if math.isnan(run["VB"]) else float(run["VB"]),
    }
