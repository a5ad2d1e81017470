"""The standard eBOSS fit (Bautista et al. 2018): a linear model that flattens binned trends."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.selection.data import FitData, checked_data
from evensky.selection.model import LinearModel, design_matrix

BINS = 20
TRIMMED_PERCENT = 0.25


def _central(values: Floats, objects: Floats) -> Bools:
    """The pixels inside the objects' 0.25th to 99.75th percentiles of every template."""
    percents = [TRIMMED_PERCENT, 100 - TRIMMED_PERCENT]
    low, high = np.percentile(values, percents, axis=0, weights=objects, method="inverted_cdf")
    return np.all((values >= low) & (values <= high), axis=1)


def _membership(values: Floats) -> sparse.csr_array:
    """The matrix that sums pixels into BINS equal-width bins of each template."""
    span = np.ptp(values, axis=0)
    position = (values - values.min(axis=0)) / np.where(span > 0, span, 1)
    bins = np.minimum((BINS * position).astype(int), BINS - 1) + BINS * np.arange(values.shape[1])
    pixels = np.repeat(np.arange(len(values)), values.shape[1])
    return sparse.csr_array(
        (np.ones(bins.size), (bins.ravel(), pixels)), (BINS * values.shape[1], len(values))
    )


def binned_model(
    data: FitData, watched: Floats | None = None, *, exposure_is_randoms: bool = False
) -> LinearModel:
    """The linear m(x) that minimises sum_b (F sum_b(count / m) / R_b - 1)^2 / sigma_b^2 over all trends.

    R_b and D_b are the exposure and count in a bin, F = sum R / sum D and sigma_b = F sqrt(D_b) / R_b. The
    `watched` templates have trends in the sum but no coefficient. If the exposure is a weighted count of
    randoms, their shot noise is added to sigma_b.
    """
    from scipy.optimize import least_squares

    values = data.templates if watched is None else np.column_stack([data.templates, watched])
    kept = _central(values, data.count)
    count, exposure, design = (
        data.count[kept],
        data.exposure[kept],
        design_matrix(data.templates[kept], data.limits),
    )
    if not count.any():
        raise InputError("No object is left once the templates' outliers are trimmed. Use another method.")
    membership = _membership(values[kept])
    membership = membership[membership @ count > 0]
    density = count.sum() / exposure.sum()
    observed, exposed = membership @ count, membership @ exposure
    error = np.sqrt(observed + exposure_is_randoms * observed**2 / exposed)

    def residuals(coefficients: Floats) -> Floats:
        return (membership @ (count / (design @ coefficients)) - density * exposed) / error

    def jacobian(coefficients: Floats) -> Floats:
        return -(membership @ (design * (count / (design @ coefficients) ** 2)[:, None])) / error[:, None]

    flat = np.eye(design.shape[1])[0]
    coefficients = least_squares(residuals, flat, jacobian).x
    return LinearModel(data.names, data.limits, coefficients, softplus=False, scale=density)


def standard_model(
    templates: Floats,
    objects: Floats,
    randoms: Floats,
    *,
    watched: Floats | None = None,
    names: Sequence[str] | None = None,
) -> LinearModel:
    """The standard fit as eBOSS ran it, on the weighted counts of objects and randoms in each pixel."""
    data = checked_data(templates, objects, randoms, names)
    return binned_model(data, None if watched is None else watched[randoms > 0], exposure_is_randoms=True)
