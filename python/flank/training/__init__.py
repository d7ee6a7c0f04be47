"""Learning a model from a campaign."""

from flank.training.presets import Preset, load_preset
from flank.training.trainer import train

__all__ = ["Preset", "load_preset", "train"]
