"""The Gaussian likelihood of one region's spectrum under the model of `theory.model`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve_triangular
from scipy.special import log_ndtr

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.theory.linear import LinearPower, growth_rate
from evensky.theory.model import moment_multipoles, tracer_multipoles

MODEL_ELLS = (0, 2, 4)


@dataclass(frozen=True, eq=False)
class Region:
    """A measured spectrum and how a model is seen in it: `kept` x (`window` . model) + `offset`.

    `power` (bin) has its shot noise subtracted, and `covariance` includes any Hartlap factor.
    `window` (bin, model ell, band) takes the model's multipoles 0, 2 and 4 at `model_k` to the bins, and
    includes the global integral constraint. `kept` is the share of each bin that survives the radial integral
    constraint and the cleaning, and `offset` any power that they add.
    """

    power: Floats
    covariance: Floats
    window: Floats
    model_k: Floats
    redshift: float
    linear: LinearPower
    kept: Floats | float = 1.0
    offset: Floats | float = 0.0

    def __post_init__(self) -> None:
        bins = len(self.power)
        if self.covariance.shape != (bins, bins) or self.window.shape != (bins, 3, len(self.model_k)):
            raise InputError(
                f"The spectrum has {bins} bins, but its covariance has shape {self.covariance.shape} and its "
                f"window {self.window.shape}. Give all three the same bins."
            )
        for name in ("power", "covariance", "window", "kept", "offset"):
            if not np.isfinite(getattr(self, name)).all():
                raise InputError(f"The {name} holds NaN or infinity. Leave out those bins.")
        self.whitened(self.power)

    @cached_property
    def _factor(self) -> Floats:
        scale = np.sqrt(np.abs(np.outer(self.covariance.diagonal(), self.covariance.diagonal())))
        if (np.abs(self.covariance - self.covariance.T) > 1e-4 * scale).any():
            raise InputError("The covariance is not symmetric. Check that it is a covariance matrix.")
        try:
            return np.linalg.cholesky(self.covariance)
        except np.linalg.LinAlgError:
            raise InputError(
                "The covariance is not positive definite. Use more mocks or fewer bins."
            ) from None

    def whitened(self, vectors: Floats) -> Floats:
        """Vectors (bin, ...) in units in which the covariance is the identity."""
        flat = solve_triangular(self._factor, vectors.reshape(len(vectors), -1), lower=True)
        return flat.reshape(vectors.shape)

    def model(
        self, *, bias: float, f_nl: float = 0.0, p: float = 1.0, sigma: float = 0.0, noise: float = 0.0
    ) -> Floats:
        """The expected `power`."""
        multipoles = tracer_multipoles(
            self.model_k, self.linear, self.redshift, bias=bias, f_nl=f_nl, p=p, sigma=sigma, noise=noise
        )
        return self.kept * np.tensordot(self.window, multipoles) + self.offset

    def residual(self, model: Floats) -> Floats:
        return self.power - model

    def chi2(self, model: Floats) -> float:
        return float(np.sum(self.whitened(self.residual(model)) ** 2))

    def log_likelihood(
        self, f_nl: Floats, bias: Floats, sigma: Floats, p: float, noise_range: tuple[float, float]
    ) -> Floats:
        """ln L on the grid (f_NL, bias, sigma), integrated over N in `noise_range`, up to a constant.

        At each sigma the model is a sum of six fixed shapes and N, so chi-squared is a small quadratic form.
        """
        shapes, flat = self.shapes(sigma)
        data = np.broadcast_to((self.power - self.offset)[:, None, None], (len(flat), 1, len(sigma)))
        shapes, flat = self.whitened(np.concatenate([data, shapes], axis=1)), self.whitened(flat)
        precision = flat @ flat
        best_noise = np.tensordot(flat, shapes, axes=1) / precision
        shapes = shapes - flat[:, None, None] * best_noise
        # The triangular factor gives chi-squared as a sum of squares, without cancellation.
        triangles = np.asarray(np.linalg.qr(shapes.transpose(2, 0, 1), mode="r"))

        terms = np.insert(model_terms(f_nl, bias, p), 0, -1, axis=-1)
        residuals = terms @ triangles.reshape(-1, terms.shape[-1]).T
        residuals = residuals.reshape(len(f_nl), len(bias), len(sigma), -1)
        chi2 = np.einsum("...i,...i", residuals, residuals)
        low, high = ((limit + terms @ best_noise) * np.sqrt(precision) for limit in noise_range)
        return log_normal_mass(low, high) - chi2 / 2

    def shapes(self, sigma: Floats) -> tuple[Floats, Floats]:
        """The model's six shapes (bin, 6, sigma), which `model_terms` weighs, and the shape of N."""
        k, rate = self.model_k[:, None], growth_rate(self.redshift, self.linear.cosmology)
        plain, once, twice = moment_multipoles(k, sigma, MODEL_ELLS) * self.linear.power(k, self.redshift)
        response = self.linear.fnl_response(k, self.redshift)
        parts = [plain, plain * response, plain * response**2, rate * once, rate * once * response]
        window = self.window * np.reshape(self.kept, (-1, 1, 1))
        return np.tensordot(window, np.stack([*parts, rate**2 * twice], axis=2)), window[:, 0].sum(axis=1)


def model_terms(f_nl: Floats, bias: Floats, p: float) -> Floats:
    """The weights (f_NL, bias, 6) of the model's shapes."""
    b, extra = np.broadcast_arrays(bias, np.multiply.outer(f_nl, bias - p))
    return np.stack([b**2, 2 * b * extra, extra**2, 2 * b, 2 * extra, np.ones_like(b)], axis=-1)


def log_normal_mass(low: ArrayLike, high: ArrayLike) -> Floats:
    """ln [Phi(high) - Phi(low)], taken in the lower tail, where it does not round to zero."""
    centre, half = -np.abs(np.add(low, high)) / 2, np.subtract(high, low) / 2
    upper = log_ndtr(centre + half)
    return upper + np.log(-np.expm1(np.minimum(log_ndtr(centre - half) - upper, -1e-300)))
