"""Left-out tools replayed through the runtime as a shop would disturb them, and how that is scored.

A cut with no estimate is scored as the counter's, and as outside its interval. `unknown` falls back
on the longest fixed count that leaves no tool late.
"""

from dataclasses import dataclass, replace

import numpy as np

import flank
from flank.campaign.cuts import find_cuts, remembering
from flank.campaign.replaying import replay_recordings
from flank.evaluation.lives import life_of
from flank.evaluation.policies import Policy, counts_on_others, stop_of
from flank.training.dataset.targets import by_tool, measurements, target_of
from flank.training.trainer import limit_of


@dataclass(frozen=True)
class Trial:
    gain: float = 1  # of every sample
    own_gains: int | None = None  # the seed of one for each channel, from 0.85 to 1.15
    step: float = 1  # a further gain, from half of the tool's life on
    joined: float = 0  # the share of life that went unwatched
    first_reading: int | None = None  # it and every third after it go to `measured`
    readings: int | None = None  # at most


GAINS = {f"loads x{gain}": Trial(gain) for gain in (0.7, 0.85, 1.15, 1.3)}
GAINS |= {f"own gains {seed}": Trial(own_gains=seed) for seed in range(3)}
GAINS |= {f"step x{step}": Trial(step=step) for step in (0.85, 1.15)}
READINGS = {f"readings {first}": Trial(first_reading=first) for first in range(3)}
JOINED = {
    "joined at 80%": Trial(joined=0.8),
    "joined at 50%, read once": Trial(joined=0.5, first_reading=0, readings=1),
}
TRIALS = {"plain": Trial(), **GAINS, **JOINED, **READINGS}


@dataclass(frozen=True)
class Life:
    """One tool in one trial."""

    points: np.ndarray  # rows of truth, estimate, low, high, and whether it follows a reading
    stops: list  # each cut's number, and its advice if that is change or unknown
    life: int | None


class Tool:
    def __init__(self, campaign, index, cuts, read):
        self.index, self.cuts, self.read = index, cuts, read
        self.truth = measurements(cuts, target_of(campaign))
        readings = [(c.number, x) for c, x in zip(cuts, self.truth, strict=True) if x >= 0]
        self.life = life_of(readings, limit_of(campaign, target_of(campaign)))

    def stretches(self):
        """Each cut with its samples, from its start to the next one's."""
        for at, cut in enumerate(self.cuts):
            is_first = at == 0 or self.cuts[at - 1].is_last
            end = None if cut.is_last else self.cuts[at + 1].start
            yield cut, self.read(cut.recording)[0 if is_first else cut.start : end]

    def run(self, model, trial):
        life = self.life or len(self.cuts)
        done = max(int(trial.joined * life) - 1, 0)
        gains = np.full(len(model.setup.channels), trial.gain)
        if trial.own_gains is not None:
            gains = np.random.default_rng([self.index, trial.own_gains]).uniform(
                0.85, 1.15, len(gains)
            )
        given = (done + np.flatnonzero(self.truth[done:] >= 0))[trial.first_reading :: 3]
        given = given[: trial.readings]
        given = () if trial.first_reading is None or model.target != "wear_mm" else given

        monitor, points, stops = flank.Monitor(model, max_tools=1, ring_frames=1), [], []
        monitor.new_tool("T", done)
        for at, (cut, samples) in list(enumerate(self.stretches()))[done:]:
            monitor.acknowledge()  # as in a replay: the tool went on, so an operator must have
            monitor.set_context(cut.recording.context)
            events = monitor.feed(samples * gains * (trial.step if at >= life // 2 else 1))
            events += monitor.stream_break() if cut.is_last else []
            judged = next((event for event in events if event.event == "cut"), None)
            if not judged:
                monitor.count_cuts(1)
            if self.truth[at] >= 0 and not cut.problem:
                belief = [judged.estimate, judged.low, judged.high] if judged else [None] * 3
                if belief[0] is None:
                    counter = model.notes["counter"]
                    belief[0] = max(0, counter["start"] + counter["per_cut"] * cut.number)
                is_later = at not in given and len(given) > 0 and at > given[0]
                points.append([self.truth[at], *belief, is_later])
            if at in given:
                monitor.measured(self.truth[at])
            if (advice := monitor.status().advice) in ("change", "unknown"):
                stops.append((cut.number, advice))
        return Life(np.array(points, float).reshape(-1, 5), stops, self.life)


def leave_out(campaign, trials=TRIALS, seed=0, train=None):
    """For each trial, every tool's life under a model that never saw it."""
    read = remembering(campaign)
    train = train or (lambda others: flank.train(others, seed=seed, read=read))
    lives = {name: [] for name in trials}
    for index, (name, cuts) in enumerate(by_tool(find_cuts(campaign, read)).items()):
        tool = Tool(campaign, index, cuts, read)
        model = train(campaign.only(set(campaign.tools) - {name}))
        for trial in trials:
            lives[trial].append(tool.run(model, trials[trial]))
    return lives


def points(lives):
    return np.concatenate([life.points for life in lives]).T


def score(lives):
    """RMSE, coverage, the share of life used, and the tools that were late."""
    truth, estimate, low, high, _ = points(lives)
    ended = [life for life in lives if life.life]
    count = min(life.life for life in ended) - 1
    policy = Policy.of([stop_of(x.stops, count) for x in ended], [x.life for x in ended])
    inside = (low <= truth) & (truth <= high)
    return (
        np.sqrt(np.mean((estimate - truth) ** 2)),
        inside.mean(),
        policy.life_used,
        policy.overruns,
    )


def gain_from_readings(lives):
    """How much lower the error is at the other points after a reading, over the three starts."""
    truth, plain, *_ = points(lives["plain"])
    errors = []
    for name in READINGS:
        _, estimate, _, _, is_later = points(lives[name])
        errors.append(np.column_stack([plain - truth, estimate - truth])[is_later == 1])
    without, with_readings = np.sqrt(np.mean(np.concatenate(errors) ** 2, axis=0))
    return 1 - with_readings / without


def counted_on_others(lives):
    """The share of life used by the longest count that would have saved the other tools."""
    ended = [life.life for life in lives if life.life]
    return Policy.of(counts_on_others(ended), ended).life_used


def without_channels(campaign, words):
    kept = tuple(c for c in campaign.setup.channels if not c.name.startswith(words))
    return replace(campaign, setup=replace(campaign.setup, channels=kept))


def retrained(campaign, rounds, seed=0):
    """Each round adds the same tools again, pulled where the last model said to change them."""
    read, grown = remembering(campaign), campaign
    model = flank.train(campaign, seed=seed, read=read)
    for number in range(rounds):
        pulled, gone = [], set()
        for recording, events in replay_recordings(model, campaign, read):
            is_due = "change" in [event.advice for event in events if event.event == "cut"]
            if recording.tool not in gone:
                name = f"{recording.tool} in round {number}"
                pulled.append(replace(recording, tool=name, end_of_life=is_due, pulled=is_due))
            gone |= {recording.tool} if is_due else set()
        grown = replace(grown, recordings=grown.recordings + tuple(pulled))
        model = flank.train(grown, seed=seed, read=read)
    return model
