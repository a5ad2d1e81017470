"""Lognormal density in redshift space, on the cells of a survey."""

from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np
from scipy.fft import ifft, irfft
from scipy.ndimage import maximum_filter
from threadpoolctl import ThreadpoolController

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel
from evensky.mocks.grid import Grid
from evensky.mocks.lognormal import Amplitudes, directions

# Modes longer than the box's shortest side come from a lattice this much finer than its longest side needs.
# A periodic box alone would misplace the power that f_NL adds there.
_LATTICE_REFINEMENT = 2.5
_HANDOVER = 1.3

_thread_pools = cache(ThreadpoolController)


class DensityField:
    """Draws exp(g - variance / 2) for the Gaussian field g that `lognormal` describes.

    mu^2 - 1/3 is taken along each cell's own line of sight, by differencing a potential twice.
    `factors` (shell, 3) holds s, t and q in shells of distance that are `shell_width` Mpc/h thick.
    """

    def __init__(self, grid: Grid, amplitudes: Amplitudes, factors: Floats, shell_width: float) -> None:
        self.grid, self.factors, self.shell_width = grid, factors, shell_width
        self._rows = _needed_rows(grid)
        sides = grid.cell * np.array(grid.shape)
        handover = _HANDOVER * 2 * np.pi / sides.min()
        spacing = 2 * np.pi / (_LATTICE_REFINEMENT * sides.max())

        k = amplitudes.k
        response, diagonal, off_diagonal = _stencil_moments(k * grid.cell)
        tables = [amplitudes.density, -amplitudes.tide / response]
        if factors[:, 1].any():
            tables.append(amplitudes.potential)
        share = np.exp(-((k / handover) ** 4))
        self._box_modes, self._box_amplitudes = _box_modes(grid, k, np.array(tables) * np.sqrt(1 - share))
        self._waves, self._long_amplitudes = _long_modes(
            grid, k, np.array(tables) * np.sqrt(share), spacing, 1.5 * handover
        )

        density, potential = amplitudes.density, amplitudes.potential
        products = [density**2, 2 * density * potential, potential**2]
        products += [tables[1] ** 2 * diagonal, tables[1] ** 2 * off_diagonal]
        self._variances = np.trapezoid(np.array(products) * k**2 * (k > spacing / 2), k) / (2 * np.pi**2)

    def cumulative_count(self, mean_count: Floats, rng: np.random.Generator, threads: int = 1) -> Floats:
        """The running sum, over the grid's cells, of the density times the shell's mean count per cell."""
        density, tide, *potential = self._gaussian_fields(rng, threads)
        return _accumulate(
            self.grid.cells,
            self.grid.origin / self.shell_width,
            self.grid.cell / self.shell_width,
            density,
            potential[0] if potential else density,
            tide,
            self.factors,
            self._variances,
            mean_count,
        )

    def _gaussian_fields(self, rng: np.random.Generator, threads: int) -> list[Floats]:
        box_noise = _white_noise(self._box_modes.shape, rng)
        long_noise = _white_noise(self._long_amplitudes.shape[1:], rng)

        def field(box: Floats, long: Floats) -> Floats:
            return self._transform(box * box_noise, long * long_noise)

        # BLAS on one thread rounds alike on any number of cores.
        with _thread_pools().limit(limits=1, user_api="blas"), ThreadPoolExecutor(threads) as pool:
            return list(pool.map(field, self._box_amplitudes, self._long_amplitudes))

    def _transform(self, box: np.ndarray, long: np.ndarray) -> Floats:
        """The sum of both sets of modes, in the rows that are needed. A slab at a time stays in the cache."""
        nx, ny, nz = self.grid.shape
        modes = np.zeros((nx, ny, nz // 2 + 1), np.complex64)
        modes.reshape(-1)[self._box_modes] = box
        modes = ifft(modes, axis=0, norm="forward", overwrite_x=True)
        along_x, along_y, along_z = self._waves
        planes = np.tensordot(along_x, long, axes=1)
        field = modes.view(np.float32)
        for slab, rows in self._rows:
            lines = ifft(modes[slab], axis=0, norm="forward", overwrite_x=True)[rows]
            smooth = (along_y[rows] @ planes[slab]).view(np.float32) @ along_z
            field[slab, rows, :nz] = irfft(lines, nz, norm="forward") + smooth
        return field


def _white_noise(shape: tuple[int, ...], rng: np.random.Generator) -> np.ndarray:
    """Complex numbers with standard normal parts. In single precision, Box-Muller is twice NumPy's speed."""
    radius = np.sqrt(-2 * np.log(1 - rng.random(shape, dtype=np.float32)))
    angle = rng.random(shape, dtype=np.float32) * np.float32(2 * np.pi)
    noise = np.empty(shape, np.complex64)
    noise.real, noise.imag = radius * np.cos(angle), radius * np.sin(angle)
    return noise


def _needed_rows(grid: Grid) -> list[tuple[int, slice]]:
    """For each slab, the rows that hold a cell of the survey or one of its neighbours."""
    needed = np.zeros(grid.shape[:2], dtype=bool)
    needed[grid.cells[:, 0], grid.cells[:, 1]] = True
    rows = map(np.flatnonzero, maximum_filter(needed, 3))
    return [(slab, slice(used[0], used[-1] + 1)) for slab, used in enumerate(rows) if len(used)]


def _stencil_moments(phase: Floats) -> tuple[Floats, Floats, Floats]:
    """Shell averages for second differences: their response to the tide, and their two kinds of variance."""
    unit = directions()[..., None]
    x, y, z = second = 2 - 2 * np.cos(unit * phase)
    mixed = np.sin(unit * phase) * np.sin(np.roll(unit, 1, axis=0) * phase)
    overlap = (second * (unit**2 - 1 / 3) + 2 * mixed * unit * np.roll(unit, 1, axis=0)).sum(axis=0)
    diagonal = ((x - y) ** 2 + (y - z) ** 2 + (z - x) ** 2) / 6
    return 1.5 * overlap.mean(axis=0), diagonal.mean(axis=0), (mixed**2).mean(axis=(0, 1))


def _box_modes(grid: Grid, k: Floats, tables: Floats) -> tuple[Ints, Floats]:
    """Flat indices of the modes below the Nyquist frequency, and their amplitudes (field, mode)."""
    nx, ny, nz = grid.shape
    x, y, z = np.fft.fftfreq(nx), np.fft.fftfreq(ny), np.fft.rfftfreq(nz)
    squared = (x[:, None, None] ** 2 + y[:, None] ** 2 + z**2).reshape(-1)
    modes = np.flatnonzero((squared > 0) & (squared < 0.25))
    length = 2 * np.pi / grid.cell * np.sqrt(squared[modes])
    # The transform pairs each mode with its conjugate, except at k_z = 0, where it drops the imaginary part.
    scale = np.where(modes % len(z), np.sqrt(0.5), 1.0) / np.sqrt(nx * ny * nz * grid.cell**3)
    return modes, np.array([np.interp(length, k, table) * scale for table in tables], np.float32)


def _long_modes(
    grid: Grid, k: Floats, tables: Floats, spacing: float, largest: float
) -> tuple[tuple[np.ndarray, np.ndarray, Floats], Floats]:
    """Plane waves along each axis, and amplitudes (field, mode, mode, mode) on half a lattice."""
    z = spacing * (np.arange(np.ceil(largest / spacing)) + 0.5)
    x = np.concatenate([-z[::-1], z])
    length = np.sqrt(x[:, None, None] ** 2 + x[:, None] ** 2 + z**2)
    scale = np.sqrt(2 * (spacing / (2 * np.pi)) ** 3)
    along_x, along_y, along_z = (
        np.exp(1j * np.outer(grid.cell * np.arange(size), modes)).astype(np.complex64)
        for size, modes in zip(grid.shape, (x, x, z), strict=True)
    )
    # As pairs of real numbers, so that one real product gives the real part of the sum.
    real_z = np.ascontiguousarray(along_z.conj().view(np.float32).T)
    amplitudes = np.array([np.interp(length, k, table, right=0) * scale for table in tables], np.float32)
    return (along_x, along_y, real_z), amplitudes


@kernel(error_model="numpy")
def _accumulate(
    cells: Ints,
    origin: Floats,
    step: float,
    density: Floats,
    potential: Floats,
    tide: Floats,
    factors: Floats,
    variances: Floats,
    mean_count: Floats,
) -> Floats:
    """Lengths are in shell widths, so that the whole part of a distance is its shell."""
    cumulative = np.empty(len(cells))
    total = 0.0
    for row in range(len(cells)):
        i, j, k = cells[row, 0], cells[row, 1], cells[row, 2]
        x, y, z = origin[0] + step * i, origin[1] + step * j, origin[2] + step * k
        squared = x * x + y * y + z * z + 1e-12
        shell = int(np.sqrt(squared))
        inverse = 1 / squared
        xx, yy, zz = x * x * inverse - 1 / 3, y * y * inverse - 1 / 3, z * z * inverse - 1 / 3
        centre = 2 * tide[i, j, k]
        dxy = tide[i + 1, j + 1, k] - tide[i + 1, j - 1, k] - tide[i - 1, j + 1, k] + tide[i - 1, j - 1, k]
        dyz = tide[i, j + 1, k + 1] - tide[i, j + 1, k - 1] - tide[i, j - 1, k + 1] + tide[i, j - 1, k - 1]
        dxz = tide[i + 1, j, k + 1] - tide[i + 1, j, k - 1] - tide[i - 1, j, k + 1] + tide[i - 1, j, k - 1]
        along_sight = (
            xx * (tide[i + 1, j, k] + tide[i - 1, j, k] - centre)
            + yy * (tide[i, j + 1, k] + tide[i, j - 1, k] - centre)
            + zz * (tide[i, j, k + 1] + tide[i, j, k - 1] - centre)
            + (x * y * dxy + y * z * dyz + x * z * dxz) * inverse / 2
        )
        s, t, q = factors[shell, 0], factors[shell, 1], factors[shell, 2]
        diagonal = xx * xx + yy * yy + zz * zz
        variance = s * s * variances[0] + s * t * variances[1] + t * t * variances[2]
        variance += q * q * (diagonal * variances[3] + (4 / 3 - 2 * diagonal) * variances[4])
        gaussian = s * density[i, j, k] + t * potential[i, j, k] + q * along_sight
        total += mean_count[shell] * np.exp(gaussian - variance / 2)
        cumulative[row] = total
    return cumulative
