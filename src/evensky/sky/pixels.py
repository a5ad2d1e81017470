"""HEALPix arithmetic on lists of RING pixels, so that a small patch never costs a full sky."""

from typing import Literal

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.libraries import hp

Frame = Literal["equatorial", "galactic", "ecliptic"]
FRAME_CODES: dict[Frame, str] = {"equatorial": "C", "galactic": "G", "ecliptic": "E"}
MAX_NSIDE = 2**29


def is_nside(nside: int) -> bool:
    """Whether a number is a power of two that HEALPix can index."""
    return 1 <= nside <= MAX_NSIDE and nside & (nside - 1) == 0


def pixel_area(nside: int) -> float:
    """The area of one pixel in square degrees."""
    return 4 * np.pi * (180 / np.pi) ** 2 / (12 * nside**2)


def pixels_at(nside: int, ra: Floats, dec: Floats) -> Ints:
    """The RING pixel that holds each position, given in degrees."""
    colatitude = np.radians(90 - np.asarray(dec, dtype=np.float64))
    return hp.ang2pix(nside, colatitude, np.radians(np.asarray(ra, dtype=np.float64)))


def pixel_centres(nside: int, pixels: Ints) -> tuple[Floats, Floats]:
    """The longitude and latitude in degrees of the centres of RING pixels."""
    return hp.pix2ang(nside, pixels, lonlat=True)


def rotate(lon: Floats, lat: Floats, source: Frame, target: Frame) -> tuple[Floats, Floats]:
    """Positions in degrees, carried from one frame to another."""
    if source == target or len(lon) == 0:
        return lon, lat
    vectors = hp.ang2vec(np.asarray(lon, np.float64), np.asarray(lat, np.float64), lonlat=True)
    return hp.vec2ang(
        vectors @ hp.Rotator(coord=[FRAME_CODES[source], FRAME_CODES[target]]).mat.T, lonlat=True
    )


def parents(nside: int, pixels: Ints, coarse: int) -> Ints:
    """The RING pixel at the lower resolution `coarse` that holds each pixel."""
    if coarse == nside:
        return pixels
    return hp.nest2ring(coarse, hp.ring2nest(nside, pixels) // (nside // coarse) ** 2)


def children(nside: int, pixels: Ints, fine: int) -> Ints:
    """The RING pixels at the higher resolution `fine` that make up each pixel: (pixel, child)."""
    each = (fine // nside) ** 2
    return hp.nest2ring(fine, hp.ring2nest(nside, pixels)[:, None] * each + np.arange(each))


def pixel_rows(pixels: Ints, wanted: Ints) -> Ints:
    """The position of each wanted pixel in the sorted list `pixels`, or -1 where it is absent."""
    if len(pixels) == 0:
        return np.full(np.shape(wanted), -1)
    before, span = int(pixels[0]) - 1, int(pixels[-1]) - int(pixels[0]) + 1
    if span <= 64 * np.size(wanted) and len(pixels) <= 16 * np.size(wanted):
        # Ten times quicker than bisection. The two end cells catch whatever is out of range.
        table = np.zeros(span + 2, dtype=np.int32)
        table[pixels - before] = np.arange(1, len(pixels) + 1, dtype=np.int32)
        return table.take(wanted - before, mode="clip").astype(np.intp) - 1
    rows = np.searchsorted(pixels, wanted).clip(max=len(pixels) - 1)
    return np.where(pixels[rows] == wanted, rows, -1)


def distinct(pixels: Ints) -> Ints:
    """The pixels in increasing order, each once. Sorting is far quicker here than `np.unique`'s hashing."""
    ordered = np.sort(pixels, axis=None)
    return ordered[np.diff(ordered, prepend=-1) != 0]


class PixelSums:
    """Running float64 sums of several quantities in each pixel met so far."""

    def __init__(self, quantities: int) -> None:
        self.pixels: Ints = np.empty(0, dtype=np.int64)
        self.sums: Floats = np.zeros((quantities, 0))

    def add(self, pixels: Ints, *quantities: Floats | float) -> None:
        """Add each point's quantities to its pixel."""
        rows = pixel_rows(self.pixels, pixels)
        if len(new := distinct(pixels[rows < 0])):
            places = np.searchsorted(self.pixels, new)
            self.pixels = np.insert(self.pixels, places, new)
            self.sums = np.insert(self.sums, places, 0.0, axis=1)
            rows = pixel_rows(self.pixels, pixels)
        for total, values in zip(self.sums, quantities, strict=True):
            np.add.at(total, rows, np.asarray(values, dtype=np.float64))
