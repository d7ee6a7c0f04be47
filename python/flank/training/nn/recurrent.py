"""Stacked GRU cells with one output, learned by regression."""

from __future__ import annotations

import itertools

import numpy as np

from flank.network import Array, Dense, Gru
from flank.training.dataset.examples import Examples, Indices
from flank.training.nn.adam import descend
from flank.training.nn.layers import DenseLayer, GruLayer, parameters_of, random_gru
from flank.training.presets import RecurrentSettings

_BATCH = 512  # cuts in one step, so that a large campaign takes no longer


class RecurrentStack:
    """Maps windows, steps x features x cuts, to one number a cut."""

    def __init__(self, cells: tuple[Gru, ...], output: Dense) -> None:
        self.cells = [GruLayer(cell) for cell in cells]
        self.output = DenseLayer(output)
        self.parameters = parameters_of([*self.cells, self.output])

    def forward(self, windows: Array, present: Array) -> Array:
        for cell in self.cells:
            windows = cell.forward(windows, present)
        self._states = windows
        return self.output.forward(windows[-1].T)[:, 0]

    def backward(self, gradient: Array, *, to_inputs: bool = False) -> Array:
        at_states = np.zeros_like(self._states)
        at_states[-1] = self.output.backward(gradient[:, None]).T
        for cell in reversed(self.cells):
            at_states = cell.backward(at_states, to_inputs=to_inputs or cell is not self.cells[0])
        return at_states

    def frozen(self) -> tuple[tuple[Gru, ...], Dense]:
        return tuple(cell.frozen() for cell in self.cells), self.output.frozen()


def windows_of(features: Array, examples: Examples, length: int) -> tuple[Array, Array]:
    """The arguments of `RecurrentStack.forward` for every cut, from cuts x features."""
    rows, present = examples.windows(length)
    windows = np.ascontiguousarray(features[rows].transpose(0, 2, 1), np.float32)
    return windows, present.astype(np.float32)


def fit_recurrent(
    features: Array,
    examples: Examples,
    targets: Array,
    settings: RecurrentSettings,
    random: np.random.Generator,
) -> RecurrentStack:
    """Minimise the squared error at the cuts whose target is not NaN."""
    known: Indices = np.flatnonzero(~np.isnan(targets))
    sizes = (features.shape[1], *settings.units)
    start = np.array([targets[known].mean()], np.float32)  # which also keeps a ReLU output alive
    stack = RecurrentStack(
        tuple(random_gru(random, *pair) for pair in itertools.pairwise(sizes)),
        Dense(np.zeros((sizes[-1], 1), np.float32), start, settings.output),
    )
    columns = (
        *windows_of(features, examples, settings.window),
        targets.astype(np.float32),
    )
    for step in descend(stack.parameters, settings.schedule):
        if step == 0 or len(known) > _BATCH:
            batch = random.choice(known, _BATCH, replace=False) if len(known) > _BATCH else known
            windows, present, wanted = (np.take(c, batch, axis=-1) for c in columns)
        stack.backward((stack.forward(windows, present) - wanted) * np.float32(2 / len(batch)))
    return stack
