"""What the recipes' encoders share: folding scales into weights, and running them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.model import Model
from flank.network import Activation, Array, Dense
from flank.training.dataset.examples import Examples
from flank.training.dataset.ratios import inputs_of
from flank.training.nn.layers import run_dense

Encoder = tuple[Dense, ...]


def scale_inputs(layer: Dense, centre: Array, scale: Array | float) -> Dense:
    """The layer that takes x, where this one takes (x - centre) * scale."""
    weights = layer.weights.astype(np.float64) * np.reshape(scale, (-1, 1))
    return _single(weights, layer.bias - centre @ weights, layer.activation)


def _single(weights: Array, bias: Array, activation: Activation) -> Dense:
    return Dense(weights.astype(np.float32), bias.astype(np.float32), activation)


def encode(encoders: Sequence[Encoder], values: Array) -> Array:
    """Cuts x codes, channel after channel."""
    return np.hstack([run_dense(layers, values[:, at]) for at, layers in enumerate(encoders)])


def wear_codes(model: Model, examples: Examples) -> Array:
    """Cuts x codes, channel after channel, for any model of wear."""
    assert model.network
    values = (
        inputs_of(model, examples).ratios.swapaxes(1, 2)
        if model.network.ratios
        else examples.values
    )
    return encode(model.network.encoders, values)
