"""Linear estimators, and the logarithmic scale that the default model works on."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flank.network import Array
from flank.training.dataset.conditions import fit_conditions, standardise, with_products
from flank.training.dataset.examples import Examples

_TARGET_SHIFT = 0.5  # of the mean label
_CLOCK_PENALTY = 1.0


@dataclass(frozen=True)
class LogScale:
    """log(target + shift), standardised: the effects of load, feed and time on wear multiply."""

    shift: float
    centre: float
    spread: float

    @classmethod
    def of(cls, labels: Array) -> LogScale:
        shift = _TARGET_SHIFT * float(np.nanmean(labels)) or 1.0
        logs = np.log(labels + shift)
        return cls(shift, float(np.nanmean(logs)), float(np.nanstd(logs)) or 1.0)

    def standardise(self, labels: Array) -> Array:
        return np.asarray((np.log(labels + self.shift) - self.centre) / self.spread)

    def restore(self, standardised: Array) -> Array:
        """Target units, not yet limited to zero and above."""
        return np.exp(standardised * self.spread + self.centre) - self.shift

    def importance(self, labels: Array) -> Array:
        """Weights for a fit: an error in the logarithm is more millimetres on a worn tool."""
        return (labels + self.shift) / float(np.nanmean(labels + self.shift))


@dataclass(frozen=True)
class Ridge:
    weights: Array
    intercept: float

    @classmethod
    def fit(cls, inputs: Array, targets: Array, importance: Array, penalty: Array | float) -> Ridge:
        """Weighted ridge regression on the rows whose target is not NaN."""
        known = ~np.isnan(targets)
        inputs, targets, importance = inputs[known], targets[known], importance[known]
        centre = np.average(inputs, axis=0, weights=importance)
        weighted = (inputs - centre).T * importance
        normal = weighted @ (inputs - centre) + np.eye(len(centre)) * penalty
        weights = np.linalg.solve(normal, weighted @ targets)
        return cls(weights, float(np.average(targets, weights=importance) - centre @ weights))

    def __call__(self, inputs: Array) -> Array:
        return inputs @ self.weights + self.intercept


class ClockRegression:
    """What the cut number and the context tell without any sensor."""

    def __init__(self, examples: Examples) -> None:
        self.conditions, self.scale = fit_conditions(examples), LogScale.of(examples.labels)
        targets = self.scale.standardise(examples.labels)
        importance = self.scale.importance(examples.labels)
        self.ridge = Ridge.fit(self._inputs(examples), targets, importance, _CLOCK_PENALTY)

    def _inputs(self, examples: Examples) -> Array:
        return with_products(self.conditions, standardise(self.conditions, examples))

    def estimates(self, examples: Examples) -> Array:
        return self.scale.restore(self.ridge(self._inputs(examples)))


@dataclass(frozen=True)
class Counter:
    """What a shop does without a monitor: a straight line in the cut number."""

    start: float
    per_cut: float

    @classmethod
    def fit(cls, examples: Examples) -> Counter:
        line = Ridge.fit(examples.numbers[:, None], examples.labels, np.ones(len(examples)), 1e-9)
        return cls(line.intercept, float(line.weights[0]))

    def estimates(self, examples: Examples) -> Array:
        return self.start + self.per_cut * examples.numbers
