"""What is said of a model."""

from __future__ import annotations

from collections import Counter
from dataclasses import fields, is_dataclass

import numpy as np

from flank.describing import wording
from flank.describing.inspection import Facts, Inspection
from flank.describing.setups import setup_data, setup_facts
from flank.describing.wording import counted
from flank.model import Model
from flank.network import Dense, Gru, Network, StateHead


def describe_model(model: Model) -> Inspection:
    network, notes, limit = model.network, model.notes, model.calibration.limit
    data = {
        "kind": "model",
        "target": model.target,
        **setup_data(model.setup),
        "limit": limit,
        "states": states_of(model),
        "front_end": network and network.front_end.kind,
        "weights": _weights(network),
        "guard": model.has_guard,
        "bytes": len(model.data),
        "simulated": bool(notes.get("simulated")),
        "notes": notes,
    }
    facts = [("Model of", wording.purpose(model))]
    facts += [("Limit", wording.amount(limit, model.target))] if limit else []
    facts += [("States", ", ".join(states_of(model)))] if states_of(model) else []
    facts += setup_facts(model.setup)
    facts += [("Network", _in_words(network))] if network else []
    alarms = ["breakage", "overload", *(["missing tool"] if model.setup.trigger else [])]
    facts += [("Guard", ", ".join(alarms) + ("" if model.has_guard else ", once it has learned"))]
    facts += training_facts(model)
    simulated = [wording.SIMULATED_MODEL] if data["simulated"] else []
    return Inspection(data, facts, warnings=(*simulated, *warnings_of(model)))


def warnings_of(model: Model) -> list[str]:
    noted: list[str] = model.notes.get("warnings", [])
    return noted if model.has_guard else [wording.NO_GUARD, *noted]


def states_of(model: Model) -> tuple[str, ...]:
    head = model.network and model.network.head
    return head.names if isinstance(head, StateHead) else ()


def training_facts(model: Model) -> Facts:
    notes, facts = model.notes, []
    if "tools" in notes:
        tools = counted(len(notes["tools"]), "simulated tool" if notes["simulated"] else "tool")
        preset = f"preset {notes['preset']}, seed {notes['seed']}"
        facts.append(("Trained on", f"{counted(notes['cuts'], 'cut')} of {tools}; {preset}"))
    if not (validation := notes.get("validation")):
        return [*facts, ("Validated", "no")]
    if "accuracy" in validation:
        score = f"{wording.percent(validation['accuracy'])} of states right"
    else:
        score = f"error {wording.error(validation['rmse'], model.target)} (RMSE)"
    where = f"{counted(validation['points'], 'point')} of {counted(validation['tools'], 'tool')}"
    return [*facts, ("Validated", f"{score} at {where}, each left out of the fit")]


def _in_words(network: Network) -> str:
    head = network.head
    shapes = Counter(
        "-".join(map(str, [len(layers[0].weights), *(len(layer.bias) for layer in layers)]))
        for layers in network.encoders
    )
    last = "softmax"
    if not isinstance(head, StateHead):
        units = "-".join(str(len(cell.recurrent_weights)) for cell in head.cells)
        last = f"GRU {units} over {counted(head.recent_cuts, 'cut')}"
    encoders = ", ".join(f"{counted(count, 'encoder')} {shape}" for shape, count in shapes.items())
    return f"{network.front_end.kind}, {encoders}, {last}; {counted(_weights(network), 'weight')}"


def _weights(part: object) -> int:
    if isinstance(part, Dense | Gru):
        return sum(value.size for value in vars(part).values() if isinstance(value, np.ndarray))
    if is_dataclass(part):
        return sum(_weights(getattr(part, field.name)) for field in fields(part))
    return sum(map(_weights, part)) if isinstance(part, tuple) else 0
