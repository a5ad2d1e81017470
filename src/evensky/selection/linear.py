"""Linear fits to the pixels, solved exactly."""

import numpy as np
from scipy.special import expit, xlogy

from evensky.arrays import Floats
from evensky.selection.data import FitData
from evensky.selection.model import LinearModel, design_matrix


def _solve(design: Floats, weight: Floats, right: Floats) -> Floats:
    """Normal equations, with the smallest solution where templates repeat one another."""
    return np.linalg.lstsq((design.T * weight) @ design, design.T @ right, rcond=1e-12)[0]


def _poisson_coefficients(design: Floats, count: Floats, exposure: Floats, start: float) -> Floats:
    """Fisher scoring, with the step halved until the loss falls. The loss is convex."""

    def loss(coefficients: Floats) -> float:
        expected = exposure * np.logaddexp(0, design @ coefficients)
        return float(np.sum(expected - xlogy(count, expected)))

    coefficients = np.zeros(design.shape[1])
    coefficients[0] = start
    lowest = loss(coefficients)
    for _ in range(100):
        linear = design @ coefficients
        selection, slope = np.logaddexp(0, linear) + 1e-300, expit(linear)
        step = _solve(design, exposure * slope**2 / selection, (count / selection - exposure) * slope)
        while (new := loss(coefficients + step)) > lowest:
            step /= 2
        coefficients = coefficients + step
        if lowest - new <= 1e-12 * count.sum():
            break
        lowest = new
    return coefficients


def linear_model(data: FitData, *, poisson: bool, scale: float) -> LinearModel:
    """Minimise sum(mu - y ln mu) with a softplus, or sum((mu - y)^2) without; mu = exposure x selection."""
    design, exposure = design_matrix(data.templates, data.limits), data.exposure * scale
    if poisson:
        mean = data.density / scale
        coefficients = _poisson_coefficients(design, data.count, exposure, mean + np.log(-np.expm1(-mean)))
    else:
        coefficients = _solve(design, exposure**2, exposure * data.count)
    return LinearModel(data.names, data.limits, coefficients, softplus=poisson, scale=scale)
