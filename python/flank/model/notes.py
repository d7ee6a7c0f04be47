"""What training says of a model. It is stored as JSON, which the runtime does not read."""

from __future__ import annotations

from typing import Any, TypedDict


class Validation(TypedDict, total=False):
    """Over the `points` of the `tools` that were left out in turn."""

    tools: int
    points: int
    rmse: float  # of a model of wear
    accuracy: float  # of a model of wear states


class Notes(TypedDict, total=False):
    """Any key may be missing, as it is in a model that was not trained."""

    preset: str
    seed: int
    simulated: bool
    tools: list[str]
    cuts: int  # those that were sound
    left_out: list[str]  # each of the others, with the cause
    validation: Validation | None
    warnings: list[str]
    shares: dict[str, float]  # of each expert
    counter: dict[str, Any]  # the fields of the training tools' Counter or StateCounter
    wear_states_mm: list[float]  # where one wear state ends and the next begins
