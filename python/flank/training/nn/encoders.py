"""One autoencoder a channel, started from the channel's principal components."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.network import Activation, Array, Dense
from flank.training.dataset.scaling import reciprocal
from flank.training.nn.adam import descend
from flank.training.nn.layers import DenseLayer, backward, forward, parameters_of, run_dense
from flank.training.presets import EncoderSettings

Encoder = tuple[Dense, ...]

_START_GAIN = 0.15  # starts the hidden units nearly linear, so that only extreme cuts saturate them
_MAX_CUTS = 512  # enough to find a few components; more would only cost time


def scale_inputs(layer: Dense, centre: Array, scale: Array | float) -> Dense:
    """The layer that takes x, where this one takes (x - centre) * scale."""
    weights = layer.weights.astype(np.float64) * np.reshape(scale, (-1, 1))
    return _single(weights, layer.bias - centre @ weights, layer.activation)


def _single(weights: Array, bias: Array, activation: Activation) -> Dense:
    return Dense(weights.astype(np.float32), bias.astype(np.float32), activation)


def _principal_axes(centred: Array) -> Array:
    """As columns, the one of greatest variance first."""
    return np.linalg.eigh(centred.T @ centred)[1][:, ::-1]


def fit_encoder(values: Array, settings: EncoderSettings) -> Encoder:
    """Over these cuts its codes are centred, uncorrelated and of total variance 1."""
    values = values[:: -(-len(values) // _MAX_CUTS)].astype(np.float64)
    centre = values.mean(axis=0)
    scale = reciprocal(np.sqrt(values.var(axis=0).mean()))
    inputs = ((values - centre) * scale).astype(np.float32)

    components = _principal_axes(inputs)[:, : settings.hidden]
    leading = np.eye(components.shape[1], settings.codes)
    starts: list[tuple[Array, Activation]] = [
        (components * _START_GAIN, settings.activation),
        (leading / _START_GAIN, "linear"),
        (leading.T * _START_GAIN, settings.activation),
        (components.T / _START_GAIN, "linear"),
    ]
    layers = [DenseLayer(_single(w, np.zeros(w.shape[1]), kind)) for w, kind in starts]
    for _ in descend(parameters_of(layers), settings.schedule):
        backward(layers, (forward(layers, inputs) - inputs) * (2 / inputs.size))

    hidden, last = layers[0].frozen(), layers[1].frozen()
    codes = run_dense([hidden, last], inputs).astype(np.float64)
    mean = codes.mean(axis=0)
    turn = _principal_axes(codes - mean) * reciprocal(np.sqrt(codes.var(axis=0).sum()))
    last = _single(last.weights @ turn, (last.bias - mean) @ turn, "linear")
    return scale_inputs(hidden, centre, scale), last


def encode(encoders: Sequence[Encoder], values: Array) -> Array:
    """Cuts x codes, channel after channel."""
    return np.hstack([run_dense(layers, values[:, at]) for at, layers in enumerate(encoders)])
