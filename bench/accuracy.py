"""The default model on left-out tools, as recorded and as a shop would disturb them.

python bench/accuracy.py CAMPAIGN... [--seed N] [--without PREFIX...] [--retrain ROUNDS]
"""

import argparse
from functools import partial
from pathlib import Path

import flank
import shop_trials as trials

PLAIN = {"plain": trials.Trial()}


def show(name, lives):
    error, coverage, life_used, late = trials.score(lives)
    print(f"{name:32}{error:8.4f}{coverage:9.0%}{life_used:11.1%}{late:6}", flush=True)


def report(campaign, seed, without, rounds):
    name = campaign.folder.name + (" (simulated)" if campaign.simulated else "")
    print(f"\n{name:32}    RMSE  covered  life used  late")
    lives = trials.leave_out(campaign, seed=seed)
    for trial, own in lives.items():
        show(trial, own)
    if any(recording.wear_mm for recording in campaign.recordings):
        print(f"readings lower the error by {trials.gain_from_readings(lives):.0%}")
    print(f"a count chosen on the other tools uses {trials.counted_on_others(lives['plain']):.1%}")
    if without:
        deaf = trials.without_channels(campaign, tuple(without))
        show(f"without {', '.join(without)}", trials.leave_out(deaf, PLAIN, seed)["plain"])
    if rounds:
        train = partial(trials.retrained, rounds=rounds, seed=seed)
        show(f"retrained {rounds} times", trials.leave_out(campaign, PLAIN, train=train)["plain"])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("campaigns", nargs="+", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--without", nargs="+", help="again, with no channel that starts so")
    parser.add_argument("--retrain", type=int, help="again, after retraining on pulled tools")
    given = parser.parse_args()
    for folder in given.campaigns:
        report(flank.load_campaign(folder), given.seed, given.without, given.retrain)


if __name__ == "__main__":
    main()
