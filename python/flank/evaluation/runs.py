"""One tool's way through the runtime, for evaluations of wear and of states alike."""

from __future__ import annotations

import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from joblib import Parallel, delayed, effective_n_jobs

from flank.campaign import Campaign, Recording
from flank.campaign.cuts import Cut, Reader
from flank.campaign.replaying import replay_recordings
from flank.evaluation.baselines import has_scikit_learn
from flank.evaluation.result import ToolRun
from flank.evaluation.scores import life_of
from flank.events import CutEvent, Event
from flank.model import Model
from flank.monitor import Monitor
from flank.network import Array


@dataclass(frozen=True)
class Replayed:
    """One tool's events, and the baselines' estimates for its sound cuts."""

    events: dict[Recording, list[Event]]
    baselines: dict[str, Array]


def in_processes(work: Callable[[int], Replayed], tools: range, jobs: int) -> Iterable[Replayed]:
    """The work for each tool, in order, done by up to `jobs` processes."""
    processes = min(effective_n_jobs(jobs), len(tools))
    if processes == 1:
        return map(work, tools)
    with ExitStack() as starting:
        # Workers inherit this, so Ctrl-C stops only this process, which ends them quietly.
        with suppress(ValueError):  # off the main thread
            handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
            starting.callback(signal.signal, signal.SIGINT, handler)
        parallel = Parallel(processes, return_as="generator")
        replays: Iterable[Replayed] = parallel(map(delayed(work), tools))
    return replays


def replay_tool(
    model: Model, campaign: Campaign, tool: int, read: Reader
) -> dict[Recording, list[Event]]:
    monitor = Monitor(model)
    if model.target == "wear_mm" and campaign.wear_limit_mm:
        monitor.set_limit(campaign.wear_limit_mm)
    played = replay_recordings(monitor, campaign.only([campaign.tools[tool]]), read)
    return {recording: list(events) for recording, events in played}


def event_of(cut: Cut, events: Iterable[Event]) -> CutEvent | None:
    """The event whose window holds the middle of this cut."""
    assert cut.start is not None and cut.end is not None
    middle = (cut.start + cut.end) // 2
    return next((e for e in events if isinstance(e, CutEvent) and e.start <= middle < e.end), None)


def tool_run(
    cuts: Sequence[Cut],
    replayed: Replayed,
    measured: Array,
    limit: float | None,
    rmse: float | None,
) -> ToolRun:
    events = tuple(event for own in replayed.events.values() for event in own)
    readings = [(c.number, float(m)) for c, m in zip(cuts, measured, strict=True) if m >= 0]
    changes = (e.cut for e in events if isinstance(e, CutEvent) and e.advice == "change")
    return ToolRun(
        name=cuts[0].tool,
        events=events,
        measured=tuple(readings),
        rmse=rmse,
        life=life_of(readings, limit) if limit else None,
        change_at=next(changes, None),
    )


def cautions(campaign: Campaign, by_counter: Sequence[bool], model: Model | None) -> Iterator[str]:
    if campaign.simulated:
        yield "The data is simulated: these figures show that flank runs, not how accurate it is."
    missed, points = sum(by_counter), len(by_counter)
    if missed:
        yield f"{missed} of {points} points got no estimate, and are scored as the counter's."
    if model:
        if seen := [tool for tool in campaign.tools if tool in model.notes.get("tools", ())]:
            yield (
                f"The model was trained on tools named {', '.join(seen)}. If these are the same "
                "tools, the figures flatter it."
            )
    elif not has_scikit_learn():
        yield "Install scikit-learn to compare more estimators on flank's features."
