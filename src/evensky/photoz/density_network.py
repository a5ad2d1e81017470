"""The default estimator: a mixture density network, from photometry to a full p(z)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from evensky.arrays import Floats
from evensky.photoz.mixture import Mixture
from evensky.photoz.perceptron import Layers, Trainer, outputs, silu
from evensky.photoz.photometry import Measurements

COMPONENTS = 8
_HIDDEN = (96,) * 5
_BATCH = 256
_RATE = 0.01
_MEAN_SCALE = 0.3  # ln(1 + z) for each unit of output
_MIN_SIGMA = 0.003  # in units of 1 + z
_MAX_LOG_REDSHIFT = 2.5
_SIDE_WEIGHT = 0.3  # colours carry the redshift; at full weight, magnitudes and errors are overfitted
_HIDDEN_SHARE = 0.06  # of the training rows lose bands in each epoch, so that gaps are familiar


@dataclass(frozen=True)
class DensityNetwork:
    """The layers, and the scaling of the colours, magnitudes and log errors that feed them."""

    layers: Layers
    centre: Floats
    scale: Floats

    def inputs(self, data: Measurements) -> Floats:
        """Scaled features with their tails compressed and gaps at 0, then a flag for each gap."""
        features = 2 * np.arcsinh((_features(data) - self.centre) / (2 * self.scale))
        features[:, len(data.photometry.colour_names) :] *= _SIDE_WEIGHT
        return np.hstack([np.where(np.isnan(features), 0, features), np.isnan(data.values)], dtype=np.float32)

    def predict(self, data: Measurements, neighbour_redshifts: Floats) -> Mixture:
        """p(z) for every object that has at least one colour."""
        weights, stretch, width = _components(outputs(self.layers, self.inputs(data), silu))
        weights[np.isnan(data.colours).all(axis=1)] = np.nan
        blank = 0 * weights
        return Mixture(weights, stretch - 1 + blank, (width + _MIN_SIGMA) * stretch + blank)


def _features(data: Measurements) -> Floats:
    bands = data.photometry.bands
    with_error = [place for place, band in enumerate(bands) if band.error]
    return np.hstack([data.colours, data.values[:, : len(bands)], np.log(data.errors[:, with_error])])


def _components(raw: Floats) -> tuple[Floats, Floats, Floats]:
    """The weights, 1 + mean, and sigma / (1 + mean) less its floor, from the network's outputs."""
    logits, means, widths = np.split(raw, 3, axis=1)
    stretch = np.exp(np.clip(_MEAN_SCALE * means, 0, _MAX_LOG_REDSHIFT))
    return _softmax(logits), stretch, np.exp(np.clip(widths, -12, 1))


def _softmax(logits: Floats) -> Floats:
    weights = np.exp(np.maximum(logits - logits.max(axis=1, keepdims=True), -30))
    return weights / weights.sum(axis=1, keepdims=True)


def loss_gradient(redshift: Floats, raw: Floats) -> Floats:
    """The gradient in the outputs of the mean of -ln p(redshift)."""
    weights, stretch, width = _components(raw)
    ratio, sigma = (1 + redshift[:, None]) / stretch, width + _MIN_SIGMA
    pull = (ratio - 1) / sigma
    share = _softmax(np.log(weights / (sigma * stretch)) - 0.5 * pull**2)
    in_means = share * _MEAN_SCALE * (1 - pull * ratio / sigma)
    return np.hstack([weights - share, in_means, share * (1 - pull**2) * width / sigma]) / len(raw)


def _with_gaps(data: Measurements, rng: np.random.Generator) -> Measurements:
    """The objects without one measurement, and without each of the others at a rate of their own."""
    draws = rng.random(data.values.shape)
    lost = (draws < 0.7 * rng.random((len(data), 1)) ** 2) | (draws == draws.min(axis=1, keepdims=True))
    return Measurements(
        data.photometry, *(np.where(lost, np.nan, part) for part in (data.values, data.errors))
    )


def default_epochs(rows: int) -> int:
    return int(np.clip(120 * (rows / 10_000) ** -0.45, 10, 200))


def fit_density_network(
    data: Measurements, redshift: Floats, *, epochs: int | None, seed: int, report: Callable[[float], None]
) -> DensityNetwork:
    """Maximise the likelihood of the redshifts. Smaller training sets get more dropout and weight decay."""
    rng, redshift = np.random.default_rng(seed), redshift.astype(np.float32)
    low, centre, high = np.nanpercentile(_features(data), [16, 50, 84], axis=0).astype(np.float32)
    scale = np.where(high > low, (high - low) / 2, 1)
    scaling = DensityNetwork([], centre, scale)
    inputs = scaling.inputs(data)
    scarcity = (10_000 / len(data)) ** 0.65
    sizes = [inputs.shape[1], *_HIDDEN, 3 * COMPONENTS]
    trainer = Trainer(sizes, dropout=min(0.0625 * scarcity, 0.3), decay=min(0.2 * scarcity, 1.0), rng=rng)
    _start_at_prior(trainer.layers[-1], redshift)
    epochs, batches = epochs or default_epochs(len(data)), -(-len(data) // _BATCH)
    for epoch in range(epochs):
        order = rng.permutation(len(data))
        shuffled, gapped = inputs[order], np.flatnonzero(rng.random(len(data)) < _HIDDEN_SHARE)
        shuffled[gapped] = scaling.inputs(_with_gaps(data[order[gapped]], rng))
        pairs = zip(np.array_split(shuffled, batches), np.array_split(redshift[order], batches), strict=True)
        for batch, (rows, truth) in enumerate(pairs):
            done = (epoch + (batch + 0.5) / batches) / epochs
            trainer.backpropagate(rows, partial(loss_gradient, truth))
            trainer.descend(_RATE * min(1, done / 0.05) * (1 - done))
        report((epoch + 1) / epochs)
    return DensityNetwork([layer.copy() for layer in trainer.layers], centre, scale)


def _start_at_prior(last_layer: Floats, redshift: Floats) -> None:
    last_layer[:-1] *= 0.05
    _, means, widths = np.split(last_layer[-1], 3)
    means[:] = np.log1p(np.quantile(redshift, (np.arange(COMPONENTS) + 0.5) / COMPONENTS)) / _MEAN_SCALE
    widths[:] = np.log(0.1)
