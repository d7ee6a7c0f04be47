"""Wear states: what they are in a campaign, and which one each cut was made in."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Cut
from flank.campaign.settings import band_names
from flank.errors import FlankError
from flank.network import Array, FrontEnd
from flank.training.dataset.examples import Examples, Indices
from flank.training.dataset.gathering import Gathered
from flank.training.dataset.targets import by_tool, examples_of, interpolate, measurements


@dataclass(frozen=True)
class States:
    """Least worn first. A state is its index in `names`, and NaN where it is not known."""

    names: tuple[str, ...]
    edges_mm: tuple[float, ...]  # between the bands; none if only the `state` column tells

    @classmethod
    def of(cls, campaign: Campaign) -> States:
        """A campaign that names no states has two, parted by its wear limit."""
        if campaign.states:
            return cls(campaign.states, campaign.wear_states_mm)
        edges = campaign.wear_states_mm or tuple(filter(None, [campaign.wear_limit_mm]))
        if not edges:
            raise FlankError(
                f"{campaign.folder}: has no wear states. With wear_mm readings, give bands in "
                "campaign.toml, as wear_states_mm = [0.2, 0.4]. Otherwise name the states there, "
                'as states = ["new", "worn"], and add a state column to the recordings table'
            )
        return cls(band_names(edges), edges)

    @property
    def last(self) -> int:
        return len(self.names) - 1

    def measured(self, cuts: Sequence[Cut]) -> Array:
        """For one tool's cuts, the state found after each. The `state` column outranks a band."""
        stated = np.where([cut.is_last for cut in cuts], self._stated(cuts), np.nan)
        return _first_known(stated, self._bands(measurements(cuts, "wear_mm")))

    def labels(self, cuts: Sequence[Cut]) -> Array:
        """Those, and what follows from them.

        A recording's `state` holds for all its cuts, wear is interpolated from zero at a new edge,
        and a tool found twice in one state was in it in between.
        """
        numbers = np.array([cut.number for cut in cuts], float)
        wear = interpolate(numbers, measurements(cuts, "wear_mm"))
        found = _first_known(self._stated(cuts), self._bands(wear))
        known = ~np.isnan(found)
        at, states = np.append(0, numbers[known]), np.concatenate([[0], found[known], [np.nan]])
        before = states[np.searchsorted(at, numbers, "right") - 1]
        return np.where(before == states[np.searchsorted(at, numbers)], before, np.nan)

    def _stated(self, cuts: Sequence[Cut]) -> Array:
        index = {name: at for at, name in enumerate(self.names)}
        return np.array([index.get(cut.recording.state or "") for cut in cuts], float)

    def _bands(self, wear: Array) -> Array:
        bands = np.searchsorted(self.edges_mm, wear, "right")
        return np.where(np.isnan(wear) | (not self.edges_mm), np.nan, bands)


def _first_known(first: Array, second: Array) -> Array:
    return np.where(np.isnan(first), second, first)


def state_examples(
    campaign: Campaign, gathered: Gathered, front_end: FrontEnd, states: States
) -> tuple[Examples, list[Cut]]:
    """As `examples_of`, with states for truth. A shorter cut is filled up with slices of NaN."""
    most = max(cut.values.shape[1] for cut in gathered.cuts if cut.values is not None)

    def filled(cut: Cut) -> Cut:
        if cut.values is None or cut.values.shape[1] == most:
            return cut
        missing = [(0, 0), (0, most - cut.values.shape[1]), (0, 0)]
        return replace(cut, values=np.pad(cut.values, missing, constant_values=np.nan))

    even = replace(gathered, cuts=tuple(map(filled, gathered.cuts)))
    examples, cuts = examples_of(campaign, even, front_end, "wear_mm")
    tools = by_tool(gathered.cuts).values()
    sound = np.array([cut.values is not None for own in tools for cut in own])
    measured = np.concatenate([states.measured(own) for own in tools])[sound]
    labels = np.concatenate([states.labels(own) for own in tools])[sound]
    return replace(examples, target="state", measured=measured, labels=labels), cuts


def slices_of(examples: Examples) -> tuple[Array, Indices]:
    """Slices x channels x magnitudes, and the row of each slice's cut."""
    rows, slices = np.nonzero(~np.isnan(examples.values[:, 0, :, 0]))
    return examples.values[rows, :, slices], rows


def states_seen(examples: Examples) -> list[int]:
    return [int(state) for state in np.unique(examples.labels[examples.labelled])]


@dataclass(frozen=True)
class StateCounter:
    """What a shop does without a monitor: each state after the first begins at a fixed cut."""

    first_cuts: Sequence[float]

    @classmethod
    def fit(cls, examples: Examples, states: States) -> StateCounter:
        """Each boundary goes where it puts the fewest cuts on the wrong side."""
        known = examples[examples.labelled]
        numbers, place = np.unique(known.numbers, return_inverse=True)
        candidates, first_cuts = np.append(numbers, np.finfo(np.float32).max), []
        for state in range(1, len(states.names)):
            added_errors = np.bincount(place, np.where(known.labels >= state, 1, -1))
            first_cuts.append(float(candidates[np.append(0, added_errors.cumsum()).argmin()]))
        return cls(first_cuts)

    def estimates(self, examples: Examples) -> Array:
        return np.searchsorted(self.first_cuts, examples.numbers, "right").astype(float)
