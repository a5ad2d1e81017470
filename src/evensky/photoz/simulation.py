"""Simulated quasar photometry in the Pan-STARRS and WISE bands, for demonstrations and speed tests.

The spectrum is a toy: a power law with emission lines, a Lyman break, hot dust and a host galaxy. It has the
degeneracies of real quasar colours, but accuracy on it says nothing about accuracy on the sky.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.arrays import Floats
from evensky.photoz.photometry import WISE_PS1_STRM
from evensky.sky import Objects
from evensky.theory.distances import Cosmology, comoving_distance

# For g, r, i, z, y, W1, W2: wavelength in micrometres, Gaussian width in its logarithm, AB magnitude at five
# sigma, and AB minus the catalogue's magnitude.
_LOG_WAVELENGTH = np.log([0.481, 0.617, 0.752, 0.866, 0.962, 3.4, 4.6])
_WIDTH = np.array([0.085, 0.068, 0.051, 0.035, 0.03, 0.08, 0.08])
_DEPTH = np.array([23.0, 22.8, 22.6, 21.9, 20.9, 19.9, 19.5])
_ZERO_POINT = np.array([0, 0, 0, 0, 0, 2.7, 3.34])
# Wavelength and equivalent width over wavelength: Lyman alpha, C IV, C III], Mg II, H beta, H alpha.
_LINES = ((0.1216, 0.075), (0.1549, 0.026), (0.1909, 0.012), (0.2799, 0.016), (0.49, 0.018), (0.6565, 0.04))
_APERTURE_LOSS = 0.7  # Kron and aperture magnitudes are this much shallower
_MISSING = -999.0


def _magnitudes(redshift: Floats, brightness: Floats, rng: np.random.Generator) -> Floats:
    """True AB magnitudes (object, band) of quasars whose continuum has magnitude `brightness` in i."""

    def scatter(sigma: float) -> Floats:
        return rng.normal(0, sigma, (len(redshift), 1))

    rest = _LOG_WAVELENGTH - np.log1p(redshift)[:, None]

    def bump(wavelength: float, width: float | Floats) -> Floats:
        return np.exp(-0.5 * ((rest - np.log(wavelength)) / width) ** 2)

    lines = sum(strength * bump(line, _WIDTH) / (2.507 * _WIDTH) for line, strength in _LINES)
    flux = np.exp((0.45 + scatter(0.2)) * (rest - rest[:, 2:3]))
    flux *= 1 + np.exp(scatter(0.35)) * lines + 0.15 * bump(0.29, 0.2)
    flux *= 1 + np.exp(scatter(0.3)) * 4 * bump(5.0, 0.7)
    flux *= 1 + np.exp(scatter(0.6) - 1.5 * redshift[:, None]) * 3 * bump(1.2, 0.7)
    forest = 1 / (1 + np.exp(1.7 * (rest - np.log(0.1216)) / _WIDTH))
    flux *= 1 - forest * -np.expm1(-0.0036 * (1 + redshift[:, None]) ** 3.46)
    variability = rng.normal(0, 0.03, flux.shape)
    return brightness[:, None] - 2.5 * np.log10(flux) + variability


def simulated_redshifts(count: int, rng: np.random.Generator) -> Floats:
    """Redshifts with a broad peak near 1.5 and a tail to 5."""
    return 0.1 + 5.4 * rng.beta(2.6, 6.5, count)


def simulated_photometry(
    redshift: Floats,
    rng: np.random.Generator,
    *,
    faintest: float = 20.5,
    missing_share: float = 0.0,
    reddening: Floats | None = None,
) -> dict[str, NDArray[Any]]:
    """The photometric columns of WISE-PS1-STRM for simulated quasars down to i = `faintest`.

    Each of the 14 magnitudes has its own noise, so the 12 colours have full rank. `missing_share` of the
    magnitudes are -999.
    """
    count = len(redshift)
    true = _magnitudes(redshift, faintest - rng.gamma(2, 0.4, count), rng)
    if reddening is None:
        reddening = rng.lognormal(np.log(0.035), 0.6, count)
    columns = {"EBV_PS1": reddening.astype(np.float32)}
    for loss, chain in zip((0, _APERTURE_LOSS), WISE_PS1_STRM.chains, strict=True):
        for place, band in enumerate(chain):
            seen = true[:, place] + (band.coefficient * reddening if band.dust else 0)
            noise = 0.217 * 10 ** (0.4 * (seen - _DEPTH[place] + loss + rng.normal(0, 0.2, count)))
            error = np.hypot(np.minimum(noise, 0.55), 0.015 + 0.02 * loss)
            measured = seen - _ZERO_POINT[place] + error * rng.standard_normal(count)
            lost = rng.random(count) < missing_share
            columns[band.magnitude] = np.where(lost, _MISSING, measured).astype(np.float32)
            columns[str(band.error)] = np.where(lost, _MISSING, error).astype(np.float32)
    return columns


def clustered_quasars(
    count: int, ra: tuple[float, float], dec: tuple[float, float], rng: np.random.Generator
) -> Objects:
    """Quasars in a box of sky, in Gaussian groups 1 proper Mpc/h wide with three members on average."""
    groups = count // 3
    member = rng.integers(groups, size=count)
    redshift = simulated_redshifts(groups, rng)[member]
    spread = np.degrees((1 + redshift) / comoving_distance(redshift, Cosmology()))
    # Members that leave the box come back on its far side, so the mean density stays uniform.
    sine = np.sin(np.radians(dec))
    places = rng.random((groups, 2))[member]
    places += rng.standard_normal((count, 2)) * spread[:, None] / [ra[1] - ra[0], dec[1] - dec[0]]
    across, up = (places % 1).T
    return Objects(
        ra[0] + across * (ra[1] - ra[0]), np.degrees(np.arcsin(sine[0] + up * (sine[1] - sine[0]))), redshift
    )
