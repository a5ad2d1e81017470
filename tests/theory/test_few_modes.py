import numpy as np
import pytest
from scipy.stats import gamma

from evensky.theory.few_modes import FewModesRegion
from evensky.theory.likelihood import Region
from evensky.theory.linear import PLANCK2018, linear_power
from evensky.theory.model import tracer_multipoles

K, SHOT_NOISE = np.geomspace(0.002, 0.05, 8), 5e4


def regions(modes):
    """A Gaussian and a few-modes likelihood of independent bins, for data with f_NL = 40."""
    linear, window = linear_power(PLANCK2018), np.eye(8)[:, None] * np.array([1, 0, 0])[:, None]
    mocks, data = (tracer_multipoles(K, linear, 1.5, bias=2.3, f_nl=f_nl)[0] for f_nl in (0, 40))
    common = (data, np.diag((mocks + SHOT_NOISE) ** 2 / modes), window, K, 1.5, linear)
    return Region(*common), FewModesRegion(*common, mock_power=mocks, shot_noise=SHOT_NOISE)


def test_independent_bins_have_the_gamma_likelihood():
    modes = np.arange(2, 26, 3)
    region, f_nl = regions(modes)[1], np.array([-80.0, 0, 40, 150])
    grid = region.log_likelihood(f_nl, np.array([2.3]), np.array([0.0]), 1.0, (-0.5, 0.5)).ravel()
    models = [region.model(bias=2.3, f_nl=value) for value in f_nl]
    exact = [
        gamma.logpdf(region.power + SHOT_NOISE, modes, scale=(m + SHOT_NOISE) / modes).sum() for m in models
    ]
    np.testing.assert_allclose(grid - grid[2], np.subtract(exact, exact[2]), atol=1e-4)
    assert region.chi2(models[0]) == pytest.approx(2 * (exact[2] - exact[0]))


def test_bins_of_many_modes_are_gaussian():
    axes = (np.array([30.0, 40, 45]), np.array([2.2, 2.3]), np.array([0.0, 5]), 1.0, (-5e3, 5e3))
    gaussian, few = (region.log_likelihood(*axes) for region in regions(1000))
    np.testing.assert_allclose(few, gaussian, atol=1e-6)
