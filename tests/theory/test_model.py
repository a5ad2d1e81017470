import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad
from scipy.special import eval_legendre

from evensky.theory.linear import PLANCK2018, growth_rate, linear_power
from evensky.theory.model import tracer_multipoles


@given(st.floats(1e-4, 0.5), st.floats(0.1, 6), st.floats(-200, 200), st.floats(0, 20))
def test_multipoles_match_direct_integration(k, bias, f_nl, sigma):
    linear, rate = linear_power(PLANCK2018), growth_rate(1.5, PLANCK2018)
    total = bias + f_nl * (bias - 1.6) * linear.fnl_response(k, 1.5)

    def power(mu):
        return (total + rate * mu**2) ** 2 * linear.power(k, 1.5) / (1 + (k * mu * sigma) ** 2 / 2) ** 2 + 300

    scale = (abs(total) + rate) ** 2 * linear.power(k, 1.5) + 300
    expected = [
        (2 * ell + 1) * quad(lambda mu, ell: power(mu) / scale * eval_legendre(ell, mu), 0, 1, ell)[0]
        for ell in (0, 2, 4)
    ]
    found = tracer_multipoles(np.array([k]), linear, 1.5, bias=bias, f_nl=f_nl, p=1.6, sigma=sigma, noise=300)
    assert found[:, 0] / scale == pytest.approx(expected, abs=2e-3)
