"""Cuts as the default network takes them, by way of the runtime."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from flank.model import Model
from flank.model.file import texts
from flank.model.parts import ModelParts
from flank.network import PARTS, Array, Loads, Operations, Ratios, RatiosAlone
from flank.signals import Setup
from flank.training.dataset.examples import Examples, Indices, Mask
from flank.training.dataset.limits import usual_most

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


@dataclass(frozen=True)
class Fitted:
    ratios: Ratios
    loads: Loads  # with shares of zero
    operations: Operations | None
    inputs: Inputs
    earlier: Indices  # the row before each in its tool and operation, or -1
    follows: Mask  # whether no cut is missing since that one


def inputs_of(model: Model, examples: Examples) -> Inputs:
    """Cuts of an operation that the model lacks get zeros."""
    cuts, (width, channels) = len(examples), model.sections["ratios.low"].shape
    inputs = Inputs(np.zeros((cuts, width, channels)), np.zeros((cuts, 4, channels)))
    known = (
        texts(model.sections["operations.names"]) if "operations.names" in model.sections else ()
    )
    for operation, runs in examples.each_operation().items():
        for run in runs if operation in known or not known else ():
            given = operation, examples.numbers[run], examples.values[run], width
            inputs.ratios[run], inputs.loads[run] = model._native.run_ratios(*given)
    return inputs


def fit_ratios(setup: Setup, examples: Examples, life: float) -> Fitted:
    bins, channels = examples.front_end.bins, len(setup.channels)
    runs = examples.each_operation()
    rows = [np.concatenate(own) for own in runs.values()]
    levels = np.sqrt(np.square(examples.values, dtype=float).sum(axis=2) / bins)
    lightest = np.min([np.median(levels[own], axis=0) for own in rows], axis=0)
    endless = np.full((1 + 2 * PARTS if bins > 1 else 1, channels), _UNCLIPPED)
    ratios = Ratios(np.maximum(FLOOR * lightest, 1e-18)[None], -endless, endless)
    loads = Loads(min(0.5, MEANS_IN_A_LIFE / life), _first_cuts(life), np.zeros(channels), 0)

    earlier = np.full(len(examples), -1)
    for run in chain(*runs.values()):
        earlier[run[1:]] = run[:-1]
    gaps = np.where(earlier >= 0, examples.numbers - examples.numbers[earlier], np.nan)
    operations, follows = None, gaps == 1
    if any(runs):
        longest = [max(1.0, float(usual_most(gaps[own]))) for own in rows]
        first_cuts = [_first_cuts(life * len(own) / len(examples)) for own in rows]
        offsets = np.zeros((len(rows) * len(endless), channels))
        operations = Operations(tuple(runs), offsets, np.array(first_cuts), np.array(longest))
        for own, gap in zip(rows, longest, strict=True):
            follows[own] = gaps[own] <= gap

    def inputs_now() -> Inputs:
        network = RatiosAlone(examples.front_end, ratios, loads, operations)
        model = Model.build(ModelParts.trusting(replace(setup, trigger=None), network=network))
        return inputs_of(model, examples)

    inputs = inputs_now()
    if operations:
        usual = [inputs.of_each_cut[own].mean(axis=0) for own in rows]
        operations = replace(operations, offsets=np.concatenate(usual))
        inputs = inputs_now()
    low, high = inputs.of_each_cut.min(axis=0), inputs.of_each_cut.max(axis=0)
    room = high - low + GAIN_ROOM
    ratios = replace(ratios, low=low - room, high=high + room)
    return Fitted(ratios, loads, operations, inputs, earlier, follows)


def _first_cuts(life: float) -> int:
    return max(1, round(FIRST_SHARE * life))
