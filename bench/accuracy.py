"""The default model's error on left-out tools, as the mean of several seeds.

python bench/accuracy.py CAMPAIGN... [--seeds N] [--jobs N]

Each campaign is scored as it is, without its clocks (context such as the minutes in the cut) if it
has any, and with noise in place of the signals of every cut.
"""

from __future__ import annotations

import argparse
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

import flank
from flank.campaign import Campaign
from flank.campaign.cuts import find_cuts, remembering
from flank.campaign.writer import write_samples
from flank.evaluation import BASELINES, Evaluation
from flank.evaluation.baselines import WITHOUT_SENSORS
from flank.training.dataset.clocks import clocks

KEPT_SAMPLES = 8  # at the start of a cut, so that the trigger still fires where it did


def without_context(campaign: Campaign, names: Sequence[str]) -> Campaign:
    context = tuple(field for field in campaign.setup.context if field.name not in names)
    return replace(campaign, setup=replace(campaign.setup, context=context))


def with_noise(campaign: Campaign, folder: Path) -> Campaign:
    """A copy whose sound cuts hold white noise, of each channel's mean and spread over them all."""
    read = remembering(campaign)
    cuts = [cut for cut in find_cuts(campaign, read) if not cut.problem]
    windows = np.concatenate([read(cut.recording)[cut.start : cut.end] for cut in cuts])
    mean, spread = windows.mean(axis=0, dtype=float), windows.std(axis=0, dtype=float)
    random = np.random.default_rng(0)
    recordings = []
    for at, recording in enumerate(campaign.recordings):
        samples = read(recording).copy()
        for cut in (cut for cut in cuts if cut.recording is recording):
            window = samples[cut.start : cut.end][KEPT_SAMPLES:]
            window[:] = random.normal(mean, spread, window.shape)
        recordings.append(replace(recording, path=folder / f"{at}.csv"))
        write_samples(recordings[-1].path, campaign.setup.channel_names, samples)
    channels = tuple(replace(c, column="", scale=1.0) for c in campaign.setup.channels)
    setup = replace(campaign.setup, channels=channels)
    return replace(campaign, setup=setup, recordings=tuple(recordings))


def variants(campaign: Campaign) -> Iterator[tuple[str, Campaign]]:
    name = campaign.folder.name + (" (simulated)" if campaign.simulated else "")
    yield name, campaign
    if counting := clocks(campaign):
        yield f"{name} without {', '.join(counting)}", without_context(campaign, counting)
    with tempfile.TemporaryDirectory() as folder:
        yield f"{name} with noise for signals", with_noise(campaign, Path(folder))


def figures(evaluation: Evaluation) -> dict[str, float | None]:
    no_sensors = min(evaluation.baselines[name] for name in WITHOUT_SENSORS)
    found = {
        "RMSE": evaluation.rmse,
        **{f"  {BASELINES[name]}": error for name, error in evaluation.baselines.items()},
        "RMSE over the best without sensors": evaluation.rmse / no_sensors,
        "points": len(evaluation.cuts),
        "  with no estimate": sum(cut.by_counter for cut in evaluation.cuts),
        "coverage": evaluation.coverage,
        "  of the most worn third": evaluation.worn_coverage,
    }
    if widths := [c.high - c.low for c in evaluation.cuts if c.high and c.low is not None]:
        found["  mean width"] = float(np.mean(widths))
    if advice := evaluation.advice:
        found |= {
            "tools that reached the limit": advice.tools,
            "  life used on advice": advice.flank.life_used,
            "  overruns on advice": advice.flank.overruns,
            "  best fixed count": advice.fixed_count,
            "  life used at that count": advice.fixed.life_used,
        }
    return found


def report(name: str, campaign: Campaign, seeds: int, jobs: int) -> None:
    runs = []
    for seed in range(seeds):
        start = time.perf_counter()
        flank.train(campaign, seed=seed)
        trained = time.perf_counter()
        evaluation = flank.evaluate(campaign, seed=seed, jobs=jobs)
        assert isinstance(evaluation, Evaluation)
        seconds = {"train, s": trained - start, "evaluate, s": time.perf_counter() - trained}
        runs.append(figures(evaluation) | seconds)
    print(f"\n{name:44}{'mean':>8}   by seed")
    for label in runs[0]:
        values = np.array([run.get(label) for run in runs], float)
        each = " ".join(f"{value:.4g}" for value in values)
        print(f"{label:44}{values.mean():8.4g}   {each}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("campaigns", nargs="+", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--jobs", type=int, default=-1, help="processes; by default one a core")
    arguments = parser.parse_args()
    for folder in arguments.campaigns:
        for name, campaign in variants(flank.load_campaign(folder)):
            report(name, campaign, arguments.seeds, arguments.jobs)


if __name__ == "__main__":
    main()
