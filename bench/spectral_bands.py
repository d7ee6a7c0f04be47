"""Would spectral bands lower the default model's error on left-out tools?

    python bench/spectral_bands.py CAMPAIGN...

Each trial gives some channels a second encoder, on the logarithm of their power in equal bands.
The error is the one that training validates with, as the mean of three seeds.
"""

from __future__ import annotations

import sys
from dataclasses import replace

import numpy as np

from flank.campaign import Campaign, load_campaign
from flank.campaign.cuts import remembering
from flank.network import Array
from flank.training import Preset, load_preset
from flank.training.dataset.examples import Examples
from flank.training.dataset.gathering import gather
from flank.training.dataset.targets import examples_of, target_of
from flank.training.recipes import RECIPES
from flank.training.trainer import front_end_of
from flank.training.validation import bounded, rmse, silent

SEEDS = 3


def bands_of(window: Array, count: int) -> Array:
    """Channels x bands, without the mean level, which the envelope has."""
    power = np.abs(np.fft.rfft(window, axis=0)[1:]) ** 2
    return np.log([band.mean(axis=0) + 1e-20 for band in np.array_split(power, count)]).T


def left_out_error(examples: Examples, preset: Preset, seed: int) -> float:
    estimates = RECIPES[preset.recipe](examples, preset, seed, silent).left_out
    if estimates is None:
        sys.exit("too few measured tools to leave one out")
    return rmse(bounded(estimates, examples.target), examples.measured)


def trial(campaign: Campaign) -> None:
    preset, target, read = load_preset("default"), target_of(campaign), remembering(campaign)
    assert isinstance(preset, Preset) and target
    front_end = front_end_of(campaign, preset)
    examples, cuts = examples_of(campaign, gather(campaign, front_end, read), front_end, target)
    windows = (read(cut.recording)[cut.start : cut.end] for cut in cuts)
    bands = np.array([bands_of(window, examples.values.shape[2]) for window in windows])
    singles = {name: [at] for at, name in enumerate(campaign.setup.channel_names)}
    for name, channels in {"no channel": [], "all": list(front_end.channels), **singles}.items():
        widened = replace(examples, values=np.hstack([examples.values, bands[:, channels]]))
        error = np.mean([left_out_error(widened, preset, seed) for seed in range(SEEDS)])
        print(f"{campaign.folder.name}, bands for {name}: {error:.4f}", flush=True)


if __name__ == "__main__":
    for folder in sys.argv[1:] or sys.exit(__doc__):
        trial(load_campaign(folder))
