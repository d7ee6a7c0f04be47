"""Scores estimates of wear, or of the share of life used."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Cut
from flank.errors import FlankError
from flank.evaluation import baselines, scores
from flank.evaluation.lives import ToolRun, readings
from flank.evaluation.result import Evaluation, ScoredCut
from flank.evaluation.scorer import Scorer, Tally, cautions
from flank.events import CutEvent, Event
from flank.model import Model
from flank.network import Array
from flank.training.dataset.examples import Examples, Target
from flank.training.dataset.gathering import Gathered
from flank.training.dataset.targets import examples_of, measurements, target_of
from flank.training.presets import Preset
from flank.training.regression import Counter
from flank.training.trainer import front_end_of, limit_of
from flank.training.validation import MIN_TOOLS, bounded, rmse


class WearScorer(Scorer[ScoredCut]):
    def __init__(self, campaign: Campaign, model: Model | None, preset: Preset, seed: int) -> None:
        super().__init__(campaign, model or preset, seed)
        self._target = _target(campaign, model)
        self._interpolation = preset.interpolation
        self._limit = limit_of(campaign, self._target) or (
            model.calibration.limit if model else None
        )
        self.front_end = front_end_of(campaign, preset)

    def examples(self, gathered: Gathered) -> tuple[Examples, Sequence[Cut]]:
        examples, sound = examples_of(
            self.campaign, gathered, self.front_end, self._target, self._interpolation
        )
        _check_tools(self.campaign, examples, needed=1 if self.model else 2)
        return examples, sound

    def baselines(self, model: Model, seen: Examples, unseen: Examples) -> dict[str, Array]:
        estimates = baselines.without_sensors(seen, unseen)
        if model.network and baselines.has_scikit_learn():
            estimates |= baselines.on_features(model, seen, unseen, self.seed)
        return estimates

    def counter(self, model: Model, examples: Examples, own: Examples) -> Array:
        noted = model.notes.get("counter")
        return (Counter(**noted) if noted else Counter.fit(examples)).estimates(own)

    def point(self, cut: Cut, truth: float, event: CutEvent | None, counted: float) -> ScoredCut:
        place = cut.tool, cut.recording.file, cut.number, truth
        if event and event.estimate is not None:
            return ScoredCut(*place, event.estimate, event.low, event.high, False)
        return ScoredCut(*place, float(bounded(np.array(counted), self._target)), None, None, True)

    def run(
        self, cuts: Sequence[Cut], events: Sequence[Event], points: Sequence[ScoredCut]
    ) -> ToolRun:
        measured = readings(cuts, measurements(cuts, self._target))
        run = ToolRun.of(cuts[0].tool, events, measured, self._limit)
        return replace(run, rmse=_rmse(points) if points else None)

    def result(self, tally: Tally[ScoredCut]) -> Evaluation:
        errors = {
            name: rmse(bounded(tally.baselines[name], self._target), tally.examples.measured)
            for name in baselines.BASELINES
            if name in tally.baselines
        }
        error = _rmse(tally.points)
        coverage, worn_coverage = scores.coverages(tally.points)
        return Evaluation(
            target=self._target,
            rmse=error,
            coverage=coverage,
            worn_coverage=worn_coverage,
            baselines=errors,
            verdict=scores.verdict(error, errors, self._target),
            advice=None if coverage is None else scores.score_advice(tally.tools),
            limit=self._limit,
            cuts=tally.points,
            tools=tally.tools,
            preset=self.preset_name,
            seed=None if self.model else self.seed,
            simulated=self.campaign.simulated,
            left_out=tally.left_out,
            warnings=tuple(_warnings(self.campaign, tally.examples, tally.points, self.model)),
            scored=self.scored,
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


def _rmse(cuts: Sequence[ScoredCut]) -> float:
    return rmse(*np.array([(cut.estimate, cut.measured) for cut in cuts]).T)


def _warnings(
    campaign: Campaign, examples: Examples, cuts: Sequence[ScoredCut], model: Model | None
) -> Iterable[str]:
    yield from cautions(campaign, [cut.by_counter for cut in cuts], model)
    if not model and (more := MIN_TOOLS + 1 - len(examples.measured_tools)) > 0:
        yield (
            f"Intervals need {MIN_TOOLS} measured tools beside the one left out, so they and the "
            f"advice could not be scored. It takes {more} more."
        )
