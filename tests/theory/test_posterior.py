from dataclasses import replace

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import norm

from evensky.errors import InputError
from evensky.theory.likelihood import Region
from evensky.theory.linear import PLANCK2018, linear_power
from evensky.theory.posterior import Posterior, Priors, best_fit, fnl_posterior

K = np.linspace(0.004, 0.2, 24)
TRUTH = {"bias": 2.3, "f_nl": 40.0, "p": 1.0, "sigma": 4.0, "noise": -800.0}


def region(error=1.0, **truth):
    """Noiseless data through a window that mixes neighbouring bins and multipoles."""
    mixing = 0.8 * np.eye(len(K)) + 0.1 * np.eye(len(K), k=1) + 0.1 * np.eye(len(K), k=-1)
    window = np.stack([mixing, 0.05 * mixing, 0.01 * mixing], axis=1)
    deviation = error * 45 / K
    covariance = np.outer(deviation, deviation) * 0.3 ** abs(np.subtract.outer(*[np.arange(len(K))] * 2))
    kept, offset = 1 - 0.001 / K, 2 / K
    blank = Region(np.zeros(len(K)), covariance, window, K, 1.5, linear_power(PLANCK2018), kept, offset)
    return replace(blank, power=blank.model(**TRUTH | truth))


def test_the_grid_matches_summing_chi_squared_over_noise():
    data, noise = region(), np.linspace(-1000, 3000, 201)
    points = np.array([0.0, 60.0]), np.array([2.2, 2.35]), np.array([2.0, 5.0])
    precision, direct = np.linalg.inv(data.covariance), np.empty((2, 2, 2))
    for index in np.ndindex(direct.shape):
        f_nl, bias, sigma = (axis[i] for axis, i in zip(points, index, strict=True))
        without, unit = (data.model(f_nl=f_nl, bias=bias, sigma=sigma, p=1.6, noise=n) for n in (0, 1))
        residuals = data.power - without - np.outer((noise[1:] + noise[:-1]) / 2, unit - without)
        direct[index] = logsumexp(-np.einsum("ni,ij,nj->n", residuals, precision, residuals) / 2)
    assert np.ptp(data.log_likelihood(*points, 1.6, (-1000, 3000)) - direct) < 0.05 < np.ptp(direct) / 100


@pytest.mark.parametrize("error", [0.03, 0.001])
def test_a_narrow_posterior_is_found_and_has_fishers_width(error):
    data = region(error)
    steps = {"f_nl": 0.1, "bias": 1e-3, "sigma": 1e-3, "noise": 1.0}
    slopes = np.array([(data.model(**TRUTH | {n: TRUTH[n] + h}) - data.power) / h for n, h in steps.items()])
    width = np.sqrt(np.linalg.inv(slopes @ np.linalg.solve(data.covariance, slopes.T))[0, 0])
    one_sigma = 2 * norm.cdf(1) - 1
    assert fnl_posterior([data]).interval(one_sigma) == pytest.approx(
        (40 - width, 40 + width), abs=0.03 * width
    )


def test_regions_multiply_and_keep_their_own_bias():
    north, south = region(), region(1.5, bias=3.0, f_nl=-10.0)
    joint = fnl_posterior([north, south])
    singles = [fnl_posterior([each]) for each in (north, south)]
    product = np.prod([np.interp(joint.f_nl, each.f_nl, each.density, 0, 0) for each in singles], axis=0)
    expected = Posterior(joint.f_nl, product / np.trapezoid(product, joint.f_nl))
    assert joint.interval() == pytest.approx(expected.interval(), abs=0.2)


def test_the_prior_bounds_the_posterior():
    posterior = fnl_posterior([region(0.03)], priors=Priors(f_nl=(-20, 20)))
    assert posterior.mode == 20
    assert posterior.shortest_interval()[1] == pytest.approx(20)


def test_the_best_fit_recovers_the_truth():
    fit = best_fit(region(), f_nl=40)
    assert (fit.bias, fit.sigma, fit.noise) == pytest.approx((2.3, 4.0, -800), rel=1e-3)
    assert fit.chi2 < 1e-6 < 1 < best_fit(region(), f_nl=0).chi2


@pytest.mark.parametrize(
    ("covariance", "complaint"),
    [(np.ones((24, 24)), "positive definite"), (np.eye(23), "same bins"), (np.tri(24), "symmetric")],
)
def test_a_bad_covariance_is_refused(covariance, complaint):
    with pytest.raises(InputError, match=complaint):
        replace(region(), covariance=covariance)
