"""How much of a cut its features keep, and how closely they follow wear."""

from __future__ import annotations

import warnings
from collections.abc import Mapping

import numpy as np
from scipy.stats import rankdata

from flank.network import Array
from flank.report.evidence import CutKey

SPARE_CUTS = 5  # beyond the decoder's unknowns
LEAST_POINTS = 4


def rebuild(codes: Array, shapes: Array) -> Array | None:
    """Each cut's row of `shapes`, by a least-squares decoder fitted to the other cuts.

    None if there are too few cuts. Fitted to the cut itself, it could only look good.
    """
    if len(codes) < codes.shape[1] + 1 + SPARE_CUTS:
        return None
    design = np.column_stack([np.ones(len(codes)), codes - codes.mean(axis=0)])
    hat = design @ np.linalg.pinv(design, 1e-6)
    # A cut's residual from the fit without it is its residual over one less its leverage.
    room = 1 - np.diag(hat)[:, None]
    others = (shapes.sum(axis=0) - shapes) / (len(shapes) - 1)
    return np.where(room > 1e-6, shapes - (shapes - hat @ shapes) / np.maximum(room, 1e-6), others)


def explained(shapes: Array, rebuilt: Array) -> float:
    """The share of the differences between cuts that is rebuilt."""
    variation = np.sum((shapes - shapes.mean(axis=0)) ** 2)
    return max(0.0, float(1 - np.sum((shapes - rebuilt) ** 2) / variation)) if variation else 0.0


def spearman(features: Array, truth: Array) -> Array:
    """Of each feature along the first axis; NaN for one that never varies."""
    x, y = rankdata(features, axis=0), rankdata(truth)
    x, y = x - x.mean(axis=0), y - y.mean()
    with np.errstate(invalid="ignore"):
        rho: Array = np.tensordot(y, x, 1) / np.sqrt((x**2).sum(axis=0) * (y**2).sum())
    return rho


def correlations(codes: Mapping[CutKey, Array], truth: Mapping[CutKey, float]) -> dict[str, Array]:
    """Tables of channels x codes, by title: over all tools, and within one."""
    keys = [key for key in truth if key in codes]
    by_tool: dict[str | None, list[CutKey]] = {}
    for key in keys:
        by_tool.setdefault(key[0], []).append(key)

    def over(some: list[CutKey]) -> Array:
        return spearman(np.array([codes[k] for k in some]), np.array([truth[k] for k in some]))

    if len(keys) < LEAST_POINTS:
        return {}
    tables = {f"Over all {len(keys):,} points": over(keys)}
    within = [over(own) for own in by_tool.values() if len(own) >= LEAST_POINTS]
    if len(within) > 1:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # a feature that varies in no tool
            tables[f"Within a tool: the median of {len(within)}"] = np.nanmedian(within, axis=0)
    return tables
