"""What the default recipe's experts are all fitted to."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from flank.network import Array
from flank.signals import Setup
from flank.training.dataset.conditions import are_clocks, fit_conditions, standardise, with_products
from flank.training.dataset.examples import Examples, Mask
from flank.training.dataset.ratios import fit_ratios

# What must not matter, as deviations of logarithms.
ALL_GAINS = 0.3  # another batch of material
OWN_GAIN = 0.087  # a remounted sensor: that of an even spread over 15% either way
LOAD_STEP = 0.05  # either of them in mid-life
PACE = 0.2  # a share of life is made from the cut number, which must not pass for evidence


class Problem:
    """The cuts of labelled tools, their inputs, and their targets on the scale that is learned."""

    def __init__(self, setup: Setup, examples: Examples) -> None:
        self.longest_life = float(examples.numbers.max())
        self.examples = examples = examples[
            np.isin(examples.tools, examples.tools[examples.labelled])
        ]
        self.tools = examples.each_tool()
        counts = np.array([own.stop - own.start for own in self.tools])
        self.life = max(2.0, float(np.median([examples.numbers[own][-1] for own in self.tools])))
        self.fitted = fit_ratios(setup, examples, self.life)
        self.loads, self.inputs = self.fitted.loads, self.fitted.inputs
        # Those whose first cuts were seen: the runtime takes any other for one joined in mid-life.
        firsts = np.repeat([examples.numbers[own][0] for own in self.tools], counts)
        self.is_fresh = (examples.starts == 0) & (firsts <= max(2, self.loads.first_cuts / 2))

        clocks, conditions = are_clocks(examples), fit_conditions(examples)
        scale = conditions.scale.copy()
        if np.any(scale[1:] * clocks[1:]):  # a clock tells a tool's age better than its cuts do
            scale[0] = 0
        products = conditions.products[scale[conditions.products[:, 0]] > 0]
        high = np.where(clocks, np.inf, conditions.high)
        self.conditions = replace(conditions, high=high, scale=scale, products=products)
        self.known = with_products(self.conditions, standardise(self.conditions, examples))
        self.pace_noise = np.zeros(self.known.shape[1])
        if examples.target == "life_used":
            self.pace_noise[: len(scale)] = PACE * scale * clocks

        # The causes of wear multiply. An error in its logarithm is more millimetres on a worn tool.
        labels = np.nan_to_num(examples.labels)
        self.log_shift = (
            float(np.nanmean(examples.labels)) / 2 if examples.target == "wear_mm" else None
        )
        self.wanted = np.log(labels + self.log_shift) if self.log_shift else labels
        importance = labels + self.log_shift if self.log_shift else 1
        self.weights = examples.labelled * importance / np.sqrt(counts.repeat(counts))

    def to_wear(self, learned: Array) -> Array:
        wear = np.exp(np.minimum(learned, 80)) - self.log_shift if self.log_shift else learned
        return np.maximum(wear, 0)

    def among(self, rows: Mask) -> Mask:
        """For each tool, whether its cuts are these rows."""
        return rows[[own.start for own in self.tools]]


class Relevance:
    """Each input's squared correlation with the target within tools, over any set of them."""

    def __init__(self, problem: Problem, inputs: Array, target: Array) -> None:
        sums = []
        for own in problem.tools:
            weights, x, y = (
                problem.weights[own],
                inputs[own].reshape(own.stop - own.start, -1),
                target[own, None],
            )
            x, y = (values - np.average(values, axis=0, weights=weights) for values in (x, y))
            sums.append([weights @ product for product in np.broadcast_arrays(x * y, x * x, y * y)])
        self._sums, self._shape = np.array(sums), inputs.shape[1:]

    def __call__(self, tools: Mask | slice) -> Array:
        xy, xx, yy = self._sums[tools].sum(axis=0)
        return np.reshape(xy**2 / (xx * yy + 1e-18) + 1e-4, self._shape)
