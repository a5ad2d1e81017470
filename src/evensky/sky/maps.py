"""HEALPix maps that hold only the pixels with a value, and their resampling."""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.libraries import hp
from evensky.sky.pixels import (
    Frame,
    children,
    distinct,
    parents,
    pixel_centres,
    pixel_rows,
    pixels_at,
    rotate,
)

_UNSEEN = -1.6375e30
_MAX_SAMPLES_PER_SIDE = 32
_SAMPLES_AT_ONCE = 2**20


def has_value(values: Floats, *blanks: float) -> Bools:
    """False for NaN, infinity, HEALPix's UNSEEN and the `blanks`, at single or double precision."""
    values = values.astype(np.float32) if values.dtype == np.float16 else values
    good = np.isfinite(values)
    for sentinel in (_UNSEEN, *blanks):
        margin = 1e-6 * abs(sentinel) * (values.dtype.kind == "f")
        good &= (values < sentinel - margin) | (values > sentinel + margin)
    return good


@dataclass(frozen=True, eq=False)
class SkyMap:
    """Values at sorted RING pixels of one frame. Any other pixel has no value."""

    nside: int
    pixels: Ints
    values: Floats
    frame: Frame = "equatorial"

    def __post_init__(self) -> None:
        object.__setattr__(self, "pixels", np.asarray(self.pixels, dtype=np.int64))
        object.__setattr__(self, "values", np.asarray(self.values, dtype=np.float64))
        if self.pixels.shape != self.values.shape or np.any(self.pixels[1:] <= self.pixels[:-1]):
            raise ValueError("A map needs one value for each pixel, and pixels in increasing order")

    @staticmethod
    def from_full_sky(values: Floats, frame: Frame = "equatorial") -> "SkyMap":
        """The pixels of a full RING array that hold neither NaN, infinity nor UNSEEN."""
        pixels = np.flatnonzero(has_value(values))
        return SkyMap(hp.npix2nside(len(values)), pixels, values[pixels], frame)

    def take(self, rows: Bools) -> "SkyMap":
        """The map cut to some of its pixels."""
        return self if rows.all() else SkyMap(self.nside, self.pixels[rows], self.values[rows], self.frame)

    def refined(self, nside: int) -> "SkyMap":
        """The same map, in its own frame, on the smaller pixels of a higher `nside`."""
        pixels = children(self.nside, self.pixels, nside)
        order = np.argsort(pixels, axis=None)
        return SkyMap(nside, pixels.ravel()[order], self.values[order // pixels.shape[1]], self.frame)

    def full_sky(self, fill: float = np.nan) -> Floats:
        """A full RING array in the map's own frame."""
        values = np.full(12 * self.nside**2, fill, dtype=np.float64)
        values[self.pixels] = self.values
        return values

    def at(self, ra: Floats, dec: Floats, fill: float = np.nan) -> Floats:
        """The value of the pixel that holds each equatorial position, given in degrees."""
        return self._lookup(pixels_at(self.nside, *rotate(ra, dec, "equatorial", self.frame)), fill)

    def resampled(self, nside: int, pixels: Ints) -> Floats:
        """The map's mean over each of the sorted equatorial RING pixels, or NaN where it has no value.

        Parts of a pixel without a value are left out of its mean. A coarser map is not interpolated.
        """
        total, known = self.integrals(nside, pixels, min_samples_per_side=1)
        return np.divide(total, known, out=np.full(len(pixels), np.nan), where=known > 0)

    def integrals(self, nside: int, pixels: Ints, *, min_samples_per_side: int) -> tuple[Floats, Floats]:
        """The integral of the map over each equatorial pixel, and the area with a value, in pixel areas.

        They are exact in the equatorial frame. In another, the map is sampled on a grid of sub-pixels.
        """
        if self.frame != "equatorial":
            side = min(max(self.nside // nside, min_samples_per_side), _MAX_SAMPLES_PER_SIDE)
            return self._sampled_integrals(nside, pixels, side)
        if self.nside <= nside:
            values = self._lookup(parents(nside, pixels, self.nside), np.nan)
            return np.nan_to_num(values), np.isfinite(values).astype(np.float64)
        rows = pixel_rows(pixels, parents(self.nside, self.pixels, nside)) + 1
        each = (self.nside // nside) ** 2
        total = np.bincount(rows, self.values, len(pixels) + 1)
        return total[1:] / each, np.bincount(rows, minlength=len(pixels) + 1)[1:] / each

    def _sampled_integrals(self, nside: int, pixels: Ints, side: int) -> tuple[Floats, Floats]:
        total, known = np.empty((2, len(pixels)))
        step = _SAMPLES_AT_ONCE // side**2
        for start in range(0, len(pixels), step):
            rows = slice(start, start + step)
            samples = children(nside, pixels[rows], nside * side).ravel()
            values = self.at(*pixel_centres(nside * side, samples)).reshape(-1, side**2)
            total[rows], known[rows] = np.nansum(values, axis=1), np.isfinite(values).sum(axis=1)
        return total / side**2, known / side**2

    def _lookup(self, pixels: Ints, fill: float) -> Floats:
        if len(self.pixels) == 0:
            return np.full(len(pixels), fill)
        rows = pixels if len(self.pixels) == 12 * self.nside**2 else pixel_rows(self.pixels, pixels)
        return np.where(rows >= 0, self.values[rows], fill)


def overlapping(nside: int, pixels: Ints, source: Frame, other_nside: int, target: Frame) -> Ints:
    """Sorted pixels at another resolution and frame that cover the given ones; with a margin if rotated."""
    coarse = min(nside, other_nside)
    cells = distinct(parents(nside, pixels, coarse))
    if source != target:
        samples = pixel_centres(2 * coarse, children(coarse, cells, 2 * coarse).ravel())
        cells = distinct(pixels_at(coarse, *rotate(*samples, source, target)))
        around = np.append(cells, hp.get_all_neighbours(coarse, cells))
        cells = distinct(around[around >= 0])
    return cells if other_nside == coarse else np.sort(children(coarse, cells, other_nside), axis=None)
