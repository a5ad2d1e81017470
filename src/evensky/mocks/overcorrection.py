"""The power that cleaning removes from the monopole, and how to put it back.

A fit to the counts cannot tell clustering from shot noise, so cleaning acts on their sum T = P_0 + N:

    cleaned T = (1 - share) x mixing . true T + offset.

The loss thus grows with the true power, and includes a constant, which for a sparse sample is the larger
part. `mixing` is computed, and says how the loss changes with the spectrum. `share` and `offset` are whatever
else the mocks lose. They come from means: a line through their own spectra would take noise for a slope.
"""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError

_SIGNIFICANT = 3.0
_MIXING_PENALTY = 0.03
"""A bin may borrow from another if that gains this much accuracy, as a share of T, for each unit borrowed."""


@dataclass(frozen=True, eq=False)
class Loss:
    """The `share` of each bin's P_0 + N that is removed, and its standard `error`."""

    share: Floats
    error: Floats


def paired_loss(truth: Floats, treated: Floats) -> Loss:
    """The loss between values of P_0 + N (mock, bin) of the same mocks, without a treatment and with it.

    Whatever a pair has in common cancels, so both should have the same objects and the same randoms.
    """
    if truth.shape != treated.shape or truth.ndim != 2 or len(truth) < 2:
        raise InputError(
            "A loss needs two arrays (mock, bin) of the same two or more mocks, and these have shapes "
            f"{truth.shape} and {treated.shape}."
        )
    mean = truth.mean(axis=0)
    share = 1 - treated.mean(axis=0) / mean
    return Loss(share, np.std(treated - (1 - share) * truth, axis=0, ddof=1) / mean / np.sqrt(len(truth)))


def mixing_matrix(totals: Floats, losses: Floats) -> Floats:
    """The matrix that takes each of some `totals` (spectrum, bin) to itself less its `losses`.

    A few spectra do not fix a matrix, so it is the one nearest to the diagonal that suits the first.
    """
    scale = totals[0]
    relative, kept = totals / scale, (totals - losses) / scale
    damped = relative @ relative.T + _MIXING_PENALTY**2 * np.eye(len(totals))
    change = (kept - relative * kept[0]).T @ np.linalg.solve(damped, relative)
    return scale[:, None] * (np.diag(kept[0]) + change) / scale


@dataclass(frozen=True, eq=False)
class Response:
    """treated T = `matrix` . true T + `offset`."""

    matrix: Floats
    offset: Floats

    def corrected(self, treated: Floats) -> Floats:
        """The true totals (..., bin) behind treated ones."""
        return np.linalg.solve(self.matrix, (treated - self.offset).T).T

    def corrected_covariance(self, covariance: Floats) -> Floats:
        return np.linalg.solve(self.matrix, np.linalg.solve(self.matrix, covariance).T)


def calibrated_response(mixing: Floats, truth: Floats, treated: Floats) -> Response:
    """The response that takes the mean of the mocks' `truth` (mock, bin) to that of their `treated` totals.

    What they lose beyond the `mixing` scales with the power where it is significant. Elsewhere it may be
    their noise, which a stronger spectrum must not magnify, and it goes to the offset.
    """
    further = paired_loss(truth @ mixing.T, treated)
    excess = np.maximum(further.share**2 - (_SIGNIFICANT * further.error) ** 2, 0)
    share = np.divide(excess, further.share, out=np.zeros_like(excess), where=excess > 0)
    matrix = (1 - share[:, None]) * mixing
    return Response(matrix, treated.mean(axis=0) - matrix @ truth.mean(axis=0))


def treated_covariance(response: Response, truth: Floats, treated: Floats) -> Floats:
    """The treated mocks' sample covariance, plus the error of a `response` that was measured on so few."""
    return np.atleast_2d(np.cov(treated.T) + np.cov((treated - truth @ response.matrix.T).T) / len(truth))
