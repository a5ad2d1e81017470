"""The line-of-sight moments of a field F: M_n(k) = sum over nodes r of F(r) (k . r / |r|)^n exp(-i k . r).

With (x, y, z) the stored axes, (k . r)^n is a sum of terms (kx x)^a (ky y)^b (kz z)^c, so the transform
factorises. Along z it needs n + 1 transforms of F z^c / r^n, along y one for each (b, c), and along x again
n + 1. Each stage skips the lines that hold no survey or no wanted mode. Only the first stage is stored: the
other two make one plane of constant kz at a time, for the caller to use while it is in the cache.
"""

from collections.abc import Callable
from functools import cache
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel
from evensky.power.bins import Bins
from evensky.power.box import Region
from evensky.power.fft import lines
from evensky.power.field import Mesh
from evensky.power.workers import Result, blocks, in_threads

Modes = NDArray[np.complexfloating[Any, Any]]

_STAGE_BYTES = 550e6
_MOST_PASSES = 8


@kernel(error_model="numpy", fastmath=True)
def _fill_z(field: Floats, across: Floats, z: Floats, nearest: float, out: Floats) -> None:
    """out[row, c] = F z^c / r^n, wrapped. `across` is x^2 + y^2. A node at the observer has no direction."""
    terms, length = out.shape[1], out.shape[2]
    values = np.empty(len(z), out.dtype)
    for row in range(len(field)):
        for j in range(len(z)):
            values[j] = field[row, j]
        for _ in range(terms // 2):
            for j in range(len(z)):
                square = across[row] + z[j] * z[j]
                values[j] = values[j] / square if square > nearest else square - square
        for term in range(terms):
            line = out[row, term]
            for j in range(min(len(z), length)):
                line[j] = values[j]
            for j in range(length, len(z)):
                line[j - length] += values[j]
            for j in range(len(z)):
                values[j] *= z[j]


@kernel(fastmath=True)
def _fill_y(
    stage: Floats, first: int, plane: int, terms: Ints, scale: Floats, y: Floats, out: Floats
) -> None:
    """out[row, term] = scale y^b stage[first + row, plane, c], wrapped. Complex values are real pairs."""
    filled, length = y.shape[1], out.shape[2]
    for row in range(min(len(out), len(stage) - first)):
        for term in range(len(terms)):
            values, powers = stage[first + row, plane, terms[term, 2]], y[terms[term, 1]]
            factor, line = scale[first + row, term], out[row, term]
            for j in range(min(filled, length)):
                line[j] = factor * powers[j] * values[j]
            for j in range(length, filled):
                line[j - length] += factor * powers[j] * values[j]


@kernel(fastmath=True)
def _combine(transformed: Floats, targets: Ints, powers: Ints, k: Floats, out: Floats) -> None:
    """out[row, target] = sum of k^power transformed[row, term], for modes -m to m. Power 0 comes first."""
    negative = k.shape[1] // 2 - 1
    for row in range(len(out)):
        for term in range(len(targets)):
            for side in range(2):
                start, stop = (negative, k.shape[1]) if side else (0, negative)
                values = transformed[row, term, 0 if side else transformed.shape[2] - negative :]
                line, factors = out[row, targets[term], start:stop], k[powers[term], start:stop]
                if powers[term] == 0:
                    for j in range(len(line)):
                        line[j] = values[j]
                else:
                    for j in range(len(line)):
                        line[j] += factors[j] * values[j]


@cache
def _terms(n: int) -> tuple[Ints, Floats]:
    """The exponents (a, b, c) that sum to n, and their multinomial coefficients."""
    exponents = [(a, b, n - a - b) for a in range(n + 1) for b in range(n + 1 - a)]
    return np.array(exponents), np.array([comb(n, a) * comb(n - a, b) for a, b, _ in exponents], float)


def _pair_powers(values: Floats, n: int, dtype: Any) -> Floats:
    """Powers 0 to n, each value twice: once for a real part and once for an imaginary part."""
    return np.repeat(values ** np.arange(n + 1)[:, None], 2, axis=1).astype(dtype)


def stage_size(region: Region, bins: Bins, n: int, itemsize: int) -> tuple[int, float]:
    """How many planes of kz the first stage keeps at a time, and their bytes."""
    plane = 2.0 * itemsize * (n + 1) * region.grids * region.shape[1] * region.shape[2]
    passes = min(np.ceil(plane * bins.planes / _STAGE_BYTES), _MOST_PASSES)
    planes = int(np.ceil(bins.planes / passes))
    return planes, planes * plane


class Moment:
    """M_n of a field, summed over its interlaced grids, with k in units of the last bin edge.

    Every moment of one region carries the same phase, which cancels in their products.
    """

    def __init__(self, field: Mesh, bins: Bins, n: int) -> None:
        self.field, self.bins, self.n = field, bins, n
        self.real = field.values.dtype
        self.complex = np.result_type(self.real, np.complex64)
        region = field.region
        self.nmesh = region.box.stored(region.box.nmesh).tolist()
        nodes = [[region.coordinates(grid, axis) for axis in range(3)] for grid in range(region.grids)]
        unit = max(np.abs(values).max() for values in nodes[0])
        self.nodes = [[values / unit for values in grid] for grid in nodes]
        self.nearest = self.real.type((1e-3 * region.box.cell.min() / unit) ** 2)
        self.terms, coefficients = _terms(n)
        self.x_factors = [coefficients * x[:, None] ** self.terms[:, 0] for x, _, _ in self.nodes]
        self.y_powers = [_pair_powers(y, n, self.real) for _, y, _ in self.nodes]
        self.k_powers = [_pair_powers(bins.wavenumbers(axis), n, self.real) for axis in (0, 1)]
        self.shifts = [self._shift(bins.numbers(axis), axis) for axis in (0, 1)]

    def _shift(self, numbers: Any, axis: int) -> Modes:
        """The phase that moves the second grid back by its half cell."""
        return np.exp(1j * np.pi * np.asarray(numbers) / self.nmesh[axis]).astype(self.complex)

    def map(self, use: Callable[[int, Modes], Result], threads: int) -> list[Result]:
        """use(plane, modes) for each plane of kz >= 0. `modes` is (ky, kx), each from -m to m."""
        grids, depth, width, _ = self.field.values.shape
        size, _ = stage_size(self.field.region, self.bins, self.n, self.real.itemsize)
        stage = np.empty((grids, depth, size, self.n + 1, width), self.complex)
        results = []
        for planes in blocks(self.bins.planes, size):

            def first_stage(job: tuple[int, ...], planes: slice = planes) -> None:
                self._along_z(job[0], job[1], planes, stage[job])

            def finish(plane: int, start: int = planes.start) -> Result:
                return use(plane, self._plane(stage, plane - start, plane))

            in_threads(first_stage, np.ndindex(grids, depth), threads)
            results += in_threads(finish, range(planes.start, planes.stop), threads)
        return results

    def _along_z(self, grid: int, sheet: int, planes: slice, out: Modes) -> None:
        x, y, z = self.nodes[grid]
        values, across = self.field.values[grid, sheet], (x[sheet] ** 2 + y**2).astype(self.real)
        z = z.astype(self.real)
        with lines(len(y), self.n + 1, self.nmesh[2], len(z), self.real) as plan:
            for rows in blocks(len(y), plan.rows):
                _fill_z(values[rows], across[rows], z, self.nearest, plan.source)
                plan.run()
                out[: planes.stop - planes.start, :, rows] = plan.result[
                    : rows.stop - rows.start, :, planes
                ].T

    def _plane(self, stage: Modes, index: int, plane: int) -> Modes:
        kept = [self.bins.kept(plane, axis) for axis in (0, 1)]
        kx, ky = (
            np.ascontiguousarray(powers[:, 2 * part.start : 2 * part.stop])
            for powers, part in zip(self.k_powers, kept, strict=True)
        )
        kz = (plane * self.bins.steps[2]) ** self.terms[:, 2]
        modes, *second = (
            self._along_x(self._along_y(stage[grid], grid, index, kz, ky), kx) for grid in range(len(stage))
        )
        for shifted in second:
            shifted *= self.shifts[0][kept[0]]
            shifted *= (self.shifts[1][kept[1]] * self._shift(plane, 2))[:, None]
            modes += shifted
        return modes

    def _along_y(self, stage: Modes, grid: int, index: int, kz: Floats, ky: Floats) -> Modes:
        """(x, a, ky): every factor but kx^a."""
        out = np.empty((len(stage), self.n + 1, ky.shape[1] // 2), self.complex)
        scale = (self.x_factors[grid] * kz).astype(self.real)
        a, b, _ = np.ascontiguousarray(self.terms.T)
        with lines(len(stage), len(self.terms), self.nmesh[1], stage.shape[-1], self.complex) as plan:
            pairs, source, result, sums = (v.view(self.real) for v in (stage, plan.source, plan.result, out))
            for rows in blocks(len(stage), plan.rows):
                _fill_y(pairs, rows.start, index, self.terms, scale, self.y_powers[grid], source)
                plan.run()
                _combine(result, a, b, ky, sums[rows])
        return out

    def _along_x(self, columns: Modes, kx: Floats) -> Modes:
        depth, terms, width = columns.shape
        length = self.nmesh[0]
        if depth > length:
            columns[: depth - length] += columns[length:]
            columns = columns[:length]
        out = np.empty((width, 1, kx.shape[1] // 2), self.complex)
        targets, powers = np.zeros(terms, int), np.arange(terms)
        with lines(width, terms, length, depth, self.complex) as plan:
            result, sums = plan.result.view(self.real), out.view(self.real)
            for rows in blocks(width, plan.rows):
                plan.source[: rows.stop - rows.start, :, :depth] = columns[:, :, rows].T
                plan.run()
                _combine(result, targets, powers, kx, sums[rows])
        return out[:, 0]
