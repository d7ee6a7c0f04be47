"""Scores each tool through the runtime, with a model that never saw it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Cut, Reader, remembering
from flank.campaign.replaying import as_the_model_reads
from flank.errors import FlankError
from flank.evaluation import baselines, scores
from flank.evaluation.result import Evaluation, ScoredCut, StateEvaluation
from flank.evaluation.runs import Replayed, cautions, event_of, in_processes, replay_tool, tool_run
from flank.evaluation.states import evaluate_states
from flank.model import Model, load
from flank.network import Array
from flank.storage import PathLike
from flank.training.dataset.examples import Examples, Target
from flank.training.dataset.gathering import gather
from flank.training.dataset.targets import by_tool, examples_of, measurements, target_of
from flank.training.presets import Preset, StatePreset, load_preset
from flank.training.regression import Counter
from flank.training.trainer import as_campaign, check_seed, front_end_of, limit_of, train
from flank.training.validation import MIN_TOOLS, Progress, bounded, rmse, silent


def evaluate(
    campaign: Campaign | PathLike,
    preset: str | Preset | StatePreset = "default",
    seed: int = 0,
    model: Model | PathLike | None = None,
    progress: Progress | None = None,
    *,
    jobs: int = -1,
) -> Evaluation | StateEvaluation:
    """Train without each tool in turn and replay that tool, or replay all through `model`.

    `jobs` is the number of processes, -1 for one a core. It does not change the result.
    """
    preset, progress = load_preset(preset), progress or silent
    check_seed(seed)
    campaign = as_campaign(campaign)
    if model is not None and not isinstance(model, Model):
        model = load(model)
    if model:
        as_the_model_reads(campaign, model.setup)  # refuses other signals before anything else
    if model and model.target == "state":
        return evaluate_states(campaign, model, seed, progress, jobs)
    if isinstance(preset, StatePreset):
        if model:
            raise FlankError(f"the preset {preset.name} is for training; give it or a model")
        return evaluate_states(campaign, preset, seed, progress, jobs)
    target = _target(campaign, model)

    # This pass over all tools decides only which cuts are sound, and feeds the baselines.
    read, front_end = remembering(campaign), front_end_of(campaign, preset)
    gathered = gather(campaign, front_end, read, progress)
    examples, sound = examples_of(campaign, gathered, front_end, target, preset.interpolation)
    _check_tools(campaign, examples, needed=1 if model else 2)

    tools = range(len(campaign.tools))
    replays: Iterable[Replayed]
    if model:
        replays = (_replay_given(model, campaign, tool, examples, read) for tool in tools)
    else:
        replays = in_processes(
            lambda tool: _replay_left_out(campaign, tool, examples, preset, seed, read), tools, jobs
        )
    limit = limit_of(campaign, target) or (model.calibration.limit if model else None)
    cuts: list[ScoredCut] = []
    runs, rivals = [], []
    progress("Scoring tools", 0, len(tools))
    for tool, replayed, own in zip(tools, replays, by_tool(gathered.cuts).values(), strict=True):
        rows = np.flatnonzero(examples.tools == tool)
        scored = _score([sound[row] for row in rows], examples[rows], replayed)
        cuts += scored
        own_error = _rmse(scored) if scored else None
        runs.append(tool_run(own, replayed, measurements(own, target), limit, own_error))
        rivals.append(replayed.baselines)
        progress("Scoring tools", tool + 1, len(tools))

    errors = _baseline_errors(rivals, examples)
    error = _rmse(cuts)
    coverage, worn_coverage = scores.coverages(cuts)
    return Evaluation(
        target=target,
        rmse=error,
        coverage=coverage,
        worn_coverage=worn_coverage,
        baselines=errors,
        verdict=scores.verdict(error, errors, target),
        advice=None if coverage is None else scores.score_advice(runs),
        limit=limit,
        cuts=tuple(cuts),
        tools=tuple(runs),
        preset=None if model else preset.name,
        seed=None if model else seed,
        simulated=campaign.simulated,
        left_out=gathered.left_out,
        warnings=tuple(_warnings(campaign, examples, cuts, model)),
        scored=model or preset,
    )


def _target(campaign: Campaign, model: Model | None) -> Target:
    target = target_of(campaign)
    if model is None and target:
        return target
    if model and model.target == "wear_mm":
        return "wear_mm"
    if model and model.target == "life_used":
        return "life_used"
    if model:
        raise FlankError("this model estimates no wear; `flank monitor` shows its alarms")
    raise FlankError(
        f"{campaign.folder}: nothing to score against; give wear_mm readings or mark end_of_life "
        "in the recordings table"
    )


def _check_tools(campaign: Campaign, examples: Examples, needed: int) -> None:
    worn = len(np.unique(examples.tools[examples.measured > 0]))
    if worn < needed:
        column = "a wear_mm above 0" if examples.target == "wear_mm" else "an end_of_life"
        purpose = "scoring this model" if needed == 1 else "leaving a tool out"
        raise FlankError(
            f"{campaign.folder}: {purpose} takes {needed} or more tools with usable cuts and "
            f"{column}, and there {'is' if worn == 1 else 'are'} {worn}"
        )


def _replay_left_out(
    campaign: Campaign, tool: int, examples: Examples, preset: Preset, seed: int, read: Reader
) -> Replayed:
    others = [name for at, name in enumerate(campaign.tools) if at != tool]
    model = train(campaign.only(others), preset, seed, read=read)
    seen, unseen = examples[examples.tools != tool], examples[examples.tools == tool]
    estimates = {}
    if len(unseen):
        estimates = baselines.without_sensors(seen, unseen)
        if model.network and baselines.has_scikit_learn():
            estimates |= baselines.on_features(model, seen, unseen, seed)
    return Replayed(replay_tool(model, campaign, tool, read), estimates)


def _replay_given(
    model: Model, campaign: Campaign, tool: int, examples: Examples, read: Reader
) -> Replayed:
    """The counter is that of the model's training tools; failing that, it has hindsight."""
    noted = model.notes.get("counter")
    counter = Counter(**noted) if noted else Counter.fit(examples)
    estimates = {"counter": counter.estimates(examples[examples.tools == tool])}
    return Replayed(replay_tool(model, campaign, tool, read), estimates)


def _score(cuts: Sequence[Cut], examples: Examples, replayed: Replayed) -> list[ScoredCut]:
    scored = []
    for row in np.flatnonzero(~np.isnan(examples.measured)).tolist():
        cut = cuts[row]
        place = cut.tool, cut.recording.file, cut.number, float(examples.measured[row])
        event = event_of(cut, replayed.events[cut.recording])
        if event and event.estimate is not None:
            scored.append(ScoredCut(*place, event.estimate, event.low, event.high, False))
        else:
            counted = float(bounded(replayed.baselines["counter"][row], examples.target))
            scored.append(ScoredCut(*place, counted, None, None, True))
    return scored


def _rmse(cuts: Sequence[ScoredCut]) -> float:
    return rmse(*np.array([(cut.estimate, cut.measured) for cut in cuts]).T)


def _baseline_errors(tools: Sequence[dict[str, Array]], examples: Examples) -> dict[str, float]:
    tools = [estimates for estimates in tools if estimates]
    return {
        name: rmse(
            bounded(np.concatenate([t[name] for t in tools]), examples.target), examples.measured
        )
        for name in baselines.BASELINES
        if all(name in estimates for estimates in tools)
    }


def _warnings(
    campaign: Campaign, examples: Examples, cuts: Sequence[ScoredCut], model: Model | None
) -> Iterable[str]:
    yield from cautions(campaign, [cut.by_counter for cut in cuts], model)
    if not model and (more := MIN_TOOLS + 1 - len(examples.measured_tools)) > 0:
        yield (
            f"Intervals need {MIN_TOOLS} measured tools beside the one left out, so they and the "
            f"advice could not be scored. It takes {more} more."
        )
