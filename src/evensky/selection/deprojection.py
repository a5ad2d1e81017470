"""A last, unshrunk correction to the weights, for measuring the largest scales.

The best weights leave in any trend that is too faint to detect. It hardly matters pixel by pixel, but it can
rival the true power in the first bins, by an amount that no mock knows. Removing a fixed set of smooth
functions of the templates in full trades that unknown excess for a loss of modes, which mocks can measure.
"""

import numpy as np

from evensky.arrays import Floats
from evensky.selection.additive.basis import CURVES, Basis, basis_for

_PAGE_ROWS = 8192
_PREFERRED_FUNCTIONS, _MOST_FACTORS = 64, 3
_LIMITS = (0.5, 2.0)


def smooth_basis(templates: Floats) -> Basis:
    """Each template and its three smoothest curves, and for each pair up to nine products."""
    full = basis_for(templates)
    curves = np.ascontiguousarray(full.curves[..., : 1 + CURVES[0][1]])
    for factors in range(_MOST_FACTORS, 0, -1):
        basis = Basis(full.knots, curves, np.ascontiguousarray(full.margins[..., :factors]))
        if basis.size <= _PREFERRED_FUNCTIONS:
            break
    return basis


def remaining_trend(templates: Floats, count: Floats, exposure: Floats) -> Floats:
    """The least-squares fit of the `smooth_basis` to count / exposure in each pixel, over its mean.

    `count` has the imaging weights. Dividing them by the result removes these functions from the density.
    """
    templates = np.asarray(templates, np.float64)
    basis, contrast = smooth_basis(templates), count / exposure * exposure.sum() / count.sum() - 1
    pages = [slice(start, start + _PAGE_ROWS) for start in range(0, len(count), _PAGE_ROWS)]
    sums = np.zeros((basis.size + 2, basis.size + 2))
    for rows in pages:
        columns = basis.design(templates[rows], spare_columns=2)
        columns[:, -2], columns[:, -1] = 1, contrast[rows]
        columns *= np.sqrt(exposure[rows, None])
        sums += columns.T @ columns
    # Templates that repeat each other, or take few values, leave some functions redundant.
    coefficients = np.linalg.lstsq(sums[:-1, :-1], sums[:-1, -1], rcond=1e-9)[0]
    trend = np.concatenate([basis.combination(coefficients[:-1], templates[rows]) for rows in pages])
    return np.clip(1 + coefficients[-1] + trend, *_LIMITS)
