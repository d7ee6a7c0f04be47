"""Presets: named settings for training, kept as TOML files in the package."""

from __future__ import annotations

import sys
from dataclasses import dataclass
from importlib import resources
from typing import Any, Literal

from flank.errors import FlankError
from flank.network import Activation
from flank.training.adam import Schedule

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib


@dataclass(frozen=True)
class EncoderSettings:
    """An autoencoder a channel: values, `hidden`, `codes`, and back."""

    hidden: int
    codes: int
    activation: Activation
    schedule: Schedule


@dataclass(frozen=True)
class RecurrentSettings:
    """Stacked GRU cells over the last `window` cuts, and one output unit."""

    units: tuple[int, ...]
    window: int
    schedule: Schedule
    input_noise: float = 0.0
    output: Activation = "linear"


@dataclass(frozen=True)
class Preset:
    name: str
    description: str
    recipe: str  # a key of flank.training.recipes.RECIPES
    front_end: Literal["envelope", "raw", "spectrum"]
    encoder: EncoderSettings
    recurrent: RecurrentSettings
    bins: int = 20
    interpolation: Literal["linear", "cubic"] = "linear"


_TABLES = {"encoder": EncoderSettings, "recurrent": RecurrentSettings, "schedule": Schedule}


def _settings(table: dict[str, Any]) -> dict[str, Any]:
    def frozen(key: str, value: Any) -> Any:
        if isinstance(value, dict):
            return _TABLES[key](**_settings(value))
        return tuple(value) if isinstance(value, list) else value

    return {key: frozen(key, value) for key, value in table.items()}


def load_preset(preset: str | Preset) -> Preset:
    """The preset of that name. Settings made in code pass through."""
    if isinstance(preset, Preset):
        return preset
    files = {
        file.name.removesuffix(".toml"): file
        for file in (resources.files("flank") / "presets").iterdir()
        if file.name.endswith(".toml")
    }
    if preset not in files:
        raise FlankError(f"no preset {preset!r}; choose one of {', '.join(sorted(files))}")
    return Preset(name=preset, **_settings(tomllib.loads(files[preset].read_text("utf-8"))))
