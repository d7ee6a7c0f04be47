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
from flank.evaluation.verdict import at_load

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
    loads: Table = ()
    comparison: Table = ()
    choice: str = ""  # between a new model and the one in use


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
        ("Tool", "Cuts", measure, "Change advised after", "Worn out in", "Alarms", "False stops")
    ]
    for run in result.tools:
        scored = NOTHING if (value := own[run.name]) is None else text(value)
        counts = run.change_at, run.life, len(run.alarms), len(run.false_stops)
        rows.append((run.name, str(run.last), scored, *(str(n or NOTHING) for n in counts)))
    return Summary(
        figures=(
            first,
            *advice_figures(result.advice),
            *_trust_figures(result),
            *_shop_figures(result),
        ),
        rivals=(("Method", measure), *((name, text(value)) for name, value in rivals.items())),
        scores=tuple(rivals.values()),
        tools=tuple(rows),
        lives=result.tools,
        confusion=_confusion(result) if isinstance(result, StateEvaluation) else (),
        loads=_loads(result),
        comparison=_comparison(result),
        choice=result.comparison.statement if result.comparison else "",
    )


def _error(error: float, target: str) -> str:
    return f"{percent(error)} of states" if target == "state" else wording.error(error, target)


def _loads(result: Evaluation | StateEvaluation) -> Table:
    rows = [
        ("Replayed", "Error", "Inside the interval", "Life used", "Late", "False stops per 100")
    ]
    for trial in result.trials:
        policy = trial.advice.flank if trial.advice and result.advice else None
        rows.append(
            (
                at_load(trial),
                _error(trial.error, result.target),
                NOTHING if trial.coverage is None else percent(trial.coverage),
                percent(policy.life_used) if policy else NOTHING,
                str(policy.overruns) if policy else NOTHING,
                f"{trial.false_stops_per_100:.1f}",
            )
        )
    return tuple(rows)


def _comparison(result: Evaluation | StateEvaluation) -> Table:
    if not (comparison := result.comparison):
        return ()
    on = f"On {counted(len(comparison.tools), 'tool')}"
    rows = [(on, "Error", "Life used", "Late, at worst", "False stops per 100, at worst")]
    for name, own in ("the new model", comparison.new), ("the model in use", comparison.in_use):
        late = NOTHING if own.overruns is None else str(own.overruns)
        error, stops = _error(own.error, result.target), f"{own.false_stops_per_100:.1f}"
        rows.append((name, error, percent(own.life_used), late, stops))
    return tuple(rows)


def _shop_figures(result: Evaluation | StateEvaluation) -> Iterator[KeyFigure]:
    plain = result.trials[0]
    yield KeyFigure(
        "False stops per 100 cuts",
        f"{plain.false_stops_per_100:.1f}",
        f"{plain.false_stops} in {counted(plain.sound_cuts, 'cut')} by sound tools",
    )
    if costs := result.costs:
        yield KeyFigure(
            "Saving per 1,000 cuts",
            "unknown" if result.saving is None else f"{result.saving:+,.2f}",
            f"on the fixed count, at {costs.tool:g} a tool, {costs.change:g} a change and "
            f"{costs.scrap:g} a scrapped part",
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
        f"{percent(advice.fixed.life_used)} with a count chosen on other tools",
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
