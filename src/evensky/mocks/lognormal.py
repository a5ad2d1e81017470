"""The Gaussian field whose exponential, held constant within cells, has the model's spectrum.

In Fourier space the field is white noise times

    s(z) density(k) + t(z) potential(k) + q(z) tide(k) (mu^2 - 1/3),

with s = (b + f / 3) D, t = f_NL (b - p) and q = f D. Untouched, the three amplitudes would give the square
root of the Kaiser model. They are raised to undo the smoothing by cells, and lowered by the power C(k) that
the exponential adds.
"""

from dataclasses import dataclass

import numpy as np
from scipy.fft import dctn

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.libraries import hp
from evensky.theory.linear import LinearPower, growth_factor

# The added power is smooth, so a small periodic grid finds it. By symmetry one octant is enough.
_OCTANT = 33
_DEGREE = 6
_ITERATIONS, _RELAXATION = 40, 0.3
# Where C(k) takes nearly all the power, no tide can restore the quadrupole.
_LARGEST_TIDE_BOOST = 1.7
_TOLERANCE = 0.1


@dataclass(frozen=True, eq=False)
class Amplitudes:
    """The amplitudes, in (Mpc/h)^(3/2), tabulated up to the Nyquist frequency and zero beyond it."""

    k: Floats
    density: Floats
    potential: Floats
    tide: Floats


def gaussian_amplitudes(linear: LinearPower, cell: float, factors: Floats, weight: Floats) -> Amplitudes:
    """Amplitudes for cells of `cell` Mpc/h, given s, t and q (3, redshift) and each redshift's weight."""
    k = np.geomspace(1e-5, np.pi / cell, 1024)
    growth = growth_factor(0.0, linear.cosmology)
    root = np.sqrt(linear.power(k, 0.0) / _cell_window(k * cell)) / growth
    potential = root * linear.fnl_response(k, 0.0) * growth
    moments = (factors * weight) @ factors.T / weight.sum()
    scalar, tide = root * np.sqrt(moments[0, 0]), root * np.sqrt(moments[2, 2])

    evolution = np.sqrt(np.average((factors[0] ** 2 / moments[0, 0] - 1) ** 2, weights=weight))
    added, added_quadrupole = _added_power(k, scalar, tide, cell, evolution)
    scalar_power = scalar**2 + 2 * moments[0, 1] * root * potential + moments[1, 1] * potential**2
    quadrupole_kept = 1 - added_quadrupole / _quadrupole(scalar, tide)
    shrink, boost = _corrections(scalar_power, tide, added, quadrupole_kept)

    excess = shrink**2 * scalar_power + (boost**2 - 1) * 4 / 45 * tide**2 + added - scalar_power
    resolved = (k > 0.01) & (k < 0.8 * k[-1])
    if not (excess[resolved] <= _TOLERANCE * scalar[resolved] ** 2).all():
        raise InputError(
            f"Clustering is too strong for a lognormal field on cells of {cell:g} Mpc/h. "
            "Raise the mocks' `cell`, or lower their `bias`."
        )
    return Amplitudes(k, shrink * root, shrink * potential, boost * root)


def directions() -> Floats:
    """Unit vectors (3, direction) for averages over a shell."""
    return np.array(hp.pix2vec(4, np.arange(hp.nside2npix(4))))


def _cell_window(phase: Floats) -> Floats:
    """The share of power that survives when objects are spread evenly in cells, at k times the cell."""
    along_axes = directions()[..., None] * phase
    return np.sinc(along_axes / (2 * np.pi)).prod(axis=0).mean(axis=0) ** 2


def _quadrupole(scalar: Floats, tide: Floats) -> Floats:
    return 4 / 3 * scalar * tide + 8 / 63 * tide**2


def _corrections(
    scalar_power: Floats, tide: Floats, added: Floats, quadrupole_kept: Floats
) -> tuple[Floats, Floats]:
    """Factors on the scalar and the tide that take `added` from the monopole and scale the quadrupole."""
    boost = np.ones_like(tide)
    for _ in range(8):
        left = scalar_power - added - (boost**2 - 1) * 4 / 45 * tide**2
        shrink = np.sqrt(np.clip(left / np.maximum(scalar_power, 1e-30), 0, 1))
        boost = np.clip(quadrupole_kept / np.maximum(shrink, 1e-3), 0, _LARGEST_TIDE_BOOST)
    return shrink, boost


def _added_power(
    k: Floats, scalar: Floats, tide: Floats, cell: float, evolution: float
) -> tuple[Floats, Floats]:
    """Monopole and quadrupole of the transform of exp(xi_G) - 1 - xi_G, solved together with xi_G.

    It is the mean over a light cone along which xi_G varies by the fraction `evolution`, rms.
    """
    axis = np.linspace(0, np.pi / cell, _OCTANT)
    length = np.sqrt(axis[:, None, None] ** 2 + axis[:, None] ** 2 + axis**2)
    inside = (length > 0) & (length < k[-1])
    modes = length[inside]
    anisotropy = (np.broadcast_to(axis, length.shape)[inside] / modes) ** 2 - 1 / 3

    def basis(k: Floats) -> tuple[Floats, Floats]:
        smooth = np.polynomial.chebyshev.chebvander(2 * k * cell / np.pi - 1, _DEGREE)
        return smooth, smooth * (k * cell / np.pi)[:, None] ** 2

    even, odd = basis(modes)
    fit = np.linalg.pinv(np.hstack([even, odd * 1.5 * anisotropy[:, None]]))
    even, odd = basis(k)
    volume = (2 * (_OCTANT - 1) * cell) ** 3
    # Starting from too little power keeps the exponential finite for strong clustering.
    added, added_quadrupole = scalar**2 / 2, np.zeros_like(k)
    power = np.zeros(length.shape)
    for _ in range(_ITERATIONS):
        shrink, boost = _corrections(scalar**2, tide, added, 1 - added_quadrupole / _quadrupole(scalar, tide))
        power[inside] = (
            np.interp(modes, k, shrink * scalar) + np.interp(modes, k, boost * tide) * anisotropy
        ) ** 2
        correlation = dctn(power, type=1) / volume
        lognormal = np.exp(correlation) * np.cosh(evolution * correlation) - 1
        excess = dctn(lognormal - correlation, type=1) * cell**3
        first, second = np.split(fit @ excess[inside], 2)
        added += _RELAXATION * (even @ first - added)
        added_quadrupole += _RELAXATION * (odd @ second - added_quadrupole)
    return added, added_quadrupole
