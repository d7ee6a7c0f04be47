"""The default recipe: each expert gets the share that its errors on left-out tools earn it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from flank.model.notes import Notes
from flank.network import Array
from flank.training.dataset.examples import Examples
from flank.training.presets import Preset
from flank.training.recipes.experts import EXPERTS, Experts
from flank.training.validation import Learned, Progress, bounded, leave_tools_out

# Every way to share twenty parts among the experts, the clock alone first.
_BLENDS = np.array([(20 - a - b, a, b) for a in range(21) for b in range(21 - a)]) / 20
_UNVALIDATED_SHARES = np.array([0.25, 0.5, 0.25])
_SENSORS_MUST_REACH = 0.9  # the best of so many blends gains a little by chance alone
# A share of life is made from the cut number, so when a few tools happen to last alike, counting
# looks perfect. Blends are therefore also judged on two imagined tools: the same signals, over
# twice and over half as many cuts.
_IMAGINED_LIVES = {"life_used": (2.0, 0.5), "wear_mm": ()}


def _blend(estimates: Array, shares: Array, shift: float) -> Array:
    logarithms = np.log(np.maximum(estimates + shift, 0.01 * shift))
    return np.asarray(np.exp(logarithms @ shares) - shift)


def _stretched(examples: Examples, life: float) -> Examples:
    stretch = [life if field.name in examples.clocks else 1 for field in examples.context_fields]
    return replace(examples, numbers=examples.numbers * life, context=examples.context * stretch)


def _blend_errors(examples: Examples, left_out: Array, shift: float) -> Array:
    """`left_out` is cuts x lives x experts, the true life first. An imagined life is one tool."""
    known = ~np.isnan(examples.measured)
    blends = bounded(_blend(left_out[known], _BLENDS.T, shift), examples.target)
    squares = np.mean((blends - examples.measured[known, None, None]) ** 2, axis=0)
    tools = [len(examples.measured_tools), *[1] * (len(squares) - 1)]
    return np.asarray(np.average(squares, axis=0, weights=tools) ** 0.5)


def _earned_shares(examples: Examples, left_out: Array, shift: float) -> Array:
    """The best blend, if it clearly beats the best in which the sensors only ever say the mean."""
    deaf = left_out.copy()
    deaf[:, :, 1:] = np.nanmean(examples.labels)
    errors = _blend_errors(examples, left_out, shift)
    helps = errors.min() < _SENSORS_MUST_REACH * _blend_errors(examples, deaf, shift).min()
    return np.array(_BLENDS[errors.argmin() if helps else 0])


def fit_blend(examples: Examples, preset: Preset, seed: int, progress: Progress) -> Learned:
    def estimate(seen: Examples, unseen: Examples) -> Array:
        experts = Experts(seen, preset, np.random.default_rng(seed))
        lives = (1.0, *_IMAGINED_LIVES[examples.target])
        return np.stack([experts.estimates(_stretched(unseen, life)) for life in lives], axis=1)

    left_out = leave_tools_out(examples, estimate, progress)
    experts = Experts(examples, preset, np.random.default_rng(seed))
    shares = _UNVALIDATED_SHARES
    if left_out is not None:
        shares = _earned_shares(examples, left_out, experts.scale.shift)
        left_out = _blend(left_out[:, 0], shares, experts.scale.shift)
    warnings = []
    if shares[0] == 1:
        warnings.append(
            "The signals did not improve the estimates for left-out tools, so wear is estimated "
            "from the cut number and the context alone. The guard still watches the signals."
        )
    notes: Notes = {
        "shares": dict(zip(EXPERTS, shares.tolist(), strict=True)),
        "warnings": warnings,
    }
    return Learned(experts.network(shares), left_out, notes)
