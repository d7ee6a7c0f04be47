"""Fits the guard to good cuts: first its band and steps, then how far good cuts leave the band."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from flank.events import TraceEvent
from flank.model.parts import WINDOW_BINS, Guard, ModelParts
from flank.network import Array
from flank.training.dataset.limits import usual_most

STEP_FACTOR = 1.5  # times the largest step of training
MARGIN_FACTOR = 2  # times the excursion that nine training cuts in ten stay within

# The rest are in loads. A breakage takes most of the load away, so that margin can be wide; a tool
# may leave the work early, so in the tail only a step can tell one.
LEAST_STEP = 0.15, 0.25  # on the trigger channel, and on another
LEAST_MARGINS = 0.4, 0.25, np.inf, 0.5  # less load and more in the window, then in the tail
WIDEST_MARGIN = 0.5  # a channel that needs more is too unsteady to watch, unless it is the trigger


def _stacked(traces: Sequence[TraceEvent], name: str) -> Array:
    return np.stack([trace.arrays[name] for trace in traces])


def _widened(by_bin: Array) -> Array:
    """The most of each bin and its neighbours, since no two cuts keep quite the same time."""
    padded = np.pad(by_bin, ((1, 1), (0, 0)), mode="edge")
    most: Array = np.max([padded[:-2], padded[1:-1], padded[2:]], axis=0)
    return most


def fit_band(parts: ModelParts, traces: Sequence[TraceEvent]) -> Guard:
    """A guard without margins yet, which the runtime can measure excursions from."""
    levels = _stacked(traces, "levels")[:, :WINDOW_BINS]
    loads = levels - parts.idle.level
    scale = np.maximum(np.median(np.nanmax(np.abs(loads), axis=1), axis=0), 1e-30)
    high, low = _widened(usual_most(levels)), -_widened(usual_most(-levels))

    def steps(name: str) -> Array:
        usual = _widened(usual_most(_stacked(traces, name)))
        least = np.where(_is_trigger(parts), *LEAST_STEP) * scale
        return np.asarray(np.maximum(STEP_FACTOR * usual, least))

    return Guard(
        direction=np.where(np.nanmean(loads, axis=(0, 1)) < 0, -1.0, 1.0),
        scale=scale,
        low=low,
        high=high,
        rise=steps("rises"),
        fall=steps("falls"),
        margins=np.full((4, len(scale)), np.inf),
    )


def measuring(guard: Guard) -> Guard:
    """The same band, never alarming."""
    return replace(guard, rise=guard.rise + np.inf, fall=guard.fall + np.inf)


def fit_margins(parts: ModelParts, guard: Guard, traces: Sequence[TraceEvent]) -> Guard | None:
    """None if no channel is steady enough to watch."""
    needed = MARGIN_FACTOR * np.quantile(_stacked(traces, "excursions"), 0.9, axis=0)
    least = np.array(LEAST_MARGINS)[:, None]
    margins = np.maximum(needed, np.where(guard.direction > 0, least, least[[1, 0, 3, 2]]))
    # A signal that swings about its idle level, as vibration does, has no load to lose or double.
    swinging = np.median(np.minimum(guard.rise, guard.fall)[:WINDOW_BINS], axis=0) > guard.scale
    unsteady = (swinging | (needed[:2].max(0) > WIDEST_MARGIN)) & ~_is_trigger(parts)
    if unsteady.all():
        return None
    muted = np.where(unsteady, np.inf, 0)
    return replace(guard, margins=margins + muted, rise=guard.rise + muted, fall=guard.fall + muted)


def _is_trigger(parts: ModelParts) -> NDArray[np.bool_]:
    trigger = parts.setup.trigger
    return np.array([bool(trigger and trigger.channel == c.name) for c in parts.setup.channels])
