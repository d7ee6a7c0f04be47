"""Simulated signals: CFRP drills from new to worn, and a whole job of three tools.

They are plausible, not measured: they exercise flank and prove nothing about its accuracy.
"""

from flank.simulate.drills import CHANNELS, HOLES, drill_holes, simulate, simulated_setup
from flank.simulate.job import job_cuts
from flank.simulate.job_files import simulate_job
from flank.simulate.job_playing import play_job

__all__ = [
    "CHANNELS",
    "HOLES",
    "drill_holes",
    "job_cuts",
    "play_job",
    "simulate",
    "simulate_job",
    "simulated_setup",
]
