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
from flank.evaluation.policies import score_advice
from flank.evaluation.result import Evaluation, ScoredCut
from flank.evaluation.scorer import Scorer, Tally, cautions
from flank.events import CutEvent, Event
from flank.model import Model
from flank.network import Array
from flank.training.dataset.examples import Examples, Target
from flank.training.dataset.gathering import Gathered
from flank.training.dataset.targets import examples_of, measurements, target_of
from flank.training.presets import Preset
from flank.training.recipes.default import FEWEST_TOOLS
from flank.training.regression import Counter
from flank.training.trainer import front_end_of, limit_of
from flank.training.validation import MIN_TOOLS, bounded, rmse


class WearScorer(Scorer[ScoredCut]):
    def __init__(self, campaign: Campaign, model: Model | None, preset: Preset, seed: int) -> None:
        super().__init__(campaign, model or preset, seed)
        self.target = self._target = _target(campaign, model)
        self._fewest = FEWEST_TOOLS if preset.recipe == "default" else MIN_TOOLS
        self._interpolation = preset.interpolation
        self.limit = limit_of(campaign, self._target) or (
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

    def given_baselines(self, model: Model, examples: Examples, tool: int) -> dict[str, Array]:
        own, others = examples[examples.tools == tool], examples[examples.tools != tool]
        estimates = baselines.without_sensors(others, own) if np.any(others.labels > 0) else {}
        if "counter" in model.notes:
            return estimates | {"counter": baselines.noted_counter(model, own.numbers)}
        return estimates | {"counter": Counter.fit(examples).estimates(own)}

    def point(self, cut: Cut, truth: float, event: CutEvent | None, counted: float) -> ScoredCut:
        place = cut.tool, cut.recording.file, cut.number, truth
        if event and event.estimate is not None:
            return ScoredCut(*place, event.estimate, event.low, event.high, False)
        return ScoredCut(*place, float(bounded(np.array(counted), self._target)), None, None, True)

    def run(
        self, cuts: Sequence[Cut], events: Sequence[Event], points: Sequence[ScoredCut]
    ) -> ToolRun:
        measured = readings(cuts, measurements(cuts, self._target))
        run = ToolRun.of(cuts[0].tool, events, measured, self.limit)
        return replace(run, rmse=scores.rmse_of(points) if points else None)

    def result(self, tally: Tally[ScoredCut]) -> Evaluation:
        errors = {
            name: rmse(bounded(tally.baselines[name], self._target), tally.examples.measured)
            for name in baselines.BASELINES
            if name in tally.baselines
        }
        error = scores.rmse_of(tally.points)
        coverage, worn_coverage = scores.coverages(tally.points)
        return Evaluation(
            target=self._target,
            rmse=error,
            coverage=coverage,
            worn_coverage=worn_coverage,
            baselines=errors,
            verdict=scores.of_sensors(error, errors, self._target),
            advice=None if coverage is None else score_advice(tally.tools),
            limit=self.limit,
            cuts=tally.points,
            tools=tally.tools,
            preset=self.preset_name,
            seed=None if self.model else self.seed,
            simulated=self.campaign.simulated,
            left_out=tally.left_out,
            warnings=tuple(self._warnings(tally)),
            scored=self.scored,
        )

    def _warnings(self, tally: Tally[ScoredCut]) -> Iterable[str]:
        yield from cautions(self.campaign, [cut.by_counter for cut in tally.points], self.model)
        if not self.model and (more := self._fewest + 1 - len(tally.examples.measured_tools)) > 0:
            yield (
                f"Intervals need {self._fewest} measured tools beside the one left out, so they "
                f"and the advice could not be scored. It takes {more} more."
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
