"""The experiment of Nguyen et al. (2020), and two fair tests beside it. Needs scikit-learn.

    python examples/nguyen2020.py MILLING [--quick]

MILLING is the Berkeley face-milling data (A. Agogino and K. Goebel, BEST Lab) as a campaign.
"""

from __future__ import annotations

import argparse
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression

import flank
from flank.campaign import Campaign
from flank.campaign.cuts import Cut, find_cuts
from flank.campaign.settings import band_names
from flank.evaluation import STATE_BASELINES, StateEvaluation
from flank.evaluation.states import paper_baselines
from flank.network import SLICE_MAGNITUDES, SLICE_SAMPLES, Array
from flank.training import StatePreset, load_preset
from flank.training.dataset.examples import Indices
from flank.training.nn.encoders import encode
from flank.training.nn.layers import run_dense
from flank.training.recipes.nguyen import fit_stack
from tables import show_table

CHANNEL = "vib_spindle"
PAPER_TOOL, PAPER_RUNS, PAPER_WEAR_MM = "case01", (1, 4, 10, 15), np.array([0, 0.11, 0.29, 0.5])
TWIN_TOOL = "case09"  # run at the same settings
SLICES, SEEDS = 10, 10
BANDS_MM = (0.2, 0.4)
STACK = "stacked autoencoder"


class Slices(NamedTuple):
    magnitudes: Array  # slices x 1 x 512
    states: Indices


def slices_of(campaign: Campaign, cuts: Sequence[Cut], part: slice = slice(None)) -> Slices:
    """Ten slices spread evenly over each cut, in the paper's state that is nearest its wear."""
    magnitudes, states = [], []
    for cut in cuts:
        channel = campaign.setup.channel_names.index(CHANNEL)
        signal = campaign.read(cut.recording)[cut.start : cut.end, channel]
        for start in np.linspace(0, len(signal) - SLICE_SAMPLES, SLICES, dtype=int)[part]:
            spectrum = np.fft.rfft(signal[start : start + SLICE_SAMPLES])
            magnitudes.append(np.abs(spectrum)[None, :SLICE_MAGNITUDES])
            states.append(np.abs(PAPER_WEAR_MM - cut.recording.wear_mm).argmin())
    return Slices(np.array(magnitudes, np.float32), np.array(states))


def classify(title: str, known: Slices, new: Slices, preset: StatePreset) -> float:
    """Show every method's share of the new slices right. Returns the stack's time to train."""
    accuracies, seconds = defaultdict(list), []
    for seed in range(SEEDS):
        start = time.perf_counter()
        encoders, output = fit_stack(*known, len(PAPER_RUNS), preset, np.random.default_rng(seed))
        seconds.append(time.perf_counter() - start)
        known_codes, new_codes = (encode(encoders, own.magnitudes) for own in (known, new))
        told = {STACK: run_dense([output], new_codes).argmax(axis=1)}
        for name, states in paper_baselines(known_codes, known.states, new_codes, seed).items():
            told[STATE_BASELINES[name]] = states
        logistic = LogisticRegression(max_iter=1000).fit(known.magnitudes[:, 0], known.states)
        told["logistic regression on the spectrum"] = logistic.predict(new.magnitudes[:, 0])
        for name, states in told.items():
            accuracies[name].append(np.mean(states == new.states))
    rows = [(n, f"{np.mean(a):.0%}", f"{a.count(1)} of {SEEDS}") for n, a in accuracies.items()]
    show_table(title, ("method", "slices right", "seeds with all right"), rows)
    return float(np.median(seconds))


def the_paper_and_its_twin(campaign: Campaign, preset: StatePreset) -> None:
    runs = [cut for cut in find_cuts(campaign.only(PAPER_TOOL)) if cut.number in PAPER_RUNS]
    if [cut.recording.wear_mm for cut in runs] != PAPER_WEAR_MM.tolist():
        raise flank.FlankError(f"{campaign.folder}: {PAPER_TOOL} lacks the paper's four runs")
    first, last = (slices_of(campaign, runs, half) for half in (slice(5), slice(5, None)))
    title = "The paper: five slices of each of four recordings to train, their other five to test"
    seconds = classify(title, first, last, preset)
    print(f"Training took {seconds:.3f} s, as the median of the seeds.\n")

    twin = find_cuts(campaign.only(TWIN_TOOL))
    new = slices_of(campaign, [cut for cut in twin if cut.recording.wear_mm is not None])
    title = f"Another tool: those four recordings to train, {TWIN_TOOL} to test"
    classify(title, slices_of(campaign, runs), new, preset)


def show_evaluation(title: str, result: object) -> None:
    assert isinstance(result, StateEvaluation)
    scores = {STACK: result.accuracy} | {STATE_BASELINES[n]: a for n, a in result.baselines.items()}
    show_table(title, ("method", "cuts right"), [(n, f"{a:.0%}") for n, a in scores.items()])
    show_table(
        f"`continue` was said to {result.worn_continued} of {result.worn} worn cuts, and to "
        f"{result.unworn_continued} of the {len(result.cuts) - result.worn} others",
        ("measured, told", *result.states),
        [(name, *row) for name, row in zip(result.states, result.confusion, strict=True)],
    )


def main(arguments: argparse.Namespace) -> None:
    preset = load_preset("nguyen2020")
    assert isinstance(preset, StatePreset)
    preset, campaign = replace(preset, channels=(CHANNEL,)), flank.load_campaign(arguments.milling)
    campaign = replace(campaign, wear_states_mm=BANDS_MM, states=band_names(BANDS_MM))
    model = flank.train(campaign.only(PAPER_TOOL), preset, arguments.seed)

    the_paper_and_its_twin(campaign, preset)
    title = f"Through the runtime: all of {PAPER_TOOL} to train, {TWIN_TOOL} to test"
    show_evaluation(title, flank.evaluate(campaign.only(TWIN_TOOL), model=model))
    tools = campaign.tools[:3] if arguments.quick else campaign.tools
    result = flank.evaluate(campaign.only(tools), preset, arguments.seed, jobs=arguments.jobs)
    show_evaluation(f"Through the runtime: each of {len(tools)} tools left out in turn", result)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("milling", metavar="MILLING")
    parser.add_argument("--seed", type=int, default=0, help="for the tests through the runtime")
    parser.add_argument("--jobs", type=int, default=-1, help="processes; -1 is one a core")
    parser.add_argument("--quick", action="store_true", help="leave out only three tools")
    try:
        main(parser.parse_args())
    except flank.FlankError as error:
        parser.exit(1, f"{error}\n")
