"""Learning a model from a campaign."""

from flank.training.presets import Preset, StatePreset, load_preset
from flank.training.trainer import train

__all__ = ["Preset", "StatePreset", "load_preset", "train"]
