"""The cut number and the context as inputs.

A *clock* counts up through a tool's life, as the cut number and the minutes in the cut do.
Any other context is a *setting*. Settings decide how fast a tool wears, so the linear path also
gets each product of a clock and a setting.
"""

from __future__ import annotations

import itertools

import numpy as np

from flank.network import Array, Conditions
from flank.training.dataset.examples import Examples, Indices, Mask
from flank.training.dataset.scaling import reciprocal

_CLOCK_SHIFT = 0.1  # of the clock's mean: keeps the logarithm of a new tool's clock finite
_CLOCK_REACH = 3.0  # how far past the longest training life wear is taken to keep growing


def condition_values(examples: Examples) -> Array:
    """Cuts x values: the cut number, then each context value, a category as one-hot."""
    columns: list[Array] = [examples.numbers[:, None]]
    for field, column in zip(examples.context_fields, examples.context.T, strict=True):
        is_category = column[:, None] == np.arange(len(field.categories))
        columns.append(is_category.astype(np.float64) if field.categories else column[:, None])
    return np.hstack(columns)


def _field_of(examples: Examples) -> Indices:
    """For each value, 0 for the cut number or the place of its context, from 1."""
    widths = [1, *(len(field.categories) or 1 for field in examples.context_fields)]
    return np.repeat(np.arange(len(widths)), widths)


def are_clocks(examples: Examples) -> Mask:
    fields = [True, *(field.name in examples.clocks for field in examples.context_fields)]
    return np.take(fields, _field_of(examples))


def fit_conditions(examples: Examples) -> Conditions:
    values, field_of, clocks = condition_values(examples), _field_of(examples), are_clocks(examples)
    numeric = np.take([True, *(not f.categories for f in examples.context_fields)], field_of)
    low, high = values.min(axis=0), values.max(axis=0)
    varies = high > low
    zero = np.minimum(low, 0)  # where a clock starts
    if examples.target == "wear_mm":
        high = np.where(clocks, zero + _CLOCK_REACH * (high - zero), high)
    elif len(tools := examples.measured_tools) > 2:
        # A share of life cannot grow on, and one long-lived tool must not say where it stops.
        lives = np.sort([values[examples.tools == tool].max(axis=0) for tool in tools], axis=0)
        high = np.where(clocks, lives[-2], high)
    # Tool life follows power laws in time, feed and speed, which logarithms make linear.
    shift = np.where(numeric & (low > 0), 0.0, np.nan)
    shift = np.where(clocks & varies, _CLOCK_SHIFT * (values.mean(axis=0) - zero) - zero, shift)

    mapped = _logarithms(values, shift)
    variance = np.bincount(field_of, mapped.var(axis=0))[field_of]  # a category counts as one
    pairs = itertools.product(np.flatnonzero(clocks), np.flatnonzero(varies & ~clocks))
    products = np.array(list(pairs), np.int64).reshape(-1, 2)
    scale = reciprocal(np.sqrt(variance) * varies)
    return Conditions(low, high, shift, mapped.mean(axis=0), scale, products)


def _logarithms(values: Array, shift: Array) -> Array:
    return np.log(values + shift, out=values.copy(), where=~np.isnan(shift))


def standardise(conditions: Conditions, examples: Examples) -> Array:
    """Cuts x standardised values."""
    values = np.clip(condition_values(examples), conditions.low, conditions.high)
    return (_logarithms(values, conditions.shift) - conditions.centre) * conditions.scale


def with_products(conditions: Conditions, standardised: Array) -> Array:
    return np.hstack([standardised, standardised[:, conditions.products].prod(axis=2)])
