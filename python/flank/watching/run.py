"""`flank monitor`: feeds a session from recordings or a pipe, until they end or it is stopped."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import IO

from flank import _runtime
from flank.campaign.replaying import as_the_model_reads, cue
from flank.describing import wording
from flank.errors import FlankError
from flank.events import AlarmEvent, AlarmKind, Event, Status
from flank.files import PathLike, destinations
from flank.model import Model, load
from flank.recordings import read_blocks, read_live
from flank.watching.context import Schedule
from flank.watching.interruption import Interruption, Stopped
from flank.watching.options import Options
from flank.watching.session import Session
from flank.watching.sources import STREAM, Sources, find_sources
from flank.watching.stream import live_events
from flank.watching.tools import Say, mount, resumable

Batches = Iterable[list[Event]]


@dataclass
class Outcome:
    tools: dict[str, Status] = field(default_factory=dict)  # each as the run left it
    alarms: Counter[str | None] = field(default_factory=Counter)  # by tool
    recorded: int = 0
    interrupted: bool = False  # by a signal
    latched: tuple[AlarmKind, ...] = ()  # in the state file, until acknowledged


def _ignore(*_: object) -> None:
    pass


def watch(
    model: Model | PathLike,
    sources: Sequence[PathLike],
    options: Options | None = None,
    *,
    on_event: Callable[[Event], None] = _ignore,
    say: Say = _ignore,
    progress: Callable[[str, int, int], None] = _ignore,
    pipe: IO[bytes] | None = None,
) -> Outcome:
    """Run a campaign, one tool's recordings or "-" (`pipe`, or standard input) through a model.

    `say` gets remarks for people. Ctrl-C, SIGTERM or a BrokenPipeError from `on_event` ends the
    run early and cleanly. The state and the records are also kept if a source turns out bad.
    What can't be written does not end the run: the FlankError for it is raised afterwards.
    """
    options = options or Options()
    found = find_sources(sources, options, say)
    inputs = [*found.paths, None if isinstance(model, Model) else model, options.record]
    model = model if isinstance(model, Model) else load(model)
    if options.state:
        destinations.check(options.state, destinations.STATE, inputs)
    if options.report:
        destinations.check(options.report, destinations.REPORT, [*inputs, options.state])
    if found.campaign:
        as_the_model_reads(found.campaign, model.setup)
    if model.notes.get("simulated"):
        say(wording.SIMULATED_MODEL)
    elif found.campaign and found.campaign.simulated:
        say(wording.SIMULATED)
    if not model.has_guard:
        say(wording.NO_GUARD)
    if found.is_live and not (pipe or sys.stdin):
        raise FlankError("standard input is closed")
    if found.is_live and not model.setup.trigger:
        say("The model has no trigger, so the stream is one cut, from its first sample.")
    return _Run(model, found, options, on_event, say).run(progress, pipe)


def _session(model: Model, sources: Sources, options: Options, say: Say) -> Session:
    tools = len(sources.campaign.tools) if sources.campaign else 1
    most = _runtime.MAX_TOOLS if options.state else max(1, tools)
    evidence = None
    if options.report:
        from flank.report.evidence import Evidence

        evidence = Evidence(model)
    session = Session(model, say, max_tools=most, evidence=evidence)
    monitor = session.monitor
    if options.limit is not None:
        if model.target not in ("wear_mm", "life_used"):
            raise FlankError("--limit needs a model that estimates wear or life; this one does not")
        monitor.set_limit(options.limit if options.limit > 0 else 0)  # NaN would mean no change
    if options.warning is not None:
        monitor.set_warning(options.warning)
    if options.sensitivity is not None:
        monitor.set_sensitivity(options.sensitivity)
    return session


class _Run:
    def __init__(
        self,
        model: Model,
        sources: Sources,
        options: Options,
        on_event: Callable[[Event], None],
        say: Say,
    ) -> None:
        self.session = _session(model, sources, options, say)
        self.monitor, self.sources, self.options = self.session.monitor, sources, options
        self.on_event, self.say = on_event, say
        self.outcome = Outcome()
        self.interruption = Interruption()
        self.reader_left, self.played = False, 0
        self.schedule = None if sources.campaign else Schedule(model, options.context)
        if options.record and sources.files and self.schedule and self.schedule.missing:
            raise FlankError(f"--record needs --context {self.schedule.missing[0]}=...")

    def run(self, progress: Callable[[str, int, int], None], pipe: IO[bytes] | None) -> Outcome:
        with self.interruption.listening(), ExitStack() as stack, suppress(Stopped):
            stack.callback(self._say_saved)
            stack.callback(self.session.close)
            self._open_files()
            for file, batches in self._cued(pipe):
                self._play(file, batches)
                self.played += 1
                progress("Monitoring", self.played, len(self.sources))
        return self._conclude()

    def _play(self, file: str, batches: Batches) -> None:
        self.session.begin_recording(file)
        try:
            for events in batches:
                self._show(events)
        except (Stopped, FlankError):
            self._show(self.session.end_recording(at_least_one_cut=False))
            raise
        else:
            # A stream without a cut is just idle, where a recording without one counts as one.
            self._show(self.session.end_recording(at_least_one_cut=not self.sources.is_live))
        finally:
            self._note_status()

    def _show(self, events: list[Event]) -> None:
        for event in events:
            if isinstance(event, AlarmEvent):
                self.outcome.alarms[event.tool] += 1
            try:
                if not self.reader_left:
                    self.on_event(event)
            except BrokenPipeError:
                self.reader_left = self.interruption.asked = True
        self.session.record()

    def _open_files(self) -> None:
        options = self.options
        if options.state:
            self.session.remember_in(options.state)
            if (latched := self._latched()) and not options.acknowledge:
                self.say(f"{options.state}: {wording.unacknowledged(latched)}")
        if options.record:
            self.session.record_in(options.record, self.sources.campaign)

    def _cued(self, pipe: IO[bytes] | None) -> Iterator[tuple[str, Batches]]:
        """Each recording's name and its blocks' events, with the session made ready for it."""
        session, monitor, options = self.session, self.monitor, self.options
        setup, tap = monitor.model.setup, self.interruption.tap
        if campaign := self.sources.campaign:
            resumed = resumable(monitor, () if options.new else campaign.tools, self.say)
            self._save_acts()
            for recording, blocks in cue(monitor, campaign, resumed=resumed):
                context = {name: recording.context[name] for name in setup.context_names}
                self._show(session.command({"command": "set_context", "values": context}))
                yield recording.file, map(session.feed, tap(blocks))
        elif not self.sources.files:
            if options.acts_on_tool:
                mount(monitor, options, self.say)
            self._save_acts()
            if options.acts_on_tool:
                self._note_status()
        elif self.schedule:
            mount(monitor, options, self.say)
            self._save_acts()
            session.follow(self.schedule)
            for remark in self.schedule.remarks():
                self.say(remark)
            for file in self.sources.files:
                if file == STREAM:
                    arrivals = tap(read_live(pipe or sys.stdin.buffer, setup, options.raw))
                    yield file, live_events(arrivals, session, options.timeout, self.say)
                else:
                    yield file, map(session.feed, tap(read_blocks(file, setup)))

    def _save_acts(self) -> None:
        """Only now that nothing can refuse the run is an alarm cleared."""
        if (wear_mm := self.options.measured) is not None:
            self._show(self.session.command({"command": "measured", "wear_mm": wear_mm}))
        if self.options.acknowledge:
            self.say(f"Acknowledged: {wording.alarms(self._latched()) or 'no alarm'}.")
            self._show(self.session.command({"command": "acknowledge"}))
        elif self.options.has_acts:
            self.session.save()

    def _conclude(self) -> Outcome:
        session, outcome = self.session, self.outcome
        outcome.interrupted = self.interruption.asked and not self.reader_left
        outcome.latched = self._latched() if session.state_file else ()
        outcome.recorded = session.recorder.recorded if session.recorder else 0
        if session.evidence and self.options.report:
            from flank.report import write_monitoring_report

            write_monitoring_report(
                self.options.report,
                session.evidence,
                outcome.tools,
                self.sources.campaign or self.sources.files,
                limit=self.options.limit,
                sensitivity=self.options.sensitivity,
                stopped_early=self.interruption.asked and not self.sources.is_live,
            )
        if session.state_file and session.state_file.failure:
            raise FlankError(session.state_file.failure)
        if session.recorder and session.recorder.lost:
            lost = " and ".join(wording.counted(n, of) for of, n in session.recorder.lost.items())
            raise FlankError(f"{self.options.record}: {lost} could not be recorded")
        return outcome

    def _latched(self) -> tuple[AlarmKind, ...]:
        return tuple(kind for kind in self.monitor.status().alarms if kind != "sensor_fault")

    def _say_saved(self) -> None:
        """So that whoever must run the rest again knows where to start."""
        status, state_file = self.monitor.status(), self.session.state_file
        if not state_file:
            return
        if state_file.failure:
            self.say(
                f"{self.options.state}: is out of date. {status.tool} has made "
                f"{wording.counted(status.cuts, 'cut')}; advice: {wording.advice(status)}."
            )
        elif self.outcome.tools and self.played < len(self.sources) and not self.sources.is_live:
            self.say(f"{self.options.state}: {status.tool} is saved after cut {status.cuts}.")

    def _note_status(self) -> None:
        status = self.monitor.status()
        self.outcome.tools[status.tool or ""] = status
