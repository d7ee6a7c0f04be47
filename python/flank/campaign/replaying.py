"""Recordings, played through a monitor as a controller would have fed them."""

from __future__ import annotations

import math
from collections.abc import Callable, Container, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from flank.errors import FlankError
from flank.events import CutEvent, Event, NoCutEvent
from flank.model import Model
from flank.monitor import Monitor
from flank.signals import Setup

if TYPE_CHECKING:
    from flank.campaign import Campaign, Recording

    Reader = Callable[[Recording], ArrayLike]


def play(monitor: Monitor, blocks: Iterable[ArrayLike], file: str | None = None) -> Iterator[Event]:
    """Feed one recording of the current tool, then a break.

    Without a trigger it is one cut from its first sample. If it shows no cut it counts as one.
    """
    found = False
    for events in _batches(monitor, blocks):
        for event in events:
            found |= isinstance(event, CutEvent)
            yield replace(event, file=file)
    if not found and file is not None:
        monitor.count_cuts(1)
        status = monitor.status()
        yield NoCutEvent(status.tool, status.cuts, file)


def in_pieces(blocks: Iterable[Any], most: int) -> Iterator[Any]:
    """The same samples in blocks of at most `most`, for a caller who must act between them."""
    return (block[at : at + most] for block in blocks for at in range(0, len(block), most))


def _batches(monitor: Monitor, blocks: Iterable[ArrayLike]) -> Iterator[list[Event]]:
    for index, block in enumerate(blocks):
        if not index and not monitor.model.setup.trigger:
            monitor.start_cut()
        yield monitor.feed(block)
    yield monitor.stream_break()


def replay(
    model: Model | Monitor, campaign: Campaign, read: Reader | None = None
) -> Iterator[Event]:
    """Every event of a campaign, each tool starting new. `read` can supply samples from memory."""
    for _, events in replay_recordings(model, campaign, read):
        yield from events


def replay_recordings(
    model: Model | Monitor, campaign: Campaign, read: Reader | None = None
) -> Iterator[tuple[Recording, Iterator[Event]]]:
    """The same a recording at a time. Take all of one's events before going on to the next."""
    tools = max(1, len(campaign.tools))
    monitor = model if isinstance(model, Monitor) else Monitor(model, max_tools=tools)
    for recording, blocks in cue(monitor, campaign, read):
        yield recording, play(monitor, blocks, recording.file)


def cue(
    monitor: Monitor, campaign: Campaign, read: Reader | None = None, resumed: Container[str] = ()
) -> Iterator[tuple[Recording, Iterable[ArrayLike]]]:
    """Set each recording's tool and context, and give its blocks. Tools not `resumed` start new."""
    from flank.recordings import read_blocks

    setup = as_the_model_reads(campaign, monitor.model.setup)
    order = [campaign.setup.channel_names.index(name) for name in setup.channel_names]
    in_order = order == list(range(len(campaign.setup.channels)))
    declared = set()
    for recording in campaign.recordings:
        if recording.tool in declared or recording.tool in resumed:
            monitor.select_tool(recording.tool)
        else:
            monitor.new_tool(recording.tool)
            declared.add(recording.tool)
        if recording.first_cut is not None:
            _count_up_to(monitor, campaign, recording)
        if recording.start_wear_mm and recording.tool not in resumed:
            monitor.measured(recording.start_wear_mm)
        monitor.set_context({n: recording.context[n] for n in monitor.model.setup.context_names})
        if read is None:
            blocks: Iterable[ArrayLike] = read_blocks(recording.path, setup)
        else:
            samples: Any = read(recording)
            blocks = [samples if in_order else samples[:, order]]
        yield recording, blocks


def _count_up_to(monitor: Monitor, campaign: Campaign, recording: Recording) -> None:
    assert recording.first_cut is not None
    made = monitor.status().cuts
    if recording.first_cut <= made:
        raise FlankError(
            f"{campaign.folder}: line {recording.line} of the recordings table gives first_cut "
            f"{recording.first_cut}, but {recording.tool} has made {made} cuts before "
            f"{recording.file}"
        )
    monitor.count_cuts(recording.first_cut - 1 - made)


def as_the_model_reads(campaign: Campaign, wanted: Setup) -> Setup:
    """The campaign's columns and scales, in the model's order and held to its units and rate."""
    from flank.recordings.units import size

    have = campaign.setup

    def refuse(problem: str) -> FlankError:
        return FlankError(f"{campaign.folder}: does not suit the model: {problem}")

    if not math.isclose(have.sample_rate_hz, wanted.sample_rate_hz, rel_tol=1e-3):
        raise refuse(f"sampled at {have.sample_rate_hz:g} Hz, not {wanted.sample_rate_hz:g} Hz")
    for kind, names, given in (
        ("channel", wanted.channel_names, have.channel_names),
        ("context", wanted.context_names, have.context_names),
    ):
        if missing := [name for name in names if name not in given]:
            raise refuse(f"it has no {kind} {missing[0]!r}, only {given}")
    channels = []
    for needed in wanted.channels:
        channel = have.channels[have.channel_names.index(needed.name)]
        if channel.unit and needed.unit and size(channel.unit) != size(needed.unit):
            raise refuse(f"{channel.name} is in {channel.unit}, not {needed.unit}")
        channels.append(replace(channel, unit=channel.unit or needed.unit))
    return replace(have, channels=tuple(channels))
