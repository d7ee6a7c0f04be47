"""Fits the guard to good cuts: first its band and steps, then how far good cuts leave the band."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from flank.blueprint import WINDOW_BINS, Blueprint, Guard
from flank.cuts.expectations import usual_most
from flank.events import TraceEvent
from flank.network import Array

STEP_FACTOR = 1.5
LEAST_STEP = 0.15  # these three in loads
LEAST_MARGIN = 0.2
WIDEST_MARGIN = 0.5
MARGIN_FACTOR = 2


def _stacked(traces: Sequence[TraceEvent], name: str) -> Array:
    return np.stack([trace.arrays[name] for trace in traces])


def _widened(by_bin: Array) -> Array:
    """The most of each bin and its neighbours; endless where no cut has told."""
    padded = np.pad(by_bin, ((1, 1), (0, 0)), mode="edge")
    most: Array = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    return most


def fit_band(blueprint: Blueprint, traces: Sequence[TraceEvent]) -> Guard:
    """A guard without margins yet, which the runtime can measure excursions from."""
    levels = _stacked(traces, "levels")
    loads = levels[:, :WINDOW_BINS] - blueprint.idle.level
    scale = np.maximum(np.median(np.nanmax(np.abs(loads), axis=1), axis=0), 1e-30)
    high, low = _widened(usual_most(levels)), -_widened(usual_most(-levels))

    def steps(name: str) -> Array:
        return np.maximum(
            STEP_FACTOR * _widened(usual_most(_stacked(traces, name))), LEAST_STEP * scale
        )

    return Guard(
        direction=np.where(np.nanmean(loads, axis=(0, 1)) < 0, -1.0, 1.0),
        scale=scale,
        low=np.where(low <= high, low, -np.inf),
        high=np.where(low <= high, high, np.inf),
        rise=steps("rises"),
        fall=steps("falls"),
        margins=np.full((4, len(scale)), np.inf),
    )


def measuring(guard: Guard) -> Guard:
    """The same band, never alarming."""
    return replace(guard, rise=guard.rise + np.inf, fall=guard.fall + np.inf)


def fit_margins(blueprint: Blueprint, guard: Guard, traces: Sequence[TraceEvent]) -> Guard:
    excursions = np.quantile(_stacked(traces, "excursions"), 0.9, axis=0)
    margins = np.maximum(MARGIN_FACTOR * excursions, LEAST_MARGIN)
    unsteady = margins[:2].max(0) > WIDEST_MARGIN
    if trigger := blueprint.setup.trigger:
        unsteady[blueprint.setup.channel_names.index(trigger.channel)] = False
    margins[:, unsteady] = np.inf
    # A tool may leave the work early, so in the tail only a step can tell a breakage.
    margins[2, guard.direction > 0] = margins[3, guard.direction < 0] = np.inf
    muted = np.where(unsteady, np.inf, 0)
    return replace(guard, margins=margins, rise=guard.rise + muted, fall=guard.fall + muted)
