"""Cuts as the default network takes them, by way of the runtime."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from flank.model import Model
from flank.model.parts import ModelParts
from flank.network import PARTS, Array, Loads, Ratios, RatiosAlone
from flank.signals import Setup
from flank.training.dataset.examples import Examples

FLOOR = 0.02  # of a channel's usual level
FIRST_SHARE = 0.2  # of a usual life: the cuts that show how a tool began
MEANS_IN_A_LIFE = 20
GAIN_ROOM = 0.6  # in logarithms, beyond the range of training and that range again
_UNCLIPPED = 1e3


@dataclass(frozen=True)
class Inputs:
    """A row a cut. The last axis is channels."""

    ratios: Array  # as the encoders take them: the running mean of the level, then the others
    loads: Array  # the level, its running mean, and each less that of the first cuts

    @property
    def levels(self) -> Array:
        return self.loads[:, 0]

    @property
    def of_each_cut(self) -> Array:
        """The ratios with the cut's own level."""
        return np.concatenate([self.loads[:, :1], self.ratios[:, 1:]], axis=1)


def inputs_of(model: Model, examples: Examples) -> Inputs:
    width = len(model.sections["ratios.low"])
    rows = [
        model._native.run_ratios(examples.numbers[own], examples.values[own], width)
        for own in examples.each_tool()
    ]
    return Inputs(*(np.concatenate(part).astype(float) for part in zip(*rows, strict=True)))


def fit_ratios(setup: Setup, examples: Examples, life: float) -> tuple[Ratios, Loads, Inputs]:
    """The shares of the loads are left at zero."""
    bins, channels = examples.front_end.bins, len(setup.channels)
    usual = np.median(np.sqrt(np.square(examples.values, dtype=float).sum(axis=2) / bins), axis=0)
    floor = np.maximum(FLOOR * usual, 1e-18)[None]
    loads = Loads(
        min(0.5, MEANS_IN_A_LIFE / life), max(1, round(FIRST_SHARE * life)), np.zeros(channels), 0
    )
    endless = np.full((1 + 2 * PARTS if bins > 1 else 1, channels), _UNCLIPPED)
    unclipped = RatiosAlone(examples.front_end, Ratios(floor, -endless, endless), loads)
    inputs = inputs_of(Model.build(ModelParts.trusting(setup, network=unclipped)), examples)
    low, high = inputs.of_each_cut.min(axis=0), inputs.of_each_cut.max(axis=0)
    room = high - low + GAIN_ROOM
    return Ratios(floor, low - room, high + room), loads, inputs
