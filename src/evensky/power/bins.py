"""Shells of Fourier modes, and sums over them in double precision.

A mode's shell follows from its integer mode numbers, never from the mesh's precision. Modes within one part
in 1e8 of an edge are on it, and all go to the `closed` side. The Nyquist planes are left out.
"""

from functools import cached_property
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.kernels import kernel
from evensky.power.box import Box
from evensky.power.settings import ASSIGNMENT_ORDERS, PowerSettings

_TIE = 1e-8
_MOST_BINS = 20_000


@kernel()
def _count(x2: Floats, yz2: Floats, limits: Floats, out: Floats) -> None:
    """Add the number of modes and their summed |k| to `out`, whose first and last columns are no bins."""
    for across in yz2:
        shell = 0
        for i in range(len(x2)):
            square = across + x2[i]
            while square >= limits[shell]:
                shell += 1
            twins = 2 if i else 1
            out[0, shell] += twins
            out[1, shell] += twins * np.sqrt(square)


@kernel(error_model="numpy")
def _sum(first: Any, second: Any, x: Floats, yz: Floats, limits: Floats, n: int, out: Floats) -> None:
    """Add Re(first conj(second)) / k^n to `out`. `x` and `yz` hold squared wavenumbers and compensations."""
    middle = x.shape[1] - 1
    for row in range(len(first)):
        shell, total = 0, 0.0
        for i in range(middle + 1):
            square = yz[0, row] + x[0, i]
            if square >= limits[shell]:
                out[shell] += total * yz[1, row]
                total = 0.0
                while square >= limits[shell]:
                    shell += 1
                if shell == len(limits) - 1:
                    break
            product = (np.complex128(first[row, middle + i]) * np.conj(second[row, middle + i])).real
            if i:
                product += (np.complex128(first[row, middle - i]) * np.conj(second[row, middle - i])).real
            if n and square:
                product /= square if n == 2 else square * square
            total += product * x[1, i]
        out[shell] += total * yz[1, row]


def bin_edges(box: Box, settings: PowerSettings) -> Floats:
    """Steps of dk from kmin, as far as kmax or the Nyquist frequency, in h/Mpc."""
    dk, kmax = settings.dk or 4 * np.pi / max(box.size), settings.kmax or box.nyquist
    if kmax > box.nyquist * (1 + _TIE):
        raise InputError(
            f"kmax = {kmax:g} h/Mpc is above the mesh's Nyquist frequency, {box.nyquist:.4g}. Lower it, or "
            f"give an nmesh of at least {np.ceil(kmax * max(box.size) / np.pi):.0f}."
        )
    count = np.floor((kmax * (1 + _TIE) - settings.kmin) / dk)
    if not 1 <= count <= _MOST_BINS:
        raise InputError(
            f"Steps of {dk:.4g} from k = {settings.kmin:g} to {kmax:.4g} h/Mpc make {max(count, 0):,.0f} "
            f"bins. Change dk, kmin or kmax to make between 1 and {_MOST_BINS:,}."
        )
    return settings.kmin + dk * np.arange(int(count) + 1)


class Bins:
    """The modes of a box between `edges`. Inside, axes are the stored ones and the last edge is the unit."""

    def __init__(self, box: Box, settings: PowerSettings, edges: Floats | None = None) -> None:
        self.edges = bin_edges(box, settings) if edges is None else edges
        self.steps = 2 * np.pi / box.stored(box.size) / self.edges[-1]
        self._nmesh = box.stored(box.nmesh)
        self._highest = np.minimum((1 + _TIE) / self.steps, (self._nmesh - 1) // 2).astype(int)
        self._exponent = -2 * ASSIGNMENT_ORDERS[settings.assignment] * settings.compensation
        nudge = 1 - _TIE if settings.closed == "left" else 1 + _TIE
        self._limits = np.append((self.edges / self.edges[-1] * nudge) ** 2, np.inf)
        if not settings.zero_mode:
            self._limits[0] = max(self._limits[0], 1e-200)
        self.planes = int(self._highest[2]) + 1

    def numbers(self, axis: int) -> Ints:
        """The mode numbers -m to m that some bin needs."""
        return np.arange(-self._highest[axis], self._highest[axis] + 1)

    def wavenumbers(self, axis: int) -> Floats:
        return self.numbers(axis) * self.steps[axis]

    def kept(self, plane: int, axis: int) -> slice:
        """The part of `numbers(axis)` that is needed in one plane of kz."""
        radius = max(1 + 4 * _TIE - (plane * self.steps[2]) ** 2, 0) ** 0.5
        highest = int(self._highest[axis])
        reach = min(int(radius / self.steps[axis]), highest)
        return slice(highest - reach, highest + reach + 1)

    @property
    def stored_modes(self) -> float:
        """About how many modes the planes hold."""
        return 2 / 3 * float(np.prod(2.0 * self._highest[:2] + 1)) * self.planes

    @cached_property
    def _tables(self) -> list[Floats]:
        """For each axis, k^2 and the squared compensation 1 / sinc(k H / 2)^(2 order)."""
        return [
            np.stack([self.wavenumbers(axis) ** 2, np.sinc(self.numbers(axis) / nmesh) ** self._exponent])
            for axis, nmesh in enumerate(self._nmesh)
        ]

    def _plane_tables(self, plane: int) -> tuple[Floats, Floats]:
        """The tables for kx >= 0, and for (ky, kz). A plane with kz > 0 stands for its mirror image too."""
        x, y, z = self._tables
        square, compensation = z[:, self.planes - 1 + plane]
        yz = y[:, self.kept(plane, 1)].copy()
        yz[0] += square
        yz[1] *= compensation * (2 if plane else 1)
        return x[:, self._highest[0] : self.kept(plane, 0).stop].copy(), yz

    @cached_property
    def shells(self) -> tuple[Ints, Floats]:
        """The number of modes in each bin, counting k and -k, and their mean k in h/Mpc (NaN if none)."""
        sums = np.zeros((2, 2, len(self._limits)))
        for plane in range(self.planes):
            x, yz = self._plane_tables(plane)
            _count(x[0], yz[0], self._limits, sums[min(plane, 1)])
        modes, total = (sums[0] + 2 * sums[1])[:, 1:-1]
        return modes.astype(np.int64), self.edges[-1] * total / np.where(modes > 0, modes, np.nan)

    def sum(self, plane: int, first: Any, second: Any, n: int) -> Floats:
        """Over each bin's modes in one plane, the compensated Re(first conj(second)) / k^n."""
        sums = np.zeros(len(self._limits))
        _sum(first, second, *self._plane_tables(plane), self._limits, n, sums)
        return sums[1:-1]
