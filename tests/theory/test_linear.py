import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.integrate import quad

from evensky.errors import InputError
from evensky.theory.distances import HUBBLE_DISTANCE, Cosmology, expansion_rate
from evensky.theory.linear import PLANCK2018, growth_factor, growth_rate, linear_power


@pytest.mark.parametrize(
    ("redshift", "factor", "rate"), [(1.4937, 0.39125, 0.92965), (1.5038, 0.38978, 0.93042)]
)
def test_growth_matches_cagliari2023(redshift, factor, rate):
    assert growth_factor(redshift, PLANCK2018) == pytest.approx(factor, abs=3e-5)
    assert growth_rate(redshift, PLANCK2018) == pytest.approx(rate, abs=3e-5)


@given(st.floats(0.05, 1), st.floats(0, 10))
def test_growth_matches_heaths_integral(omega_m, redshift):
    cosmology = Cosmology(omega_m=omega_m)

    def heath(a):
        integral = quad(lambda x: (x * expansion_rate(1 / x - 1, cosmology)) ** -3, 0, a, epsabs=0)[0]
        return 2.5 * omega_m * expansion_rate(1 / a - 1, cosmology) * integral

    a = 1 / (1 + redshift)
    assert growth_factor(redshift, cosmology) == pytest.approx(heath(a), rel=1e-6)
    slope = np.log(heath(a * 1.001) / heath(a / 1.001)) / np.log(1.001**2)
    assert growth_rate(redshift, cosmology) == pytest.approx(slope, rel=1e-4)


def test_sigma8_gives_back_plancks_primordial_amplitude():
    """Poisson's equation ties P, T and D to A_s = 2.105e-9, which the code never sees."""
    linear, k = linear_power(PLANCK2018), 0.05 / PLANCK2018.h
    per_curvature = 0.4 * (k * HUBBLE_DISTANCE) ** 2 / PLANCK2018.omega_m
    per_curvature *= linear.transfer(k) * growth_factor(1.5, PLANCK2018)
    assert k**3 * linear.power(k, 1.5) / (2 * np.pi**2 * per_curvature**2) == pytest.approx(
        2.105e-9, rel=0.015
    )
    assert linear.fnl_response(k, 1.5) == pytest.approx(1.2 * 1.686 / per_curvature)
    assert linear.transfer(1e-5) == pytest.approx(1)


def test_a_universe_without_dark_matter_is_refused():
    with pytest.raises(InputError, match="no dark matter"):
        linear_power(Cosmology(omega_m=0.04))
