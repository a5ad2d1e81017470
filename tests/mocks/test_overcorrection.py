from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import qmc

from evensky.errors import InputError
from evensky.mocks.overcorrection import calibrated_response, mixing_matrix, paired_loss, treated_covariance
from evensky.mocks.overcorrection_modes import Tracers, removed_modes

MIXING = np.array([[0.5, 0, 0], [-0.1, 0.8, 0], [0, -0.02, 1]])


def pairs(mean, count, seed, further=0.0):
    """Totals before and after a known treatment, each with noise that the other lacks."""
    rng = np.random.default_rng(seed)
    shared = mean * rng.gamma(8, 1 / 8, (count, 3))
    truth, treated = shared + rng.normal(0, 0.3, (2, count, 3))
    return truth, (1 - further) * treated @ MIXING.T


def test_noise_that_a_pair_does_not_share_is_no_loss():
    truth, treated = 1 + np.random.default_rng(0).normal(0, 0.3, (2, 400, 200))
    loss = paired_loss(truth, treated)
    pulls = loss.share / loss.error
    assert (abs(pulls.mean()) < 0.2, 0.85 < pulls.std() < 1.15) == (True, True)


def test_the_correction_holds_for_a_spectrum_unlike_the_mocks():
    response = calibrated_response(MIXING, *pairs(np.ones(3), 4000, 1, further=0.2))
    other = np.array([6.0, 0.5, 2.0])
    np.testing.assert_allclose(response.corrected(0.8 * MIXING @ other), other, rtol=0.04)


def test_the_noise_of_few_mocks_is_not_magnified_and_is_in_the_covariance():
    truth, treated = pairs(np.ones(3), 30, 2)
    response = calibrated_response(MIXING, truth, treated)
    np.testing.assert_array_equal(response.matrix, MIXING)
    np.testing.assert_allclose(response.corrected(treated).mean(axis=0), truth.mean(axis=0))
    added = treated_covariance(response, truth, treated) - np.cov(treated.T)
    assert added[2, 2] == pytest.approx(2 * 0.3**2 / 30, rel=0.5)


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 2**31), st.integers(4, 12))
def test_the_mixing_gives_each_spectrum_its_loss(seed, bins):
    rng = np.random.default_rng(seed)
    totals = 1e4 * (1 + 5 * np.eye(bins)[:4] + rng.random((4, bins)))
    losses = totals * rng.uniform(0, 0.5, (4, bins))
    np.testing.assert_allclose(totals @ mixing_matrix(totals, losses).T, totals - losses, rtol=0.02)


def test_unpaired_mocks_are_refused():
    with pytest.raises(InputError, match="same two or more mocks"):
        paired_loss(np.ones((3, 2)), np.ones((4, 2)))


def waves(rng, low, high, count):
    """Spread evenly through half a shell, since a wave and its opposite lose alike."""
    volume, x, turn = qmc.Sobol(3, seed=rng).random(count).T
    across = np.sqrt(1 - x**2) * np.exp(2j * np.pi * turn)
    return np.c_[x, across.real, across.imag] * np.cbrt(low**3 + volume * (high**3 - low**3))[:, None]


def test_removed_modes_are_those_that_regression_takes_from_plane_waves():
    rng = np.random.default_rng(0)
    positions = rng.uniform([1500, -500, -400], [2200, 500, 400], (8000, 3))
    distance = np.linalg.norm(positions, axis=1)
    y, z = (positions / distance[:, None])[:, 1:].T
    functions, weight = np.c_[y, y * z, np.cos(12 * z)], distance / 2000
    edges, band = np.array([[0.001, 0.004], [0.004, 0.008]]), np.array([0.003, 0.006])
    spectrum = SimpleNamespace(k=edges.mean(axis=1), edges=edges, norm=1.0, settings=None)
    found = removed_modes([Tracers(positions, np.ones(8000), weight, functions)], spectrum, band)

    shells = distance[:, None] // 45 == np.unique(distance // 45)
    bases = [
        np.linalg.qr(each)[0].astype(np.float32)
        for each in (np.ones((8000, 1)), shells * 1.0, np.c_[shells, functions])
    ]
    q = waves(rng, *band, 256)
    field = np.exp(1j * (positions @ q.T)).astype(np.complex64)
    mu = q @ positions.T / np.outer(np.linalg.norm(q, axis=1), distance)
    for index, limits in enumerate(edges):
        probe = (np.exp(-1j * np.kron([[1], [-1]], waves(rng, *limits, 256)) @ positions.T) * weight).astype(
            np.complex64
        )
        shares = [np.mean(np.sum(abs(probe @ basis) ** 2, axis=1)) / (weight @ weight) for basis in bases]
        noise = [found.global_noise[index], found.radial.noise[index], found.angular.noise[index]]
        np.testing.assert_allclose(noise, np.diff(shares, prepend=0), rtol=0.2, atol=0.002)
        # mu times a wave has the spectrum mu^2 = 1 / 3 + 2 / 3 L_2.
        for values, model in ((field, [1, 0, 0]), (field * mu.T.astype(np.float32), [1 / 3, 2 / 3, 0])):
            whole = probe @ values
            power = [np.mean(abs(whole - probe @ basis @ (basis.T @ values)) ** 2) for basis in bases]
            lost = -np.diff(power) * np.diff(band**3) / (6 * np.pi**2)
            computed = [each.signal[index, :, 0] @ model for each in (found.radial, found.angular)]
            np.testing.assert_allclose(computed, lost, atol=0.15 * lost.max())
