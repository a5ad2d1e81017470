"""The lowest spherical harmonics of maps that cover part of the sky."""

import numpy as np
from scipy.special import sph_legendre_p_all

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel
from evensky.libraries import hp

_BLOCK = 256  # pixels whose phases and values stay in the first-level cache together


class LowMultipoles:
    """a_lm = pixel area x sum over pixels of f Y*_lm, for 0 <= m <= l <= lmax and sorted RING pixels.

    The cost is that of the pixels given: no full-sky map is made.
    """

    def __init__(self, nside: int, pixels: Ints, lmax: int) -> None:
        colatitude, longitude = hp.pix2ang(nside, pixels)
        new_ring = np.diff(colatitude, prepend=-1.0) != 0
        self._ring = np.cumsum(new_ring) - 1
        self._ring_bounds = np.append(np.flatnonzero(new_ring), len(pixels))
        self._longitude = longitude
        self._cos, self._sin = np.cos(longitude), np.sin(longitude)
        legendre = sph_legendre_p_all(lmax, lmax, colatitude[new_ring])[0, :, : lmax + 1]
        self._legendre = np.ascontiguousarray(legendre.transpose(1, 0, 2))  # (m, l, ring)
        self.pixel_area = hp.nside2pixarea(nside)

    def transform(self, maps: Floats) -> Floats:
        """The real and imaginary parts of a_lm for maps of (map, pixel), as (map, l, m, part)."""
        orders = len(self._legendre)
        sums = np.zeros((orders, len(self._ring_bounds) - 1, 2 * len(maps)))
        _add_ring_sums(np.ascontiguousarray(maps), self._cos, self._sin, self._ring_bounds, sums)
        coefficients = (self._legendre @ sums).reshape(orders, orders, len(maps), 2)
        return self.pixel_area * coefficients.transpose(2, 1, 0, 3)

    def basis(self, rows: Ints) -> Floats:
        """What `transform` gives for a map of 1 in one pixel, for each of `rows`: (row, l, m, part)."""
        phase = np.outer(self._longitude[rows], np.arange(len(self._legendre)))
        waves = np.stack([np.cos(phase), -np.sin(phase)], axis=-1)
        return self.pixel_area * self._legendre.T[self._ring[rows], :, :, None] * waves[:, None]


@kernel(fastmath=True)
def _add_ring_sums(maps: Floats, cos: Floats, sin: Floats, ring_bounds: Ints, sums: Floats) -> None:
    """sums[m, ring, 2 map + part] += f exp(-i m phi), stepping m by rotating each pixel's phase."""
    real, imaginary = np.empty(_BLOCK), np.empty(_BLOCK)
    for ring in range(len(ring_bounds) - 1):
        for start in range(ring_bounds[ring], ring_bounds[ring + 1], _BLOCK):
            stop = min(start + _BLOCK, ring_bounds[ring + 1])
            step_cos, step_sin = cos[start:stop], sin[start:stop]
            for i in range(stop - start):
                real[i], imaginary[i] = 1.0, 0.0
            for m in range(sums.shape[0]):
                for index in range(maps.shape[0]):
                    values = maps[index, start:stop]
                    real_sum, imaginary_sum = 0.0, 0.0
                    for i in range(stop - start):
                        real_sum += values[i] * real[i]
                        imaginary_sum += values[i] * imaginary[i]
                    sums[m, ring, 2 * index] += real_sum
                    sums[m, ring, 2 * index + 1] += imaginary_sum
                for i in range(stop - start):
                    a, b = real[i], imaginary[i]
                    real[i] = a * step_cos[i] + b * step_sin[i]
                    imaginary[i] = b * step_cos[i] - a * step_sin[i]
