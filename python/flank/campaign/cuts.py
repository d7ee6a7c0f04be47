"""Finds a campaign's cuts by running it through the runtime."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from flank.campaign.contents import Campaign, Recording
from flank.campaign.replaying import monitor_for, replay_recordings
from flank.campaign.signal_ranges import signal_ranges
from flank.events import AlarmEvent, CutEvent, NoCutEvent, TraceEvent
from flank.model import Model
from flank.model.parts import ModelParts
from flank.network import SLICE_MAGNITUDES, SLICE_SAMPLES, Array, FrontEnd

Reader = Callable[[Recording], Array]
Progress = Callable[[str, int, int], None]  # description, done, total

REMEMBERED_BYTES = 2**30
PROBLEMS = {
    "sensor_fault": "a sensor fault (absurd, missing, flat or saturated values)",
    "interrupted": "it ends before the cut does",
    "short_cut": "the load ends before the cut should",
    "outside_training": "its context gives no usable length of cut",
    "no_context": "its context is not known",
    "no_trigger": "the trigger missed it, though other channels show load",
    "no_cut": "no cut was found",
}


@dataclass(frozen=True)
class Cut:
    """One of a tool's cuts. `problem` says why it cannot be trained on."""

    recording: Recording
    number: int  # from 1 for each tool
    is_last: bool  # of its recording, so the one that a wear reading belongs to
    start: int | None = None  # None if the recording showed no cut
    end: int | None = None
    values: Array | None = None  # channels x values; for a spectrum, channels x slices x 512
    problem: str | None = None

    @property
    def tool(self) -> str:
        return self.recording.tool


def remembering(campaign: Campaign) -> Reader:
    """`campaign.read`, keeping the first gigabyte, since training passes over it several times."""
    kept: dict[object, Array] = {}
    room = REMEMBERED_BYTES

    def read(recording: Recording) -> Array:
        nonlocal room
        if recording.path in kept:
            return kept[recording.path]
        samples = campaign.read(recording)
        if samples.nbytes <= room:
            kept[recording.path] = samples
            room -= samples.nbytes
        return samples

    return read


def find_cuts(
    campaign: Campaign, read: Reader | None = None, progress: Progress | None = None
) -> tuple[Cut, ...]:
    """Where the cuts are, without values and without judging one by the others."""
    read = read or remembering(campaign)
    return tuple(cut for cut, _ in trace_cuts(ranges_of(campaign, read, progress), campaign, read))


def ranges_of(campaign: Campaign, read: Reader, progress: Progress | None) -> ModelParts:
    def recordings() -> Iterator[Array]:
        for done, recording in enumerate(campaign.recordings, 1):
            yield read(recording)
            if progress:
                progress("Reading recordings", done, len(campaign.recordings))

    return signal_ranges(campaign.setup, recordings(), campaign.folder)


def trace_cuts(
    parts: ModelParts, campaign: Campaign, read: Reader
) -> Iterator[tuple[Cut, TraceEvent | None]]:
    monitor = monitor_for(Model.build(parts), campaign, trace=True)
    spectrum = isinstance(parts.network, FrontEnd) and parts.network.kind == "spectrum"
    for recording, played in replay_recordings(monitor, campaign, read):
        events = list(played)
        traces = {event.cut: event for event in events if isinstance(event, TraceEvent)}
        counted = [event for event in events if isinstance(event, CutEvent | NoCutEvent)]
        faulty = any(isinstance(e, AlarmEvent) and e.kind == "sensor_fault" for e in events)
        for event in counted:
            assert event.cut is not None
            trace = traces.get(event.cut)
            cut = Cut(recording, event.cut, is_last=event is counted[-1])
            if isinstance(event, CutEvent):
                cut = replace(cut, start=event.start, end=event.end)
            # A fault beside a recording's only cut casts doubt on it. One among many does not.
            problem = "sensor_fault" if faulty and len(counted) == 1 else None
            problem = problem or (trace.problem if trace else event.reason or "no_cut")
            if problem or not trace:
                yield replace(cut, problem=PROBLEMS.get(problem or "", problem)), None
                continue
            values = trace.arrays.pop("values")
            for name in trace.arrays.keys() - {"length_and_quiet", "codes", "outputs"}:
                trace.arrays[name] = trace.arrays[name][:, : len(parts.setup.channels)]
            if spectrum:
                slices = int(trace.arrays["length_and_quiet"][0, 0]) // SLICE_SAMPLES
                values = values.reshape(len(values), -1, SLICE_MAGNITUDES)[:, :slices]
            yield replace(cut, values=values if parts.network else None), trace
