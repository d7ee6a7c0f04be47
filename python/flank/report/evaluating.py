"""The report of an evaluation."""

from __future__ import annotations

from flank.campaign import Campaign
from flank.campaign.replaying import Playback, cue
from flank.describing.wording import NO_GUARD
from flank.evaluation import Evaluation, StateEvaluation
from flank.evaluation.verdict import headline
from flank.events import AlarmEvent, Event
from flank.files import PathLike
from flank.model import Model
from flank.monitor import Monitor
from flank.monitor.excerpts import Excerpts, in_blocks
from flank.report.evidence import Evidence
from flank.report.page import Findings, write_page
from flank.report.summary import summarise
from flank.training import train
from flank.training.validation import Progress, silent

LEFT_OUT = (
    "Each tool was replayed through the runtime with a model trained on the other tools alone. "
    "The reconstructions, the correlations and the model described at the end are those of the "
    "model trained on all of them."
)
GIVEN = "Each tool was replayed through the runtime with the model described at the end."
TONES = {"use it": "good", "use it for alarms only": "caution", "don't": "stop"}


def write_evaluation_report(
    path: PathLike,
    evaluation: Evaluation | StateEvaluation,
    campaign: Campaign,
    *,
    progress: Progress | None = None,
) -> None:
    """Describes the model that was scored, or one trained on all tools with the same settings."""
    progress, model = progress or silent, evaluation.scored
    if not isinstance(model, Model):
        model = train(campaign, model, evaluation.seed or 0, progress)
    trained_on = set(model.notes.get("tools", ()))
    findings = Findings(
        title="Tool-wear evaluation",
        subject=campaign.folder.resolve().name,
        verdict=headline(evaluation.decision),
        detail=" ".join(evaluation.reasons),
        tone=TONES[evaluation.decision],
        summary=summarise(evaluation, bool(trained_on) and trained_on.isdisjoint(campaign.tools)),
        method=LEFT_OUT if evaluation.preset else GIVEN,
        limit=evaluation.limit if isinstance(evaluation, Evaluation) else None,
        simulated=evaluation.simulated or bool(model.notes.get("simulated")),
        cautions=[*evaluation.warnings, *([] if model.has_guard else [NO_GUARD])],
        facts=[("Campaign", str(campaign.folder))],
        left_out=evaluation.left_out,
    )
    write_page(path, findings, _evidence(evaluation, campaign, model, progress))


def _evidence(
    evaluation: Evaluation | StateEvaluation, campaign: Campaign, model: Model, progress: Progress
) -> Evidence:
    events = (event for run in evaluation.tools for event in run.events)
    evidence = Evidence(model, (event for event in events if isinstance(event, AlarmEvent)))
    monitor = Monitor(
        model,
        max_tools=len(campaign.tools),
        max_operations=campaign.places,
        trace=True,
        entry_and_exit=True,
    )
    excerpts = Excerpts(model, evidence.keep)

    def notice(events: list[Event]) -> None:
        for event in events:
            excerpts.notice(event)
            evidence.notice(event, monitor)

    for done, (recording, blocks) in enumerate(cue(monitor, campaign), 1):
        monitor.acknowledge()  # as in the replay that was scored
        playback = Playback(monitor, recording.file)
        for block in in_blocks(blocks, excerpts.step):
            excerpts.add(block)
            notice(playback.feed(block))
        notice(playback.end())
        excerpts.finish()
        progress("Drawing the report", done, len(campaign.recordings))
    return evidence
