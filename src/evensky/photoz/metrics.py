"""How good predictions are, in terms of e = (z_phot - z_spec) / (1 + z_spec)."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.photoz.mixture import ONE_SIGMA, OUTLIER
from evensky.photoz.model import Prediction

_REDSHIFT_BINS = 10


@dataclass(frozen=True)
class Scores:
    """The scores of one group of objects."""

    count: int
    bias: float
    """median(e)"""
    nmad: float
    """1.4826 median(|e - median(e)|)"""
    outliers: float
    """The share with |e| > 0.15."""
    within_68: float
    """The share whose redshift lies in the central 68% interval of p(z)."""
    pit_distance: float
    """The largest gap between the cumulative distribution of the PIT and a uniform one (Kolmogorov's D)."""
    crps: float
    """The mean continuous ranked probability score, in redshift."""


@dataclass(frozen=True)
class RedshiftBin:
    low: float
    high: float
    scores: Scores


@dataclass(frozen=True)
class Validation:
    """Scores of the objects that have both redshifts, and those objects' values for plotting."""

    overall: Scores
    inside: Scores | None
    outside: Scores | None
    by_true_redshift: list[RedshiftBin]
    by_estimate: list[RedshiftBin]
    redshift: Floats
    estimate: Floats
    pit: Floats
    distance: Floats
    in_coverage: Bools


def point_scores(estimate: Floats, redshift: Floats) -> tuple[float, float, float]:
    """The bias, the NMAD and the share of outliers."""
    error = (estimate - redshift) / (1 + redshift)
    bias = float(np.median(error))
    return bias, 1.4826 * float(np.median(np.abs(error - bias))), float(np.mean(np.abs(error) > OUTLIER))


def validate(prediction: Prediction, redshift: Floats) -> Validation:
    """Score predictions overall, by coverage, and in equally full bins of each redshift. NaN is skipped."""
    rows = np.isfinite(redshift) & np.isfinite(prediction.redshift)
    truth, estimate, pz = redshift[rows], prediction.redshift[rows], prediction.pz[rows]
    pit, crps, inside = pz.cdf(truth), pz.crps(truth), prediction.in_coverage[rows]

    def scores(chosen: Bools) -> Scores:
        ordered, count = np.sort(pit[chosen]), int(chosen.sum())
        gap = np.abs(ordered - (np.arange(count) + 0.5) / count).max() + 0.5 / count
        within = np.mean((ordered > ONE_SIGMA[0]) & (ordered < ONE_SIGMA[1]))
        point = point_scores(estimate[chosen], truth[chosen])
        return Scores(count, *point, float(within), float(gap), float(crps[chosen].mean()))

    def binned(values: Floats) -> list[RedshiftBin]:
        edges = np.quantile(values, np.linspace(0, 1, np.clip(len(values) // 50, 1, _REDSHIFT_BINS) + 1))
        place = np.digitize(values, edges[1:-1])
        limits = enumerate(pairwise(edges.tolist()))
        return [RedshiftBin(*pair, scores(place == number)) for number, pair in limits if number in place]

    by_coverage = [scores(chosen) if chosen.any() else None for chosen in (inside, ~inside)]
    return Validation(
        scores(np.ones(len(truth), bool)),
        by_coverage[0],
        by_coverage[1],
        binned(truth),
        binned(estimate),
        truth,
        estimate,
        pit,
        prediction.distance[rows],
        inside,
    )
