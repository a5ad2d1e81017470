"""The spectrum of a biased tracer in redshift space, with local primordial non-Gaussianity."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import eval_legendre

from evensky.arrays import Floats
from evensky.theory.distances import Cosmology, expansion_rate
from evensky.theory.linear import LinearPower, growth_rate

# The model is even in mu, so the positive half of a Gauss-Legendre rule is enough.
_MU, _MU_WEIGHTS = (column[16:] for column in np.polynomial.legendre.leggauss(32))


def quasar_bias(redshift: ArrayLike) -> Floats:
    """b(z) = 0.278 [(1 + z)^2 - 6.565] + 2.393, the fit to eBOSS quasars of Laurent et al. 2017."""
    return 0.278 * ((1 + np.asarray(redshift, dtype=np.float64)) ** 2 - 6.565) + 2.393


def dispersion_length(velocity: float, redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """sigma = v (1 + z) / H(z) in Mpc/h: how far a velocity in km/s moves an object in redshift space."""
    return velocity * (1 + np.asarray(redshift)) / (100 * expansion_rate(redshift, cosmology))


def moment_multipoles(k: ArrayLike, sigma: ArrayLike, ells: Sequence[int]) -> Floats:
    """Multipoles (power of mu^2, ell, ...) of mu^0, mu^2 and mu^4 times [1 + (k mu sigma)^2 / 2]^-2."""
    damping = (1 + np.multiply.outer(np.multiply(k, sigma), _MU) ** 2 / 2) ** -2
    legendre = np.array([(2 * ell + 1) * eval_legendre(ell, _MU) * _MU_WEIGHTS for ell in ells])
    moments = np.array([legendre * _MU ** (2 * power) for power in range(3)])
    return np.tensordot(moments, damping, axes=(-1, -1))


def tracer_multipoles(
    k: ArrayLike,
    linear: LinearPower,
    redshift: float,
    *,
    bias: float,
    f_nl: float = 0.0,
    p: float = 1.0,
    sigma: float = 0.0,
    noise: float = 0.0,
    ells: Sequence[int] = (0, 2, 4),
) -> Floats:
    """Multipoles (ell, k), in (Mpc/h)^3, of

        P(k, mu) = [b + f_NL (b - p) a(k) + f mu^2]^2 P_lin(k) / [1 + (k mu sigma)^2 / 2]^2 + N,

    with k in h/Mpc, `sigma` in Mpc/h and N = `noise`. p is 1 for a typical halo and 1.6 for a recent merger.
    """
    total_bias = bias + f_nl * (bias - p) * linear.fnl_response(k, redshift)
    rate = growth_rate(redshift, linear.cosmology)
    plain, once, twice = moment_multipoles(k, sigma, ells)
    multipoles = linear.power(k, redshift) * (
        total_bias**2 * plain + 2 * total_bias * rate * once + rate**2 * twice
    )
    multipoles[np.equal(ells, 0)] += noise
    return multipoles
