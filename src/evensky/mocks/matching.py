"""The constant bias at which mocks cluster as strongly as a cleaned survey does.

Both estimates leave out the largest scales, where systematics and their removal act.
"""

import numpy as np
from scipy.optimize import brentq

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.libraries import hp
from evensky.mocks.angular import limber_spectrum, pixel_window
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts, linear_spectrum
from evensky.sky import Footprint, Objects
from evensky.sky.pixels import parents
from evensky.theory.distances import Cosmology
from evensky.theory.model import dispersion_length, tracer_multipoles

MATCHED_K = (0.02, 0.1)
_LARGEST_BIAS = 20.0
_MATCHED_NSIDE, _LOWEST_MULTIPOLE = 128, 30


def bias_matching_power(
    k: Floats, monopole: Floats, redshifts: RedshiftCounts, settings: MockSettings, cosmology: Cosmology
) -> float:
    """From a monopole less shot noise, over `MATCHED_K` in h/Mpc. It is 0 if there is no clustering."""
    used = (k > MATCHED_K[0]) & (k < MATCHED_K[1]) & np.isfinite(monopole)
    if not used.any():
        raise InputError(
            f"The spectrum has no bin between k = {MATCHED_K[0]} and {MATCHED_K[1]} to match the mocks' "
            "clustering to. Give their `bias`, or measure the spectrum on a finer mesh."
        )
    k, linear = k[used], linear_spectrum(settings, cosmology)
    middles = (redshifts.edges[1:] + redshifts.edges[:-1]) / 2
    sigmas = dispersion_length(settings.velocity_dispersion, middles, cosmology)

    def excess(bias: float) -> float:
        model = [
            tracer_multipoles(k, linear, redshift, bias=bias, sigma=sigma, ells=(0,))[0]
            for redshift, sigma in zip(middles, sigmas, strict=True)
        ]
        # Bins count as their modes times their signal does.
        return float(k @ (np.average(model, axis=0, weights=redshifts.counts) - monopole[used]))

    if excess(_LARGEST_BIAS) < 0:
        raise InputError(
            f"The spectrum is too high for any bias below {_LARGEST_BIAS:g}. Check that the randoms match "
            "the data, or give the mocks' `bias`."
        )
    return 0.0 if excess(0.0) >= 0 else round(brentq(excess, 0.0, _LARGEST_BIAS, xtol=1e-5), 3)


def bias_matching_angles(
    objects: Objects,
    weight: Floats,
    footprint: Footprint,
    redshifts: RedshiftCounts,
    settings: MockSettings,
    cosmology: Cosmology,
) -> float:
    """From the angular spectrum of objects whose `weight` includes the imaging weight."""
    nside = min(footprint.nside, _MATCHED_NSIDE)
    rows = footprint.rows(objects)
    coarse, size = parents(footprint.nside, footprint.pixels, nside), hp.nside2npix(nside)
    count = np.bincount(coarse, footprint.sums(rows, weight), size)
    expected = np.bincount(coarse, footprint.coverage, size) * count.sum() / footprint.coverage.sum()

    ell = np.arange(min(_LOWEST_MULTIPOLE, nside), 2 * nside + 1)
    shot_noise = np.sum(weight[rows >= 0] ** 2) * 4 * np.pi / size**2
    measured = (hp.anafast(count - expected, lmax=ell[-1], iter=0)[ell] - shot_noise) / np.mean(expected**2)
    unbiased = settings.model_copy(update={"bias": 1.0, "f_nl": 0.0})
    model = limber_spectrum(redshifts, unbiased, cosmology, ell[-1])[ell] * pixel_window(ell, nside)
    squared = np.average(measured / model, weights=(2 * ell + 1) * model**2)
    return round(float(np.sqrt(np.clip(squared, 0, _LARGEST_BIAS**2))), 3)
