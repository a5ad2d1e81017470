"""The two models of Kunsagi-Mate et al. 2022, each of which gives one redshift from the colours.

The loss, the optimiser and the error estimate are this project's choices, not the paper's.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.arrays import Floats
from evensky.photoz.mixture import ONE_SIGMA, Mixture
from evensky.photoz.perceptron import Layers, elu, outputs
from evensky.photoz.photometry import Measurements

HIDDEN, DROPOUT = (512,) * 4, 0.2
TREES, DEPTH = 12, 15
_BATCH = 256


def _gaussians(estimate: Floats, neighbour_redshifts: Floats) -> Mixture:
    """A Gaussian at each estimate, as wide as the distance from it of 68% of the neighbours' redshifts.

    An object that lacks a colour has no neighbours, and gets no estimate.
    """
    gaps = np.sort(np.abs(neighbour_redshifts - estimate[:, None]), axis=1)
    sigmas = np.maximum(gaps[:, [int((ONE_SIGMA[1] - ONE_SIGMA[0]) * gaps.shape[1])]], 1e-3)
    blank = 0 * sigmas
    return Mixture(1 + blank, np.maximum(estimate[:, None], 0) + blank, sigmas)


@dataclass(frozen=True)
class PointNetwork:
    """The 4 x 512 ELU network's layers, and the mean and standard deviation of the colours."""

    layers: Layers
    centre: Floats
    scale: Floats

    def predict(self, data: Measurements, neighbour_redshifts: Floats) -> Mixture:
        estimate = outputs(self.layers, (data.colours - self.centre) / self.scale, elu)[:, 0]
        return _gaussians(estimate, neighbour_redshifts)


def keras_network(colours: int, rng: np.random.Generator) -> Any:
    """The paper's network, untrained."""
    from evensky.quiet_keras import keras

    def dense(units: int, activation: str | None) -> Any:
        start = keras.initializers.GlorotUniform(int(rng.integers(2**31)))
        return keras.layers.Dense(units, activation, kernel_initializer=start)

    layers = [keras.Input((colours,))]
    for units in HIDDEN:
        layers += [dense(units, "elu"), keras.layers.Dropout(DROPOUT, seed=int(rng.integers(2**31)))]
    return keras.Sequential([*layers, dense(1, None)])


def keras_layers(network: Any) -> Layers:
    """A Keras network's weights, in the form that needs only NumPy."""
    weights = network.get_weights()
    return [np.vstack(pair) for pair in zip(weights[::2], weights[1::2], strict=True)]


def fit_point_network(
    data: Measurements, redshift: Floats, *, epochs: int | None, seed: int, report: Callable[[float], None]
) -> PointNetwork:
    """Minimise the squared error in redshift by Adam, with a rate that falls from 0.001 as a cosine."""
    from evensky.quiet_keras import keras

    colours, rng = data.colours, np.random.default_rng(seed)
    centre, scale = (moment(colours, axis=0, dtype=np.float64).astype("f4") for moment in (np.mean, np.std))
    network = keras_network(colours.shape[1], rng)
    batch = min(_BATCH, len(data))
    epochs, batches = epochs or int(np.clip(800_000 / len(data), 10, 100)), len(data) // batch
    rate = keras.optimizers.schedules.CosineDecay(1e-3, epochs * batches)
    network.compile(keras.optimizers.Adam(rate), "mse")
    inputs, truth = (colours - centre) / scale, redshift.astype(np.float32)
    for epoch in range(epochs):
        for rows in rng.permutation(len(data))[: batches * batch].reshape(batches, batch):
            network.train_on_batch(inputs[rows], truth[rows])
        report((epoch + 1) / epochs)
    return PointNetwork(keras_layers(network), centre, scale)


@dataclass(frozen=True)
class Trees:
    """An XGBoost model, as the bytes of its UBJSON form."""

    model: NDArray[np.uint8]

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.model))

    @property
    def importances(self) -> Floats:
        """Each colour's mean gain in the splits that use it, as a share of the sum over colours."""
        gains = self._booster.get_score(importance_type="gain")
        values = np.array([gains.get(f"f{place}", 0.0) for place in range(self._booster.num_features())])
        return values / (values.sum() or 1)

    def predict(self, data: Measurements, neighbour_redshifts: Floats) -> Mixture:
        return _gaussians(self._booster.inplace_predict(data.colours), neighbour_redshifts)


def fit_trees(data: Measurements, redshift: Floats, *, threads: int) -> Trees:
    """12 trees of depth 15 on the squared error, with XGBoost's other defaults."""
    import xgboost

    table = xgboost.DMatrix(data.colours, redshift, nthread=threads)
    booster = xgboost.train({"max_depth": DEPTH, "nthread": threads}, table, TREES)
    return Trees(np.frombuffer(booster.save_raw("ubj"), np.uint8))
