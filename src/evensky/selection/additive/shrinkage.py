"""How much of each term the data support.

Each term's coefficients have a Gaussian prior whose amplitude is unknown, and may be zero. In turn, each
term weighs every amplitude by its marginal likelihood with the other terms integrated out, and by how
common that amplitude is among the other terms of its family. It then takes the prior variance that spends
the average degrees of freedom. So a term with no evidence costs almost no true signal.
"""

import numpy as np
from scipy.linalg import blas, cho_factor, cho_solve

from evensky.arrays import Floats
from evensky.selection.additive.basis import Term

_VARIANCES = np.append(0, np.geomspace(1e-3, 3, 24) ** 2)
_STEPS = np.arange(len(_VARIANCES) - 1)
_SIMILARITY = np.exp(-0.5 * (np.subtract.outer(_STEPS, _STEPS) / 2.0) ** 2)
_SIMILARITY /= _SIMILARITY.sum(axis=1, keepdims=True)
_PRESENT = (1.0, 0.25, 0.08, 0.02, 0.05, 0.02)
"""The odds that a term of each family is there, before its relatives are seen."""
_SWEEPS = 5
_NEGLIGIBLE_FREEDOM = 0.01
_SETTLED_FREEDOM = 0.2


class Shrinkage:
    """Prior variances for the terms, improved as the likelihood is."""

    def __init__(self, terms: list[Term]) -> None:
        self._terms = terms
        self._families = np.array([term.family for term in terms])
        self._beliefs = np.zeros((len(terms), len(_VARIANCES)))
        self._variances = np.zeros(terms[-1].columns.stop)

    def covariance(self, precision: Floats) -> Floats:
        """The posterior covariance of the coefficients, for a likelihood of this precision."""
        used = np.ix_(*[np.flatnonzero(self._variances)] * 2)
        deviation = np.sqrt(self._variances[used[0]])
        identity, result = np.eye(len(deviation)), np.zeros_like(precision)
        result[used] = (
            deviation
            * cho_solve(cho_factor(identity + deviation * precision[used] * deviation.T), identity)
            * deviation.T
        )
        return result

    def improve(self, precision: Floats, score: Floats) -> None:
        """Update the variances for the log-likelihood score.b - b.precision.b / 2."""
        explained = precision @ self.covariance(precision)
        # What is left of the score and precision once the terms, at their present priors, are marginalised.
        left = np.asfortranarray(
            np.column_stack([precision - explained @ precision, score - explained @ score])
        )
        by_family = np.argsort(self._families, kind="stable")
        for _ in range(_SWEEPS):
            if sum(self._update(number, left) for number in by_family) < _SETTLED_FREEDOM:
                break

    def _prior(self, number: int) -> Floats:
        family = self._families[number]
        seen = self._beliefs[self._families == family].sum(axis=0) - self._beliefs[number]
        return np.append(1 + seen[0], _PRESENT[family] / len(_STEPS) + seen[1:] @ _SIMILARITY)

    def _update(self, number: int, left: Floats) -> float:
        """Choose one term's variance; give the change in its degrees of freedom."""
        columns = self._terms[number].columns
        old = self._variances[columns.start]
        information, axes = np.linalg.eigh(left[columns, columns])
        information = np.maximum(information, 0)
        prior_share = np.maximum(1 - old * information, 1e-12)
        signal = np.outer(_VARIANCES, information / prior_share)
        gain = np.outer(_VARIANCES, (left[columns, -1] @ axes / prior_share) ** 2) / (1 + signal)
        evidence = 0.5 * np.sum(gain - np.log1p(signal), axis=1) + np.log(self._prior(number))
        belief = np.exp(evidence - evidence.max())
        self._beliefs[number] = belief = belief / belief.sum()

        freedoms = np.sum(signal / (1 + signal), axis=1)
        freedom = belief @ freedoms
        change = abs(freedom - np.sum(1 - prior_share))
        if change < _NEGLIGIBLE_FREEDOM:
            return 0.0
        new = np.interp(freedom, freedoms, _VARIANCES)
        rows = axes.T @ left[columns]
        step = (new - old) / (prior_share + new * information)
        blas.dgemm(-1.0, rows[:, :-1].T * step, rows, 1.0, left, overwrite_c=True)
        self._variances[columns] = new
        return float(change)
