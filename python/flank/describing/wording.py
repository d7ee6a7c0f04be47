"""Words and figures that the terminal and the report share."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flank.events import AlarmEvent, CutEvent, GapEvent, ReadingEvent, Status
    from flank.model import Model

SIMULATED = "Simulated data: it shows how flank works, and proves nothing about real tools."
SIMULATED_MODEL = "The model was trained on simulated data. Do not use it on a real machine."
NO_GUARD = (
    "This model starts with no guard. It cannot tell a breakage or an overload until it has "
    "learned from three good cuts that are alike."
)

ALARMS = {
    "breakage": "breakage",
    "overload": "overload",
    "missing_tool": "missing tool",
    "sensor_fault": "sensor fault",
}
REASONS = {
    "no_tool": "the tool was never declared",
    "too_many_tools": "there is no room to remember this tool",
    "no_cut_yet": "no cut has been seen",
    "no_network": "no wear model, and no load limit",
    "no_limit": "no wear limit is set",
    "not_validated": "the model is not validated",
    "no_context": "the context is not known",
    "outside_training": "unlike any cut in training",
    "sensor_fault": "a sensor fault",
    "gap": "samples were lost",
    "interrupted": "the samples ended in mid-cut",
    "short_cut": "the load ended early",
    "alarm": "an alarm in this cut",
    "count_uncertain": "cuts may have gone unseen",
    "doubtful_state": "the last state can't be ruled out",
    "not_recorded": "its last cut was not seen",
    "breakage": "the tool broke",
    "count": "by count, since the sensors add nothing",
    "unusual_start": "its first loads were unlike those of training",
    "outlived": "it has far outlived every tool in training",
    "bad_clock": "a clock in the context fell, stalled or jumped",
    "no_trigger": "the tool seems to cut, but the trigger does not fire",
    "learning": "still learning what good cuts look like",
    "no_first_cuts": "its first cuts were not seen",
    "too_many_operations": "there is no room to learn this operation",
    "no_model": "its model has not been added",
    "override": "the feed was held or overridden",
}
TARGETS = {
    "wear_mm": "flank wear",
    "life_used": "share of life used",
    "state": "wear state",
    None: "alarms only",
}


def purpose(model: Model) -> str:
    return TARGETS.get(model.target, str(model.target))


def counted(count: int, noun: str) -> str:
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def percent(share: float | None) -> str:
    return "unknown" if share is None else f"{share:.0%}"


def amount(value: float | None, target: str | None) -> str:
    """An estimate or a limit, with its unit."""
    if value is None:
        return "unknown"
    return f"{value:.3f} mm" if target == "wear_mm" else f"{value:.0%} of life"


def error(value: float | None, target: str | None) -> str:
    """An RMSE, which needs a digit more than an estimate."""
    if value is None:
        return "unknown"
    if target == "wear_mm":
        return f"{value:.{4 if value < 0.02 else 3}f} mm"
    return f"{value:.1%} of life"


def estimate(wear: CutEvent | ReadingEvent | Status, target: str | None) -> str:
    """Such as `0.104 mm (0.091 to 0.118)`, or a wear state and its probability."""
    if wear.state is not None and wear.probabilities:
        return f"{wear.state} ({max(wear.probabilities):.0%} likely)"
    if wear.estimate is None:
        return "no estimate"
    text = amount(wear.estimate, target)
    if wear.low is None or wear.high is None:
        return text
    form = ".3f" if target == "wear_mm" else ".0%"
    return f"{text} ({wear.low:{form}} to {wear.high:{form}})"


def advice(wear: CutEvent | ReadingEvent | Status) -> str:
    text = wear.advice.replace("_", " ")
    if wear.reason and wear.reason != "limit":
        return f"{text} ({REASONS.get(wear.reason, wear.reason)})"
    if wear.remaining_cuts:
        return f"{text}, about {counted(wear.remaining_cuts, 'cut')} left"
    return text


def alarm(event: AlarmEvent) -> str:
    channel = f" in {event.channel}" if event.channel else ""
    source = "the stream" if event.file in ("-", None) else event.file
    during = f", in {event.operation}" if event.operation else ""
    text = f"{ALARMS[event.kind]}{channel} at sample {event.sample} of {source}{during}"
    if event.value is None or event.limit is None:
        return text
    side = "above" if event.value > event.limit else "below"
    return f"{text}: {event.value:.4g} is {side} the limit of {event.limit:.4g}"


def alarms(kinds: Iterable[str]) -> str:
    return ", ".join(ALARMS[kind] for kind in kinds)


def unacknowledged(kinds: Iterable[str]) -> str:
    return f"holds an alarm ({alarms(kinds)}); look at the tool, then give --acknowledge."


def gap(event: GapEvent) -> str:
    return f"{counted(event.end - event.start, 'sample')} lost at sample {event.start}"


def printable(text: str) -> str:
    """Users' text with control characters spelt out, so that it can't drive a terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
