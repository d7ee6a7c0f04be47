"""The report of a monitoring run."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence

from flank.campaign import Campaign
from flank.describing import wording
from flank.describing.models import warnings_of
from flank.describing.wording import counted
from flank.evaluation import AdviceScore
from flank.evaluation.lives import ToolRun, by_tool
from flank.evaluation.policies import score_advice, with_counts
from flank.events import Status
from flank.files import PathLike
from flank.model import Model
from flank.report import measured
from flank.report.evidence import Evidence
from flank.report.page import Findings, write_page
from flank.report.summary import NOTHING, KeyFigure, Summary, Table, advice_figures

MOST_NAMED = 8


def write_monitoring_report(
    path: PathLike,
    evidence: Evidence,
    tools: Mapping[str, Status],
    source: Campaign | Sequence[str],
    *,
    limit: float | None = None,
    sensitivity: float | None = None,
    stopped_early: bool = False,
) -> None:
    """`tools` has each tool's last status, and `source` is a campaign or the files as typed."""
    model, events = evidence.model, by_tool(evidence.events)
    lives = tuple(ToolRun.of(name, events.get(name, ())) for name in tools)
    cautions = ["The run was stopped before its recordings ended."] if stopped_early else []
    if evidence.dropped:
        cautions.append(
            f"Only the run's last {len(evidence.events):,} events are shown. Before them came "
            f"{evidence.dropped:,}, with {counted(evidence.dropped_alarms.total(), 'alarm')}."
        )
    simulated = bool(model.notes.get("simulated"))
    limit_used = limit or model.calibration.limit
    if isinstance(source, Campaign):
        lives = tuple(
            measured.with_truth(life, source, model, limit_used)
            if life.counted and model.target
            else life
            for life in lives
        )
        subject, place = source.folder.resolve().name, str(source.folder)
        simulated |= source.simulated
    else:
        subject, place = ", ".join(tools), "standard input" if source[0] == "-" else source[0]
        if len(source) > 1:
            place += f" to {source[-1]} ({len(source):,} recordings)"
    if seen := [tool for tool in tools if tool in model.notes.get("tools", ())]:
        cautions.append(
            f"The model was trained on tools named {_some(seen)}. If these are the same tools, "
            "this run's results flatter it; `flank evaluate` is the fair test."
        )
    facts = [("Source", place), ("Alarm sensitivity", f"{sensitivity or 1:g}")]
    facts += [("Limit in this run", wording.amount(limit, model.target))] if limit else []
    verdict, detail, tone = _verdict(lives, tools, model, evidence.dropped_alarms)
    findings = Findings(
        title="Tool monitoring",
        subject=subject,
        verdict=verdict,
        detail=detail,
        tone=tone,
        summary=_summary(with_counts(lives, model, limit_used), tools, model),
        method="These are the runtime's own events, with the model described at the end.",
        limit=limit_used,
        simulated=simulated,
        cautions=cautions + warnings_of(model),
        facts=facts,
    )
    write_page(path, findings, evidence)


def _some(names: Sequence[str]) -> str:
    more = len(names) - MOST_NAMED
    named = ", ".join(names[:MOST_NAMED])
    return f"{named} and {more:,} more" if more > 0 else named


def _verdict(
    lives: Sequence[ToolRun],
    tools: Mapping[str, Status],
    model: Model,
    alarmed_earlier: Mapping[str | None, int],
) -> tuple[str, str, str]:
    """The gravest thing first. It says carry on only if every tool is known to be fit."""

    def advised(advice: str) -> list[str]:
        return [name for name, status in tools.items() if status.advice == advice]

    groups = {
        "Change": advised("change"),
        "Alarm: inspect": [
            life.name for life in lives if life.alarms or life.name in alarmed_earlier
        ],
        "Soon change": advised("change_soon"),
        "No advice for": advised("unknown") if model.target else [],
    }
    found = [(words, names) for words, names in groups.items() if names]
    if len(tools) == 1 and model.target:
        [status] = tools.values()
        estimate = wording.estimate(status, model.target)
        detail = f"After cut {status.cuts}: {estimate}; {wording.advice(status)}."
    elif len(tools) == 1 and lives[0].alarms:
        _, first = lives[0].alarms[0]
        detail = f"The first: {wording.alarm(first)}."
    else:
        detail = " ".join(f"{words} {_some(names)}." for words, names in found)
    if found:
        words, names = found[0]
        whom = names[0] if len(names) == 1 else f"{len(names)} of {len(tools)} tools"
        return f"{words} {whom}", detail, "stop" if found[0][0] in list(groups)[:2] else "caution"
    if not any(life.counted for life in lives):
        return "No cut was seen", detail, "caution"
    if not model.target and any(status.learning for status in tools.values()):
        return "Still learning", "The guard has seen too few good cuts to stop one.", "caution"
    if not model.target:
        return (
            "No alarm",
            "This model guards the cut, and does not know how worn a tool is.",
            "plain",
        )
    return f"{_some(list(tools)) if len(tools) == 1 else 'Every tool'} can go on", detail, "good"


def _summary(lives: tuple[ToolRun, ...], tools: Mapping[str, Status], model: Model) -> Summary:
    errors = measured.errors(lives, model)
    rivals = tuple((name, wording.error(error, model.target)) for name, error in errors.items())
    advice = score_advice(lives) if model.calibration.has_intervals else None
    return Summary(
        figures=tuple(_figures(lives, advice, model)),
        rivals=(("Method", "Error in this run (RMSE)"), *rivals) if rivals else (),
        scores=tuple(errors.values()),
        tools=_table(lives, tools, model),
        lives=lives,
    )


def _figures(
    lives: Sequence[ToolRun], advice: AdviceScore | None, model: Model
) -> Iterator[KeyFigure]:
    if validation := model.notes.get("validation"):
        where = f"in training, on {counted(validation['tools'], 'tool')} left out of the fit"
        if "accuracy" in validation:
            yield KeyFigure("Right on unseen tools", wording.percent(validation["accuracy"]), where)
        else:
            error = wording.error(validation["rmse"], model.target)
            yield KeyFigure("Error on unseen tools", error, f"RMSE {where}")
    elif model.target:
        yield KeyFigure("Error on unseen tools", "unknown", "too few tools were trained on")
    if advice:
        yield from advice_figures(advice)
    else:
        cuts = sum(len(life.counted) for life in lives)
        yield KeyFigure("Cuts", f"{cuts:,}", f"of {counted(len(lives), 'tool')}")
    if model.target and not advice:
        late = sum(life.last - life.change_at for life in lives if life.change_at)
        yield KeyFigure("Cuts against advice", f"{late:,}", "made after the advice to change")
    kinds = Counter(wording.ALARMS[alarm.kind] for life in lives for _, alarm in life.alarms)
    listed = ", ".join(f"{kind} {count:,}" for kind, count in kinds.most_common())
    yield KeyFigure("Alarms", f"{kinds.total():,}", listed or "of any kind")


def _table(lives: Sequence[ToolRun], tools: Mapping[str, Status], model: Model) -> Table:
    rows = [("Tool", "Cuts", "Alarms", "Last estimate", "Advice", "Change advised after")]
    for life in lives:
        status = tools[life.name]
        counts = life.name, str(status.cuts), str(len(life.alarms) or NOTHING)
        wear = wording.estimate(status, model.target), wording.advice(status)
        rows.append((*counts, *wear, str(life.change_at or NOTHING)))
    return tuple(row if model.target else row[:3] for row in rows)
