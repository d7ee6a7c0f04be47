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
        elif front_end.kind in ("envelope", "ratios"):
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


def codes(network, values):
    encoded = []
    for layers, x in zip(network.encoders, values, strict=True):
        for layer in layers:
            x = dense(layer, x)
        encoded.extend(x.mean(axis=0))
    return np.array(encoded)


def ratios(limits, values):
    """Ratios x channels, from each channel's envelope."""
    means, deviations = np.vstack(values)[:, 0::2].T, np.vstack(values)[:, 1::2].T
    power, variance = means**2 + deviations**2, deviations**2
    whole = power.mean(axis=0) + limits.floor[0].astype(np.float64) ** 2
    squares = [whole]
    if len(power) > 1:
        parts = [*np.split(power, 10), *np.split(variance, 10)]
        squares += [part.mean(axis=0) / whole + 0.02**2 for part in parts]
    return np.clip(np.log(squares) / 2, limits.low, limits.high)


def loads(settings, numbers, levels):
    """The linear path's four rows, from the numbers and levels of all of a tool's sound cuts."""
    mean = levels[0]
    for at in range(1, len(levels)):
        weight = max(1 / (at + 1), min(1, (numbers[at] - numbers[at - 1]) * settings.newest))
        mean = (1 - weight) * mean + weight * levels[at]
    first = np.mean(levels[: int(settings.first_cuts)], axis=0)
    return np.array([levels[-1], mean, levels[-1] - first, mean - first])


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


def outputs(head, features, of_loads=()):
    """From the features of all of a tool's cuts so far."""
    states = features[-head.recent_cuts :]
    for cell in head.cells:
        states = gru(cell, states)
    conditions = features[-1][-len(head.conditions.centre) :]
    products = [conditions[a] * conditions[b] for a, b in head.conditions.products]
    straight = np.concatenate([features[-1], products, np.ravel(of_loads)])
    y = dense(head.output, states[-1]) + straight @ head.linear
    return np.maximum(0, y if head.log_shift is None else np.exp(y) - head.log_shift)


def answers(model, cuts, numbers=None):
    """For a tool's sound cuts, each (window, context): rows of outputs, or of probabilities."""
    network, head = model.network, model.network.head
    numbers = numbers or range(1, len(cuts) + 1)
    found, features, levels, of_loads = [], [], [], ()
    for number, (samples, context) in zip(numbers, cuts, strict=True):
        values = front_end_values(network.front_end, samples)
        if network.ratios:
            level, *shape = ratios(network.ratios, values)
            levels.append(level)
            of_loads = loads(network.loads, numbers, levels)
            values = np.array([of_loads[1], *shape]).T[:, None]
        encoded = codes(network, values)
        if hasattr(head, "names"):
            scores = dense(head.output, encoded)
            found.append(np.exp(scores - np.logaddexp.reduce(scores)))
            continue
        conditions = standardised(head.conditions, condition_values(model.setup, number, context))
        repeats = head.recent_cuts if network.ratios and number - 1 not in numbers else 1
        features += [np.append(encoded, conditions)] * repeats
        found.append(outputs(head, features, of_loads))
    return np.array(found)
