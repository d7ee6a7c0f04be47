"""Scores each tool through the runtime, with a model that never saw it."""

from __future__ import annotations

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Reader, remembering
from flank.campaign.replaying import as_the_model_reads
from flank.errors import FlankError
from flank.evaluation.result import Evaluation, StateEvaluation
from flank.evaluation.runs import Replayed, event_of, in_processes, replay_tool
from flank.evaluation.scorer import Point, Scorer, Tally
from flank.evaluation.states import StateScorer
from flank.evaluation.wear import WearScorer
from flank.files import PathLike
from flank.model import Model, load
from flank.training.dataset.examples import Examples
from flank.training.dataset.gathering import gather
from flank.training.dataset.targets import by_tool
from flank.training.presets import Preset, StatePreset, load_preset
from flank.training.trainer import as_campaign, check_seed, train
from flank.training.validation import Progress, silent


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
        return _score_tools(StateScorer(campaign, model, seed), progress, jobs)
    if not isinstance(preset, StatePreset):
        return _score_tools(WearScorer(campaign, model, preset, seed), progress, jobs)
    if model:
        raise FlankError(f"the preset {preset.name} is for training; give it or a model")
    return _score_tools(StateScorer(campaign, preset, seed), progress, jobs)


def _score_tools(
    scorer: Scorer[Point], progress: Progress, jobs: int
) -> Evaluation | StateEvaluation:
    campaign, read = scorer.campaign, remembering(scorer.campaign)
    # This pass over all tools decides only which cuts are sound, and feeds the baselines.
    gathered = gather(campaign, scorer.front_end, read, progress)
    examples, sound = scorer.examples(gathered)

    tools = range(len(campaign.tools))
    replays = in_processes(
        lambda tool: _replay(scorer, tool, examples, read), tools, 1 if scorer.model else jobs
    )
    points: list[Point] = []
    runs, rivals = [], []
    progress("Scoring tools", 0, len(tools))
    for tool, replayed, cuts in zip(tools, replays, by_tool(gathered.cuts).values(), strict=True):
        own = []
        for at, row in enumerate(np.flatnonzero(examples.tools == tool).tolist()):
            cut, truth = sound[row], float(examples.measured[row])
            if not np.isnan(truth):
                event = event_of(cut, replayed.events[cut.recording])
                own.append(scorer.point(cut, truth, event, replayed.baselines["counter"][at]))
        points += own
        runs.append(scorer.run(cuts, [e for some in replayed.events.values() for e in some], own))
        if replayed.baselines:
            rivals.append(replayed.baselines)
        progress("Scoring tools", tool + 1, len(tools))

    baselines = {
        name: np.concatenate([estimates[name] for estimates in rivals])
        for name in rivals[0]
        if all(name in estimates for estimates in rivals)
    }
    return scorer.result(Tally(examples, tuple(points), tuple(runs), baselines, gathered.left_out))


def _replay(scorer: Scorer[Point], tool: int, examples: Examples, read: Reader) -> Replayed:
    """One tool through the given model, or through one that is trained on all the others."""
    campaign, own, estimates = scorer.campaign, examples[examples.tools == tool], {}
    if isinstance(scorer.scored, Model):
        model = scorer.scored
        if len(own):
            estimates = {"counter": scorer.counter(model, examples, own)}
    else:
        others = [name for at, name in enumerate(campaign.tools) if at != tool]
        model = train(campaign.only(others), scorer.scored, scorer.seed, read=read)
        if len(own):
            estimates = scorer.baselines(model, examples[examples.tools != tool], own)
    return Replayed(replay_tool(model, campaign, tool, read), estimates)
