"""An evaluation's findings as text, for the terminal and the report alike."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from flank import wording
from flank.evaluation import BASELINES, Evaluation
from flank.report.lives import Life
from flank.wording import counted, percent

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
    lives: tuple[Life, ...]
    confusion: Table = ()


def summarise(result: Evaluation) -> Summary:
    lives = tuple(Life(run.name, run.events, run.measured) for run in result.tools)
    errors = {"flank": result.rmse} | {BASELINES[k]: v for k, v in result.baselines.items()}
    rivals = ((name, wording.error(error, result.target)) for name, error in errors.items())
    tools = (
        (
            run.name,
            str(life.last),
            wording.error(run.rmse, result.target) if run.rmse is not None else NOTHING,
            str(run.change_at or NOTHING),
            str(run.life or NOTHING),
            str(len(life.alarms) or NOTHING),
        )
        for run, life in zip(result.tools, lives, strict=True)
    )
    headings = ("Tool", "Cuts", "Error (RMSE)", "Change advised after", "Worn out in", "Alarms")
    return Summary(
        tuple(_figures(result)),
        (("Method", "Error (RMSE)"), *rivals),
        tuple(errors.values()),
        (headings, *tools),
        lives,
    )


def _figures(result: Evaluation) -> Iterator[KeyFigure]:
    tools = len({cut.tool for cut in result.cuts})
    yield KeyFigure(
        "Error on unseen tools" if result.preset else "Error on these tools",
        wording.error(result.rmse, result.target),
        f"RMSE at {counted(len(result.cuts), 'point')} of {counted(tools, 'tool')}",
    )
    if advice := result.advice:
        gain = round(100 * advice.flank.life_used) - round(100 * advice.fixed.life_used)
        yield KeyFigure(
            "Life gained on a fixed count",
            f"{gain:+} point{'s' * (abs(gain) != 1)}",
            f"{percent(advice.flank.life_used)} of life used, against "
            f"{percent(advice.fixed.life_used)} with the best count in hindsight "
            f"({counted(advice.fixed_count, 'cut')})",
        )
        yield KeyFigure(
            "Tools changed too late",
            f"{advice.flank.overruns} of {advice.tools}",
            f"that wore out, against {advice.fixed.overruns} with that count",
        )
    else:
        lacking = "intervals" if result.coverage is None else "a tool that reached a limit"
        yield KeyFigure("Life gained on a fixed count", "unknown", f"it takes {lacking}")
    if result.coverage is not None:
        yield KeyFigure(
            "Inside the 90% interval",
            percent(result.coverage),
            f"of all points, and {percent(result.worn_coverage)} of the most worn third",
        )
