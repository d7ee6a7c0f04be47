"""One spindle's monitor, with its state file, its recorder and the evidence for its report."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from flank import _runtime
from flank.campaign import Campaign
from flank.campaign.replaying import Playback
from flank.errors import FlankError
from flank.events import CutEvent, EntryEvent, Event, InternalEvent, NoCutEvent, ReadingEvent
from flank.files import PathLike
from flank.model import Model
from flank.monitor import Monitor
from flank.monitor.excerpts import Excerpt, Excerpts, in_blocks
from flank.watching.commands import Command, dispatch, verb_of
from flank.watching.context import Schedule
from flank.watching.options import ContextValue
from flank.watching.recorder import Recorder
from flank.watching.state_file import StateFile, remembering_in
from flank.watching.tools import Say

if TYPE_CHECKING:
    from flank.report.evidence import Evidence

STEPS_IN_A_CUT = 16  # at least, while a schedule must set the next cut's context before it starts

Context = Mapping[str, ContextValue | None]


class Session:
    """Takes samples and commands, and gives the events that users see. It waits for neither.

    Use it from one thread, and `close` it. What an event changed goes to the state file before the
    event is given. Cuts are recorded by the call after, so that no alarm waits for that.
    """

    def __init__(
        self,
        model: Model,
        say: Say,
        *,
        max_tools: int = _runtime.MAX_TOOLS,
        evidence: Evidence | None = None,
    ) -> None:
        self.monitor = Monitor(
            model, max_tools=max_tools, ring_frames=1, trace=bool(evidence), entry_and_exit=True
        )
        self.evidence = evidence
        self.state_file: StateFile | None = None
        self.recorder: Recorder | None = None
        self._say, self._files = say, ExitStack()
        self._excerpts = Excerpts(model, self._keep) if evidence else None
        self._unrecorded: list[tuple[Excerpt, Context]] = []
        self._has_paused = False  # so that no window can follow on from the last
        self._playback: Playback | None = None
        self._schedule: Schedule | None = None
        self._context: Context = dict.fromkeys(model.setup.context_names)  # for cuts to come
        self._cut_context: Context = self._context  # as the latest cut took it
        self._entry: int | None = None  # where the latest cut started

    def remember_in(self, path: PathLike) -> None:
        """Restore the state file if there is one, and keep it up to date."""
        state_file = remembering_in(self.monitor, Path(path), self._say)
        self.state_file = self._files.enter_context(state_file)

    def record_in(self, folder: PathLike, source: Campaign | None = None) -> None:
        """Before the first sample: keep the cuts as a campaign. `source` is one being replayed."""
        recorder = Recorder(Path(folder), self.monitor.model, source, self._say)
        self.recorder = self._files.enter_context(closing(recorder))
        self._excerpts = self._excerpts or Excerpts(self.monitor.model, self._keep)

    def follow(self, schedule: Schedule) -> None:
        """Take the context from a schedule, starting with the current tool's next cut."""
        made = self.monitor.status().cuts
        schedule.start(made)
        self._schedule = schedule
        self._set_context(schedule.at(made + 1))

    def begin_recording(self, file: str) -> None:
        """What is fed from now on is a recording, whose name the events will bear."""
        self._playback = Playback(self.monitor, file)

    def end_recording(self, at_least_one_cut: bool = True) -> list[Event]:
        assert self._playback
        playback, self._playback = self._playback, None
        events = self._take(playback.end(at_least_one_cut))
        if self._excerpts:
            self._excerpts.finish()
        self._has_paused = True
        return events

    def feed(self, block: ArrayLike) -> list[Event]:
        """Work through an array of samples x channels."""
        self.record()
        events: list[Event] = []
        for step in self._steps(block):
            if self._excerpts:
                self._excerpts.add(step)
            if found := (self._playback or self.monitor).feed(step):
                events += self._take(found)
        if self.recorder and self.recorder.is_waiting:
            self._has_paused = bool(self.monitor.model.setup.trigger) and not self._is_cutting()
        if self.state_file:
            self.state_file.keep_up()
        return events

    def command(self, command: Command) -> list[Event]:
        """Do one of `commands.VERBS`. A bad one raises FlankError and changes nothing."""
        self.record()
        try:
            events = self._take(self._named(dispatch(self.monitor, command)))
        except FlankError:
            if command.get("command") == "measured":  # given again, a low reading is believed
                self.save()
            raise
        name = command["command"]
        if name == "set_context":
            self._context = dict(command["values"])
        elif name == "stream_break" and self._excerpts:
            self._excerpts.finish()
            self._has_paused = True
        elif name == "new_tool" and self._excerpts and self.recorder:
            self._excerpts.flush()  # the last edge's cut goes under the last edge's name
            self.record()
            self.recorder.renew(command["id"])
        if verb_of(command).is_saved:
            self.save()
        for event in events:
            if isinstance(event, ReadingEvent) and self._excerpts and self.recorder:
                if not self._is_cutting():
                    self._excerpts.flush()
                self.record()
                self.recorder.label(event)
        return events

    def poll(self) -> list[Event]:
        """The events that came without a sample, as the alarm of a stall does."""
        self.record()
        return self._take(self._named(self.monitor.poll()))

    def save(self) -> None:
        """Bring the state file up to date, whatever has changed."""
        if self.state_file:
            self.state_file.update(thoroughly=True)

    def record(self) -> None:
        """Write the cuts that are waiting. Call it when the events have been passed on."""
        while self.recorder and self._unrecorded:
            self.recorder.add(*self._unrecorded.pop(0))
        if self.recorder and self._has_paused:
            self.recorder.flush()
        self._has_paused = False

    def close(self) -> None:
        with self._files:
            if self._excerpts:
                self._excerpts.finish()
            self.record()

    def _is_cutting(self) -> bool:
        return self.monitor.status().cutting

    def _steps(self, block: ArrayLike) -> Iterable[ArrayLike]:
        steps: Iterable[ArrayLike] = [block]
        if self._schedule and self._schedule.varies:
            steps = in_blocks(steps, max(1, self.monitor.model.cut_samples // STEPS_IN_A_CUT))
        return in_blocks(steps, self._excerpts.step) if self._excerpts else steps

    def _named(self, events: list[Event]) -> list[Event]:
        return self._playback.named(events) if self._playback else events

    def _take(self, events: list[Event]) -> list[Event]:
        for event in events:
            for part in (self.state_file, self.recorder, self._excerpts, self.evidence):
                if part:
                    part.notice(event)
            if isinstance(event, EntryEvent | CutEvent | NoCutEvent):
                self._note_cut(event)
        return [event for event in events if not isinstance(event, InternalEvent)]

    def _note_cut(self, event: EntryEvent | CutEvent | NoCutEvent) -> None:
        """A cut takes its context as it enters or, if the trigger missed it, as it is counted."""
        has_entered = isinstance(event, CutEvent) and event.start == self._entry
        self._entry = event.start if isinstance(event, EntryEvent) else None
        if not has_entered:
            self._cut_context = self._context
            if self._schedule and self._schedule.varies and event.cut:
                self._set_context(self._schedule.at(event.cut + 1))

    def _set_context(self, values: Context) -> None:
        self.monitor.set_context(values)
        self._context = values

    def _keep(self, excerpt: Excerpt) -> None:
        if self.recorder:
            self._unrecorded.append((excerpt, self._cut_context))
        if self.evidence:
            self.evidence.keep(excerpt)
