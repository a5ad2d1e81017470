"""A coverage map in place of randoms: the observed fraction of each pixel, and points drawn inside it."""

import numpy as np

from evensky.arrays import Floats
from evensky.sky.maps import SkyMap, overlapping
from evensky.sky.pixels import MAX_NSIDE, healpy, rotate


def pixel_coverage(coverage: SkyMap, nside: int) -> SkyMap:
    """The observed fraction of each equatorial pixel that has one. Pixels without a value are unobserved."""
    pixels = overlapping(coverage.nside, coverage.pixels, coverage.frame, nside, "equatorial")
    fraction, _ = coverage.integrals(nside, pixels, min_samples_per_side=4)
    return SkyMap(nside, pixels[fraction > 0], fraction[fraction > 0])


def uniform_points(coverage: SkyMap, size: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
    """RA and Dec in degrees of independent points whose density is proportional to the map's values."""
    cumulative = np.cumsum(coverage.values)
    # Sorted draws make the bisection run in cache; the shuffle makes any part of the result a fair sample.
    rows = np.searchsorted(cumulative, np.sort(rng.random(size)) * cumulative[-1], side="right")
    nested = healpy().ring2nest(coverage.nside, coverage.pixels[rows])
    rng.shuffle(nested)
    each = (MAX_NSIDE // coverage.nside) ** 2
    lon, lat = healpy().pix2ang(
        MAX_NSIDE, nested * each + rng.integers(each, size=size), nest=True, lonlat=True
    )
    return rotate(lon, lat, coverage.frame, "equatorial")
