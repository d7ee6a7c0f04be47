"""What a user would otherwise do, fitted to the same tools and labels as flank."""

from __future__ import annotations

import warnings
from importlib.util import find_spec

import numpy as np

from flank.model import Model
from flank.network import Array
from flank.training.dataset.conditions import fit_conditions, standardise
from flank.training.dataset.examples import Examples
from flank.training.nn.encoders import wear_codes
from flank.training.regression import ClockRegression, Counter

BASELINES = {
    "mean": "the mean",
    "counter": "cut counter",
    "context": "regression on count and context",
    "linear": "linear regression on flank's features",
    "knn": "k-NN on flank's features",
    "forest": "random forest on flank's features",
    "feed_forward": "feed-forward 42-21 on flank's features",
}
WITHOUT_SENSORS = ("mean", "counter", "context")


def has_scikit_learn() -> bool:
    return find_spec("sklearn") is not None


def without_sensors(seen: Examples, unseen: Examples) -> dict[str, Array]:
    """None goes past the most wear it has seen: a rival that runs wild is too easily beaten."""
    most = np.nanmax(seen.labels)
    return {
        "mean": np.full(len(unseen), np.nanmean(seen.labels)),
        "counter": np.clip(Counter.fit(seen).estimates(unseen), 0, most),
        "context": np.clip(ClockRegression(seen).estimates(unseen), 0, most),
    }


def noted_counter(model: Model, numbers: Array) -> Array:
    """The counter of a model's training tools at these cuts, held to their wear likewise."""
    counter = Counter(**model.notes["counter"])
    most = 1 if model.target == "life_used" else model.calibration.most_measured
    return np.asarray(np.clip(counter.start + counter.per_cut * numbers, 0, most))


def on_features(model: Model, seen: Examples, unseen: Examples, seed: int) -> dict[str, Array]:
    """Stock regressors on a cut's codes, number and context. Needs scikit-learn."""
    from sklearn.ensemble import RandomForestRegressor
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import RidgeCV
    from sklearn.neighbors import KNeighborsRegressor
    from sklearn.neural_network import MLPRegressor

    conditions = fit_conditions(seen)
    seen = seen[seen.labelled]
    known, new = (
        np.hstack([wear_codes(model, examples), standardise(conditions, examples)])
        for examples in (seen, unseen)
    )
    centre, spread = seen.labels.mean(), seen.labels.std() or 1.0
    state = seed % 2**32
    regressors = {
        "linear": RidgeCV(alphas=np.logspace(-2, 2, 9) if len(seen) > 1 else 1.0),
        "knn": KNeighborsRegressor(min(5, len(seen))),
        "forest": RandomForestRegressor(random_state=state),
        "feed_forward": MLPRegressor(
            hidden_layer_sizes=(42, 21), solver="lbfgs", alpha=1.0, random_state=state
        ),
    }
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        return {
            name: regressor.fit(known, (seen.labels - centre) / spread).predict(new) * spread
            + centre
            for name, regressor in regressors.items()
        }
