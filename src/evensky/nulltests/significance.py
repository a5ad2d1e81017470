"""The outcome of a null test, with errors from mocks or from the jackknife."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import chdtrc, fdtrc

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.nulltests.covariance import Score, independent_entries, mock_covariance, require_mocks
from evensky.nulltests.cross import CrossTest
from evensky.nulltests.density import DensityTest

NullTest = DensityTest | CrossTest

_EXACTLY_DEPENDENT = 1e-10
_NOTHING_TO_TEST = Score(0.0, 0, 1.0)


@dataclass(frozen=True, eq=False)
class NullResult:
    """One test of one catalogue. The arrays have an entry for each template and bin."""

    template: Ints
    centres: Floats
    values: Floats
    errors: Floats
    """Standard deviations, with no Hartlap factor."""
    total: Score
    by_template: tuple[Score, ...]
    errors_from: Literal["mocks", "jackknife"]
    mock_scores: Floats | None = None
    """Each mock's total chi-squared against the others."""


def score_against_mocks(test: NullTest, vector: Floats, mocks: Floats) -> NullResult:
    """Score `vector` against `mocks` (mock, entry), all from `test.measure`. The p-values are empirical."""
    centred = test.settings.scoring == "centred"
    drop = test.settings.redundant == "drop"
    used = test.independent.copy() if drop else np.ones(len(vector), dtype=bool)
    require_mocks(len(mocks), int(used.sum()))
    sample = np.atleast_2d(np.cov(mocks.T))
    if drop:  # A fit can pin a bin exactly, as it does for a template with two values.
        used[used] = independent_entries(sample[np.ix_(used, used)], _EXACTLY_DEPENDENT)
    whole = mock_covariance(mocks[:, used], centred=centred)
    by_template = []
    for own in _template_entries(test, drop=drop):
        if drop:
            own[own] = independent_entries(sample[np.ix_(own, own)], _EXACTLY_DEPENDENT)
        part = mock_covariance(mocks[:, own], centred=centred) if own.any() else None
        by_template.append(part.score(vector[own]) if part else _NOTHING_TO_TEST)
    return NullResult(
        test.template,
        test.centres,
        vector,
        np.sqrt(np.diag(sample)),
        whole.score(vector[used]),
        tuple(by_template),
        "mocks",
        whole.scores,
    )


def score_by_jackknife(
    test: NullTest, count: Floats, patch: Ints, *, cleaned: Floats | None = None
) -> NullResult:
    """Score the weighted `count` with no mocks, leaving out the patches from `sky_patches` in turn.

    Each template has its own jackknife covariance and Hotelling's p-value. The total is the sum of their
    chi-squared, and its p-value is their smallest times their number, since templates are correlated.
    The cross-spectrum is scored with its sign. The paper's `sorted` jackknife uses the diagonal alone.

    A trend makes patches differ, and so hides itself in their errors. Given the same objects' `cleaned`
    count, the patches' errors come from that.
    """
    if isinstance(test, DensityTest) and test.settings.jackknife == "sorted":
        values, errors = test.measure(count), test.sorted_jackknife_errors(count)
        scores = _diagonal_scores(test, values, errors)
    else:
        values = test.signed(count) if isinstance(test, CrossTest) else test.measure(count)
        covariance = _patch_covariance(test, count if cleaned is None else cleaned, patch)
        errors = np.sqrt(np.diag(covariance))
        scores = tuple(
            _hotelling_score(values[own], covariance[np.ix_(own, own)], int(patch.max()) + 1)
            for own in _template_entries(test, drop=True)
        )
    total = Score(
        sum(score.chi2 for score in scores),
        sum(score.dof for score in scores),
        min(1.0, len(scores) * min(score.p_value for score in scores)),
    )
    return NullResult(test.template, test.centres, values, errors, total, scores, "jackknife")


def poisson_chi2(test: DensityTest, count: Floats, squared_weights: Floats | None = None) -> Floats:
    """For each template, the sum over bins of (contrast / Poisson error)^2. It ignores clustering."""
    scores = _diagonal_scores(test, test.measure(count), test.poisson_errors(count, squared_weights))
    return np.array([score.chi2 for score in scores])


def _template_entries(test: NullTest, *, drop: bool) -> list[Bools]:
    """Each template's own entries, less those that its others determine if `drop`."""
    entries = [test.template == index for index in range(test.template[-1] + 1)]
    for own in entries if drop else ():
        own[own] = independent_entries(test.noise_covariance[np.ix_(own, own)])
    return entries


def _diagonal_scores(test: NullTest, values: Floats, errors: Floats) -> tuple[Score, ...]:
    pulls = np.divide(values, errors, out=np.zeros_like(values), where=errors > 0)
    chi2, dof = np.bincount(test.template, pulls**2), np.bincount(test.template) - 1
    return tuple(Score(float(c), int(d), float(chdtrc(max(d, 1), c))) for c, d in zip(chi2, dof, strict=True))


def _patch_covariance(test: NullTest, count: Floats, patch: Ints) -> Floats:
    if np.count_nonzero(np.bincount(patch, count * (test.exposure > 0))) < 2:
        raise InputError("The objects all lie in one patch of the footprint, so the jackknife has no errors.")
    samples = test.jackknife(count, patch)
    return np.atleast_2d(np.cov(samples.T, bias=True)) * (len(samples) - 1)


def _hotelling_score(values: Floats, covariance: Floats, patches: int) -> Score:
    used = independent_entries(covariance, _EXACTLY_DEPENDENT)
    if not (dof := int(used.sum())):
        return _NOTHING_TO_TEST
    t_squared = float(values[used] @ np.linalg.solve(covariance[np.ix_(used, used)], values[used]))
    p_value = fdtrc(dof, patches - dof, t_squared * (patches - dof) / (dof * (patches - 1)))
    return Score(t_squared * max(patches - dof - 2, 1) / (patches - 1), dof, float(p_value))
