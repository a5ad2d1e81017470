"""The monopole that is lost when fixed functions are regressed out of a survey, for any true spectrum.

Scaling the randoms to the data removes a constant, giving them the data's redshifts removes every function
of distance, and deprojection removes functions of the templates. With such functions f_a made orthonormal
under the completeness c, the contrast loses sum_a f_a (sum c f_a delta). In cells x and y, a bin then loses

    sum_xy xi(x, y) sum_a [2 w (M U)_a - (V U^T M U)_a](x) V_a(y) / A,

and sum_a U_a^T M U_a / sum (w^2 / c) of the shot noise. Here w is the whole weight, U = w f, V = c f, and
M(x, y) is the bin's mean of j_0(k |x - y|). Nothing is drawn at random, so this has no noise of mocks.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag

from evensky.arrays import Floats, Ints
from evensky.power import Spectrum
from evensky.power.convolution import MODEL_ELLS, band_correlations, shell_averages

_CELLS = 3000
_SEPARATIONS = 400
_BLOCK_ROWS = 128
_HIGHEST_BIN, _HIGHEST_BAND = 2.0, np.pi
"""In units of one over the cell's side."""


@dataclass(frozen=True, eq=False)
class Tracers:
    """Points that trace one separately fitted sample, with weights that sum to those of its objects."""

    positions: Floats
    completeness: Floats
    weight: Floats
    """The completeness times the FKP weight."""
    functions: Floats
    """What is deprojected: (point, function)."""


@dataclass(frozen=True, eq=False)
class Removed:
    """What each bin loses: `signal` (bin, model ell, band) times a model, and a share of the shot `noise`."""

    signal: Floats
    noise: Floats


@dataclass(frozen=True, eq=False)
class RemovedModes:
    """Each loss comes on top of the one before. Only the first `bins` are resolved, and the rest are zero."""

    bins: int
    global_noise: Floats
    """The global constraint's loss of signal is in the window matrix already."""
    radial: Removed
    angular: Removed


def removed_modes(
    samples: Sequence[Tracers], spectrum: Spectrum, model_edges: Floats, *, radial: bool = True
) -> RemovedModes:
    """The losses of a spectrum's monopole, for a model in bands. `radial` is that integral constraint."""
    positions = np.concatenate([sample.positions for sample in samples])
    side, cell = _cells(positions)
    completeness, weight = (
        np.concatenate([getattr(s, n) for s in samples]) for n in ("completeness", "weight")
    )
    summing = [sparse.csc_array((w, cell, np.arange(len(cell) + 1))) for w in (weight, completeness)]
    cell_weight = summing[0].sum(axis=1)
    centres = summing[0] @ positions / cell_weight[:, None]
    sums, sets = _function_sums(samples, summing, side / 2 if radial else np.inf)

    bins = int(np.sum(spectrum.k * side < _HIGHEST_BIN))
    separation = np.linspace(0, 1.001 * np.linalg.norm(np.ptp(centres, axis=0)) + side, _SEPARATIONS)
    kernels = _bin_kernels(spectrum, bins, separation, side)
    smoothed = _smoothed(kernels, centres, separation[1], sums[0])
    gram = sums[0].T @ smoothed
    left = [(2 * cell_weight[:, None] * smoothed - (sums[1] * own) @ gram) * own for own in sets]
    pairs = _pair_sums(np.concatenate(np.diff(left, axis=0)), sums[1], centres, separation[1])

    signal, noise = (
        np.zeros((2, len(spectrum.k), len(MODEL_ELLS), len(model_edges) - 1)),
        np.zeros((3, len(spectrum.k))),
    )
    for ell, counted in zip((0, 2), pairs, strict=True):
        bands = band_correlations(ell, model_edges, np.maximum(separation, separation[1] / 4))
        bands *= _unsmoothing(model_edges[1:], side) * (model_edges[1:] * side < _HIGHEST_BAND)
        signal[:, :bins, ell // 2] = (counted @ bands).reshape(2, bins, bands.shape[1]) / spectrum.norm
    noise[:, :bins] = sets @ np.einsum("iaa->ai", gram) / np.sum(weight**2 / completeness)
    return RemovedModes(bins, noise[0], *map(Removed, signal, np.diff(noise, axis=0)))


def _cells(positions: Floats) -> tuple[float, Ints]:
    """The side of cubes of which about `_CELLS` are occupied, and each point's cube."""
    offsets = positions - positions.min(axis=0)
    side, wanted = offsets.max() / 16, min(_CELLS, len(positions) / 10)
    for _ in range(4):
        keys = (offsets // side).astype(np.int64) @ 2 ** np.array([40, 20, 0])
        cell, used = np.unique(keys, return_inverse=True)[1], side
        side *= ((cell.max() + 1) / wanted) ** 0.36
    return float(used), cell


def _function_sums(
    samples: Sequence[Tracers], summing: list[sparse.csc_array], depth: float
) -> tuple[Floats, Floats]:
    """U and V (2, cell, function), and which functions (3, function) the three removals each take."""
    total = sum(sample.completeness.sum() for sample in samples)
    sums, kinds, start = [np.array([each.sum(axis=1)[:, None] for each in summing]) / np.sqrt(total)], [0], 0
    for sample in samples:
        own = [each[:, start : start + len(sample.weight)] for each in summing]
        start += len(sample.weight)
        shells = np.unique(np.linalg.norm(sample.positions, axis=1) // depth, return_inverse=True)[1]
        inside = sparse.csr_array((np.ones(len(shells)), shells, np.arange(len(shells) + 1)))
        counts = np.bincount(shells, sample.completeness)
        weighted = sample.functions * sample.completeness[:, None]
        means = inside.T @ weighted / counts[:, None]
        variances, axes = np.linalg.eigh(sample.functions.T @ weighted - means.T * counts @ means)
        useful = variances > 1e-9 * counts.sum()
        radial = np.array([(each @ inside).toarray() for each in own])
        angular = np.array([each @ sample.functions for each in own]) - radial @ means
        scaling = block_diag(np.diag(counts**-0.5), axes[:, useful] / np.sqrt(variances[useful]))
        sums.append(np.concatenate([radial, angular], axis=2) @ scaling)
        kinds += [1] * len(counts) + [2] * int(useful.sum())
    kind = np.array(kinds)
    return np.concatenate(sums, axis=2), np.array([kind == 0, kind == 1, kind > 0], dtype=float)


def _unsmoothing(k: Floats, side: float) -> Floats:
    """Undoes the power that is lost by lumping points into cubes."""
    return np.exp(np.minimum(k * side, _HIGHEST_BAND) ** 2 / 12)


def _bin_kernels(spectrum: Spectrum, bins: int, separation: Floats, side: float) -> Floats:
    """M (bin, separation)."""
    k, shares = shell_averages(spectrum.edges[: max(bins, 1)], spectrum.settings, separation[-1])
    return (shares * _unsmoothing(k, side) @ np.sinc(np.outer(k, separation) / np.pi))[:bins]


def _blocks(centres: Floats) -> list[slice]:
    return [slice(start, start + _BLOCK_ROWS) for start in range(0, len(centres), _BLOCK_ROWS)]


def _pairs(centres: Floats, rows: slice, step: float) -> tuple[Ints, Floats]:
    """For some cells and all others: the separation in steps, and L_2 of its angle to the line of sight."""
    squares = np.sum(centres**2, axis=1)
    total, products = squares[rows, None] + squares, 2 * centres[rows] @ centres.T
    apart = np.maximum(total - products, 1e-6)
    mu_squared = (squares[rows, None] - squares) ** 2 / (apart * np.maximum(total + products, 1e-6))
    return np.rint(np.sqrt(apart) / step).astype(np.intp), 1.5 * mu_squared - 0.5


def _smoothed(kernels: Floats, centres: Floats, step: float, values: Floats) -> Floats:
    """M U (bin, cell, function)."""
    result = np.empty((len(kernels), *values.shape))
    for rows in _blocks(centres):
        result[:, rows] = kernels.take(_pairs(centres, rows, step)[0], axis=1) @ values
    return result


def _pair_sums(left: Floats, right: Floats, centres: Floats, step: float) -> Floats:
    """The sums of left_a(x) right_a(y) L_ell by separation: (ell of 0 and 2, first axis of left, step)."""
    result = np.zeros((2, len(left), _SEPARATIONS))
    for rows in _blocks(centres):
        steps, legendre = (values.ravel() for values in _pairs(centres, rows, step))
        for index, each in enumerate(left):
            products = (each[rows] @ right.T).ravel()
            result[:, index] += [np.bincount(steps, w, _SEPARATIONS) for w in (products, products * legendre)]
    return result
