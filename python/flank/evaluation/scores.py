"""Figures and words from the estimates and the advice."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.describing import wording
from flank.evaluation.baselines import BASELINES, WITHOUT_SENSORS
from flank.evaluation.lives import ToolRun
from flank.evaluation.result import AdviceScore, Policy, ScoredCut
from flank.training.validation import most_worn_third

_CLEARLY = 0.9  # a smaller difference in error is within what another set of tools would change


def coverages(cuts: Sequence[ScoredCut]) -> tuple[float, float] | tuple[None, None]:
    """The share of points inside their intervals: of all, and of the most worn third."""
    low, measured, high = np.array([(cut.low, cut.measured, cut.high) for cut in cuts], float).T
    if np.isnan(high).all():
        return None, None
    inside = (low <= measured) & (measured <= high)
    return float(inside.mean()), float(inside[most_worn_third(measured)].mean())


def score_advice(runs: Sequence[ToolRun]) -> AdviceScore | None:
    """Over the tools that reached the limit. One never told to change runs into it."""
    ended = [(run.life, run.change_at or run.life) for run in runs if run.life]
    if not ended:
        return None
    lives, changes = np.array(ended).T

    def policy(cuts_made: np.ndarray | int) -> Policy:
        used = np.minimum(cuts_made, lives) / lives
        return Policy(float(used.mean()), int(np.count_nonzero(used == 1)))

    advised = policy(changes)
    # Stop one cut short of the first tool that would be one overrun too many.
    count = int(np.append(np.sort(lives) - 1, lives.max())[advised.overruns])
    return AdviceScore(len(ended), advised, policy(count), count)


def verdict(error: float, baselines: dict[str, float], target: str) -> str:
    """Whether the sensors beat the counter, and whatever else needs none."""
    counter = baselines["counter"]
    figures = f"flank errs by {wording.error(error, target)}, "
    figures += f"the counter by {wording.error(counter, target)}"
    rival = min((name for name in WITHOUT_SENSORS if name in baselines), key=baselines.__getitem__)
    if rival == "context":
        figures += f", and a {BASELINES[rival]} by {wording.error(baselines[rival], target)}"
    if error < _CLEARLY * baselines[rival]:
        return f"The sensors beat the counter: {figures}."
    if error < _CLEARLY * counter:
        return f"flank beats the counter, but the sensors add little or nothing: {figures}."
    return f"The sensors do not clearly beat the counter: {figures}."
