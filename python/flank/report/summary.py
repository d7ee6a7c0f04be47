"""An evaluation's findings as text, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from flank.describing import wording
from flank.describing.wording import counted, percent
from flank.evaluation import BASELINES, STATE_BASELINES, AdviceScore, Evaluation, StateEvaluation
from flank.evaluation.lives import ToolRun

Table = tuple[tuple[str, ...], ...]  # headings first
NOTHING = "\u2013"


class KeyFigure(NamedTuple):
    label: str
    value: str
    remark: str


@dataclass(frozen=True)
class Summary:
    figures: tuple[KeyFigure, ...]
    rivals: Table  # flank first
    scores: tuple[float, ...]  # of the rivals
    tools: Table
    lives: tuple[ToolRun, ...]
    confusion: Table = ()


def summarise(result: Evaluation | StateEvaluation, unseen: bool = False) -> Summary:
    """`unseen` says that a given model was trained on none of these tools."""
    tools = len({cut.tool for cut in result.cuts})
    points = f"at {counted(len(result.cuts), 'point')} of {counted(tools, 'tool')}"
    which = "unseen tools" if result.preset or unseen else "these tools"
    text: Callable[[float], str]
    if isinstance(result, StateEvaluation):
        measure, score, names, text = "States right", result.accuracy, STATE_BASELINES, percent
        first = KeyFigure(f"Right on {which}", text(score), f"of wear states, {points}")
        own = {run.name: _accuracy(result, run.name) for run in result.tools}
    else:
        measure, score, names = "Error (RMSE)", result.rmse, BASELINES
        text = partial(wording.error, target=result.target)
        first = KeyFigure(f"Error on {which}", text(score), f"RMSE {points}")
        own = {run.name: run.rmse for run in result.tools}
    rivals = {"flank": score} | {names[key]: value for key, value in result.baselines.items()}
    rows: list[tuple[str, ...]] = [
        ("Tool", "Cuts", measure, "Change advised after", "Worn out in", "Alarms")
    ]
    for run in result.tools:
        scored = NOTHING if (value := own[run.name]) is None else text(value)
        counts = (str(count or NOTHING) for count in (run.change_at, run.life, len(run.alarms)))
        rows.append((run.name, str(run.last), scored, *counts))
    return Summary(
        figures=(first, *advice_figures(result.advice), *_trust_figures(result)),
        rivals=(("Method", measure), *((name, text(value)) for name, value in rivals.items())),
        scores=tuple(rivals.values()),
        tools=tuple(rows),
        lives=result.tools,
        confusion=_confusion(result) if isinstance(result, StateEvaluation) else (),
    )


def _accuracy(result: StateEvaluation, tool: str) -> float | None:
    right = [cut.state == cut.measured for cut in result.cuts if cut.tool == tool]
    return sum(right) / len(right) if right else None


def _confusion(result: StateEvaluation) -> Table:
    rows = zip(result.states, result.confusion, strict=True)
    headings = ("Measured", *(f"Told {state}" for state in result.states))
    return (headings, *((state, *map(str, counts)) for state, counts in rows))


def advice_figures(advice: AdviceScore | None) -> Iterator[KeyFigure]:
    label = "Life gained on a fixed count"
    if not advice:
        yield KeyFigure(label, "unknown", "it takes validated advice, and a tool run to its limit")
        return
    gain = round(100 * advice.flank.life_used) - round(100 * advice.fixed.life_used)
    yield KeyFigure(
        label,
        f"{gain:+} point" if abs(gain) == 1 else f"{gain:+} points",
        f"{percent(advice.flank.life_used)} of life used, against "
        f"{percent(advice.fixed.life_used)} with the best count, chosen afterwards "
        f"({counted(advice.fixed_count, 'cut')})",
    )
    yield KeyFigure(
        "Tools changed too late",
        f"{advice.flank.overruns} of {advice.tools}",
        f"of the tools that wore out; {advice.fixed.overruns} with that count",
    )


def _trust_figures(result: Evaluation | StateEvaluation) -> Iterator[KeyFigure]:
    if isinstance(result, StateEvaluation):
        share = f"{result.worn_continued} of {result.worn}"
        yield KeyFigure("Worn, yet told to continue", share, "of the points in the last state")
    elif result.coverage is not None:
        worn = f"of all points, and {percent(result.worn_coverage)} of the most worn third"
        yield KeyFigure("Inside the 90% interval", percent(result.coverage), worn)
