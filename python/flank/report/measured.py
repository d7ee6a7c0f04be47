"""Holds a monitoring run against what its campaign's table says of the tools."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.campaign import Campaign
from flank.campaign.cuts import Cut
from flank.describing.models import states_of
from flank.evaluation import BASELINES
from flank.evaluation.baselines import noted_counter
from flank.evaluation.lives import ToolRun, readings
from flank.model import Model
from flank.training.dataset.states import States
from flank.training.dataset.targets import measurements
from flank.training.validation import rmse


def with_truth(life: ToolRun, campaign: Campaign, model: Model, limit: float | None) -> ToolRun:
    """For a tool that has made cuts, under a model that does more than guard."""
    recordings = {r.file: r for r in campaign.recordings if r.tool == life.name}
    last = {event.file: event for event in life.counted}
    cuts = [
        Cut(
            recordings[event.file or ""],
            event.cut or 0,
            is_last=event is last[event.file],
            problem=None if event.estimate is not None else "no estimate",
        )
        for event in life.counted
    ]
    if model.target == "state":
        states = States(states_of(model), tuple(model.notes.get("wear_states_mm", ())))
        truths = states.measured(cuts)
    else:
        truths = measurements(cuts, "wear_mm" if model.target == "wear_mm" else "life_used")
    return ToolRun.of(life.name, life.events, readings(cuts, truths), limit)


def errors(lives: Sequence[ToolRun], model: Model) -> dict[str, float]:
    """The RMSE of flank and of its training tools' counter, at measured cuts with an estimate."""
    points = []
    for life in lives:
        estimates = {cut.cut: cut.estimate for cut in life.cuts if cut.estimate is not None}
        points += [(cut, estimates[cut], truth) for cut, truth in life.measured if cut in estimates]
    if not points or "counter" not in model.notes:
        return {}
    numbers, estimated, measured = np.array(points).T
    counted = noted_counter(model, numbers)
    return {"flank": rmse(estimated, measured), BASELINES["counter"]: rmse(counted, measured)}
