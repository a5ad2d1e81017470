"""A coverage map in place of randoms: the observed fraction of each pixel, and points drawn inside it."""

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.libraries import hp
from evensky.sky.maps import SkyMap, overlapping
from evensky.sky.objects import Objects
from evensky.sky.pixels import MAX_NSIDE, distinct, pixel_area, rotate

_FINEST_NSIDE, _POINTS_PER_CELL = 8192, 16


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
    nested = hp.ring2nest(coverage.nside, coverage.pixels[rows])
    rng.shuffle(nested)
    each = (MAX_NSIDE // coverage.nside) ** 2
    lon, lat = hp.pix2ang(MAX_NSIDE, nested * each + rng.integers(each, size=size), nest=True, lonlat=True)
    return rotate(lon, lat, coverage.frame, "equatorial")


def occupied_area(points: Objects) -> float:
    """Square degrees of occupied pixels, at the finest resolution at which few are empty by chance."""
    cells, nside = distinct(hp.ring2nest(_FINEST_NSIDE, points.pixels(_FINEST_NSIDE))), _FINEST_NSIDE
    while nside > 1 and len(points) < _POINTS_PER_CELL * len(cells):
        cells, nside = distinct(cells // 4), nside // 2
    return len(cells) * pixel_area(nside)


def full_pixel_level(sums: Floats) -> float:
    """The summed weight of the randoms in a fully observed pixel: the median of the sums, by area."""
    ordered = np.sort(sums)
    cumulative = np.cumsum(ordered)
    return float(ordered[np.searchsorted(cumulative, cumulative[-1] / 2)])


def empty_fraction(nside: int, pixels: Ints, count: Floats, coverage: Floats) -> float:
    """The fraction of the area in cells, of any size, that expect 50 objects or more and have none."""
    nested = hp.ring2nest(nside, pixels)
    order = np.argsort(nested)
    cells, count, expected = nested[order], count[order], coverage[order] * (count.sum() / coverage.sum())
    empty = 0.0
    for _ in range(int(nside).bit_length()):
        empty = max(empty, expected[(count == 0) & (expected >= 50)].sum())
        starts = np.flatnonzero(np.diff(cells // 4, prepend=-1))
        cells, count, expected = (
            cells[starts] // 4,
            np.add.reduceat(count, starts),
            np.add.reduceat(expected, starts),
        )
    return float(empty / count.sum())
