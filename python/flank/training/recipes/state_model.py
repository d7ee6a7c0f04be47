"""From a campaign's cuts to a model of wear states, which says `continue` only where that held."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, replace

import numpy as np

from flank.campaign import Campaign
from flank.errors import FlankError
from flank.model.parts import Calibration, ModelParts
from flank.network import Array, FrontEnd, Network, StateHead
from flank.recordings.spelling import suggest
from flank.training.dataset.examples import Examples
from flank.training.dataset.states import StateCounter, States, slices_of, states_seen
from flank.training.nn.encoders import encode
from flank.training.nn.layers import run_dense
from flank.training.presets import StatePreset
from flank.training.recipes.nguyen import fit_stack, softmax
from flank.training.validation import MIN_TOOLS, Progress, leave_tools_out

RISK = 0.05  # of telling a worn tool to continue: the same as of wear above a 90% interval


def spectrum_of(campaign: Campaign, preset: StatePreset) -> FrontEnd:
    names = campaign.setup.channel_names
    for name in preset.channels:
        if name not in names:
            raise FlankError(f"{campaign.folder}: no channel {name!r}; {suggest(name, names)}")
    return FrontEnd("spectrum", tuple(sorted(set(map(names.index, preset.channels or names)))))


def fit_states(examples: Examples, states: States, preset: StatePreset, seed: int) -> Network:
    known = examples[examples.labelled]
    slices, rows = slices_of(known)
    encoders, output = fit_stack(
        slices,
        known.labels[rows].astype(int),
        len(states.names),
        preset,
        np.random.default_rng(seed),
    )
    return Network(examples.front_end, encoders, StateHead(states.names, output))


def codes_of(network: Network, examples: Examples) -> Array:
    """Cuts x codes: the mean over each cut's slices."""
    slices, rows = slices_of(examples)
    _, starts, counts = np.unique(rows, return_index=True, return_counts=True)
    return np.divide(np.add.reduceat(encode(network.encoders, slices), starts), counts[:, None])


def probabilities_of(network: Network, examples: Examples) -> Array:
    return softmax(run_dense([network.head.output], codes_of(network, examples)))


def safe_below(examples: Examples, left_out: Array) -> float | None:
    """The highest probability of the last state under which `continue` held on left-out tools.

    Below it lie at most RISK of the worn cuts, and at most RISK of what lies below it is worn.
    None if too few tools wore out to tell, or if no such probability lets any cut continue.
    """
    known = ~np.isnan(examples.measured)
    chances, worn = left_out[known, -1], examples.measured[known] == left_out.shape[1] - 1
    if len(np.unique(examples.tools[known][worn])) < MIN_TOOLS:
        return None
    # A new worn cut falls below the k-th lowest of n with a chance of k / (n + 1).
    candidates = np.sort(chances[worn])[: max(1, int(RISK * (worn.sum() + 1)))]
    for threshold in np.minimum(candidates[::-1], 0.5):
        passed = worn[chances < threshold]
        if len(passed) and passed.mean() <= RISK:
            return float(threshold)
    return None


def with_states(
    parts: ModelParts,
    campaign: Campaign,
    examples: Examples,
    preset: StatePreset,
    seed: int,
    progress: Progress,
) -> ModelParts:
    states = States.of(campaign)
    if len(seen := states_seen(examples)) < 2:
        found = f"all are in {states.names[seen[0]]!r}" if seen else "none has a known state"
        raise FlankError(
            f"{campaign.folder}: telling states apart takes usable cuts in two or more of them, "
            f"but {found}; add wear_mm or state readings, or set wear_states_mm in campaign.toml"
        )

    def estimate(training: Examples, new: Examples) -> Array:
        return probabilities_of(fit_states(training, states, preset, seed), new)

    left_out = leave_tools_out(examples, estimate, progress)
    notes, threshold = parts.notes.copy(), None
    if left_out is not None:
        threshold, known = safe_below(examples, left_out), ~np.isnan(examples.measured)
        notes["validation"] = {
            "tools": len(examples.measured_tools),
            "points": int(known.sum()),
            "accuracy": float(np.mean(left_out[known].argmax(axis=1) == examples.measured[known])),
        }
    notes["warnings"] = list(_warnings(campaign, examples, states, threshold))
    if validation := notes["validation"]:
        commonest = np.unique(examples.measured[known], return_counts=True)[1].max() / known.sum()
        if validation["accuracy"] <= commonest:
            notes["warnings"].append(
                "On left-out tools it did no better than always naming the commonest state, which "
                f"is right {commonest:.0%} of the time. Try the default preset."
            )
    notes["counter"] = asdict(StateCounter.fit(examples, states))
    notes["wear_states_mm"] = list(states.edges_mm)
    network = fit_states(examples, states, preset, seed)
    calibration = Calibration("state", safe_below=threshold)
    return replace(parts, network=network, calibration=calibration, notes=notes)


def _warnings(
    campaign: Campaign, examples: Examples, states: States, threshold: float | None
) -> Iterator[str]:
    last = repr(states.names[-1])
    worn_tools = len(np.unique(examples.tools[examples.measured == states.last]))
    if (more := MIN_TOOLS - worn_tools) > 0:
        yield (
            f"It takes {MIN_TOOLS} tools found in the state {last} to validate `continue`, so "
            f"{more} more. Until then the advice is `change` or `unknown`."
        )
    elif threshold is None:
        yield (
            f"On left-out tools, no probability ruled out the state {last}, so the advice is "
            "`change` or `unknown`, never `continue`. Try the default preset."
        )
    seen = states_seen(examples)
    if unseen := [repr(name) for at, name in enumerate(states.names) if at not in seen]:
        yield f"No usable cut is in {' or '.join(unseen)}, which the model so cannot recognise."
    limit = campaign.wear_limit_mm
    if limit and states.edges_mm and limit <= states.edges_mm[-1]:
        yield (
            f"`change` comes with the last state, from {states.edges_mm[-1]:g} mm, when a tool is "
            f"already past the wear limit of {limit:g} mm. For notice, end wear_states_mm below it."
        )
