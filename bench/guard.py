"""How well the guard does on tools it never saw: real failures, false alarms, injected faults.

python bench/guard.py CAMPAIGN...    (with none, a simulated campaign)
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

import flank
from flank.campaign import Campaign
from flank.campaign.cuts import remembering
from flank.campaign.replaying import replay_recordings
from flank.network import Array
from flank.simulate import simulate
from flank.training.dataset.gathering import gather

FAULTS = {"collapse": 0, "doubling": 2}
FIRST_CUTS = 3
REAL_LOAD = 0.25  # of the recording's peak; below it the tool is only touching the work


class Trial(NamedTuple):
    fault: str
    load: float  # where it was injected, as a share of the recording's peak
    in_first_cuts: bool
    delay: float  # samples from the fault to the alarm, or infinity


@dataclass
class Score:
    cuts: Counter[str] = field(default_factory=Counter)  # by file
    alarms: list[flank.AlarmEvent] = field(default_factory=list)
    trials: list[Trial] = field(default_factory=list)

    def caught(
        self, fault: str, within: float, load: float = REAL_LOAD, first: bool = False
    ) -> float:
        trials = [t for t in self.trials if t.fault == fault and t.load >= load]
        return float(
            np.mean([0 <= t.delay < within for t in trials if t.in_first_cuts or not first])
        )


def injected(
    model: flank.Model, samples: Array, places: int, rng: np.random.Generator
) -> Iterator[tuple[str, int, float, Array]]:
    """Scales every channel's load, from a sample at which the trigger is past its threshold."""
    trigger, idle = model.setup.trigger, model.sections["idle.level"][0]
    assert trigger
    channel = model.setup.channel_names.index(trigger.channel)
    load = (samples[:, channel] - idle[channel]) / (trigger.threshold - idle[channel])
    for fault, factor in FAULTS.items():
        for place in rng.choice(np.flatnonzero(load > 1), places):
            changed = samples.copy()
            changed[place:] = idle + factor * (samples[place:] - idle)
            yield fault, int(place), load[place] / load.max(), changed


def score(campaign: Campaign, places: int = 10, seed: int = 0) -> Score:
    read, rng, result = remembering(campaign), np.random.default_rng(seed), Score()
    for tool in campaign.tools:
        others = campaign.only(set(campaign.tools) - {tool})
        model = flank.Model.build(gather(others, read=read).parts)
        monitor, trial = flank.Monitor(model), flank.Monitor(model)
        for recording, played in replay_recordings(monitor, campaign.only(tool), read):
            before, first = monitor.state(), monitor.status().cuts < FIRST_CUTS
            events = list(played)
            alarms = [event for event in events if isinstance(event, flank.AlarmEvent)]
            result.cuts[recording.file] = sum(isinstance(e, flank.CutEvent) for e in events)
            result.alarms += alarms
            if alarms or recording.end_of_life:
                continue
            for fault, place, load, samples in injected(model, read(recording), places, rng):
                trial.restore(before)
                seen = trial.feed(samples) + trial.stream_break()
                delays = [e.sample - place for e in seen if isinstance(e, flank.AlarmEvent)]
                result.trials.append(Trial(fault, load, first, min(delays, default=np.inf)))
    return result


def report(campaign: Campaign) -> None:
    result = score(campaign)
    failing = {recording.file for recording in campaign.recordings if recording.end_of_life}
    alarmed = {alarm.file for alarm in result.alarms}
    others = sum(cuts for file, cuts in result.cuts.items() if file not in failing)
    print("Simulated data" if campaign.simulated else campaign.folder.name)
    print(f"  alarms in {len(alarmed & failing)} of {len(failing)} last recordings")
    print(
        f"  alarms in {len(alarmed - failing)} other recordings, which hold {others} cuts in all:"
    )
    for alarm in result.alarms:
        if alarm.file not in failing:
            print(f"    {alarm.file}: {alarm.kind} on {alarm.channel} at sample {alarm.sample}")
    within = max(10, campaign.setup.sample_rate_hz * 0.002)
    for fault in FAULTS:
        print(
            f"  injected {fault}: {result.caught(fault, within):.1%} within {within:g} samples "
            f"({result.caught(fault, within, first=True):.1%} in a tool's first cuts), "
            f"{result.caught(fault, within, load=0):.1%} counting all places past the threshold"
        )


if __name__ == "__main__":
    for folder in sys.argv[1:]:
        report(flank.load_campaign(folder))
    if not sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            report(simulate(scratch, tools=4))
