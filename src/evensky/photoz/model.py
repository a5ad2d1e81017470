"""A trained model: an estimator, the calibration of its widths, and the training set's coverage."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
from threadpoolctl import threadpool_limits

from evensky.arrays import Bools, Floats, Ints
from evensky.photoz.coverage import Neighbourhood, TrainingCoverage
from evensky.photoz.density_network import DensityNetwork
from evensky.photoz.mixture import ONE_SIGMA, Mixture
from evensky.photoz.photometry import Measurements, Photometry
from evensky.photoz.regressors import PointNetwork, Trees
from evensky.photoz.settings import PhotozSettings
from evensky.resources import thread_count

Estimator = DensityNetwork | PointNetwork | Trees

_BLOCK = 1024  # rows that pass through an estimator at once


@dataclass(frozen=True)
class Prediction:
    """The estimate for each object. All but the flags are NaN where the photometry allows none."""

    pz: Mixture
    redshift: Floats
    low: Floats
    """With `high`, the 16th and 84th percentiles of p(z)."""
    high: Floats
    odds: Floats
    """The probability that `redshift` is not an outlier."""
    distance: Floats
    in_coverage: Bools
    missing: Ints

    def __getitem__(self, rows: slice | np.ndarray) -> "Prediction":
        return Prediction(*(values[rows] for values in vars(self).values()))

    @staticmethod
    def concatenate(parts: Sequence["Prediction"]) -> "Prediction":
        pz, *arrays = zip(*(vars(part).values() for part in parts), strict=True)
        return Prediction(Mixture.concatenate(pz), *map(np.concatenate, arrays))

    @property
    def error(self) -> Floats:
        """Half the width of the central 68% interval."""
        return (self.high - self.low) / 2


def _in_blocks(work: Callable[[slice], object], rows: int, threads: int | None) -> list:
    with threadpool_limits(1, "blas"), ThreadPoolExecutor(thread_count(threads)) as pool:
        return list(pool.map(work, (slice(start, start + _BLOCK) for start in range(0, rows or 1, _BLOCK))))


def densities(estimator: Estimator, data: Measurements, near: Neighbourhood, threads: int | None) -> Mixture:
    """An estimator's p(z), before calibration."""
    blocks = _in_blocks(lambda rows: estimator.predict(data[rows], near.redshifts[rows]), len(data), threads)
    return Mixture.concatenate(blocks)


def summarised(pz: Mixture, data: Measurements, near: Neighbourhood, threads: int | None) -> Prediction:
    """p(z) with its point estimate, interval and flags."""

    def summary(rows: slice) -> Floats:
        part = pz[rows]
        best = np.maximum(part.best(), 0)
        return np.array([best, *map(part.quantile, ONE_SIGMA), part.odds(best)], np.float32)

    redshift, low, high, odds = np.hstack(_in_blocks(summary, len(pz), threads))
    return Prediction(pz, redshift, low, high, odds, near.distance, near.inside, data.missing)


@dataclass(frozen=True)
class PhotozModel:
    """Everything that prediction needs. `widening` multiplies the width of every Gaussian."""

    settings: PhotozSettings
    photometry: Photometry
    estimator: Estimator
    widening: float
    coverage: TrainingCoverage

    def predict(self, data: Measurements, *, threads: int | None = None) -> Prediction:
        """Redshifts for measurements made with this model's `photometry`."""
        with threadpool_limits(1, "blas"):
            near = self.coverage.around(data, threads=threads)
        pz = densities(self.estimator, data, near, threads).widened(self.widening)
        return summarised(pz, data, near, threads)
