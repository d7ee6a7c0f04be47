"""The same tools at their recorded loads and at others, as another batch or sensor mount gives."""

from __future__ import annotations

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace

from flank.campaign.cuts import Cut
from flank.evaluation import scores
from flank.evaluation.lives import ToolRun
from flank.evaluation.policies import score_advice
from flank.evaluation.result import ScoredCut, ScoredState, Trial
from flank.training.dataset.targets import measurements

LOADS = 1.0, 0.85, 1.15


@dataclass(frozen=True)
class Played:
    """Every tool at one load."""

    load: float
    runs: tuple[ToolRun, ...]
    points: tuple[ScoredCut | ScoredState, ...]

    def only(self, tools: Container[str]) -> Played:
        runs = tuple(run for run in self.runs if run.name in tools)
        return Played(self.load, runs, tuple(p for p in self.points if p.tool in tools))

    def trial(self) -> Trial:
        wear = [point for point in self.points if isinstance(point, ScoredCut)]
        wrong = [p.state != p.measured for p in self.points if isinstance(p, ScoredState)]
        return Trial(
            load=self.load,
            error=scores.rmse_of(wear) if wear else sum(wrong) / len(wrong),
            coverage=scores.coverages(wear)[0] if wear else None,
            advice=score_advice(self.runs),
            sound_cuts=sum(run.sound_cuts for run in self.runs),
            false_stops=sum(len(run.false_stops) for run in self.runs),
        )


def with_false_stops(run: ToolRun, cuts: Sequence[Cut]) -> ToolRun:
    """An alarm is false before the cut in which the tool failed or reached its limit.

    That of a sensor is true in a cut that is left out as unusable. A pulled tool never failed.
    """
    failed = (
        c.number for c, x in zip(cuts, measurements(cuts, "life_used"), strict=True) if x == 1
    )
    end = min([*failed, run.life or max(run.last, cuts[-1].number) + 1])
    unusable = {cut.number for cut in cuts if cut.problem}
    stopped = {
        cut
        for cut, alarm in run.alarms
        if cut and cut < end and not (alarm.kind == "sensor_fault" and cut in unusable)
    }
    sound = sum((event.cut or 1) < end for event in run.counted)
    return replace(run, sound_cuts=sound, false_stops=tuple(sorted(stopped)))
