"""Scores each tool through the runtime, with a model that never saw it."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from joblib import Parallel, delayed

from flank.campaign import Campaign, Recording
from flank.cuts import Cut, gather, remembering
from flank.cuts.gathering import Reader
from flank.errors import FlankError
from flank.evaluation import baselines, scores
from flank.evaluation.result import Evaluation, ScoredCut, ToolRun
from flank.events import CutEvent, Event
from flank.model import Model, load
from flank.monitor import Monitor
from flank.network import Array
from flank.replaying import replay_recordings
from flank.storage import PathLike
from flank.training.examples import Examples, Target
from flank.training.presets import Preset, load_preset
from flank.training.regression import Counter
from flank.training.targets import by_tool, examples_of, interpolate, measurements, target_of
from flank.training.trainer import as_campaign, check_seed, front_end_of, limit_of, train
from flank.training.validation import MIN_TOOLS, Progress, bounded, rmse, silent


@dataclass(frozen=True)
class _Replayed:
    """One tool's events, and the baselines' estimates for its sound cuts."""

    events: dict[Recording, list[Event]]
    baselines: dict[str, Array]


def evaluate(
    campaign: Campaign | PathLike,
    preset: str | Preset = "default",
    seed: int = 0,
    model: Model | PathLike | None = None,
    progress: Progress | None = None,
    *,
    jobs: int = -1,
) -> Evaluation:
    """Train without each tool in turn and replay that tool, or replay all through `model`.

    `jobs` is the number of processes, -1 for one a core. It does not change the result.
    """
    preset, progress = load_preset(preset), progress or silent
    check_seed(seed)
    campaign = as_campaign(campaign)
    if model is not None and not isinstance(model, Model):
        model = load(model)
    target = _target(campaign, model)

    # This pass over all tools decides only which cuts are sound, and feeds the baselines.
    read, front_end = remembering(campaign), front_end_of(campaign, preset)
    gathered = gather(campaign, front_end, read, progress)
    examples, sound = examples_of(campaign, gathered, front_end, target, preset.interpolation)
    _check_tools(campaign, examples, needed=1 if model else 2)

    tools = range(len(campaign.tools))
    replays: Iterable[_Replayed]
    if model:
        replays = (_replay_given(model, campaign, tool, examples, read) for tool in tools)
    else:
        replays = Parallel(jobs, return_as="generator")(
            delayed(_replay_left_out)(campaign, tool, examples, preset, seed, read)
            for tool in tools
        )
    limit = limit_of(campaign, target) or (model.calibration.limit if model else None)
    cuts: list[ScoredCut] = []
    runs, rivals = [], []
    progress("Scoring tools", 0, len(tools))
    for tool, replayed, own in zip(tools, replays, by_tool(gathered.cuts).values(), strict=True):
        rows = np.flatnonzero(examples.tools == tool)
        scored = _score([sound[row] for row in rows], examples[rows], replayed)
        cuts += scored
        runs.append(_run(own, replayed, scored, target, limit))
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


def _replay(
    model: Model, campaign: Campaign, tool: int, read: Reader
) -> dict[Recording, list[Event]]:
    monitor = Monitor(model)
    if model.target == "wear_mm" and campaign.wear_limit_mm:
        monitor.set_limit(campaign.wear_limit_mm)
    played = replay_recordings(monitor, campaign.only([campaign.tools[tool]]), read)
    return {recording: list(events) for recording, events in played}


def _replay_left_out(
    campaign: Campaign, tool: int, examples: Examples, preset: Preset, seed: int, read: Reader
) -> _Replayed:
    others = [name for at, name in enumerate(campaign.tools) if at != tool]
    model = train(campaign.only(others), preset, seed, read=read)
    seen, unseen = examples[examples.tools != tool], examples[examples.tools == tool]
    estimates = {}
    if len(unseen):
        estimates = baselines.without_sensors(seen, unseen)
        if model.network and baselines.has_scikit_learn():
            estimates |= baselines.on_features(model.network.encoders, seen, unseen, seed)
    return _Replayed(_replay(model, campaign, tool, read), estimates)


def _replay_given(
    model: Model, campaign: Campaign, tool: int, examples: Examples, read: Reader
) -> _Replayed:
    """The counter is that of the model's training tools; failing that, it has hindsight."""
    noted = model.notes.get("counter")
    counter = Counter(**noted) if noted else Counter.fit(examples)
    estimates = {"counter": counter.estimates(examples[examples.tools == tool])}
    return _Replayed(_replay(model, campaign, tool, read), estimates)


def _event_of(cut: Cut, events: Iterable[Event]) -> CutEvent | None:
    """The event whose window holds the middle of this cut."""
    assert cut.start is not None and cut.end is not None
    middle = (cut.start + cut.end) // 2
    return next((e for e in events if isinstance(e, CutEvent) and e.start <= middle < e.end), None)


def _score(cuts: Sequence[Cut], examples: Examples, replayed: _Replayed) -> list[ScoredCut]:
    scored = []
    for row in np.flatnonzero(~np.isnan(examples.measured)).tolist():
        cut = cuts[row]
        place = cut.tool, cut.recording.file, cut.number, float(examples.measured[row])
        event = _event_of(cut, replayed.events[cut.recording])
        if event and event.estimate is not None:
            scored.append(ScoredCut(*place, event.estimate, event.low, event.high, False))
        else:
            counted = float(bounded(replayed.baselines["counter"][row], examples.target))
            scored.append(ScoredCut(*place, counted, None, None, True))
    return scored


def _rmse(cuts: Sequence[ScoredCut]) -> float:
    return rmse(*np.array([(cut.estimate, cut.measured) for cut in cuts]).T)


def _run(
    cuts: Sequence[Cut],
    replayed: _Replayed,
    scored: Sequence[ScoredCut],
    target: Target,
    limit: float | None,
) -> ToolRun:
    events = tuple(event for own in replayed.events.values() for event in own)
    measured = measurements(cuts, target)
    every_cut = np.arange(1.0, cuts[-1].number + 1)  # unrecorded ones too
    readings = np.full(len(every_cut), np.nan)
    readings[[cut.number - 1 for cut in cuts]] = measured
    worn_out = every_cut[interpolate(every_cut, readings) >= (limit or np.inf)]
    changes = (e.cut for e in events if isinstance(e, CutEvent) and e.advice == "change")
    return ToolRun(
        name=cuts[0].tool,
        events=events,
        measured=tuple((int(at) + 1, float(readings[at])) for at in np.flatnonzero(readings >= 0)),
        rmse=_rmse(scored) if scored else None,
        life=int(worn_out[0]) if len(worn_out) else None,
        change_at=next(changes, None),
    )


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
    if campaign.simulated:
        yield "The data is simulated: these figures show that flank runs, not how accurate it is."
    if missed := sum(cut.by_counter for cut in cuts):
        yield f"{missed} of {len(cuts)} points got no estimate, and are scored as the counter's."
    if model:
        if seen := [tool for tool in campaign.tools if tool in model.notes.get("tools", ())]:
            yield (
                f"The model was trained on tools named {', '.join(seen)}. If these are the same "
                "tools, the figures flatter it."
            )
        return
    if (more := MIN_TOOLS + 1 - len(examples.measured_tools)) > 0:
        yield (
            f"Intervals need {MIN_TOOLS} measured tools beside the one left out, so they and the "
            f"advice could not be scored. It takes {more} more."
        )
    if not baselines.has_scikit_learn():
        yield "Install scikit-learn to compare four more estimators on flank's features."
