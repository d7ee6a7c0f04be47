"""The expert that reads a cut's shape: an encoder a channel and a GRU, trained as one."""

from __future__ import annotations

from itertools import pairwise

import numpy as np

from flank.network import Array, Dense, Gru
from flank.training.dataset.examples import Indices, Mask
from flank.training.dataset.ratios import Fitted
from flank.training.nn.adam import descend
from flank.training.nn.encoders import Encoder, scale_inputs
from flank.training.nn.layers import DenseLayer, parameters_of
from flank.training.nn.recurrent import RecurrentStack
from flank.training.presets import Preset
from flank.training.recipes.default.problem import ALL_GAINS, OWN_GAIN, Problem

_BATCH = 64


def recent_rows(fitted: Fitted, count: int) -> Indices:
    """Steps x cuts: the rows that the GRU reads. It reaches back across no missing cut."""
    rows = [np.arange(len(fitted.earlier))]
    before = np.where(fitted.follows, fitted.earlier, rows[0])
    while len(rows) < count:
        rows.insert(0, before[rows[0]])
    return np.array(rows)


class RecurrentExpert:
    """Beside the GRU, a straight path from the levels and conditions lets it extrapolate."""

    def __init__(
        self, problem: Problem, seen: Mask, relevance: Array, preset: Preset, seed: int
    ) -> None:
        random, weights = np.random.default_rng(seed), problem.weights * seen
        self._problem, self._recent = (
            problem,
            recent_rows(problem.fitted, preset.recurrent.recent_cuts),
        )
        ratios, chances = problem.inputs.ratios[weights > 0], weights / weights.sum()
        variance = ratios.var(axis=0) + 1e-6
        variance[0] += OWN_GAIN**2
        self._centre, self._scale = (
            ratios.mean(axis=0),
            np.sqrt(relevance / relevance.max() / variance),
        )
        self._mean = float(chances @ problem.wanted)
        self._spread = float(np.sqrt(chances @ (problem.wanted - self._mean) ** 2)) + 1e-9
        self._conditions = len(problem.conditions.scale)
        # Where counting must not pass for evidence, a clock's advance would betray the true count.
        self._is_shown = problem.pace_noise[: self._conditions] == 0
        self._start(preset, random)

        schedule, channels = preset.recurrent.schedule, ratios.shape[2]
        batches = random.choice(len(chances), (schedule.steps, _BATCH), p=chances)
        for step in descend(
            [*self._stack.parameters, *parameters_of([self._encoders, self._straight])], schedule
        ):
            gains = random.normal(0, ALL_GAINS, (_BATCH, 1)) + random.normal(
                0, OWN_GAIN, (_BATCH, channels)
            )
            paces = random.normal(size=(_BATCH, 1)) * problem.pace_noise
            errors = self.estimates(batches[step], gains, paces) - problem.wanted[batches[step]]
            self.backward((errors / self._spread / _BATCH).astype(np.float32))

    def _start(self, preset: Preset, random: np.random.Generator) -> None:
        def drawn(inputs: int, outputs: int, fan_in: int = 0) -> Array:
            return random.normal(0, 0.5 / np.sqrt(fan_in or inputs), (inputs, outputs)).astype("f4")

        def zeros(*shape: int) -> Array:
            return np.zeros(shape, np.float32)

        # All the encoders are one layer, in which each channel's codes see only its own ratios.
        (width, channels), codes = self._centre.shape, preset.encoder.codes
        self._mask = np.tile(np.eye(channels, dtype=np.float32).repeat(codes, axis=1), (width, 1))
        start = drawn(width * channels, channels * codes, width) * self._mask
        self._encoders = DenseLayer(
            Dense(start, zeros(channels * codes), preset.encoder.activation)
        )
        sizes = channels * codes + self._conditions, *preset.recurrent.units
        cells = tuple(
            Gru(drawn(a, 3 * n), drawn(n, 3 * n), zeros(3 * n)) for a, n in pairwise(sizes)
        )
        self._stack = RecurrentStack(cells, Dense(zeros(sizes[-1], 1), zeros(1)))
        self._straight = DenseLayer(
            Dense(zeros(self._problem.known.shape[1] + channels, 1), zeros(1))
        )

    def estimates(self, rows: Indices, gains: Array | float = 0, paces: Array | float = 0) -> Array:
        """On the scale that is learned, with `gains` added to the levels."""
        recent = self._recent[:, rows]
        ratios, known = (
            self._problem.inputs.ratios[recent] - self._centre,
            self._problem.known[recent] + paces,
        )
        ratios[:, :, 0] += gains
        ratios, known = (ratios * self._scale).astype(np.float32), known.astype(np.float32)
        codes = self._encoders.forward(ratios.reshape(recent.size, -1)).reshape(*recent.shape, -1)
        features = np.concatenate([codes, known[:, :, : self._conditions] * self._is_shown], axis=2)
        output = self._stack.forward(features.swapaxes(1, 2), np.ones(recent.shape, np.float32))
        output = output + self._straight.forward(np.hstack([known[-1], ratios[-1, :, 0]]))[:, 0]
        return output * self._spread + self._mean

    def backward(self, gradient: Array) -> None:
        """Gather the gradient, from that at the last estimates over their spread."""
        self._straight.backward(gradient[:, None], to_inputs=False)
        at_codes = self._stack.backward(gradient, to_inputs=True)[:, : -self._conditions].swapaxes(
            1, 2
        )
        self._encoders.backward(at_codes.reshape(-1, at_codes.shape[2]), to_inputs=False)
        self._encoders.weights.gradient *= self._mask

    def encoders(self) -> tuple[Encoder, ...]:
        layer, channels = self._encoders.frozen(), self._centre.shape[1]
        own = zip(np.hsplit(layer.weights, channels), np.split(layer.bias, channels), strict=True)
        return tuple(
            (
                scale_inputs(
                    Dense(weights[at::channels], bias, layer.activation),
                    self._centre[:, at],
                    self._scale[:, at],
                ),
            )
            for at, (weights, bias) in enumerate(own)
        )

    def head(self) -> tuple[tuple[Gru, ...], Array, Array]:
        """The cells, the weights of their output, and those of the ridges' inputs."""
        (cells, output), straight = self._stack.frozen(), self._straight.frozen()
        cells[0].input_weights[-self._conditions :] *= self._is_shown[:, None]
        of_known, of_means = np.split(straight.weights[:, 0] * self._spread, [-len(self._scale[0])])
        of_means, none = of_means * self._scale[0], np.zeros(len(of_means))
        bias = (
            (output.bias + straight.bias) * self._spread + self._mean - of_means @ self._centre[0]
        )
        return (
            cells,
            output.weights * self._spread,
            np.concatenate([of_known, none, of_means, none, none, bias]),
        )
