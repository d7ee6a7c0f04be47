"""`flank.network.Ratios` and `Loads` in TFLite's operators."""

from __future__ import annotations

import numpy as np

from flank.network import LEAST_RATIO, PARTS, Network
from flank.tflite.graph import Graph, Tensor


def ratios_of(
    graph: Graph, network: Network, channel: int, operation: Tensor | None
) -> tuple[Tensor, list[Tensor]]:
    """One channel's level, and its other ratios if it has any."""
    assert network.ratios
    bins, ratios = network.front_end.bins, network.ratios
    values = graph.input(f"values_{channel}", 1, 2 * bins)
    squares = graph.binary("MUL", values, values)
    power = graph.dense(squares, np.full((2 * bins, 1), 1 / bins), ratios.floor[:, channel] ** 2)

    def clipped_logarithm(x: Tensor, rows: slice) -> Tensor:
        x = graph.binary("MUL", graph.unary("LOG", x), 0.5)
        if operation and network.operations:
            offsets = network.operations.offsets[:, channel].reshape(operation.columns, -1)
            x = graph.binary("SUB", x, graph.dense(operation, offsets[:, rows]))
        x = graph.binary("MAXIMUM", x, ratios.low[rows, channel])
        return graph.binary("MINIMUM", x, ratios.high[rows, channel])

    level = clipped_logarithm(power, slice(1))
    if bins == 1:
        return level, []
    in_part = np.eye(PARTS).repeat(2 * bins // PARTS, axis=0) * PARTS / bins
    is_variance = np.arange(2 * bins)[:, None] % 2
    parts = graph.binary(
        "DIV", graph.dense(squares, np.hstack([in_part, in_part * is_variance])), power
    )
    return level, [clipped_logarithm(graph.binary("ADD", parts, LEAST_RATIO**2), slice(1, None))]


def follow_levels(
    graph: Graph, network: Network, levels: Tensor, operation: Tensor | None
) -> dict[str, Tensor]:
    """The linear path's `inputs`, and the two means for the next cut."""
    loads = network.loads
    assert loads
    seen, since = graph.input("seen", 1, 1), graph.input("since", 1, 1)
    count = graph.binary("ADD", seen, 1)
    even = graph.binary("DIV", graph.binary("SUB", count, seen), count)
    newest = graph.binary("MINIMUM", graph.binary("MUL", since, loads.newest), 1)
    first_left = graph.binary("MUL", seen, -1)
    if operation and network.operations:
        first_cuts = graph.dense(operation, network.operations.first_cuts.reshape(-1, 1))
        first_left = graph.binary("ADD", first_left, first_cuts)
    else:
        first_left = graph.binary("ADD", first_left, loads.first_cuts)
    first_left = graph.binary("MAXIMUM", first_left, 0)

    def moved(name: str, weight: Tensor) -> Tensor:
        before = graph.input(name, 1, levels.columns)
        return graph.binary(
            "ADD", before, graph.binary("MUL", graph.binary("SUB", levels, before), weight)
        )

    mean = moved("earlier_mean_levels", graph.binary("MAXIMUM", newest, even))
    first = moved(
        "earlier_first_levels", graph.binary("MUL", graph.binary("MINIMUM", first_left, 1), even)
    )
    changes = [graph.binary("SUB", row, first) for row in (levels, mean)]
    return {
        "inputs": graph.side_by_side([levels, mean, *changes]),
        "mean_levels": mean,
        "first_levels": first,
    }
