"""The recipe of Caggiano et al. (2023): autoencoders on raw samples, then a GRU on their codes."""

from __future__ import annotations

import itertools
from dataclasses import dataclass, replace

import numpy as np

from flank.model.parts import ModelParts
from flank.network import Array, Conditions, Dense, Gru, Network, WearHead
from flank.training.dataset.conditions import condition_values
from flank.training.dataset.examples import Examples, Mask
from flank.training.dataset.scaling import reciprocal
from flank.training.nn.adam import descend
from flank.training.nn.encoders import Encoder, encode, scale_inputs
from flank.training.nn.layers import DenseLayer, backward, forward, glorot, parameters_of, run_dense
from flank.training.nn.recurrent import fit_recurrent, recent_of
from flank.training.presets import EncoderSettings, Preset, RecurrentSettings
from flank.training.recipes.span import Span
from flank.training.validation import (
    MIN_TOOLS,
    Learned,
    Progress,
    interval_table,
    leave_tools_out,
    run_in_cuts,
)

_MAX_CUTS = 512  # that shape an autoencoder; finding their span takes the square of their number
_AXES_PER_UNIT = 2  # a decoder's output has only as many directions as its last layer has units
# ReLU units start 1.5 standard deviations above their kink, so that few die.
_START_SPREAD, _START_LEVEL = 0.5, 0.75
# A channel's codes against the cut number. Most are noise, which a GRU would learn by heart.
_CODE_SPREAD = 0.1


@dataclass(frozen=True)
class Autoencoder:
    encoder: Encoder
    decoder: tuple[Dense, ...]

    def reconstruct(self, values: Array) -> Array:
        return run_dense([*self.encoder, *self.decoder], values)


def starting_layers(
    inputs: Array, settings: EncoderSettings, random: np.random.Generator
) -> list[Dense]:
    """Random hidden layers scaled to these centred inputs, and an output layer of zeros."""
    width, layers = inputs.shape[1], []
    for sizes in itertools.pairwise((width, settings.hidden, settings.codes, settings.hidden)):
        weights = glorot(random, *sizes)
        weights *= _START_SPREAD * reciprocal((inputs @ weights).std(axis=0) + 1e-3)
        bias = _START_LEVEL - inputs.mean(axis=0) @ weights
        layers.append(Dense(weights, bias, settings.activation))
        inputs = run_dense(layers[-1:], inputs)
    return [*layers, Dense(np.zeros((settings.hidden, width), "f4"), np.zeros(width, "f4"))]


def span_of(values: Array, settings: EncoderSettings) -> Span:
    return Span(values[:: -(-len(values) // _MAX_CUTS)], _AXES_PER_UNIT * settings.hidden)


def fit_autoencoder(
    values: Array, settings: EncoderSettings, random: np.random.Generator
) -> Autoencoder:
    """Train in the span of the cuts, and fold the two outer layers back to samples."""
    assert settings.schedule
    span = span_of(values, settings)
    inputs = span.coordinates
    layers = [DenseLayer(layer) for layer in starting_layers(inputs, settings, random)]
    for _ in descend(parameters_of(layers), settings.schedule):
        backward(layers, (forward(layers, inputs) - inputs) * (2 / len(inputs)))
    first, second, third, last = (layer.frozen() for layer in layers)
    return Autoencoder((span.from_samples(first), second), (third, span.to_samples(last)))


def channel_settings(examples: Examples, settings: EncoderSettings) -> list[EncoderSettings]:
    """The paper's force channel, which gets more codes, is the one that triggers."""
    force = replace(settings, codes=settings.trigger_codes or settings.codes)
    return [force if at == examples.trigger else settings for at in range(examples.values.shape[1])]


class Features:
    """Each channel's codes and the cut number, fitted to the cuts `seen` and scaled on them."""

    def __init__(self, seen: Examples, settings: EncoderSettings, random: np.random.Generator):
        self.autoencoders = [
            fit_autoencoder(seen.values[:, at], own, random)
            for at, own in enumerate(channel_settings(seen, settings))
        ]
        self.encoders = tuple(autoencoder.encoder for autoencoder in self.autoencoders)
        unscaled = self._unscaled(seen)
        widths = [*(len(encoder[-1].bias) for encoder in self.encoders), 1]
        source = np.repeat(np.arange(len(widths)), widths)
        self.centre = unscaled.mean(axis=0)
        self.scale = reciprocal(np.sqrt(np.bincount(source, unscaled.var(axis=0))))[source]
        self.scale[:-1] *= _CODE_SPREAD

    def _unscaled(self, examples: Examples) -> Array:
        return np.column_stack([encode(self.encoders, examples.values), examples.numbers])

    def __call__(self, examples: Examples) -> Array:
        return np.array((self._unscaled(examples) - self.centre) * self.scale, np.float32)


class Estimator:
    """The GRU on those features. With `seen`, only those cuts' labels are learned from."""

    def __init__(
        self,
        features: Features,
        examples: Examples,
        settings: RecurrentSettings,
        random: np.random.Generator,
        seen: Mask | None = None,
    ) -> None:
        labels = examples.labels if seen is None else np.where(seen, examples.labels, np.nan)
        self._features, self._recent_cuts = features, settings.recent_cuts
        self._unit = float(np.nanmean(labels)) or 1.0
        self._stack = fit_recurrent(
            features(examples), examples, labels / self._unit, settings, random
        )

    def estimates(self, examples: Examples) -> Array:
        windows = recent_of(self._features(examples), examples, self._recent_cuts)
        return self._stack.forward(*windows) * self._unit

    def network(self, examples: Examples) -> Network:
        """The context gets weights of zero: the paper has a model for each cutting condition."""
        (first, *others), output = self._stack.frozen()
        features, count = self._features, condition_values(examples).shape[1]
        gates = scale_inputs(
            Dense(first.input_weights, first.bias), features.centre, features.scale
        )
        weights = np.pad(gates.weights, [(0, count - 1), (0, 0)])
        endless = np.full(count, np.inf)
        unchanged = Conditions(
            low=-endless,
            high=endless,
            shift=np.full(count, np.nan),
            centre=np.zeros(count),
            scale=np.ones(count),
            products=np.zeros((0, 2), int),
        )
        head = WearHead(
            unchanged,
            (Gru(weights, first.recurrent_weights, gates.bias), *others),
            self._recent_cuts,
            Dense(output.weights * self._unit, output.bias * self._unit, output.activation),
            linear=np.zeros(len(weights)),
        )
        return Network(examples.front_end, features.encoders, head)


def _cutting_conditions(examples: Examples) -> int:
    settings = [field.name not in examples.clocks for field in examples.context_fields]
    return len(set(map(tuple, examples.context[:, settings])))


def fit_caggiano(
    examples: Examples, parts: ModelParts, preset: Preset, seed: int, progress: Progress
) -> Learned:
    def fit(seen: Examples) -> Estimator:
        random = np.random.default_rng(seed)
        return Estimator(Features(seen, preset.encoder, random), seen, preset.recurrent, random)

    left_out = leave_tools_out(examples, lambda seen, new: fit(seen).estimates(new), progress)
    warnings = []
    if (conditions := _cutting_conditions(examples)) > 1:
        warnings = [
            f"This preset is made for one cutting condition and ignores the context, but these "
            f"tools were run at {conditions}. Train a model for each, or use the default preset."
        ]
    calibration = parts.calibration
    if left_out is not None:
        calibration = replace(
            calibration,
            interval=interval_table(examples, left_out),
            run_in_cuts=run_in_cuts(examples, left_out),
        )
    return Learned(
        fit(examples).network(examples), calibration, MIN_TOOLS, left_out, {"warnings": warnings}
    )
