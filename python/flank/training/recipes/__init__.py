"""The ways to learn a network, by the name that a preset gives as its `recipe`."""

from __future__ import annotations

from collections.abc import Callable

from flank.model.parts import ModelParts
from flank.training.dataset.examples import Examples
from flank.training.presets import Preset
from flank.training.recipes.caggiano import fit_caggiano
from flank.training.recipes.default import fit_default
from flank.training.validation import Learned, Progress

RECIPES: dict[str, Callable[[Examples, ModelParts, Preset, int, Progress], Learned]] = {
    "default": fit_default,
    "caggiano": fit_caggiano,
}
