"""One monitoring run, from its sources to its state file, records and report."""

from __future__ import annotations

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, TYPE_CHECKING

from numpy.typing import ArrayLike

from flank import _runtime, outputs, wording
from flank.campaign.replaying import as_the_model_reads, cue, play
from flank.clips import Clip, Clipper
from flank.errors import FlankError
from flank.events import AlarmEvent, AlarmKind, CutEvent, Event, NoCutEvent, Status, TraceEvent
from flank.model import Model, load
from flank.monitor import Monitor
from flank.recordings import read_blocks, read_live
from flank.storage import PathLike
from flank.watching.context import Schedule
from flank.watching.interruption import Interruption, Stopped
from flank.watching.memory import StateFile, remembering_in
from flank.watching.options import ContextValue, Options
from flank.watching.recorder import Recorder
from flank.watching.sources import STREAM, Sources, find_sources
from flank.watching.stream import live_blocks
from flank.watching.tools import Say, mount, resumable
from flank.watching.watchdog import Watchdog

if TYPE_CHECKING:
    from flank.report.evidence import Evidence

Blocks = Iterable[ArrayLike]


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
        outputs.check_output(options.state, outputs.STATE, inputs)
    if options.report:
        outputs.check_output(options.report, outputs.REPORT, [*inputs, options.state])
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
    return _Run(_monitor(model, found, options), found, options, on_event, say).run(progress, pipe)


def _monitor(model: Model, sources: Sources, options: Options) -> Monitor:
    tools = len(sources.campaign.tools) if sources.campaign else 1
    most = _runtime.MAX_TOOLS if options.state else max(1, tools)
    monitor = Monitor(model, max_tools=most, ring_frames=1, trace=bool(options.report))
    if options.limit is not None:
        if model.target not in ("wear_mm", "life_used"):
            raise FlankError("--limit needs a model that estimates wear or life; this one does not")
        monitor.set_limit(options.limit if options.limit > 0 else 0)  # NaN would mean no change
    if options.warning is not None:
        monitor.set_warning(options.warning)
    if options.sensitivity is not None:
        monitor.set_sensitivity(options.sensitivity)
    return monitor


class _Run:
    def __init__(
        self,
        monitor: Monitor,
        sources: Sources,
        options: Options,
        on_event: Callable[[Event], None],
        say: Say,
    ) -> None:
        self.monitor, self.sources, self.options = monitor, sources, options
        self.on_event, self.say = on_event, say
        self.outcome = Outcome()
        self.interruption = Interruption()
        self.reader_left, self.played = False, 0
        self.state: StateFile | None = None
        self.schedule = None if sources.campaign else Schedule(monitor, options.context)
        self.context_at: Callable[[int], Mapping[str, ContextValue | None]] = lambda cut: {}
        self.clipper = Clipper(monitor, self._keep) if options.record or options.report else None
        self.recorder: Recorder | None = None
        if options.record and self.schedule and self.schedule.missing:
            raise FlankError(f"--record needs --context {self.schedule.missing[0]}=...")
        self.evidence: Evidence | None = None
        if options.report:
            from flank.report import evidence

            self.evidence = evidence.Evidence(monitor.model)

    def run(self, progress: Callable[[str, int, int], None], pipe: IO[bytes] | None) -> Outcome:
        with self.interruption.listening(), ExitStack() as stack, suppress(Stopped):
            self._open_files(stack)
            for file, blocks in self._cued(pipe):
                self._play(file, blocks)
                self.played += 1
                progress("Monitoring", self.played, len(self.sources))
        self.outcome.interrupted = self.interruption.asked and not self.reader_left
        self.outcome.latched = self._latched() if self.state else ()
        if self.evidence and self.options.report:
            from flank.report import write_monitoring_report

            write_monitoring_report(
                self.options.report,
                self.evidence,
                self.outcome.tools,
                self.sources.campaign or self.sources.files,
                limit=self.options.limit,
                sensitivity=self.options.sensitivity,
                stopped_early=self.interruption.asked and not self.sources.is_live,
            )
        if self.state and self.state.failure:
            raise FlankError(self.state.failure)
        if self.recorder and self.recorder.lost:
            lost = wording.counted(self.recorder.lost, "cut")
            raise FlankError(f"{self.options.record}: {lost} could not be recorded")
        return self.outcome

    def _open_files(self, stack: ExitStack) -> None:
        monitor, options = self.monitor, self.options
        if options.state:
            stack.callback(self._say_saved)
            self.state = stack.enter_context(remembering_in(monitor, Path(options.state), self.say))
            if (latched := self._latched()) and not options.acknowledge:
                self.say(f"{options.state}: {wording.unacknowledged(latched)}")
        if options.record:
            recorder = Recorder(
                Path(options.record), monitor.model, self.sources.campaign, self.say
            )
            self.recorder = stack.enter_context(closing(recorder))

    def _latched(self) -> tuple[AlarmKind, ...]:
        return tuple(kind for kind in self.monitor.status().alarms if kind != "sensor_fault")

    def _say_saved(self) -> None:
        """So that whoever must run the rest again knows where to start."""
        status = self.monitor.status()
        if self.state and self.state.failure:
            self.say(
                f"{self.options.state}: is out of date. {status.tool} has made "
                f"{wording.counted(status.cuts, 'cut')}; advice: {wording.advice(status)}."
            )
        elif self.outcome.tools and self.played < len(self.sources) and not self.sources.is_live:
            self.say(f"{self.options.state}: {status.tool} is saved after cut {status.cuts}.")

    def _cued(self, pipe: IO[bytes] | None) -> Iterator[tuple[str, Blocks]]:
        """Each recording's name and blocks, with the monitor made ready for it."""
        monitor, setup, schedule = self.monitor, self.monitor.model.setup, self.schedule
        if campaign := self.sources.campaign:
            resumed = resumable(monitor, () if self.options.new else campaign.tools, self.say)
            self._save_acts()
            for recording, blocks in cue(monitor, campaign, resumed=resumed):
                self.context_at = lambda cut, fixed=recording.context: fixed  # type: ignore[misc]
                yield recording.file, self.interruption.tap(blocks)
        elif not self.sources.files:
            options = self.options
            if options.declares_tool or options.corrects_tool:
                mount(monitor, options, self.say)
                self._note_status()
            self._save_acts()
        elif schedule:
            mount(monitor, self.options, self.say)
            self._save_acts()
            schedule.start()
            self.context_at = schedule.at
            for note in schedule.notes():
                self.say(note)
            for file in self.sources.files:
                schedule.set_next()
                if file == STREAM:
                    yield file, self._live(pipe or sys.stdin.buffer)
                else:
                    yield file, self.interruption.tap(read_blocks(file, setup))

    def _save_acts(self) -> None:
        """Only now that nothing can refuse the run is an alarm cleared."""
        if self.options.acknowledge:
            self.say(f"Acknowledged: {wording.alarms(self._latched()) or 'no alarm'}.")
            self.monitor.acknowledge()
        if self.state and self.options.has_acts:
            self.state.update()

    def _live(self, pipe: IO[bytes]) -> Blocks:
        monitor, watchdog = self.monitor, Watchdog(self.monitor, self.options.timeout)

        def catch_up() -> None:
            if self.state and (watchdog.has_begun or self.options.has_acts):
                self.state.update(thoroughly=True)
            for event in monitor.poll():
                self._handle(replace(event, file=STREAM))

        arrivals = self.interruption.tap(read_live(pipe, monitor.model.setup, self.options.raw))
        return live_blocks(arrivals, monitor, watchdog, catch_up, self.say)

    def _play(self, file: str, blocks: Blocks) -> None:
        for part in (self.state, self.schedule, self.clipper):
            blocks = part.tap(blocks) if part else blocks
        try:
            # A stream without a cut is just idle, where a recording without one counts as one.
            for event in play(self.monitor, blocks, None if self.sources.is_live else file):
                self._handle(replace(event, file=file))
        except (Stopped, FlankError):
            for event in self.monitor.stream_break():
                self._handle(replace(event, file=file))
            raise
        finally:
            if self.clipper:
                self.clipper.finish()
            self._note_status()

    def _note_status(self) -> None:
        status = self.monitor.status()
        self.outcome.tools[status.tool or ""] = status

    def _handle(self, event: Event) -> None:
        if self.state and isinstance(event, CutEvent | NoCutEvent | AlarmEvent):
            self.state.update()  # first, so that what was shown is never forgotten
        if isinstance(event, AlarmEvent):
            self.outcome.alarms[event.tool] += 1
        if not isinstance(event, TraceEvent) and not self.reader_left:
            try:
                self.on_event(event)
            except BrokenPipeError:
                self.reader_left = self.interruption.asked = True
        for part in (self.recorder, self.clipper, self.evidence):
            if part:
                part.notice(event)

    def _keep(self, clip: Clip) -> None:
        if self.recorder:
            self.outcome.recorded += self.recorder.add(clip, self.context_at(clip.cut.cut or 0))
        if self.evidence:
            self.evidence.keep(clip)
