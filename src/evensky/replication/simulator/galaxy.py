"""A made-up Milky Way: dust, hydrogen and stars that thin out away from the plane."""

import numpy as np

from evensky.arrays import Floats
from evensky.libraries import hp
from evensky.sky import SkyMap, pixel_area, pixel_centres
from evensky.sky.pixels import rotate

_HIGHEST_MULTIPOLE = 192
_HYDROGEN_PER_MAGNITUDE = 7e21


def galactic_maps(nside: int, star_nside: int, rng: np.random.Generator) -> dict[str, SkyMap]:
    """Full-sky "ebv" and "hydrogen" (per cm^2), both Galactic, and two maps of stars per square degree."""
    latitude = pixel_centres(nside, np.arange(hp.nside2npix(nside)))[1]
    ebv = 0.016 * _path_length(latitude) ** 1.2 * np.exp(0.45 * _cirrus(nside, rng))
    hydrogen = _HYDROGEN_PER_MAGNITUDE * ebv * np.exp(0.2 * _cirrus(nside, rng))
    # Noise leaves a few pixels of the real map below zero.
    hydrogen[rng.random(len(hydrogen)) < 2e-4] = -1e18

    centres = pixel_centres(star_nside, np.arange(hp.nside2npix(star_nside)))
    longitude, latitude = rotate(*centres, "equatorial", "galactic")
    towards_centre = np.cos(np.radians(longitude)) * np.cos(np.radians(latitude))
    gaia = 330 * _path_length(latitude) ** 1.5 * np.exp(0.7 * towards_centre)
    sdss = 6 * gaia**0.75 * np.exp(0.4 * towards_centre)
    area = pixel_area(star_nside)
    return {
        "ebv": SkyMap.from_full_sky(ebv, "galactic"),
        "hydrogen": SkyMap.from_full_sky(hydrogen, "galactic"),
        "gaia_stars": SkyMap.from_full_sky(rng.poisson(gaia * area) / area),
        "sdss_stars": SkyMap.from_full_sky(rng.poisson(sdss * area) / area),
    }


def _path_length(latitude: Floats) -> Floats:
    """Through a slab, relative to the pole's, and finite in the plane."""
    return 1 / np.hypot(np.sin(np.radians(latitude)), 0.1)


def _cirrus(nside: int, rng: np.random.Generator) -> Floats:
    """A Gaussian map of unit variance whose spectrum falls as that of dust does, as l^-2.5."""
    lmax = min(2 * nside, _HIGHEST_MULTIPOLE)
    ell = hp.Alm.getlm(lmax)[0]
    modes = rng.standard_normal(2 * len(ell)).view(np.complex128) * (ell > 3) * (ell + 6.0) ** -1.25
    field = hp.alm2map(modes, nside, lmax=lmax)
    return field / field.std()
