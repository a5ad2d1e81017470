"""A likelihood for bins of few modes, whose scatter is skewed and grows with the true power.

A covariance from mocks with f_NL = 0 is several times too small in the first bins if f_NL is 50. So in those
bins the residual is that of Hamimeche & Lewis 2008,

    g(x) T_mocks,  with g(x) = sign(x - 1) sqrt(2 (x - ln x - 1)) and x = T_measured / T_model,

where T is the power with its shot noise. For independent bins this gives the exact gamma likelihood.
"""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.theory.likelihood import Region, log_normal_mass, model_terms

_FEW_MODES = 0.05
"""The relative scatter above which a bin is not taken as Gaussian."""
_LEAST_SHARE = 1e-3


@dataclass(frozen=True, eq=False)
class FewModesRegion(Region):
    """A `Region` whose covariance is that of mocks of mean `mock_power`, less their `shot_noise`."""

    mock_power: Floats = field(kw_only=True)
    shot_noise: float = field(kw_only=True)

    @cached_property
    def _skewed(self) -> Ints:
        return np.flatnonzero(
            np.sqrt(self.covariance.diagonal()) > _FEW_MODES * (self.mock_power + self.shot_noise)
        )

    def residual(self, model: Floats) -> Floats:
        """For models (..., bin): what has the mocks' covariance if the model is true."""
        residual, bins = self.power - model, self._skewed
        mocks = self.mock_power[bins] + self.shot_noise
        measured, expected = (
            np.maximum(power[..., bins] + self.shot_noise, _LEAST_SHARE * mocks)
            for power in (self.power, model)
        )
        excess = measured / expected - 1
        residual[..., bins] = mocks * np.copysign(np.sqrt(2 * np.abs(excess - np.log1p(excess))), excess)
        return residual

    def log_likelihood(
        self, f_nl: Floats, bias: Floats, sigma: Floats, p: float, noise_range: tuple[float, float]
    ) -> Floats:
        """As for a `Region`. N is small beside the power in bins of few modes, and enters them linearly."""
        shapes, flat = self.shapes(sigma)
        whitening = self.whitened(np.eye(len(flat)))
        flat = whitening @ flat
        precision, terms = flat @ flat, model_terms(f_nl, bias, p)
        result = np.empty((len(f_nl), len(bias), len(sigma)))
        for index in range(len(sigma)):
            residual = self.residual(terms @ shapes[..., index].T + self.offset) @ whitening.T
            best = residual @ flat / precision
            chi2 = np.einsum("...i,...i", residual, residual) - precision * best**2
            low, high = ((limit - best) * np.sqrt(precision) for limit in noise_range)
            result[..., index] = log_normal_mass(low, high) - chi2 / 2
        return result
