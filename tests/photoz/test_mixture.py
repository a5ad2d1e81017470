import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from evensky.photoz.metrics import point_scores, validate
from evensky.photoz.mixture import Mixture
from evensky.photoz.model import Prediction
from evensky.photoz.training import calibration

GRID, STEP = np.linspace(-4, 10, 28_001, retstep=True)


def mixtures(seed, count=3):
    rng = np.random.default_rng(seed)
    shape = (count, 4)
    return Mixture(
        rng.dirichlet(np.ones(4), count), rng.uniform(0.3, 4, shape), 0.01 * 50 ** rng.random(shape)
    )


def density(pz):
    return (pz.weights[..., None] * stats.norm.pdf(GRID, pz.means[..., None], pz.sigmas[..., None])).sum(1)


@given(st.integers(0, 999), st.floats(0.001, 0.999))
def test_quantiles_invert_the_cdf(seed, probability):
    pz = mixtures(seed)
    np.testing.assert_allclose(pz.cdf(pz.quantile(probability)), probability, atol=3e-5)


@given(st.integers(0, 999))
def test_crps_and_odds_equal_their_integrals(seed):
    pz, truth = mixtures(seed), np.array([0.5, 1.7, 3.0])
    cdf = (density(pz).cumsum(axis=1) - density(pz) / 2) * STEP
    np.testing.assert_allclose(
        pz.crps(truth), ((cdf - (truth[:, None] < GRID)) ** 2).sum(1) * STEP, atol=1e-3
    )
    near = np.abs(truth[:, None] - GRID) < 0.15 * (1 + GRID)
    np.testing.assert_allclose(pz.odds(truth), (density(pz) * near).sum(1) * STEP, atol=5e-3)


def test_the_best_estimate_is_on_the_heavy_peak_not_the_tallest_nor_between_them():
    pz = Mixture(
        np.array([[0.3, 0.35, 0.35]]), np.array([[0.6, 2.17, 2.23]]), np.array([[0.005, 0.08, 0.08]])
    )
    assert GRID[density(pz).argmax()] == pytest.approx(0.6)
    assert pz.best()[0] == pytest.approx(2.2, abs=0.005)


def test_no_estimate_stays_nan():
    pz = Mixture(*np.full((3, 2, 4), np.nan))
    assert np.isnan([pz.best(), pz.quantile(0.5), pz.cdf(1.0)]).all()


def test_point_scores_by_hand():
    errors = np.array([-0.02, 0.0, 0.01, 0.03, 0.2])
    assert point_scores(3 + 4 * errors, np.full(5, 3.0)) == pytest.approx((0.01, 1.4826 * 0.02, 0.2))


def test_widths_that_are_half_the_truth_are_found_out_and_doubled():
    rng = np.random.default_rng(0)
    means = rng.uniform(1, 3, 20_000)
    truth = rng.normal(means, 0.1)
    pz = Mixture(np.ones((20_000, 1)), means[:, None], np.full((20_000, 1), 0.05))
    assert calibration(pz, truth) == pytest.approx(2, rel=0.03)
    result = validate(Prediction(pz, *[means] * 5, means < 2.5, 0 * means), truth)
    assert result.overall.within_68 == pytest.approx(0.381, abs=0.01)
    assert result.overall.pit_distance == pytest.approx(stats.kstest(result.pit, "uniform").statistic)
    assert result.outside.count == (means >= 2.5).sum()
    assert [row.scores.count for row in result.by_estimate] == [2000] * 10
