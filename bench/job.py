"""Watches the simulated job with no trained model, and again with one for each type of tool.

python bench/job.py [JOBS]

The signals are simulated, the feed's effect on load among them, so this proves no accuracy.
"""

from __future__ import annotations

import sys
import tempfile
from collections import Counter
from collections.abc import Mapping

import flank
from flank.simulate import job_cuts, play_job, simulate_job

TRAINING_SEED = 1000  # no job that is scored shares it
MOST_STOPS, MOST_WARNINGS = 1, 5  # per 100 good cuts


def trained_models(edges: int = 6) -> dict[str, flank.Model]:
    with tempfile.TemporaryDirectory() as folder:
        campaigns = simulate_job(folder, edges, TRAINING_SEED).campaigns
        return {name: flank.train(campaign) for name, campaign in campaigns.items()}


def score(seed: int, models: Mapping[str, flank.Model]) -> Counter[str]:
    tally, job = Counter[str](), play_job(job_cuts(seed), models)
    for played in job:
        cut = played.cut
        counted = [(event.tool, event.cut, event.operation) for event in played.ends]
        tally["miscounts"] += counted != [(cut.tool, cut.number, cut.operation)]
        if cut.is_good:
            tally["good"] += 1
            for name, seen in (("stops", played.alarms), ("warnings", played.warning)):
                tally.update([name, f"{name}: {cut.happened or 'plain'}"] if seen else [])
        elif cut.breaks_at is not None:
            broke = played.start + cut.breaks_at
            delays = [alarm.sample - broke for alarm in played.alarms if alarm.kind == "breakage"]
            tally["breakage stopped"] += any(0 <= delay <= 10 for delay in delays)
    chipped = next(played for played in job if played.cut.happened == "chipped")
    tally["chip flagged"] += bool(chipped.warning or chipped.alarms)
    tally["chip stopped"] += bool(chipped.alarms)
    tally["batch warned"] += any(p.warning for p in job if p.cut.happened == "new_batch")
    return tally


def main(jobs: int) -> None:
    for label, models in (("no trained model", {}), ("trained models", trained_models())):
        total = sum((score(seed, models) for seed in range(jobs)), Counter[str]())
        print(f"{jobs} simulated jobs, {total['good']:,} good cuts, {label}:")
        for name, most in (("stops", MOST_STOPS), ("warnings", MOST_WARNINGS)):
            rate = 100 * total[name] / total["good"]
            causes = {k.split()[1]: n for k, n in total.items() if k.startswith(f"{name}:")}
            verdict = "within" if rate <= most else "MISSES"
            print(f"  {name} per 100 good cuts: {rate:.2f}, {verdict} {most}; in {causes}")
        print(f"  cuts miscounted: {total['miscounts']}")
        print(f"  new batch warned of in its first part: {total['batch warned']} of {jobs}")
        print(f"  chip flagged in its first cut: {total['chip flagged']} of {jobs}")
        print(f"    by an alarm, and not just a warning: {total['chip stopped']}")
        print(f"  breakage stopped within 10 samples: {total['breakage stopped']} of {jobs}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 20)
