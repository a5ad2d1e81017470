"""Covariances from mocks, and the chi-squared and p-value of a vector against them."""

from dataclasses import dataclass, field

import numpy as np
from scipy.linalg import solve_triangular

from evensky.arrays import Bools, Floats
from evensky.errors import InputError

REDUNDANT = 0.02
"""An entry is redundant when earlier ones explain all but this share of its variance."""
SINGULAR = 1e-13
"""The same share, below which float64 cannot invert the covariance."""


@dataclass(frozen=True)
class Score:
    """A chi-squared over `dof` entries, and the chance of a greater one if nothing is wrong."""

    chi2: float
    dof: int
    p_value: float


def hartlap_factor(mocks: int, entries: int) -> float:
    """(N - 1) / (N - p - 2): a sample covariance times this has an unbiased inverse."""
    require_mocks(mocks + 1, entries)
    return (mocks - 1) / (mocks - entries - 2)


def mocks_needed(entries: int) -> int:
    """The fewest mocks with which each can be scored against the rest."""
    return entries + 4


def require_mocks(mocks: int, entries: int, what: str = "A covariance") -> None:
    """Refuse too few mocks for a covariance of so many entries."""
    if mocks < mocks_needed(entries):
        raise InputError(
            f"{what} of {entries} bins needs at least {mocks_needed(entries)} mocks, and has {mocks}. "
            f"Use more mocks ({max(2 * entries, 100)} would be good), or fewer templates or bins."
        )


def independent_entries(covariance: Floats, tolerance: float = REDUNDANT) -> Bools:
    """Which entries keep more than `tolerance` of their variance given the earlier ones that were kept."""
    residual = np.array(covariance, dtype=np.float64)
    least = tolerance * np.diag(covariance)
    kept = np.zeros(len(residual), dtype=bool)
    for index in range(len(residual)):
        if residual[index, index] > least[index] > 0:
            kept[index] = True
            column = residual[index:, index] / np.sqrt(residual[index, index])
            residual[index:, index:] -= np.outer(column, column)
    return kept


@dataclass(frozen=True, eq=False)
class MockCovariance:
    """The scatter of mock vectors, ready to score others. Build it with `mock_covariance`."""

    mean: Floats
    sample: Floats = field(repr=False)
    """The sample covariance, with divisor N - 1 and no Hartlap factor."""
    hartlap: float
    scores: Floats = field(repr=False)
    """Each mock's chi-squared against the other N - 1."""
    centred: bool
    _factor: Floats = field(repr=False)

    @property
    def matrix(self) -> Floats:
        """The covariance times the Hartlap factor: the matrix that is inverted."""
        return self.sample * self.hartlap

    def chi2(self, vectors: Floats) -> Floats:
        """d^T C^-1 d for one vector or rows of them, where d is less the mocks' mean if `centred`."""
        offsets = np.asarray(vectors) - (self.mean if self.centred else 0)
        return np.sum(solve_triangular(self._factor, offsets.T, lower=True) ** 2, axis=0) / self.hartlap

    def p_value(self, chi2: Floats | float) -> Floats:
        """The share of mocks that score higher. If `centred`, the vector counts as one, so p is never 0."""
        mocks = len(self.scores)
        not_above = np.searchsorted(np.sort(self.scores), chi2, side="left" if self.centred else "right")
        return (mocks - not_above + self.centred) / (mocks + self.centred)

    def score(self, vector: Floats) -> Score:
        """The chi-squared and empirical p-value of one vector."""
        chi2 = float(self.chi2(vector))
        return Score(chi2, len(self.mean), float(self.p_value(chi2)))


def mock_covariance(vectors: Floats, *, centred: bool = True) -> MockCovariance:
    """The covariance of `vectors` (mock, entry). The paper's scores are not `centred`."""
    vectors = np.asarray(vectors, dtype=np.float64)
    mocks, entries = vectors.shape
    require_mocks(mocks, entries)
    if not np.isfinite(vectors).all():
        bad = np.flatnonzero(~np.isfinite(vectors).all(axis=1))
        raise InputError(f"{len(bad)} mocks have values that are not finite (first: row {bad[0]}).")
    mean = vectors.mean(axis=0)
    # QR of the deviations loses half as many digits as Cholesky of their covariance.
    factor = np.transpose(np.linalg.qr(vectors - mean, mode="r")) / np.sqrt(mocks - 1)
    sample = factor @ factor.T
    if singular := np.count_nonzero(np.diag(factor) ** 2 <= SINGULAR * np.diag(sample)):
        raise InputError(
            f"The mocks' covariance is singular: {singular} of its {entries} bins follow from the others, as "
            "happens when mocks share their randoms. Drop the redundant bins, or give each mock its own."
        )
    scores = _leave_one_out(vectors, factor, centred)
    return MockCovariance(mean, sample, hartlap_factor(mocks, entries), scores, centred, factor)


def _leave_one_out(vectors: Floats, factor: Floats, centred: bool) -> Floats:
    """Leaving out a mock with deviation u takes g u u^T, g = N / (N - 1), from the scatter matrix S.

    By Sherman and Morrison, d^T (S - g u u^T)^-1 d = d^T S^-1 d + g (d^T S^-1 u)^2 / (1 - g u^T S^-1 u).
    """
    mocks, entries = vectors.shape
    gain = mocks / (mocks - 1)
    root = factor * np.sqrt(mocks - 1)
    deviation = solve_triangular(root, (vectors - vectors.mean(axis=0)).T, lower=True)
    offset = gain * deviation if centred else solve_triangular(root, vectors.T, lower=True)
    left = np.maximum(1 - gain * np.sum(deviation**2, axis=0), np.finfo(float).eps)
    form = np.sum(offset**2, axis=0) + gain * np.sum(offset * deviation, axis=0) ** 2 / left
    return form * (mocks - 2) / hartlap_factor(mocks - 1, entries)
