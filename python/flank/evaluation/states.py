"""Scores a model of wear states through the runtime, on tools that it never saw."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from flank.campaign import Campaign
from flank.campaign.cuts import Cut, Reader, remembering
from flank.errors import FlankError
from flank.evaluation import runs, scores
from flank.evaluation.baselines import has_scikit_learn
from flank.evaluation.result import ScoredState, StateEvaluation, ToolRun
from flank.evaluation.runs import Replayed
from flank.model import Model
from flank.network import Array, FrontEnd, StateHead
from flank.training.dataset.examples import Examples
from flank.training.dataset.gathering import gather
from flank.training.dataset.states import StateCounter, States, state_examples, states_seen
from flank.training.dataset.targets import by_tool, measurements, target_of
from flank.training.presets import StatePreset
from flank.training.recipes.state_model import codes_of, spectrum_of
from flank.training.trainer import limit_of, train
from flank.training.validation import Progress

STATE_BASELINES = {
    "commonest": "the commonest state",
    "counter": "cut counter",
    "knn": "4-NN on flank's features",
    "feed_forward": "feed-forward 10 on flank's features",
}
_CLEARLY = 0.8  # of the rival's mistakes: fewer is beyond what another set of tools would change


def evaluate_states(
    campaign: Campaign, source: StatePreset | Model, seed: int, progress: Progress, jobs: int
) -> StateEvaluation:
    """Leave out each tool in turn with a preset, or replay every tool through a model."""
    model = source if isinstance(source, Model) else None
    states = _states_of_both(campaign, model) if model else States.of(campaign)
    # This pass over all tools decides only which cuts are sound, and feeds the baselines.
    read = remembering(campaign)
    front_end = (
        FrontEnd(channels=(0,)) if isinstance(source, Model) else spectrum_of(campaign, source)
    )
    gathered = gather(campaign, front_end, read, progress)
    examples, sound = state_examples(campaign, gathered, front_end, states)
    _check_tools(campaign, examples, leaving_out=not model)

    tools = range(len(campaign.tools))
    replays: Iterable[Replayed]
    if isinstance(source, Model):
        replays = (_replay_given(source, campaign, tool, examples, states, read) for tool in tools)
    else:
        replays = runs.in_processes(
            lambda tool: _replay_left_out(campaign, tool, examples, source, seed, read), tools, jobs
        )
    cuts: list[ScoredState] = []
    lives, rivals = [], []
    progress("Scoring tools", 0, len(tools))
    for tool, replayed, own in zip(tools, replays, by_tool(gathered.cuts).values(), strict=True):
        rows = np.flatnonzero(examples.tools == tool)
        cuts += _score([sound[row] for row in rows], examples[rows], replayed, states)
        lives.append(_run(campaign, own, replayed, states))
        rivals += [replayed.baselines] * bool(len(rows))
        progress("Scoring tools", tool + 1, len(tools))

    known = ~np.isnan(examples.measured)
    baselines = {
        name: float(
            np.mean((np.concatenate([r[name] for r in rivals]) == examples.measured)[known])
        )
        for name in rivals[0]
    }
    confusion = np.zeros((len(states.names),) * 2, int)
    for cut in cuts:
        confusion[states.names.index(cut.measured), states.names.index(cut.state)] += 1
    accuracy = float(confusion.trace() / len(cuts))
    continued = [cut.measured == states.names[-1] for cut in cuts if cut.advice == "continue"]
    cautions = list(runs.cautions(campaign, [cut.by_counter for cut in cuts], model))
    if not continued:
        cautions.append("`continue` was never advised, as it could not be validated to be safe.")
    return StateEvaluation(
        target="state",
        states=states.names,
        accuracy=accuracy,
        confusion=tuple(map(tuple, confusion.tolist())),
        baselines=baselines,
        verdict=_verdict(accuracy, baselines),
        worn=int(confusion[-1].sum()),
        worn_continued=continued.count(True),
        unworn_continued=continued.count(False),
        advice=scores.score_advice(lives),
        cuts=tuple(cuts),
        tools=tuple(lives),
        preset=None if isinstance(source, Model) else source.name,
        seed=None if model else seed,
        simulated=campaign.simulated,
        left_out=gathered.left_out,
        warnings=tuple(cautions),
        scored=source,
    )


def paper_baselines(known: Array, labels: ArrayLike, new: Array, seed: int) -> dict[str, Array]:
    """The paper's two classifiers, on the stack's codes. Needs scikit-learn."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.neural_network import MLPClassifier

    classifiers = {
        "knn": KNeighborsClassifier(min(4, len(known))),
        "feed_forward": MLPClassifier(
            hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", random_state=seed % 2**32
        ),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return {name: own.fit(known, labels).predict(new) for name, own in classifiers.items()}


def _states_of_both(campaign: Campaign, model: Model) -> States:
    """The model's states, unless the campaign has others of its own."""
    assert model.network and isinstance(model.network.head, StateHead)
    states = States(model.network.head.names, tuple(model.notes.get("wear_states_mm", ())))
    if not campaign.states:
        return states
    own = States.of(campaign)
    bands = {own.edges_mm, states.edges_mm} - {()}
    if own.names != states.names or len(bands) > 1:
        theirs, ours = (
            f"{list(s.names)}" + f" parted at {list(s.edges_mm)} mm" * bool(s.edges_mm)
            for s in (own, states)
        )
        raise FlankError(f"{campaign.folder}: its states are {theirs}, but the model's are {ours}")
    return own


def _check_tools(campaign: Campaign, examples: Examples, *, leaving_out: bool) -> None:
    if not len(examples.measured_tools):
        raise FlankError(
            f"{campaign.folder}: nothing to score against; no usable cut has a wear_mm or state "
            "reading that tells its state"
        )
    for tool, name in enumerate(campaign.tools):
        if leaving_out and len(states_seen(examples[examples.tools != tool])) < 2:
            raise FlankError(
                f"{campaign.folder}: without {name}, the other tools show fewer than two states, "
                "so it cannot be left out; record another tool from new to worn"
            )


def _replay_left_out(
    campaign: Campaign, tool: int, examples: Examples, preset: StatePreset, seed: int, read: Reader
) -> Replayed:
    others = [name for at, name in enumerate(campaign.tools) if at != tool]
    model = train(campaign.only(others), preset, seed, read=read)
    seen = examples[(examples.tools != tool) & examples.labelled]
    unseen = examples[examples.tools == tool]
    estimates: dict[str, Array] = {
        "commonest": np.full(len(unseen), np.bincount(seen.labels.astype(int)).argmax()),
        "counter": StateCounter.fit(seen, States.of(campaign)).estimates(unseen),
    }
    if len(unseen) and model.network and has_scikit_learn():
        known, new = codes_of(model.network, seen), codes_of(model.network, unseen)
        estimates |= paper_baselines(known, seen.labels, new, seed)
    return Replayed(runs.replay_tool(model, campaign, tool, read), estimates)


def _replay_given(
    model: Model, campaign: Campaign, tool: int, examples: Examples, states: States, read: Reader
) -> Replayed:
    noted = model.notes.get("counter")
    counter = StateCounter(**noted) if noted else StateCounter.fit(examples, states)
    estimates = {"counter": counter.estimates(examples[examples.tools == tool])}
    return Replayed(runs.replay_tool(model, campaign, tool, read), estimates)


def _score(
    cuts: Sequence[Cut], examples: Examples, replayed: Replayed, states: States
) -> Iterable[ScoredState]:
    for row in np.flatnonzero(~np.isnan(examples.measured)).tolist():
        cut = cuts[row]
        event = runs.event_of(cut, replayed.events[cut.recording])
        told = event.state if event else None
        yield ScoredState(
            cut.tool,
            cut.recording.file,
            cut.number,
            measured=states.names[int(examples.measured[row])],
            state=told or states.names[int(replayed.baselines["counter"][row])],
            probabilities=event.probabilities if event else None,
            advice=event.advice if event else "unknown",
            by_counter=not told,
        )


def _run(campaign: Campaign, cuts: Sequence[Cut], replayed: Replayed, states: States) -> ToolRun:
    """A tool's life ends where it does for a model of wear, not where the last state begins."""
    run = runs.tool_run(cuts, replayed, states.measured(cuts), None, None)
    if not (target := target_of(campaign)):
        return run
    limit = limit_of(campaign, target)
    return replace(
        run, life=runs.tool_run(cuts, replayed, measurements(cuts, target), limit, None).life
    )


def _verdict(accuracy: float, baselines: dict[str, float]) -> str:
    rival = max(baselines["counter"], baselines.get("commonest", 0))
    figures = f"flank gets {accuracy:.0%} of states right, the counter {baselines['counter']:.0%}"
    if rival > baselines["counter"]:
        figures += f", and always naming the commonest state {rival:.0%}"
    if 1 - accuracy < _CLEARLY * (1 - rival):
        return f"The sensors beat the counter: {figures}."
    return f"The sensors do not clearly beat the counter: {figures}."
