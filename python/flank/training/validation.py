"""Estimates for tools that a fit never saw, and the intervals that their errors call for."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtri, stdtrit

from flank.campaign.cuts import Progress as Progress
from flank.model.notes import Notes
from flank.model.parts import Calibration
from flank.network import Array, Network
from flank.training.dataset.examples import Examples, Mask, Target

MIN_TOOLS = 3  # a tool left out must leave two, or nothing was learned of how tools differ
COVERAGE = 0.9
_TABLE_ROWS = 9


@dataclass(frozen=True)
class Learned:
    """What a recipe makes. `left_out` has each cut's estimate by a fit that never saw its tool."""

    network: Network
    calibration: Calibration
    fewest_tools: int  # that it takes to validate
    left_out: Array | None = None
    notes: Notes = field(default_factory=Notes)


def silent(description: str, done: int, total: int) -> None:
    """The progress callback of a caller who gave none."""


def leave_tools_out(
    examples: Examples, estimate: Callable[[Examples, Examples], Array], progress: Progress
) -> Array | None:
    """Gather `estimate(training, left_out)`, a row a cut; NaN for a tool with no measurement."""
    if len(examples.measured_tools) < MIN_TOOLS:
        return None
    folds = list(examples.folds())
    parts = []
    for done, fold in enumerate(folds):
        progress("Validating on left-out tools", done, len(folds))
        parts.append(estimate(examples[~fold], examples[fold]))
    progress("Validating on left-out tools", len(folds), len(folds))
    estimates = np.full((len(examples), *parts[0].shape[1:]), np.nan)
    for fold, part in zip(folds, parts, strict=True):
        estimates[fold] = part
    return estimates


def bounded(estimates: Array, target: Target) -> Array:
    return np.clip(estimates, 0, 1 if target == "life_used" else np.inf)


def rmse(estimates: Array, measured: Array) -> float:
    """Over the measured points."""
    return float(np.sqrt(np.mean((estimates - measured)[~np.isnan(measured)] ** 2)))


def run_in_cuts(examples: Examples, left_out: Array) -> float:
    """How many cuts before the first a straight line through a tool's estimates reaches zero."""
    starts = []
    for tool in examples.measured_tools:
        own = examples.tools == tool
        if np.count_nonzero(own) > 2:
            per_cut, start = np.polyfit(examples.numbers[own], left_out[own], 1)
            starts.append(start / per_cut if per_cut > 0 else 0)
    return float(np.clip(np.median(starts or 0), 0, examples.numbers.max()))


def most_worn_third(measured: Array) -> Mask:
    return measured >= np.quantile(measured, 2 / 3)


def interval_table(examples: Examples, left_out: Array) -> Array:
    """Rows of (estimate, low, high), from the errors at the measured points of left-out tools.

    Errors are taken to grow as (estimate + mean) ** power, with the likeliest power from 0 to 1.
    """
    known = ~np.isnan(examples.measured)
    estimates = bounded(left_out[known], examples.target)
    errors = examples.measured[known] - estimates
    mean = float(np.nanmean(examples.labels))

    def growth(at: Array, power: float) -> Array:
        return np.power(at / mean + 1, power)

    def unlikeliness(power: float) -> float:  # of Laplace errors, which one odd tool sways less
        widths = growth(estimates, power)
        return float(np.mean(np.abs(errors) / widths) * np.exp(np.log(widths).mean()))

    power = min(np.linspace(0, 1, 5), key=unlikeliness)
    tail = (1 - COVERAGE) / 2
    relative = errors / growth(estimates, power)
    below, above = np.quantile(relative, [tail, 1 - tail], method="weibull")
    # Any regression underrates its most worn cuts, and those are where the advice matters.
    worn = most_worn_third(examples.measured[known])
    above = max(above, np.quantile(relative[worn], 1 - tail, method="weibull"))
    # One tool's errors go together, so the sample is as small as the number of tools.
    caution = stdtrit(len(examples.measured_tools), tail) / ndtri(tail)
    at = np.linspace(0, max(estimates.max(), np.nanmax(examples.labels)), _TABLE_ROWS)
    widths = caution * growth(at, power)
    return np.column_stack([at, at + min(below, 0) * widths, at + max(above, 0) * widths])
