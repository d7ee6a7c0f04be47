"""A new model against the one in use, on the same tools."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import replace

from flank.describing.wording import counted
from flank.evaluation.result import Comparison, Standing
from flank.evaluation.scores import CLEARLY
from flank.evaluation.trials import Played
from flank.evaluation.verdict import CLEAR_LIFE, MOST_FALSE_STOPS

FEWEST_TOOLS = 3
LIFE_FOR_SAFETY = 0.5  # of one tool's, for each late tool fewer: a late one has used all of its own


def compare(
    new: Sequence[Played],
    in_use: Sequence[Played],
    seen_by_new: Collection[str],
    seen_in_use: Collection[str],
) -> Comparison:
    """On tools that neither was trained on. With too few, the one in use gets the advantage."""
    names = [run.name for run in new[0].runs]
    measured = {point.tool for point in new[0].points}
    tools = [name for name in names if name not in seen_by_new]
    fair = [name for name in tools if name not in seen_in_use]
    if len(measured.intersection(fair)) >= FEWEST_TOOLS:
        tools = fair
    usable = len(measured.intersection(tools))
    tools = tools if usable else names
    flattering = tuple(name for name in tools if name in seen_in_use)

    ours, theirs = _standing(new, tools), _standing(_with_lives_of(new[0], in_use), tools)
    worn = sum(bool(run.life) for run in new[0].only(set(tools)).runs)
    better, worse = _differences(ours, theirs, worn)
    if usable < FEWEST_TOOLS:
        why = (
            f"a comparison takes {FEWEST_TOOLS} measured tools that the new one was not trained "
            f"on, and it had {usable}"
        )
    elif worse:
        why = f"the new one {' and '.join(worse)}"
    else:
        why = f"it {' and '.join(better)}" if better else "the new one is not clearly better"
    is_new = usable >= FEWEST_TOOLS and bool(better) and not worse
    statement = f"{'Use the new model' if is_new else 'Keep the model in use'}: {why}."
    if flattering:
        statement += (
            f" The model in use was trained on {len(flattering)} of the "
            f"{counted(len(tools), 'tool')} compared, by their names, which flatters it."
        )
    if left := len(names) - len(tools):
        statement += f" Left out, as a model was trained on them: {counted(left, 'tool')}."
    choice = "new" if is_new else "in use"
    return Comparison(choice, statement, tuple(tools), flattering, ours, theirs)


def _with_lives_of(reference: Played, loads: Sequence[Played]) -> list[Played]:
    """Two models may have different limits and counts, but must be held to the same."""
    return [
        replace(
            played,
            runs=tuple(
                replace(run, life=same.life, fixed_count=same.fixed_count)
                for run, same in zip(played.runs, reference.runs, strict=True)
            ),
        )
        for played in loads
    ]


def _standing(loads: Sequence[Played], tools: Collection[str]) -> Standing:
    trials = [played.only(set(tools)).trial() for played in loads]
    policies = [trial.advice.flank for trial in trials if trial.advice]
    return Standing(
        error=trials[0].error,
        life_used=policies[0].life_used if policies else None,
        overruns=max((policy.overruns for policy in policies), default=None),
        false_stops_per_100=max(trial.false_stops_per_100 for trial in trials),
    )


def _differences(new: Standing, old: Standing, worn: int) -> tuple[list[str], list[str]]:
    """The ways in which the new one is clearly better, and clearly worse."""
    late = (new.overruns or 0) - (old.overruns or 0)
    life = (new.life_used or 0) - (old.life_used or 0)
    spared = LIFE_FOR_SAFETY * -late / worn if late < 0 else 0
    stops, old_stops = (max(s.false_stops_per_100, MOST_FALSE_STOPS) for s in (new, old))
    better = {
        "leaves fewer tools late": late < 0,
        "uses more of their life": life >= CLEAR_LIFE,
        "stops falsely less often": stops < old_stops,
        "errs less": new.error < CLEARLY * old.error,
    }
    worse = {
        "leaves more tools late": late > 0,
        "uses less of their life": life < -CLEAR_LIFE - spared,
        "stops falsely more often": stops > old_stops,
        "errs more": late >= 0 and life < CLEAR_LIFE and old.error < CLEARLY * new.error,
    }
    return [way for way in better if better[way]], [way for way in worse if worse[way]]
