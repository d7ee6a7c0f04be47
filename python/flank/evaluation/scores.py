"""Figures and words from the estimates."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.describing import wording
from flank.evaluation.baselines import BASELINES, WITHOUT_SENSORS
from flank.evaluation.result import ScoredCut
from flank.training.validation import most_worn_third, rmse

CLEARLY = 0.9  # a smaller difference in error is within what another set of tools would change


def coverages(cuts: Sequence[ScoredCut]) -> tuple[float, float] | tuple[None, None]:
    """The share of points inside their intervals: of all, and of the most worn third."""
    low, measured, high = np.array([(cut.low, cut.measured, cut.high) for cut in cuts], float).T
    if np.isnan(high).all():
        return None, None
    inside = (low <= measured) & (measured <= high)
    return float(inside.mean()), float(inside[most_worn_third(measured)].mean())


def rmse_of(cuts: Sequence[ScoredCut]) -> float:
    return rmse(*np.array([(cut.estimate, cut.measured) for cut in cuts]).T)


def of_sensors(error: float, baselines: dict[str, float], target: str) -> str:
    """Whether the sensors beat the best of what needs none."""
    rival = min((name for name in WITHOUT_SENSORS if name in baselines), key=baselines.__getitem__)
    beat = "beat" if error < CLEARLY * baselines[rival] else "do not clearly beat"
    return (
        f"The sensors {beat} the counter: flank errs by {wording.error(error, target)}, and the "
        f"best estimate without them ({BASELINES[rival]}) by "
        f"{wording.error(baselines[rival], target)}."
    )
