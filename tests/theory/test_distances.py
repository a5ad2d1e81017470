import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.theory import distances
from evensky.theory.distances import Cosmology

REDSHIFTS = np.array([0.0, 1e-3, 0.1, 0.8, 2.2, 3.5, 10.0])


@pytest.mark.parametrize("omega_m", [0.1, 0.31, 0.9])
def test_distances_without_radiation_match_astropy(omega_m):
    expected = FlatLambdaCDM(H0=100, Om0=omega_m).comoving_distance(REDSHIFTS).value
    found = distances.comoving_distance(REDSHIFTS, Cosmology(omega_m=omega_m))
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-5)


def test_distances_with_radiation_and_a_neutrino_match_astropy():
    common = {"H0": 67.6, "Tcmb0": 2.7255, "Neff": 3.046}
    massive, massless = (FlatLambdaCDM(Om0=0.3, m_nu=[mass, 0, 0], **common) for mass in (0.06, 0))
    peer = FlatLambdaCDM(Om0=0.31 - (massive.Onu0 - massless.Onu0), m_nu=[0.06, 0, 0], **common)
    found = distances.comoving_distance(REDSHIFTS, distances.REZAIE2021)
    np.testing.assert_allclose(found, 0.676 * peer.comoving_distance(REDSHIFTS).value, rtol=0, atol=1e-4)


@given(st.floats(0.01, 359.99), st.floats(-89.9, 89.9), st.floats(1e-3, 20))
def test_sky_coordinates_undo_cartesian(ra, dec, redshift):
    position = distances.cartesian([ra], [dec], [redshift], distances.REZAIE2021)
    found = np.ravel(distances.sky_coordinates(position, distances.REZAIE2021))
    np.testing.assert_allclose(found, [ra, dec, redshift], rtol=1e-9, atol=1e-9)


def test_axes_are_equatorial():
    found = distances.cartesian([0, 90, 0], [0, 0, 90], [3, 3, 3], Cosmology(omega_m=1))
    np.testing.assert_allclose(found, distances.HUBBLE_DISTANCE * np.eye(3), atol=1e-5)


def test_shell_volumes_match_astropy():
    expected = np.diff(FlatLambdaCDM(H0=100, Om0=0.31).comoving_volume([0.8, 1.5, 2.2]).value) / 4
    found = distances.shell_volumes([0.8, 1.5, 2.2], 180**2 / np.pi, Cosmology())
    np.testing.assert_allclose(found, expected, rtol=1e-7)


@pytest.mark.parametrize("redshift", [-0.1, np.nan, np.inf])
def test_a_redshift_without_a_distance_is_refused(redshift):
    with pytest.raises(InputError, match="1 redshifts"):
        distances.comoving_distance([1.0, redshift], Cosmology())


@given(st.floats(-360, 720), st.floats(-90, 90))
def test_directions_match_numpys_sines(ra, dec):
    position = distances.cartesian(ra, dec, 1.0, Cosmology()) / distances.comoving_distance(1.0, Cosmology())
    x, y = np.radians([ra, dec])
    np.testing.assert_allclose(position, [np.cos(y) * np.cos(x), np.cos(y) * np.sin(x), np.sin(y)], 0, 3e-15)
