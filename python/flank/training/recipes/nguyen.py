"""The network of Nguyen et al. (2020): sparse autoencoders on spectra, stacked under a softmax."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from flank.network import Array, Dense
from flank.training.dataset.examples import Indices
from flank.training.dataset.scaling import reciprocal
from flank.training.nn.adam import descend
from flank.training.nn.encoders import Encoder, encode, scale_inputs
from flank.training.nn.layers import (
    DenseLayer,
    backward,
    forward,
    parameters_of,
    random_dense,
    run_dense,
)
from flank.training.presets import Schedule, SparseSettings, StatePreset

_BATCH = 64  # slices in one step, so that a large campaign takes no longer


def softmax(scores: Array) -> Array:
    odds: Array = np.exp(scores - scores.max(axis=1, keepdims=True))
    odds /= odds.sum(axis=1, keepdims=True)
    return odds


def _logit(share: Array | float) -> Array:
    share = np.clip(share, 0.01, 0.99)
    return np.log(share / (1 - share))


def _batches(
    layers: Sequence[DenseLayer], schedule: Schedule, rows: int, random: np.random.Generator
) -> Iterator[Indices | slice]:
    for _ in descend(parameters_of(layers), schedule):
        yield random.integers(rows, size=_BATCH) if rows > _BATCH else slice(None)


def sparse_backward(
    encoder: DenseLayer, decoder: DenseLayer, inputs: Array, settings: SparseSettings
) -> None:
    """Gather the gradient of the paper's equation 1: squared error, L2 and KL divergence."""
    codes, wanted = encoder.forward(inputs), settings.sparsity
    mean = np.clip(codes.mean(axis=0), 1e-6, 1 - 1e-6)
    at_codes = decoder.backward((decoder.forward(codes) - inputs) * (2 / len(inputs)))
    at_codes += settings.sparsity_weight / len(inputs) * ((1 - wanted) / (1 - mean) - wanted / mean)
    encoder.backward(at_codes, to_inputs=False)
    encoder.weights.gradient += settings.l2 * encoder.weights.value


def fit_sparse(inputs: Array, settings: SparseSettings, random: np.random.Generator) -> Dense:
    """The encoder of a sigmoid autoencoder with tied weights, for inputs from 0 to 1."""
    encoder = DenseLayer(random_dense(random, inputs.shape[1], settings.units, "sigmoid"))
    decoder, mean = encoder.tied("sigmoid"), inputs.mean(axis=0)
    # Both start at the levels that they would otherwise spend their few steps reaching.
    encoder.bias.value[:] = _logit(settings.sparsity) - mean @ encoder.weights.value
    decoder.bias.value[:] = _logit(mean)
    for batch in _batches([encoder, decoder], settings.schedule, len(inputs), random):
        sparse_backward(encoder, decoder, inputs[batch], settings)
    return encoder.frozen()


def stack_backward(
    encoders: Sequence[Sequence[DenseLayer]], output: DenseLayer, slices: Array, wanted: Array
) -> None:
    """Gather the gradient of the mean cross entropy with the one-hot rows `wanted`."""
    codes = np.hstack([forward(layers, slices[:, at]) for at, layers in enumerate(encoders)])
    at_codes = output.backward((softmax(output.forward(codes)) - wanted) / len(slices))
    for layers, own in zip(encoders, np.hsplit(at_codes, len(encoders)), strict=True):
        backward(layers, own)


def _pretrain(slices: Array, preset: StatePreset, random: np.random.Generator) -> Encoder:
    """One channel's autoencoders, each on the codes of the one before."""
    layers = []
    for settings in preset.autoencoders:
        layers.append(fit_sparse(slices, settings, random))
        slices = run_dense(layers[-1:], slices)
    return tuple(layers)


def fit_stack(
    slices: Array, states: Indices, count: int, preset: StatePreset, random: np.random.Generator
) -> tuple[tuple[Encoder, ...], Dense]:
    """Encoders and softmax layer, from slices x channels x magnitudes and each slice's state."""
    low, to_unit = slices.min(axis=0), reciprocal(np.ptp(slices, axis=0))
    slices = ((slices - low) * to_unit).astype(np.float32)
    pretrained = [_pretrain(own, preset, random) for own in slices.swapaxes(0, 1)]

    wanted, codes = np.eye(count, dtype=np.float32)[states], encode(pretrained, slices)
    output = DenseLayer(random_dense(random, codes.shape[1], count))
    for batch in _batches([output], preset.softmax, len(codes), random):
        errors = softmax(output.forward(codes[batch])) - wanted[batch]
        output.backward(errors / len(errors), to_inputs=False)

    # Adam moves all 512 weights of a unit at once, which saturates it unless its inputs are
    # centred and small. So the same network is fine-tuned on slices of total variance 1.
    mean = slices.mean(axis=0)
    spread = np.sqrt(slices.var(axis=0).sum(axis=1, keepdims=True))
    spread[spread == 0] = 1
    slices = (slices - mean) / spread
    encoders = [
        [DenseLayer(layer) for layer in (scale_inputs(first, -centre / size, size), *rest)]
        for (first, *rest), centre, size in zip(pretrained, mean, spread, strict=True)
    ]
    layers = [output, *(layer for own in encoders for layer in own)]
    for batch in _batches(layers, preset.fine_tuning, len(slices), random):
        stack_backward(encoders, output, slices[batch], wanted[batch])

    centres, scales = low + mean * reciprocal(to_unit), to_unit / spread
    folded = tuple(
        (scale_inputs(first.frozen(), centre, scale), *(layer.frozen() for layer in rest))
        for (first, *rest), centre, scale in zip(encoders, centres, scales, strict=True)
    )
    return folded, output.frozen()
