"""A model's network as a TFLite graph that does one cut's work. See docs/tflite.md."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from flank.errors import FlankError
from flank.files import PathLike, write_whole
from flank.model import Model
from flank.network import SLICE_SAMPLES, Conditions, Gru, Network, StateHead, WearHead
from flank.tflite.graph import Graph, Tensor
from flank.tflite.ratios import follow_levels, ratios_of


def export_tflite(model: Model, path: PathLike) -> None:
    """Write the model's network as a .tflite file."""
    write_whole(path, to_tflite(model))


def to_tflite(model: Model, *, int8_weights: bool = False) -> bytes:
    """The bytes of a .tflite file. `int8_weights` changes the answers; it is for comparisons."""
    network = model.network
    if network is None:
        raise FlankError("this model estimates no wear: it has no network to export")
    graph = Graph(int8_weights=int8_weights)
    codes, loads = (
        _encode_ratios(graph, network) if network.ratios else (_encode(graph, network, model), {})
    )
    head = network.head
    if isinstance(head, StateHead):
        output = head.output
        scores = graph.dense(codes[0], output.weights, output.bias, output.activation)
        return graph.serialise({"probabilities": graph.softmax(scores)})
    conditions = _standardise(graph, head.conditions)
    features = graph.side_by_side([*codes, conditions])
    estimates = _estimate(graph, head, features, conditions, loads.pop("inputs", None))
    outputs = {"estimate": estimates}
    if estimates.columns > 1:
        outputs = dict(
            zip(("estimate", "joined_estimate", "expected"), graph.columns(estimates), strict=True)
        )
    return graph.serialise({**outputs, "features": features, **loads})


def gru_to_tflite(head: WearHead, *, int8_weights: bool = False) -> bytes:
    """The GRU over recent cuts and its output layer alone, from an input `features` to `y`."""
    graph = Graph(int8_weights=int8_weights)
    features = graph.input("features", 1, len(head.cells[0].input_weights))
    return graph.serialise({"y": _recurrent_path(graph, head, features, False)})


def _encode(graph: Graph, network: Network, model: Model) -> list[Tensor]:
    """Each channel is an input of its own, so that nothing is copied to split them."""
    spectrum = network.front_end.kind == "spectrum"
    slices = model.cut_samples // SLICE_SAMPLES if spectrum else 1
    cut = model.setup.cut
    factors = cut.thickness_mm, cut.feed_mm_per_rev, cut.spindle_rpm
    resizable = spectrum and any(isinstance(factor, str) for factor in factors)
    codes = []
    for at, layers in enumerate(network.encoders):
        values = graph.input(f"values_{at}", slices, len(layers[0].weights), resizable=resizable)
        for layer in layers:
            values = graph.dense(values, layer.weights, layer.bias, layer.activation)
        codes.append(values)
    if slices > 1 or resizable:
        return [graph.mean_row(graph.side_by_side(codes))]
    return [graph.side_by_side(codes)] if isinstance(network.head, StateHead) else codes


def _encode_ratios(graph: Graph, network: Network) -> tuple[list[Tensor], dict[str, Tensor]]:
    named = network.operations
    operation = graph.input("operation", 1, len(named.names)) if named else None
    levels, shapes = zip(
        *(ratios_of(graph, network, at, operation) for at in range(len(network.encoders))),
        strict=True,
    )
    loads = follow_levels(graph, network, graph.side_by_side(levels), operation)
    codes = []
    for layers, mean, shape in zip(
        network.encoders, graph.columns(loads["mean_levels"]), shapes, strict=True
    ):
        values = graph.side_by_side([mean, *shape])
        for layer in layers:
            values = graph.dense(values, layer.weights, layer.bias, layer.activation)
        codes.append(values)
    return codes, loads


def _standardise(graph: Graph, conditions: Conditions) -> Tensor:
    values = graph.input("conditions", 1, len(conditions.centre))
    for operator, bound in ("MAXIMUM", conditions.low), ("MINIMUM", conditions.high):
        if np.isfinite(bound).any():
            values = graph.binary(operator, values, bound)
    logged = ~np.isnan(conditions.shift)
    if logged.any():
        # The other values pass through as log(0 + 1), and are added back.
        chosen = values if logged.all() else graph.binary("MUL", values, logged)
        shifted = graph.binary("ADD", chosen, np.where(logged, conditions.shift, 1))
        logs = graph.unary("LOG", graph.binary("MAXIMUM", shifted, np.finfo(np.float32).tiny))
        if not logged.all():
            logs = graph.binary("ADD", logs, graph.binary("SUB", values, chosen))
        values = logs
    return graph.binary("MUL", graph.binary("SUB", values, conditions.centre), conditions.scale)


def _estimate(
    graph: Graph, head: WearHead, features: Tensor, conditions: Tensor, loads: Tensor | None
) -> Tensor:
    y = _recurrent_path(graph, head, features, pads=loads is not None)
    pairs = head.conditions.products
    direct, paired, of_loads = np.split(head.linear, np.cumsum([features.columns, len(pairs)]))
    if direct.any():
        y = graph.binary("ADD", y, graph.dense(features, direct))
    if paired.any():
        first, second = (
            graph.dense(conditions, np.eye(conditions.columns)[:, at]) for at in pairs.T
        )
        y = graph.binary("ADD", y, graph.dense(graph.binary("MUL", first, second), paired))
    if loads:
        y = graph.binary("ADD", y, graph.dense(loads, of_loads))
    if head.log_shift is not None:
        return graph.binary("SUB", graph.unary("EXP", y), head.log_shift, relu=True)
    cannot_be_negative = head.output.activation == "relu" and not head.linear.any()
    return y if cannot_be_negative else graph.unary("RELU", y)


def _recurrent_path(graph: Graph, head: WearHead, features: Tensor, pads: bool) -> Tensor:
    steps, present = [features], []
    if earlier := head.recent_cuts - 1:
        steps = [*graph.rows(graph.input("history", earlier, features.columns)), features]
        present = graph.rows(graph.input("present", earlier, 1))
    if pads:  # a cut that is not present is taken to be like the one after it
        for at in reversed(range(earlier)):
            change = graph.binary(
                "MUL", graph.binary("SUB", steps[at], steps[at + 1]), present.pop()
            )
            steps[at] = graph.binary("ADD", steps[at + 1], change)
    for cell in head.cells:
        steps = _run_cell(graph, cell, steps, present)
    return graph.dense(steps[-1], head.output.weights, head.output.bias, head.output.activation)


def _run_cell(
    graph: Graph, cell: Gru, steps: Sequence[Tensor], present: Sequence[Tensor]
) -> list[Tensor]:
    """Of the ways to lay a cell out in operators, this ran fastest on tflite-runtime."""
    units = len(cell.recurrent_weights)
    w_update, _, w_candidate = np.hsplit(cell.input_weights, 3)
    b_update, _, b_candidate = np.split(cell.bias, 3)
    w_gates = np.vstack([cell.input_weights, cell.recurrent_weights])[:, : 2 * units]
    b_gates, u_candidate = cell.bias[: 2 * units], cell.recurrent_weights[:, 2 * units :]
    states: list[Tensor] = []
    for at, x in enumerate(steps):
        if states:
            state = states[-1]
            gates = graph.dense(graph.side_by_side([x, state]), w_gates, b_gates, "sigmoid")
            update, reset = graph.halves(gates)
            recalled = graph.binary("MUL", reset, graph.dense(state, u_candidate))
            fresh = graph.dense(x, w_candidate, b_candidate)
            candidate = graph.unary("TANH", graph.binary("ADD", fresh, recalled))
            kept = graph.binary("MUL", graph.binary("SUB", state, candidate), update)
            state = graph.binary("ADD", candidate, kept)
        else:  # from a zero state there is nothing to reset or keep; 1 - sigmoid(a) = sigmoid(-a)
            renewed = graph.dense(x, -w_update, -b_update, "sigmoid")
            state = graph.binary("MUL", graph.dense(x, w_candidate, b_candidate, "tanh"), renewed)
        states.append(graph.binary("MUL", state, present[at]) if at < len(present) else state)
    return states
