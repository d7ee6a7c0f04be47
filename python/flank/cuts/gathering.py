"""Runs a campaign through monitors with no network, so a model trains on just what it will see."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from flank.blueprint import Blueprint
from flank.campaign import Campaign, Recording
from flank.cuts import guard
from flank.cuts.clocks import paces
from flank.cuts.expectations import with_expectations
from flank.cuts.survey import survey
from flank.errors import FlankError
from flank.events import AlarmEvent, CutEvent, NoCutEvent, TraceEvent
from flank.model import Model
from flank.monitor import Monitor
from flank.network import FRAME_MAGNITUDES, FRAME_SAMPLES, Array, FrontEnd
from flank.replaying import replay_recordings
from flank.signals import MAX_RAW_SAMPLES

Reader = Callable[[Recording], Array]
Progress = Callable[[str, int, int], None]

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
    values: Array | None = None  # channels x values; for a spectrum, channels x frames x 512
    problem: str | None = None

    @property
    def tool(self) -> str:
        return self.recording.tool


@dataclass(frozen=True)
class Gathered:
    blueprint: Blueprint  # whole but for network, calibration and notes; only categories seen
    cuts: tuple[Cut, ...]  # all that count, usable or not, in the order cut
    left_out: tuple[str, ...]  # a line for each recording that has a problem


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
    return tuple(cut for cut, _ in _trace(_survey(campaign, read, progress), campaign, read))


def gather(
    campaign: Campaign,
    front_end: FrontEnd | None = None,
    read: Reader | None = None,
    progress: Progress | None = None,
) -> Gathered:
    """The cuts with their front-end values, and a blueprint fitted to these recordings alone."""
    campaign, read = _with_seen_categories(campaign), read or remembering(campaign)
    blueprint = _survey(campaign, read, progress)
    found = _usable(list(_trace(blueprint, campaign, read)), campaign)
    blueprint = with_expectations(blueprint, campaign, [trace for _, trace in found])
    band = guard.fit_band(blueprint, _good(found))

    if front_end:
        _check_lengths(front_end, found, campaign)
    measuring = replace(blueprint, guard=guard.measuring(band), network=front_end)
    traced = list(_trace(measuring, campaign, read))
    fitted = guard.fit_margins(blueprint, band, _good(_usable(traced, campaign)))
    cuts = tuple(cut for cut, _ in traced)
    pace = paces(campaign, [(cut.recording, cut.number) for cut in cuts])
    known = replace(blueprint.known, paces=pace)
    return Gathered(replace(blueprint, guard=fitted, known=known), cuts, _left_out(cuts))


def _with_seen_categories(campaign: Campaign) -> Campaign:
    def seen(name: str) -> set[float | str]:
        return {recording.context[name] for recording in campaign.recordings}

    context = tuple(
        replace(c, categories=tuple(filter(seen(c.name).__contains__, c.categories)))
        for c in campaign.setup.context
    )
    return replace(campaign, setup=replace(campaign.setup, context=context))


def _survey(campaign: Campaign, read: Reader, progress: Progress | None) -> Blueprint:
    def recordings() -> Iterator[Array]:
        for done, recording in enumerate(campaign.recordings, 1):
            yield read(recording)
            if progress:
                progress("Reading recordings", done, len(campaign.recordings))

    return survey(campaign.setup, recordings(), campaign.folder)


def _trace(
    blueprint: Blueprint, campaign: Campaign, read: Reader
) -> Iterator[tuple[Cut, TraceEvent | None]]:
    tools = max(1, len(campaign.tools))
    monitor = Monitor(
        Model.build(blueprint), max_tools=tools, ring_frames=1, spare_bytes=0, trace=True
    )
    spectrum = isinstance(blueprint.network, FrontEnd) and blueprint.network.kind == "spectrum"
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
            for name in trace.arrays.keys() - {"length_and_quiet"}:
                trace.arrays[name] = trace.arrays[name][:, : len(blueprint.setup.channels)]
            if spectrum:
                frames = int(trace.arrays["length_and_quiet"][0, 0]) // FRAME_SAMPLES
                values = values.reshape(len(values), -1, FRAME_MAGNITUDES)[:, :frames]
            yield replace(cut, values=values if blueprint.network else None), trace


def _usable(
    traced: list[tuple[Cut, TraceEvent | None]], campaign: Campaign
) -> list[tuple[Cut, TraceEvent]]:
    if usable := [(cut, trace) for cut, trace in traced if trace]:
        return usable
    first = _left_out(tuple(cut for cut, _ in traced))[0]
    raise FlankError(
        f"{campaign.folder}: no recording holds a usable cut (for one, {first}); check [trigger] "
        "and [cut] in campaign.toml with `flank inspect`"
    )


def _good(usable: list[tuple[Cut, TraceEvent]]) -> list[TraceEvent]:
    """A tool's last cut may be its failure, which the guard must not take for normal."""
    good = [trace for cut, trace in usable if not (cut.is_last and cut.recording.end_of_life)]
    return good or [trace for _, trace in usable]


def _check_lengths(
    front_end: FrontEnd, usable: list[tuple[Cut, TraceEvent]], campaign: Campaign
) -> None:
    lengths = np.array([trace.arrays["length_and_quiet"][0, 0] for _, trace in usable], int)
    shortest, longest = lengths.min(), lengths.max()
    least = {"envelope": front_end.bins, "raw": longest, "spectrum": FRAME_SAMPLES}[front_end.kind]
    if shortest >= least and (front_end.kind != "raw" or longest <= MAX_RAW_SAMPLES):
        return
    need = f"at least {least:,} samples"
    if front_end.kind == "raw":
        need = f"one length, of at most {MAX_RAW_SAMPLES:,} samples"
    have = f"{shortest:,}" if shortest == longest else f"{shortest:,} to {longest:,}"
    raise FlankError(
        f"{campaign.folder}: the {front_end.kind} front end needs cuts of {need}, but these have "
        f"{have}; use the default preset"
    )


def _left_out(cuts: tuple[Cut, ...]) -> tuple[str, ...]:
    return tuple(
        f"{cut.recording.file}, cut {cut.number}: {cut.problem}" for cut in cuts if cut.problem
    )
