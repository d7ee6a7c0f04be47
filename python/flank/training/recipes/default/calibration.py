"""Runs left-out tools through the runtime's filter, to set the interval and the advice."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtri, stdtrit

from flank.model import Model
from flank.model.parts import Belief, Filter, ModelParts
from flank.network import Array
from flank.training.recipes.default.problem import Problem
from flank.training.validation import COVERAGE, rmse

MICROSCOPE = 0.05  # its error, of the mean wear
READ_EVERY = 3  # of training's readings, to learn how sure a measured tool's estimate is
IMAGINED_TOOLS = 2  # with a score of 0 +- 1 at their limit, so that a few real ones can't mislead
TAIL = (1 - COVERAGE) / 2
SENSORS_MUST_REACH = 0.9  # of the error from age alone
COUNT_TOOLS, COUNT_LEAD = 4, 0.05  # what a count needs, to displace sensors that do see wear
KNOTS = 31


@dataclass(frozen=True)
class Run:
    """The filter's beliefs at each cut, before any reading after it."""

    wear: Array
    deviation: Array
    rate: Array
    truth: Array  # at the cuts that are scored, and NaN at the rest


class Calibrator:
    """`outputs` are the network's three for each cut, by fits that never saw its tool."""

    def __init__(self, problem: Problem, parts: ModelParts, outputs: Array) -> None:
        self._problem, self._outputs = problem, outputs
        examples = self._examples = problem.examples
        self._limit = parts.calibration.limit or float(np.nanmax(examples.labels))
        errors = np.array([rmse(column, examples.measured) for column in outputs.T]) ** 2 + 1e-12
        bends = np.concatenate([np.diff(outputs[own, 0], 2) for own in problem.tools])
        noise = float(np.mean(bends**2)) / 6 if len(bends) else errors[0]
        reading = (MICROSCOPE * float(np.nanmean(examples.labels))) ** 2
        self.filter = Filter(
            problem.life, errors[2], errors[:2], noise + 1e-12, reading, problem.log_shift or 0
        )
        untried = Belief(np.ones(3), np.zeros(3), np.eye(2)[::-1])
        self._model = Model.build(
            replace(
                parts, calibration=replace(parts.calibration, filter=self.filter, belief=untried)
            )
        )
        # The cut in which each tool reached the limit, or 0.
        reached = np.where(examples.labels >= self._limit - 1e-9, examples.numbers, np.inf)
        self._lives = np.nan_to_num([reached[own].min() for own in problem.tools], posinf=0)
        self.fresh = self._run(joined=False)

    def belief(self) -> Belief:
        problem, tools = self._problem, len(self._problem.tools)
        measured = [self._run(False, first) for first in range(READ_EVERY)]
        if not problem.log_shift or np.isnan([run.truth for run in measured]).all():
            measured = [self.fresh]
        footings = [self.fresh], [self._run(joined=True)], measured
        scales = np.array([self._scale(runs) for runs in footings])
        thresholds = [
            self._threshold(runs, scale) for runs, scale in zip(footings, scales, strict=True)
        ]
        earliest = self._earliest()
        return Belief(
            # The error falls as 1 + 1 / tools, and these fits lacked one.
            scale=scales * np.sqrt(1 - 1 / tools**2),
            threshold=np.array(thresholds),
            earliest=earliest,
            # One tool's errors go together, so the sample is as small as the number of tools.
            reach=float(stdtrit(tools - 1 / tools, 1 - TAIL)),
            usual_pace=self._pace(),
            first_cuts=problem.loads.first_cuts,
            longest_life=problem.longest_life,
            by_count=self._count_does_better(earliest, scales[0], thresholds[0]),
        )

    def _run(self, joined: bool, first_reading: int | None = None) -> Run:
        beliefs, truth = [], self._examples.measured.copy()
        for own in self._problem.tools:
            readings = np.full(own.stop - own.start, np.nan)
            if first_reading is not None:
                given = np.flatnonzero(~np.isnan(truth[own]))[first_reading::READ_EVERY]
                readings[given] = truth[own][given]
                truth[own][: given[0] + 1 if len(given) else None] = np.nan
            is_joined = joined or not self._problem.is_fresh[own.start]
            evidence = np.column_stack(
                [self._outputs[own, 2], self._outputs[own, int(is_joined)], readings]
            )
            beliefs.append(self._model._native.run_filter(evidence, is_joined))
        wear, deviation, rate = np.concatenate(beliefs).T.astype(float)
        return Run(wear, deviation, rate, truth)

    def _scale(self, runs: list[Run]) -> float:
        errors = np.concatenate([(run.wear - run.truth) / run.deviation for run in runs])
        return float(np.sqrt(np.nanmean(errors**2))) + 1e-6

    def _scores(self, run: Run, scale: float) -> Array:
        return (run.wear + run.rate - self._limit) / (run.deviation * scale)

    def _threshold(self, runs: list[Run], scale: float) -> float:
        """Below the highest score that nearly any tool shows while it can still be saved."""
        scores, numbers = [self._scores(run, scale) for run in runs], self._examples.numbers
        highest = np.array(
            [
                score[own][numbers[own] < life].max()
                for own, life in zip(self._problem.tools, self._lives, strict=True)
                if life > numbers[own][0]
                for score in scores
            ]
        )
        highest = np.minimum(highest, 0)  # how early a tool is due says nothing of being late
        tools = len(highest) / len(runs) + IMAGINED_TOOLS
        mean = highest.sum() / len(runs) / tools
        variance = (
            np.sum((highest - mean) ** 2) / len(runs) + IMAGINED_TOOLS * (1 + mean**2)
        ) / tools
        return min(0.0, float(mean + ndtri(TAIL) * np.sqrt(variance)))

    def _earliest(self) -> Array:
        is_fresh = self._problem.is_fresh
        examples = self._examples[self._examples.labelled & (is_fresh | ~is_fresh.any())]
        order = np.argsort(examples.numbers, kind="stable")
        worst = np.maximum.accumulate(examples.labels[order])
        top = worst[-1] or self._limit
        knots = np.unique(
            np.append(np.linspace(0, top, KNOTS), min(self._limit, top)).astype(np.float32)
        )
        first = np.minimum(np.searchsorted(worst, knots * (1 - 1e-6)), len(worst) - 1)
        return np.column_stack([knots, examples.numbers[order][first]])

    def _pace(self) -> float:
        examples, problem = self._examples, self._problem
        is_run_in = (np.diff(examples.tools) == 0) & (
            examples.numbers[1:] > problem.loads.first_cuts
        )
        gained = np.diff(examples.labels)[is_run_in] / np.diff(examples.numbers)[is_run_in]
        gained = gained[~np.isnan(gained)]
        return max(float(gained.mean()) if len(gained) else 0, 1e-3 * self._limit / problem.life)

    def _count_does_better(self, earliest: Array, scale: float, threshold: float) -> bool:
        problem, numbers = self._problem, self._examples.numbers
        count = int(np.interp(self._limit, earliest[:, 0], earliest[:, 1]) + 1e-3) - 1
        is_due = self._scores(self.fresh, scale) >= np.where(numbers < count / 2, 0, threshold)
        leads = [
            (count - numbers[own][is_due[own]].min(initial=life)) / life
            for own, life in zip(problem.tools, self._lives, strict=True)
            if life > 1 and problem.is_fresh[own.start]
        ]
        lead = float(np.mean(leads)) if leads else 0
        sees_little = (
            self.filter.bias_variance[0] > SENSORS_MUST_REACH**2 * self.filter.expected_variance
        )
        if sees_little and len(problem.tools) > 2:
            return lead > 0
        return len(leads) >= COUNT_TOOLS and lead > COUNT_LEAD
