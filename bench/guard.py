"""How well the guard does, with no trained model and again with each tool left out of training.

python bench/guard.py CAMPAIGN...    (with none, a simulated campaign)

A campaign whose table has a `damaged_edges` column is scored on those labels instead.
"""

from __future__ import annotations

import csv
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

import flank
from disturbances import Scene, trials
from flank.campaign import Campaign, Recording
from flank.campaign.cuts import Reader, remembering
from flank.campaign.replaying import cue, play
from flank.events import Event
from flank.simulate import simulate
from flank.training.dataset.gathering import gather

# Of the public milling data: two corrupt recordings and a dropout.
KNOWN_FAULTS = {"case02/run01.csv", "case12/run01.csv", "case12/run12.csv"}
TEACHING_CUTS = 3


@dataclass
class Score:
    good_cuts: int = 0
    false_stops: list[flank.AlarmEvent] = field(default_factory=list)
    warnings: list[flank.CutEvent] = field(default_factory=list)
    faults: dict[str, bool] = field(default_factory=dict)  # by file: whether it was stopped
    trials: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))

    def share(self, outcome: str) -> float:
        return float(np.mean(self.trials[outcome]))


def blank_for(campaign: Campaign) -> flank.Model:
    setup, trigger = campaign.setup, campaign.setup.trigger
    return flank.blank(
        setup.channel_names,
        setup.sample_rate_hz,
        trigger and (trigger.channel, trigger.threshold),
        setup.cut.samples if setup.cut.repeat else None,
    )


def small(model: flank.Model) -> flank.Monitor:
    return flank.Monitor(model, max_tools=16, ring_frames=1, spare_bytes=0)


def lives(
    campaign: Campaign, read: Reader, trained: bool
) -> Iterator[tuple[flank.Monitor, Campaign]]:
    """Each tool with its monitor. With no model, tools with the same settings follow each other."""
    monitors: dict[object, flank.Monitor] = defaultdict(lambda: small(blank_for(campaign)))
    for tool in campaign.tools:
        own = campaign.only(tool)
        if trained:
            others = campaign.only(set(campaign.tools) - {tool})
            yield small(flank.Model.build(gather(others, read=read).parts)), own
        else:
            settings = set.intersection(*(set(r.context.items()) for r in own.recordings))
            as_one = tuple(replace(recording, tool="T1") for recording in own.recordings)
            yield monitors[frozenset(settings)], replace(own, recordings=as_one)


def stops(events: list[Event]) -> list[flank.AlarmEvent]:
    return [event for event in events if isinstance(event, flank.AlarmEvent)]


def is_faulty(recording: Recording) -> bool:
    return recording.end_of_life or recording.file in KNOWN_FAULTS


def score(
    campaign: Campaign, trained: bool, places: int = 5, gain: float = 1, seed: int = 0
) -> Score:
    """`places` is the number of faults injected into each cut, and `gain` scales all loads."""
    read, rng, result = remembering(campaign), np.random.default_rng(seed), Score()
    whole = gather(campaign, read=read)
    idle = np.float32(0 if campaign.setup.cut.repeat else whole.parts.idle.level)
    cuts = {cut.recording.file: cut for cut in whole.cuts}
    counts = Counter(cut.recording.file for cut in whole.cuts)

    def scaled(recording: Recording) -> np.ndarray:
        return read(recording) if gain == 1 else idle + gain * (read(recording) - idle)

    for monitor, own in lives(campaign, read, trained):
        trial = small(monitor.model)
        for at, (recording, blocks) in enumerate(cue(monitor, own, scaled)):
            before, was_learning = monitor.state(), monitor.status().learning
            events = list(play(monitor, blocks, recording.file))
            if alarms := stops(events):  # as an operator who finds the tool sound
                monitor.acknowledge()
                if monitor.status().reason == "breakage":
                    monitor.relearn()
            if is_faulty(recording):
                result.faults[recording.file] = bool(alarms)
                continue
            found = [event for event in events if isinstance(event, flank.CutEvent)]
            result.good_cuts += counts[recording.file]
            result.trials["counted"].append(len(found) == counts[recording.file])
            result.false_stops += alarms[:1]
            result.warnings += [cut for cut in found if cut.warning]
            cut = cuts[recording.file]
            if places and own.setup.trigger and len(found) == 1 and not (alarms or was_learning):
                assert cut.start is not None and cut.end is not None
                later = own.recordings[at + 1 : at + 6]
                good = [scaled(row) for row in later if not is_faulty(row)]
                scene = Scene(trial, before, scaled(recording), good, idle, cut.start, cut.end)
                for outcome, happened in trials(scene, places, rng):
                    result.trials[outcome].append(happened)
    return result


def damage(campaign: Campaign, trained: bool, as_new_edge: bool) -> dict[bool, list[bool]]:
    """Whether each pass was flagged at first sight, by whether it is damaged.

    The first passes of an intact tool teach. There is one for each operation, so none is left out:
    a model is trained on those passes, and meets the rest.
    """
    with (campaign.folder / "recordings.csv").open() as table:
        damaged = {row["file"]: row["damaged_edges"] != "0" for row in csv.DictReader(table)}
    read, flagged = remembering(campaign), defaultdict(list)
    for operation in dict.fromkeys(recording.operation for recording in campaign.recordings):
        rows = [replace(r, tool="T1") for r in campaign.recordings if r.operation == operation]
        first = replace(campaign, recordings=tuple(rows[:TEACHING_CUTS]))
        model = flank.Model.build(gather(first, read=read).parts) if trained else blank_for(first)
        monitor = small(model)
        monitor.new_tool("T1")
        for row in rows[TEACHING_CUTS if trained else 0 :]:
            before, was_learning = monitor.state(), row in first.recordings
            if damaged[row.file] and as_new_edge:
                monitor.new_tool("T1")
            monitor.set_operation(operation)
            events = list(play(monitor, [read(row)], row.file))
            warned = any(isinstance(event, flank.CutEvent) and event.warning for event in events)
            if not was_learning:
                flagged[damaged[row.file]].append(warned or bool(stops(events)))
            if damaged[row.file]:
                monitor.restore(before)
    return flagged


def report_damage(campaign: Campaign, trained: bool, say: Callable[[str], None]) -> None:
    for as_new_edge, how in (False, "in mid-life"), (True, "as a new edge"):
        flagged = damage(campaign, trained, as_new_edge)
        say(f"damaged passes flagged {how}: {sum(flagged[True])} of {len(flagged[True])}")
    say(f"intact passes flagged: {sum(flagged[False])} of {len(flagged[False])}")


def report_life(campaign: Campaign, trained: bool, say: Callable[[str], None]) -> None:
    result = score(campaign, trained)
    say(
        f"{result.good_cuts} good cuts, {len(result.warnings)} warnings, "
        f"{len(result.false_stops)} false stops"
    )
    for alarm in result.false_stops:
        say(f"  {alarm.file}: {alarm.kind} on {alarm.channel} at sample {alarm.sample}")
    missed = [file for file, stopped in result.faults.items() if not stopped]
    say(
        f"{len(result.faults) - len(missed)} of {len(result.faults)} real faults stopped; "
        f"missed: {missed}"
    )
    for outcome, all_trials in sorted(result.trials.items()):
        say(f"{outcome}: {result.share(outcome):.1%} of {len(all_trials)}")
    for gain in (0.7, 0.85, 1.15, 1.3) if trained else ():
        say(
            f"false stops with all loads x{gain}: {len(score(campaign, True, 0, gain).false_stops)}"
        )


def report(campaign: Campaign) -> None:
    has_labels = "damaged_edges" in (campaign.folder / "recordings.csv").read_text()
    for trained in False, True:
        name = "Simulated data" if campaign.simulated else campaign.folder.name
        print(f"{name}, {'trained' if trained else 'no model'}")
        (report_damage if has_labels else report_life)(campaign, trained, lambda x: print(" ", x))


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(flank.load_campaign(folder))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            report(simulate(scratch, tools=4))
