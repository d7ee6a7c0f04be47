"""The three estimators that the default model blends, and the one network that holds them all.

clock      ridge regression on the cut number and the context: for when sensors say nothing
linear     ridge regression on the codes, their running mean and the context
recurrent  a GRU: follows signals that change shape, or not in proportion to wear
"""

from __future__ import annotations

import numpy as np

from flank.network import Array, Dense, Gru, Network, WearHead
from flank.training.dataset.conditions import are_clocks, standardise, with_products
from flank.training.dataset.examples import Examples
from flank.training.nn.encoders import encode, fit_encoder
from flank.training.nn.recurrent import fit_recurrent, scale_cell_inputs, windows_of
from flank.training.presets import Preset
from flank.training.regression import ClockRegression, Ridge

EXPERTS = ("clock", "linear", "recurrent")

# Ridge penalties, in tools: a tool's cuts err together, so more of them are little more evidence.
_CONDITION_PENALTY = 0.5
_CODE_PENALTY = 0.3  # for each channel: more sensors share the signals' weight, not add to it
_NO_WEIGHT = 1e9  # on the cut number: how far to count is left to the blend
_MEAN_KEEPS = 0.7  # the share of the running mean that each cut leaves in place
_MEAN_GAIN = 1 / 64  # keeps the running mean's unit where tanh is linear
_GRU_CLOCKS = 0.15  # below the input noise: the GRU is to read the signals, not to count


class Experts:
    """All three, with their encoders and scaling, fitted to `examples` and nothing else."""

    def __init__(self, examples: Examples, preset: Preset, random: np.random.Generator) -> None:
        self._front_end, self._window = examples.front_end, preset.recurrent.window
        self._clock = ClockRegression(examples)
        self.scale = self._clock.scale
        targets = self.scale.standardise(examples.labels)
        importance = self.scale.importance(examples.labels)

        channels = examples.values.swapaxes(0, 1)
        self._encoders = tuple(fit_encoder(values, preset.encoder) for values in channels)
        codes = encode(self._encoders, examples.values)
        self._sharp = codes[np.unique(examples.tools, return_index=True)[1]].mean(axis=0)
        linear, features = self._inputs(examples)

        penalty = np.full(linear.shape[1], _CONDITION_PENALTY)
        penalty[: 2 * codes.shape[1]] = _CODE_PENALTY * len(channels)
        labelled = examples.tools[examples.labelled]
        penalty[2 * codes.shape[1]] = _NO_WEIGHT
        penalty *= len(labelled) / len(np.unique(labelled))
        self._linear = Ridge.fit(linear, targets, importance, penalty)

        self._gains = np.concatenate(
            [_half_whitening(codes, len(channels)), np.where(are_clocks(examples), _GRU_CLOCKS, 1)]
        )
        self._recurrent = fit_recurrent(
            features * self._gains, examples, targets, preset.recurrent, random, importance
        )

    def _inputs(self, examples: Examples) -> tuple[Array, Array]:
        """For the linear and the recurrent expert. The running mean starts from a sharp tool."""
        codes = encode(self._encoders, examples.values)
        standardised = standardise(self._clock.conditions, examples)
        mean = np.zeros(codes.shape)
        for rows, present in zip(*examples.windows(self._window), strict=True):
            mean += (1 - _MEAN_KEEPS) * (codes[rows] - self._sharp - mean) * present[:, None]
        linear = np.hstack([mean, codes, with_products(self._clock.conditions, standardised)])
        return linear, np.hstack([codes, standardised])

    def estimates(self, examples: Examples) -> Array:
        """Cuts x experts, in the target's units."""
        linear, features = self._inputs(examples)
        windows = windows_of(features * self._gains, examples, self._window)
        logarithms = np.column_stack([self._linear(linear), self._recurrent.forward(*windows)])
        return np.column_stack([self._clock.estimates(examples), self.scale.restore(logarithms)])

    def network(self, shares: Array) -> Network:
        """The network whose logarithm is this blend of the experts' logarithms."""
        clock, linear, recurrent = shares * self.scale.spread
        of_mean, direct = np.split(linear * self._linear.weights, [len(self._sharp)])
        direct[len(self._sharp) :] += clock * self._clock.ridge.weights

        (cell,), output = self._recurrent.frozen()
        cell = _with_running_mean(scale_cell_inputs(cell, self._gains), of_mean, self._sharp)
        weights = np.vstack([recurrent * output.weights, [[1 / _MEAN_GAIN]]])
        bias = recurrent * output.bias + self.scale.centre
        bias += clock * self._clock.ridge.intercept + linear * self._linear.intercept
        head = WearHead(
            conditions=self._clock.conditions,
            cells=(cell,),
            recent_cuts=self._window,
            output=Dense(weights.astype(np.float32), bias.astype(np.float32)),
            linear=direct.astype(np.float32),
            log_shift=self.scale.shift,
        )
        return Network(self._front_end, self._encoders, head)


def _half_whitening(codes: Array, channels: int) -> Array:
    """Gains that lift a channel's lesser codes, its shape, part of the way to its level."""
    spread = np.sqrt(codes.var(axis=0).reshape(channels, -1) + 1e-4)
    return np.ravel(1 / np.sqrt(spread * spread.sum(axis=1, keepdims=True)))


def _with_running_mean(cell: Gru, weights: Array, start: Array) -> Gru:
    """Add a unit whose fixed update gate makes it a running mean of weights . (codes - start)."""
    units = len(cell.recurrent_weights)
    after_each_gate = [units, 2 * units, 3 * units]
    inputs = np.insert(cell.input_weights, after_each_gate, 0, axis=1)
    inputs[: len(weights), -1] = _MEAN_GAIN * weights
    recurrent = np.pad(
        np.insert(cell.recurrent_weights, after_each_gate, 0, axis=1), [(0, 1), (0, 0)]
    )
    own_bias = np.array([np.log(_MEAN_KEEPS / (1 - _MEAN_KEEPS)), 0, -_MEAN_GAIN * weights @ start])
    return Gru(inputs, recurrent, np.insert(cell.bias, after_each_gate, own_bias))
