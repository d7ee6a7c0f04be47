"""The rule that turns an evaluation's figures into what a shop should do."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from flank.describing.wording import counted, percent
from flank.evaluation.policies import AdviceScore
from flank.evaluation.result import Decision, Evaluation, StateEvaluation, Trial

FEWEST_TOOLS = 5  # with fewer, none being late is too easily luck
MOST_FALSE_STOPS = 2  # per 100 cuts: operators switch off a guard that stops them more often
FEWEST_CUTS = 100 // MOST_FALSE_STOPS  # fewer cannot show such a rate
LATE_ONE_IN = 10
CLEAR_LIFE = 0.03  # less is within what another set of tools would change
LEAST_COVERAGE = 0.8  # of a 90% interval: a tool's misses come together, so allow for few tools
LIFE_LOST_TO_LOADS = 0.05


def judged(
    result: Evaluation | StateEvaluation, seen: Sequence[str]
) -> Evaluation | StateEvaluation:
    """Puts the decision and its reasons before what the verdict says of the sensors.

    `seen` are the tools that the scored model was trained on.
    """
    of_alarms, of_advice = list(_against_alarms(result.trials)), list(_against_advice(result))
    if seen:
        of_advice.insert(0, f"The model was trained on {len(seen)} of these tools, by their names.")
    decision: Decision
    if of_alarms:
        decision, reasons = "don't", of_alarms + of_advice
    elif of_advice:
        decision, reasons = "use it for alarms only", [*of_advice, _stops(result.trials)]
    else:
        assert result.advice
        holds = "It holds with loads 15% lower and higher."
        decision, reasons = "use it", [_against_count(result.advice), holds, _stops(result.trials)]
    if 0 < 2 * result.by_count <= len(result.tools):
        reasons.append(f"For {counted(result.by_count, 'tool')} the advice was that of a count.")
    reasons.append(result.verdict)
    verdict = f"{headline(decision)}: {' '.join(reasons)}"
    return replace(result, decision=decision, reasons=tuple(reasons), verdict=verdict)


def headline(decision: Decision) -> str:
    return "Don't use it" if decision == "don't" else decision.capitalize()


def at_load(trial: Trial) -> str:
    return "as recorded" if trial.load == 1 else f"at loads x{trial.load:g}"


def _stops(trials: Sequence[Trial]) -> str:
    worst = max(trials, key=lambda trial: trial.false_stops_per_100)
    if not worst.false_stops:
        return f"There was no false stop in {counted(worst.sound_cuts, 'cut')}, at any load."
    return f"False stops reach {worst.false_stops_per_100:.1f} per 100 cuts, {at_load(worst)}."


def _against_alarms(trials: Sequence[Trial]) -> Iterator[str]:
    if max(trial.false_stops_per_100 for trial in trials) > MOST_FALSE_STOPS:
        yield f"{_stops(trials)} At most {MOST_FALSE_STOPS} will do."
    elif (cuts := trials[0].sound_cuts) < FEWEST_CUTS:
        yield f"It takes {FEWEST_CUTS} cuts by sound tools to judge the alarms, and it had {cuts}."


def _against_count(advice: AdviceScore) -> str:
    flank, fixed = advice.flank, advice.fixed
    return (
        f"The advice uses {percent(flank.life_used)} of life with {flank.overruns} of "
        f"{counted(advice.tools, 'tool')} late, and a fixed count {percent(fixed.life_used)} "
        f"with {fixed.overruns} late."
    )


def _against_advice(result: Evaluation | StateEvaluation) -> Iterator[str]:
    if 2 * result.by_count > len(result.tools):
        yield "The advice is that of a count, since the sensors added nothing in training."
    if not (advice := result.advice):
        yield "The advice could not be scored: it takes a validated model and tools run to a limit."
        return
    if advice.tools < FEWEST_TOOLS:
        few = counted(advice.tools, "tool")
        yield f"Only {few} wore out; trusting the advice takes {FEWEST_TOOLS}."
    # A count from other tools is due to miss one. If it misses more, that excuses nothing.
    if advice.flank.overruns > max(min(advice.fixed.overruns, 1), advice.tools // LATE_ONE_IN):
        yield f"Too many tools are late. {_against_count(advice)}"
    elif not _pays(advice, result.saving):
        gain = "clearly gain on" if result.saving is None else "cost less than"
        yield f"It does not {gain} counting. {_against_count(advice)}"
    for trial in result.trials[1:]:
        assert trial.advice
        plain, changed = advice.flank, trial.advice.flank
        if (
            changed.overruns > plain.overruns + 1
            or changed.life_used < plain.life_used - LIFE_LOST_TO_LOADS
        ):
            yield (
                f"It does not hold {at_load(trial)}: {percent(changed.life_used)} of life used, "
                f"with {changed.overruns} late."
            )
    worst = min(result.trials, key=lambda trial: trial.coverage or 0)
    if isinstance(result, Evaluation) and (coverage := worst.coverage or 0) < LEAST_COVERAGE:
        yield f"Its 90% interval holds only {percent(coverage)} of the points {at_load(worst)}."


def _pays(advice: AdviceScore, saving: float | None) -> bool:
    if saving is not None:
        return saving > 0
    is_safer = advice.flank.overruns < advice.fixed.overruns
    gain = advice.flank.life_used - advice.fixed.life_used
    return gain >= (-CLEAR_LIFE if is_safer else CLEAR_LIFE)
