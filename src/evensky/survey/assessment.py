"""How far the data stand from a clean sky, by the mocks or, without them, by the jackknife."""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.nulltests import (
    NullResult,
    Score,
    mock_covariance,
    poisson_chi2,
    score_against_mocks,
    score_by_jackknife,
    sky_patches,
)
from evensky.power import Spectrum
from evensky.survey.analysis import AFTER, Analysis, CleanedSample
from evensky.survey.mock_analysis import POWER, MockResults

LARGE_SCALE_K = 0.02
_LARGE_SCALE_BINS = (3, 8)


@dataclass(frozen=True, eq=False)
class SampleScores:
    """One sample's tests as `results[stage][test]`, and each template's chi-squared with Poisson errors."""

    results: dict[str, dict[str, NullResult]]
    poisson_chi2: dict[str, Floats]


@dataclass(frozen=True, eq=False)
class PowerScatter:
    """The mocks' spectra at one stage. Entries run through the bins of each multipole in turn."""

    mean: Floats
    covariance: Floats
    """The sample covariance, with no Hartlap factor."""
    large_scales: Score
    """The first bins of the data's lowest multipole against the mocks'."""

    @property
    def errors(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True, eq=False)
class Assessment:
    """`p_values` and `power` are by stage. A p-value covers both tests of every sample at once."""

    samples: tuple[SampleScores, ...]
    p_values: dict[str, float]
    power: dict[str, PowerScatter]
    mocks: int


def assess(analysis: Analysis, mocks: MockResults | None) -> Assessment:
    """Score every stage of the data."""
    samples = tuple(_scores(sample, number, mocks) for number, sample in enumerate(analysis.samples))
    p_values = {
        stage: joint_p_value([result for sample in samples for result in sample.results[stage].values()])
        for stage in samples[0].results
        if all(stage in sample.results for sample in samples)
    }
    power = {
        stage: _power_scatter(spectrum, mocks.like(stage, POWER))
        for stage, spectrum in analysis.spectra.items()
        if mocks
    }
    return Assessment(samples, p_values, power, len(mocks) if mocks else 0)


def joint_p_value(results: list[NullResult]) -> float:
    """The chance that the worst of several tests is as bad, were nothing wrong.

    Mocks give it directly, from each one's own worst score. Without them it is Bonferroni's bound.
    """
    rows = [np.append(each.mock_scores, each.total.chi2) for each in results if each.mock_scores is not None]
    if not rows:
        return min(1.0, len(results) * min(result.total.p_value for result in results))
    # The cube root makes a chi-squared nearly Gaussian, so that tests of any size count alike.
    scores = np.cbrt(rows)
    low, middle, high = np.percentile(scores, [16, 50, 84], axis=1, keepdims=True)
    worst = np.max((scores - middle) / (high - low), axis=0)
    return float(np.mean(worst >= worst[-1]))


def _scores(sample: CleanedSample, number: int, mocks: MockResults | None) -> SampleScores:
    sky, results = sample.sky, dict[str, dict[str, NullResult]]()
    if not mocks:
        footprint, density = sky.footprint, sky.density
        patch = sky_patches(footprint.nside, footprint.pixels, density.exposure, density.settings.patches)
    for stage, count in sample.count.items():
        results[stage] = {
            name: score_against_mocks(test, test.measure(count), mocks.like(stage, name, number))
            if mocks
            else score_by_jackknife(test, count, patch, cleaned=sample.count[AFTER])
            for name, test in sky.tests.items()
        }
    poisson = {
        s: poisson_chi2(sky.density, count, sample.squared_weights[s]) for s, count in sample.count.items()
    }
    return SampleScores(results, poisson)


def _power_scatter(spectrum: Spectrum, mocks: Floats) -> PowerScatter:
    bins = min(int(np.clip(np.sum(spectrum.k < LARGE_SCALE_K), *_LARGE_SCALE_BINS)), len(spectrum.k))
    score = mock_covariance(mocks[:, :bins]).score(spectrum.poles[spectrum.ells[0]][:bins])
    return PowerScatter(mocks.mean(axis=0), np.atleast_2d(np.cov(mocks.T)), score)
