"""The ways to learn a network, by the name that a preset gives as its `recipe`."""

from __future__ import annotations

from collections.abc import Callable

from flank.training.dataset.examples import Examples
from flank.training.presets import Preset
from flank.training.recipes.blend import fit_blend
from flank.training.recipes.caggiano import fit_caggiano
from flank.training.validation import Learned, Progress

RECIPES: dict[str, Callable[[Examples, Preset, int, Progress], Learned]] = {
    "blend": fit_blend,
    "caggiano": fit_caggiano,
}
