"""The study of Caggiano et al. (2023), with its random split beside the score on left-out tools.

    python examples/caggiano2023.py [CAMPAIGN...] [--tests T1,T2,T3,T4] [--plot FILE] [--quick]

It runs on simulated drills at the paper's conditions, then on each campaign given.
"""

from __future__ import annotations

import argparse
import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import spearmanr

from flank import FlankError, load_campaign
from flank.campaign import Campaign
from flank.files import destinations
from flank.network import Array, Dense
from flank.simulate import simulate
from flank.training import Preset, load_preset
from flank.training.dataset.clocks import clocks
from flank.training.dataset.examples import Examples, Mask
from flank.training.dataset.gathering import gather
from flank.training.dataset.targets import examples_of, target_of
from flank.training.nn.adam import descend
from flank.training.nn.encoders import encode
from flank.training.nn.layers import DenseLayer, backward, forward, parameters_of, random_dense
from flank.training.recipes.caggiano import Estimator, Features
from flank.training.regression import Counter
from flank.training.trainer import front_end_of
from flank.training.validation import bounded
from tables import show_table

ARCHITECTURES = {
    "GRU (21), 2 recent cuts": ((21,), 2),
    "GRU (42, 21), 2 recent cuts": ((42, 21), 2),
    "GRU (42, 21), 4 recent cuts": ((42, 21), 4),
}
FEED_FORWARD, COUNTER = "feed-forward (42, 21)", "cut number alone"
FIRST_SCORED = 4  # in the random split: the paper gives no estimate until it has that many cuts
FEWEST_TO_SPLIT = 8


@dataclass(frozen=True)
class Showcase:
    """One tool's random split, for the paper's tables 3 and 4 and its figure 6."""

    features: Features
    tool: Examples
    held_back: Examples


@dataclass
class Findings:
    """One campaign's errors by method, pooled over its cutting conditions."""

    name: str
    channels: list[str]
    random_split: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    left_out: dict[str, list[float]] = field(default_factory=lambda: defaultdict(list))
    showcases: dict[str, Showcase] = field(default_factory=dict)


def feed_forward(inputs: Array, labels: Array, preset: Preset, seed: int) -> Array:
    """The paper's network without memory. It learns the labels that are not NaN."""
    random, known = np.random.default_rng(seed), ~np.isnan(labels)
    unit = labels[known].mean() or 1
    sizes = itertools.pairwise((inputs.shape[1], 42, 21))
    layers = [DenseLayer(random_dense(random, *size, "tanh")) for size in sizes]
    layers.append(DenseLayer(Dense(np.zeros((21, 1), "f4"), np.ones(1, "f4"), "relu")))
    seen, wanted = inputs[known], (labels[known, None] / unit).astype("f4")
    for _ in descend(parameters_of(layers), preset.recurrent.schedule):
        backward(layers, (forward(layers, seen) - wanted) * (2 / len(seen)))
    return np.multiply(forward(layers, inputs)[:, 0], unit)


def estimates(
    examples: Examples, seen: Mask, preset: Preset, seed: int
) -> tuple[Features, dict[str, Array]]:
    """Every network's estimate of every cut, with all of it fitted to the cuts `seen`."""
    random = np.random.default_rng(seed)
    features, found = Features(examples[seen], preset.encoder, random), {}
    for name, (units, recent_cuts) in ARCHITECTURES.items():
        settings = replace(preset.recurrent, units=units, recent_cuts=recent_cuts)
        found[name] = Estimator(features, examples, settings, random, seen).estimates(examples)
    labels = np.where(seen, examples.labels, np.nan)
    return features, {**found, FEED_FORWARD: feed_forward(features(examples), labels, preset, seed)}


def split_at_random(
    tool: Examples, preset: Preset, seed: int, errors: dict[str, list[float]]
) -> Showcase:
    """The paper's test: a quarter of one tool's cuts, scored against the interpolated wear."""
    seen = np.random.default_rng([seed, tool.tools[0]]).permutation(len(tool)) < 0.75 * len(tool)
    features, found = estimates(tool, seen, preset, seed)
    found[COUNTER] = np.interp(tool.numbers, tool.numbers[seen], tool.labels[seen])
    for name, estimate in found.items():
        errors[name].extend((estimate - tool.labels)[~seen & (tool.numbers >= FIRST_SCORED)])
    return Showcase(features, tool, tool[~seen])


def leave_out(
    examples: Examples, preset: Preset, seed: int, errors: dict[str, list[float]]
) -> None:
    """A shop's test: each whole tool, scored where its wear was measured."""
    for new in examples.folds() if len(examples.measured_tools) > 1 else ():
        _, found = estimates(examples, ~new, preset, seed)
        found[COUNTER] = Counter.fit(examples[~new]).estimates(examples)
        for name, estimate in found.items():
            missed = bounded(estimate, examples.target) - examples.measured
            errors[name].extend(missed[new & ~np.isnan(missed)])


def by_condition(campaign: Campaign) -> Iterator[tuple[str, Campaign]]:
    counting = clocks(campaign)
    settings = [name for name in campaign.setup.context_names if name not in counting]
    tools = defaultdict(list)
    for tool in campaign.tools:
        used = {
            "/".join(str(r.context[n]) for n in settings) for r in campaign.only(tool).recordings
        }
        tools[" + ".join(sorted(used))].append(tool)
    return ((condition, campaign.only(own)) for condition, own in tools.items())


def study(name: str, campaign: Campaign, preset: Preset, seed: int = 0) -> Findings:
    target = target_of(campaign)
    if not target:
        raise FlankError(f"{campaign.folder}: has no wear_mm readings and no end_of_life")
    findings = Findings(name, campaign.setup.channel_names)
    front_end = front_end_of(campaign, preset)
    for condition, own in by_condition(campaign):
        examples, _ = examples_of(
            own, gather(own, front_end), front_end, target, preset.interpolation
        )
        leave_out(examples, preset, seed, findings.left_out)
        tools = (
            examples[(examples.tools == t) & examples.labelled] for t in examples.measured_tools
        )
        for tool in sorted((tool for tool in tools if len(tool) >= FEWEST_TO_SPLIT), key=len):
            shown = split_at_random(tool, preset, seed, findings.random_split)
            findings.showcases[condition or name] = shown  # in the end, the longest-lived tool
    return findings


def show_errors(campaigns: Iterable[Findings]) -> None:
    def rmse(errors: list[float]) -> str:
        return f"{np.sqrt(np.mean(np.square(errors))):.2g}" if errors else "too few"

    rows = [
        (found.name, method, rmse(found.random_split[method]), rmse(found.left_out[method]))
        for found in campaigns
        for method in (*ARCHITECTURES, FEED_FORWARD, COUNTER)
    ]
    title = "RMSE, in mm of wear or as a share of life, with one model a cutting condition"
    show_table(title, ("campaign", "method", "random 75:25", "left-out tool"), rows)


def show_features(channels: Sequence[str], showcases: dict[str, Showcase]) -> None:
    correlations, squared_errors = [], []
    for shown in showcases.values():
        codes = encode(shown.features.encoders, shown.tool.values).T
        correlations.append([spearmanr(c, shown.tool.labels)[0] if np.ptp(c) else 0 for c in codes])
        pairs = zip(shown.features.autoencoders, shown.held_back.values.swapaxes(0, 1), strict=True)
        squared_errors.append(
            [np.mean((a.reconstruct(values) - values) ** 2) for a, values in pairs]
        )
    widths = [len(encoder[-1].bias) for encoder in shown.features.encoders]
    names = [
        f"{c} {i + 1}" for c, width in zip(channels, widths, strict=True) for i in range(width)
    ]
    strong, fair = (np.mean(np.abs(correlations) > least) for least in (0.7, 0.5))
    show_table(
        f"Spearman correlation with wear: {strong:.0%} above 0.7, {fair:.0%} above 0.5",
        ("feature", *showcases),
        [(n, *(f"{v:.2f}" for v in row)) for n, *row in zip(names, *correlations, strict=True)],
    )
    show_table(
        "Mean squared error of the reconstruction, on the cuts held back",
        ("signal", *showcases),
        [
            (c, *(f"{v:.2g}" for v in row))
            for c, *row in zip(channels, *squared_errors, strict=True)
        ],
    )


def plot_reconstructions(campaigns: Sequence[Findings], path: Path) -> None:
    campaigns = [found for found in campaigns if found.showcases]
    figure = Figure(figsize=(9, 0.5 + 2.2 * len(campaigns)), layout="constrained")
    for row, found in enumerate(campaigns, 1):
        shown = next(iter(found.showcases.values()))
        cuts, channel = shown.held_back, shown.held_back.trigger
        middle = len(cuts) // 2
        signal = cuts.values[middle, channel]
        rebuilt = shown.features.autoencoders[channel].reconstruct(signal)
        axes = figure.add_subplot(len(campaigns), 1, row, xlabel="sample")
        axes.plot(signal, color="0.7", linewidth=0.6, label="signal")
        axes.plot(rebuilt, linewidth=0.6, label="reconstruction")
        what = f"{found.channels[channel]} of held-back cut {cuts.numbers[middle]:g}"
        axes.set_title(f"{found.name}: {what}", parse_math=False)
        axes.legend(loc="lower right")
    figure.savefig(path, dpi=120, metadata=destinations.PLOT_METADATA)


def main(arguments: argparse.Namespace) -> None:
    destinations.check(arguments.plot, destinations.PLOT, [])
    preset = load_preset("caggiano2023")
    assert isinstance(preset, Preset)
    if steps := arguments.steps or (30 if arguments.quick else None):
        schedule = replace(preset.recurrent.schedule, steps=steps)
        preset = replace(preset, recurrent=replace(preset.recurrent, schedule=schedule))
    if arguments.quick:
        preset = replace(
            preset, encoder=replace(preset.encoder, schedule=preset.recurrent.schedule)
        )
    campaigns, simulated = [load_campaign(path) for path in arguments.campaigns], []
    drills, holes = (2, 20) if arguments.quick else (4, 60)
    for test in filter(None, arguments.tests.split(",")):
        with tempfile.TemporaryDirectory() as folder:
            campaign = simulate(folder, test, drills, holes=holes)
            simulated.append(study(f"simulated {test}", campaign, preset, arguments.seed))
    given = [
        study(
            ("simulated " if c.simulated else "") + c.folder.resolve().name,
            c,
            preset,
            arguments.seed,
        )
        for c in campaigns
    ]

    show_errors([*simulated, *given])
    for group in simulated, *([found] for found in given):
        if showcases := {name: shown for f in group for name, shown in f.showcases.items()}:
            show_features(group[0].channels, showcases)
    plot_reconstructions([*simulated, *given], arguments.plot)
    print(f"Wrote {arguments.plot}.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("campaigns", nargs="*", metavar="CAMPAIGN")
    parser.add_argument("--tests", default="T1,T2,T3,T4", help="the conditions to simulate")
    parser.add_argument("--plot", type=Path, default=Path("reconstruction.png"))
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--steps", type=int, help="of training, for the GRU and its rival")
    parser.add_argument("--quick", action="store_true", help="few holes and steps: a smoke test")
    try:
        main(parser.parse_args())
    except FlankError as error:
        parser.exit(1, f"{error}\n")
