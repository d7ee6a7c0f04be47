"""Ridge regressions on the loads and the conditions, which random gains would not move."""

from __future__ import annotations

import numpy as np

from flank.network import Array
from flank.training.dataset.examples import Mask
from flank.training.recipes.default.problem import (
    ALL_GAINS,
    LOAD_STEP,
    OWN_GAIN,
    Problem,
    Relevance,
)

# Over the number of tools: a tool's cuts err together, so more of them are little more evidence.
_LOAD_PENALTY, _CONDITION_PENALTY = 0.015, 0.03


class Ridges:
    """Fits to any set of tools from one matrix of sums a tool, so leaving one out costs little."""

    def __init__(self, problem: Problem) -> None:
        loads = problem.inputs.loads.reshape(len(problem.known), -1)
        self.inputs = np.column_stack([problem.known, loads, np.ones(len(loads))])
        table = np.column_stack([self.inputs, problem.wanted])
        self._sums = np.array(
            [(table[own].T * problem.weights[own]) @ table[own] for own in problem.tools]
        )
        self._relevance = Relevance(problem, loads, problem.wanted)
        self._is_fresh = problem.among(problem.is_fresh)

        # The variance that random gains and paces would add to the inputs.
        self._known, channels = problem.known.shape[1], loads.shape[1] // 4
        self._levels, self._changes = np.split(self._known + np.arange(4 * channels), 2)
        self._noise = np.diag(np.pad(problem.pace_noise**2, (0, 4 * channels)))
        own_gains = np.tile(OWN_GAIN**2 * np.eye(channels), (2, 2))
        self._noise[np.ix_(self._levels, self._levels)] = ALL_GAINS**2 + own_gains
        self._noise[np.ix_(self._changes, self._changes)] = LOAD_STEP**2

    def fit(self, tools: Mask) -> Array:
        """Weights for `inputs`, in three columns: on levels, on their changes, and on neither."""
        fresh = tools & self._is_fresh
        levels = self._solve(tools, self._levels)
        changes = self._solve(fresh, self._changes) if fresh.any() else levels
        return np.column_stack([levels, changes, self._solve(tools, self._levels[:0])])

    def _solve(self, tools: Mask, loads: np.ndarray) -> Array:
        moments = self._sums[tools].sum(axis=0)
        moments /= moments[-2, -2]
        mean = moments[-2]
        covariance = moments - np.outer(mean, mean)
        read = np.append(np.arange(self._known), loads)
        # Channels that do not follow wear fade, with no step that selects them.
        relevance = self._relevance(tools)[loads - self._known]
        penalty = np.append(
            np.full(self._known, _CONDITION_PENALTY), _LOAD_PENALTY * relevance.sum() / relevance
        )
        own = np.ix_(read, read)
        normal = covariance[own] + np.diag(penalty / tools.sum() * (covariance[read, read] + 1e-6))
        weights = np.zeros(len(mean) - 1)
        weights[read] = np.linalg.solve(
            normal + self._noise[own] if len(loads) else normal, covariance[read, -1]
        )
        weights[-1] = mean[-1] - mean[:-1] @ weights
        return weights
