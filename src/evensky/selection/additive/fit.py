"""The Poisson fit of the additive model."""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import expit
from threadpoolctl import threadpool_limits

from evensky.arrays import Floats, Ints
from evensky.progress import Progress
from evensky.resources import require_memory
from evensky.selection.additive.basis import Basis, basis_for
from evensky.selection.additive.scales import ScaleSums, scale_sums
from evensky.selection.additive.shrinkage import Shrinkage
from evensky.selection.data import FitData
from evensky.selection.model import SelectionModel, by_page
from evensky.selection.network import SOFTPLUS_ONE

_MOST_PASSES = 12
_LARGEST_STEP = 2.0
_LOWEST = -15.0
_NOISE_ROUNDS = 5
_SETTLED = 0.04
"""The change in the linear predictor below which another pass gains nothing, being of second order."""


@dataclass(frozen=True)
class AdditiveModel(SelectionModel):
    """scale x softplus(basis(templates) . coefficients + intercept). `Basis` explains the first arrays."""

    knots: Floats
    curves: Floats
    margins: Floats
    coefficients: Floats
    """One for each column of the basis, then the intercept."""
    errors: Floats
    """Independent one-sigma changes to the coefficients: (coefficient, mode)."""
    scale: float

    def uncertainty(self, templates: Floats, *, threads: int | None = None) -> Floats:
        def deviation(page: Floats) -> Floats:
            linear = self._combination(np.column_stack([self.coefficients, self.errors]), page)
            best = np.maximum(linear[:, 0], _LOWEST)
            return np.linalg.norm(linear[:, 1:], axis=1) * expit(best) / np.logaddexp(0, best)

        return self._by_page(deviation, templates, threads)

    def _combination(self, coefficients: Floats, templates: Floats) -> Floats:
        basis = Basis(self.knots, self.curves, self.margins)
        return basis.combination(coefficients[:-1], templates) + coefficients[-1]

    def _selection(self, templates: Floats) -> Floats:
        return self.scale * np.logaddexp(0, self._combination(self.coefficients, templates))


def _likelihood(sums: ScaleSums, variances: Floats) -> tuple[Floats, Floats, Floats]:
    """Precision and score of the coefficients, and the map from their posterior covariance to leverage.

    The estimate is that of plain Poisson regression, in which all scales count alike, since templates are
    often unreliable on small scales. Only its covariance, a sandwich, knows of the clustering.
    """
    total = sums.products.sum(axis=0)[:-1]
    noise = np.tensordot(variances, sums.products[:, :-1, :-1], 1)
    noise[np.diag_indices_from(noise)] += 1e-9 * noise.diagonal().max()
    weighting = cho_solve(cho_factor(noise), total[:, :-1]).T
    precision = weighting @ total[:, :-1]
    return (precision + precision.T) / 2, weighting @ total[:, -1], weighting


def _solve(sums: ScaleSums, shrinkage: Shrinkage, variances: Floats | None) -> tuple[Floats, Floats, Floats]:
    """Alternate between the terms' priors and the noise. Gives coefficients, covariance and noise."""
    if variances is None:
        variances = np.full(
            len(sums.freedom), max(sums.products[:, -1, -1].sum() / sums.freedom.sum(), 1e-12)
        )
    for _ in range(_NOISE_ROUNDS):
        precision, score, weighting = _likelihood(sums, variances)
        shrinkage.improve(precision, score)
        covariance = shrinkage.covariance(precision)
        coefficients = covariance @ score
        variances, before = sums.residual_variances(coefficients, covariance @ weighting), variances
        if np.allclose(variances, before, rtol=0.1):
            break
    return coefficients, covariance, variances


def _error_modes(covariance: Floats, sums: ScaleSums) -> Floats:
    """A square root of the covariance, without the modes that hardly move the pixels."""
    used = np.flatnonzero(covariance.diagonal())
    variances, axes = np.linalg.eigh(covariance[np.ix_(used, used)])
    modes = np.zeros((len(covariance), len(used)))
    modes[used] = axes * np.sqrt(np.abs(variances))
    effects, rotation = np.linalg.eigh(modes.T @ sums.products[:, :-1, :-1].sum(axis=0) @ modes)
    return modes @ rotation[:, np.cumsum(effects) > 0.005 * effects.sum()]


def _working_sums(data: FitData, basis: Basis, keys: Ints, linear: Floats, threads: int) -> ScaleSums:
    """The least-squares problem that approximates the Poisson fit near the linear predictor `linear`."""
    linear, flat = np.maximum(linear, _LOWEST), data.density * data.exposure
    relative, slope = np.logaddexp(0, linear), expit(linear)
    weights, response = flat * slope**2 / relative, linear + (data.count / flat - relative) / slope
    order = np.argsort(keys, kind="stable")

    def page(part: slice) -> tuple[Floats, Floats]:
        rows = order[part]
        columns = basis.design(data.templates[rows], spare_columns=1)
        columns[:, -1] = response[rows]
        return weights[rows], columns

    return scale_sums(keys[order], page, threads)


@threadpool_limits.wrap(limits=1)  # pages are threaded instead, which keeps the result independent of threads
def additive_model(data: FitData, keys: Ints, threads: int, progress: Progress) -> AdditiveModel:
    """Fit by iteratively reweighted least squares. Pixels whose `keys` share leading bits are neighbours."""
    basis = basis_for(data.templates)
    require_memory(
        8.0 * basis.size**2 * (50 + 12 * threads), "The additive fit", "Use fewer templates or threads."
    )
    shrinkage, variances, linear = Shrinkage(basis.terms()), None, np.full(len(keys), SOFTPLUS_ONE)
    for number in range(_MOST_PASSES):
        progress("Fitting", number, max(3, number + 1))
        sums = _working_sums(data, basis, keys, linear, threads)
        coefficients, covariance, variances = _solve(sums, shrinkage, variances)
        intercept = float(sums.means[-1] - sums.means[:-1] @ coefficients)
        fitted = intercept + by_page(partial(basis.combination, coefficients), data.templates, threads)
        step = np.clip(fitted - linear, -_LARGEST_STEP, _LARGEST_STEP)
        linear += step
        if np.average(step**4, weights=data.count) ** 0.25 < _SETTLED:
            break
    progress("Fitting", 1, 1)
    modes = _error_modes(covariance, sums)
    return AdditiveModel(
        data.names,
        data.limits,
        basis.knots,
        basis.curves,
        basis.margins,
        coefficients=np.append(coefficients, intercept),
        errors=np.vstack([modes, -sums.means[:-1] @ modes]),
        scale=float(data.count.sum() / (data.exposure @ np.logaddexp(0, fitted))),
    )
