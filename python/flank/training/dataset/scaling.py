"""Scaling that survives a value which never varies."""

import numpy as np

from flank.network import Array


def reciprocal(spread: Array | float) -> Array:
    """The scale that makes a spread 1, and silences what never varied."""
    spread = np.asarray(spread, np.float64)
    return np.divide(1, spread, out=np.zeros_like(spread), where=spread > 0)
