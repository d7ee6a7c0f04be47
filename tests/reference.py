"""What a network should answer, in float64 and straight from the definitions.

It shares no code with the runtime, the trainer or the exporter, and makes no attempt at speed.
"""

import numpy as np

ACTIVATIONS = {
    "linear": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "sigmoid": lambda x: np.exp(-np.logaddexp(0, -x)),
}


def front_end_values(front_end, samples):
    """One window, samples x channels, as a matrix for each encoder: one row, or one a frame."""
    values = []
    for channel in front_end.channels:
        signal = np.asarray(samples, np.float64)[:, channel]
        if front_end.kind == "raw":
            values.append(signal[None])
        elif front_end.kind == "envelope":
            starts = [b * len(signal) // front_end.bins for b in range(1, front_end.bins)]
            bins = np.split(signal, starts)
            values.append(np.array([[v for part in bins for v in (part.mean(), part.std())]]))
        else:
            frames = signal[: len(signal) // 1024 * 1024].reshape(-1, 1024)
            values.append(np.abs(np.fft.rfft(frames))[:, :512])
    return values


def condition_values(setup, number, context):
    """The cut number, then each context value, a category as one-hot."""
    values = [number]
    for field in setup.context:
        value = context[field.name]
        values += [value == category for category in field.categories] or [value]
    return np.array(values, np.float64)


def dense(layer, x):
    return ACTIVATIONS[layer.activation](x @ layer.weights.astype(np.float64) + layer.bias)


def codes(network, samples):
    encoded = []
    for layers, x in zip(
        network.encoders, front_end_values(network.front_end, samples), strict=True
    ):
        for layer in layers:
            x = dense(layer, x)
        encoded.extend(x.mean(axis=0))
    return np.array(encoded)


def standardised(conditions, values):
    values = np.clip(values, conditions.low, conditions.high)
    for at, shift in enumerate(conditions.shift):
        if not np.isnan(shift):
            values[at] = np.log(values[at] + shift)
    return (values - conditions.centre) * conditions.scale


def gru(cell, inputs):
    """The state after each input, from a zero state."""
    state, states = np.zeros(len(cell.recurrent_weights)), []
    for x in inputs:
        xz, xr, xc = np.split(x @ cell.input_weights.astype(np.float64) + cell.bias, 3)
        hz, hr, hc = np.split(state @ cell.recurrent_weights.astype(np.float64), 3)
        update, reset = ACTIVATIONS["sigmoid"](xz + hz), ACTIVATIONS["sigmoid"](xr + hr)
        state = update * state + (1 - update) * np.tanh(xc + reset * hc)
        states.append(state)
    return states


def estimate(head, features):
    """From the features of all of a tool's cuts so far."""
    states = features[-head.recent_cuts :]
    for cell in head.cells:
        states = gru(cell, states)
    conditions = features[-1][-len(head.conditions.centre) :]
    products = [conditions[a] * conditions[b] for a, b in head.conditions.products]
    y = dense(head.output, states[-1])[0] + np.append(features[-1], products) @ head.linear
    return max(0.0, y if head.log_shift is None else np.exp(y) - head.log_shift)


def answers(model, cuts):
    """For a new tool's cuts, each (window, context): its estimates, or rows of probabilities."""
    network, head = model.network, model.network.head
    found, features = [], []
    for number, (samples, context) in enumerate(cuts, 1):
        encoded = codes(network, samples)
        if hasattr(head, "names"):
            scores = dense(head.output, encoded)
            found.append(np.exp(scores - np.logaddexp.reduce(scores)))
        else:
            values = condition_values(model.setup, number, context)
            features.append(np.append(encoded, standardised(head.conditions, values)))
            found.append(estimate(head, features))
    return np.array(found)
