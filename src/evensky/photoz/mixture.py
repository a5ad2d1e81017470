"""Redshift distributions as sums of Gaussians: p(z) = sum_k weight_k N(z; mean_k, sigma_k)."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr

from evensky.arrays import Floats
from evensky.kernels import kernel

OUTLIER = 0.15
"""An estimate is an outlier if |z_phot - z| / (1 + z) is larger."""
ONE_SIGMA = (0.16, 0.84)

_PRECISION = 0.015  # the error in (z_phot - z) / (1 + z) that the best estimate still counts as a hit

_NEGLIGIBLE = 2e-3


@dataclass(frozen=True)
class Mixture:
    """One p(z) for each object, as arrays (object, component). NaN stands for no estimate."""

    weights: Floats
    means: Floats
    sigmas: Floats

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, rows: slice | np.ndarray) -> "Mixture":
        return Mixture(self.weights[rows], self.means[rows], self.sigmas[rows])

    @staticmethod
    def concatenate(parts: Iterable["Mixture"]) -> "Mixture":
        arrays = zip(*((part.weights, part.means, part.sigmas) for part in parts), strict=True)
        return Mixture(*map(np.concatenate, arrays))

    def widened(self, factor: float) -> "Mixture":
        return Mixture(self.weights, self.means, self.sigmas * factor)

    def cdf(self, redshift: ArrayLike) -> Floats:
        """The probability below one redshift for each object. At the true redshift, this is the PIT."""
        return (self.weights * ndtr((np.asarray(redshift)[..., None] - self.means) / self.sigmas)).sum(axis=1)

    def odds(self, estimate: Floats) -> Floats:
        """The probability that an estimate is not an outlier."""
        return self.cdf((estimate + OUTLIER) / (1 - OUTLIER)) - self.cdf((estimate - OUTLIER) / (1 + OUTLIER))

    def crps(self, redshift: Floats) -> Floats:
        """The integral of (CDF(z) - step(z - redshift))^2, as E|Z - redshift| - E|Z - Z'| / 2."""
        score = (self.weights * _mean_absolute(self.means - redshift[:, None], self.sigmas)).sum(axis=1)
        for weight, mean, sigma in zip(self.weights.T, self.means.T, self.sigmas.T, strict=True):
            gaps = _mean_absolute(self.means - mean[:, None], np.hypot(self.sigmas, sigma[:, None]))
            score -= weight * (self.weights * gaps).sum(axis=1) / 2
        return score

    def quantile(self, probability: float) -> Floats:
        """The redshift below which each object lies with this probability."""
        return _quantiles(*self._plain(), probability)

    def best(self) -> Floats:
        """The redshift that maximises E[exp(-e^2 / (2 x 0.015^2))] + P(|e| < 0.15), e = dz / (1 + z).

        It is as precise as the mode, but prefers a heavy peak to a narrow spike. One Gaussian gives its mean.
        """
        return self.means[:, 0].copy() if self.means.shape[1] == 1 else _best(*self._plain())

    def _plain(self) -> list[Floats]:
        return [np.ascontiguousarray(part, np.float32) for part in (self.weights, self.means, self.sigmas)]


def _mean_absolute(mean: Floats, sigma: Floats) -> Floats:
    """E|X| for a Gaussian X."""
    ratio = mean / sigma
    return mean * (2 * ndtr(ratio) - 1) + sigma * math.sqrt(2 / math.pi) * np.exp(-(ratio**2) / 2)


@kernel()
def _normal_cdf(value: float) -> float:
    return (value > 0) * 1.0 if abs(value) > 5.5 else 0.5 + 0.5 * math.erf(value * math.sqrt(0.5))


@kernel(error_model="numpy")
def _quantiles(weights: Floats, means: Floats, sigmas: Floats, probability: float) -> Floats:
    """Newton's method, which falls back on bisection whenever it leaves the bracket."""
    found = np.empty(len(weights), np.float32)
    for row in range(len(weights)):
        low, high, at = math.inf, -math.inf, 0.0
        for k in range(weights.shape[1]):
            low = min(low, means[row, k] - 6.0 * sigmas[row, k])
            high = max(high, means[row, k] + 6.0 * sigmas[row, k])
            at += weights[row, k] * means[row, k]
        for _ in range(60):
            excess, density = -probability, 0.0
            for k in range(weights.shape[1]):
                pull = (at - means[row, k]) / sigmas[row, k]
                excess += weights[row, k] * _normal_cdf(pull)
                if abs(pull) < 5.5:
                    density += weights[row, k] * math.exp(-0.5 * pull * pull) / sigmas[row, k]
            if not abs(excess) > 1e-6:
                break
            low, high = (low, at) if excess > 0 else (at, high)
            at -= excess * math.sqrt(2 * math.pi) / density
            if not low < at < high:
                at = (low + high) / 2
        found[row] = math.nan if math.isnan(excess) else at
    return found


@kernel(error_model="numpy")
def _utility(at: float, weights: Floats, means: Floats, sigmas: Floats) -> float:
    low, high = (at - OUTLIER) / (1 + OUTLIER), (at + OUTLIER) / (1 - OUTLIER)
    total = 0.0
    for k in range(len(weights)):
        if weights[k] > _NEGLIGIBLE:
            width = _PRECISION * (1 + means[k])
            scale = 1 / math.sqrt(width**2 + sigmas[k] ** 2)
            pull = (at - means[k]) * scale
            hit = width * scale * math.exp(-0.5 * pull * pull) if abs(pull) < 5.5 else 0.0
            safe = _normal_cdf((high - means[k]) * scale) - _normal_cdf((low - means[k]) * scale)
            total += weights[k] * (hit + safe)
    return total


@kernel(error_model="numpy")
def _best(weights: Floats, means: Floats, sigmas: Floats) -> Floats:
    """Start at the best of the components' means, and climb in shrinking steps."""
    found = np.full(len(weights), np.nan, np.float32)
    for row in range(len(weights)):
        weight, mean, sigma = weights[row], means[row], sigmas[row]
        at, top = math.nan, 0.0
        for k in range(len(weight)):
            start = np.float64(mean[k])
            value = _utility(start, weight, mean, sigma) if weight[k] > 0.03 else 0.0
            if value > top:
                at, top = start, value
        step = _PRECISION * (1 + at)
        while abs(step) > 5e-4 * (1 + at):
            value = _utility(at + step, weight, mean, sigma)
            if value <= top:
                step = -step
                value = _utility(at + step, weight, mean, sigma)
            if value > top:
                at, top = at + step, value
            else:
                step /= 3
        found[row] = at
    return found
