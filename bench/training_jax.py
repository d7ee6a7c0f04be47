"""The networks of the preset caggiano2023 in JAX, each whole training loop one compiled call."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp

Tree = Any


def reconstruction_loss(layers: Tree, inputs: jax.Array) -> jax.Array:
    values = inputs
    for weights, bias in layers[:-1]:
        values = jax.nn.relu(values @ weights + bias)
    weights, bias = layers[-1]
    return jnp.sum((values @ weights + bias - inputs) ** 2) / len(inputs)


def wear_loss(network: Tree, data: Tree) -> jax.Array:
    """The recent cuts are unrolled, and the first step skips its products with a zero state."""
    (cells, (weights, bias)), (recent, present, targets) = network, data
    steps = list(recent)
    for input_weights, recurrent_weights, cell_bias in cells:
        states: list[jax.Array] = []
        for x, is_there in zip(steps, present, strict=True):
            update, reset, candidate = jnp.split(x @ input_weights + cell_bias, 3, axis=1)
            state: jax.Array | float = 0.0
            if states:
                state = states[-1]
                to_update, to_reset, recalled = jnp.split(state @ recurrent_weights, 3, axis=1)
                update += to_update
                candidate += jax.nn.sigmoid(reset + to_reset) * recalled
            candidate = jnp.tanh(candidate)
            state = candidate + jax.nn.sigmoid(update) * (state - candidate)
            states.append(state * is_there[:, None])
        steps = states
    return jnp.mean((jax.nn.relu(steps[-1] @ weights + bias)[:, 0] - targets) ** 2)


@partial(jax.jit, static_argnums=0)
def descend(
    loss: Callable[[Tree, Tree], jax.Array], start: Tree, data: Tree, steps: int, rate: float
) -> tuple[Tree, jax.Array]:
    """Adam, clipped and annealed as flank's is. Gives the weights and their loss."""

    def step(done: jax.Array, carried: Tree) -> Tree:
        weights, mean, square = carried
        gradient = jax.grad(loss)(weights, data)
        norm = jnp.sqrt(sum(jnp.vdot(part, part) for part in jax.tree.leaves(gradient)))
        clip = 1 / jnp.maximum(norm, 1)
        mean = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * clip * g, mean, gradient)
        square = jax.tree.map(lambda s, g: 0.999 * s + 0.001 * (clip * g) ** 2, square, gradient)
        size = rate * (1 + jnp.cos(jnp.pi * done / steps)) / 2
        size *= jnp.sqrt(1 - 0.999 ** (done + 1)) / (1 - 0.9 ** (done + 1))
        weights = jax.tree.map(
            lambda w, m, s: w - size * m / (jnp.sqrt(s) + 1e-8), weights, mean, square
        )
        return weights, mean, square

    zeros = jax.tree.map(jnp.zeros_like, start)
    weights = jax.lax.fori_loop(0, steps, step, (start, zeros, zeros))[0]
    return weights, loss(weights, data)
