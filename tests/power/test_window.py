from dataclasses import replace

import numpy as np
import pytest
from scipy.special import eval_legendre

from evensky.power import Estimator, Points, Window, power_settings, window_matrix

SIDE, FAR = 800.0, 1e5


def outside_holes(positions):
    """Round holes of radius 25 Mpc/h along the line of sight, which cover 20% of the sky."""
    return np.hypot(*(positions[:, :2] % 100 - 50).T) > 25.23


@pytest.fixture(scope="module")
def survey():
    """Uniform randoms in a distant cube with holes, and their estimator, a spectrum and the window."""
    positions = np.random.default_rng(1).random((150_000, 3)) * SIDE
    positions = positions[outside_holes(positions)] + (0, 0, FAR)
    randoms = Points(positions, nbar=np.full(len(positions), 150_000 / SIDE**3))
    # The box is roomy because the matrix takes each bin's modes to point evenly in all directions.
    settings = power_settings(nmesh=128, boxsize=3200, dk=0.01, kmax=0.06, fkp_power=0, norm_cell=0)
    estimator = Estimator(randoms, settings)
    spectrum = estimator.measure(randoms)
    return randoms, estimator, spectrum, estimator.window(spectrum)


def model(k):
    """Multipoles of P = 3000 exp(-(k / 0.045)^2) (1 + mu^2)."""
    shape = 3000 * np.exp(-((k / 0.045) ** 2))
    return {0: 4 / 3 * shape, 2: 2 / 3 * shape}


def test_the_window_at_zero_separation_is_the_direct_sum(survey):
    randoms, _, spectrum, window = survey
    direct = spectrum.alpha * randoms.nbar.sum() / spectrum.norm
    assert window.poles[0][0] == pytest.approx(direct, rel=0.02)
    separation = np.linspace(0, 1500, 3000)
    integral = np.trapezoid(4 * np.pi * separation**2 * window.at(0, separation), separation)
    assert integral == pytest.approx(spectrum.data_weight**2 / spectrum.norm, rel=0.005)


@pytest.mark.parametrize("separation", [30.0, 100.0, 250.0, 600.0])
def test_the_window_is_the_chance_that_a_step_stays_inside(survey, separation):
    randoms, _, _, window = survey
    step = np.random.default_rng(2).normal(size=(len(randoms), 3))
    step /= np.linalg.norm(step, axis=1, keepdims=True)
    ends = randoms.positions - (0, 0, FAR) + separation * step
    inside = outside_holes(ends) & ((ends > 0) & (ends < SIDE)).all(axis=1)
    for ell in (0, 2, 4):
        expected = (2 * ell + 1) * np.mean(inside * eval_legendre(ell, step[:, 2]))
        assert window.at(ell, separation) == pytest.approx(expected, abs=0.006 * (1 + ell))


def test_a_known_field_behind_a_mask_with_holes_is_recovered(survey):
    randoms, estimator, spectrum, window = survey
    cells, side, rng = 64, 1280.0, np.random.default_rng(3)
    axes = [
        2 * np.pi * frequencies(cells, side / cells)
        for frequencies in (np.fft.fftfreq,) * 2 + (np.fft.rfftfreq,)
    ]
    modes = np.array(np.meshgrid(*axes, indexing="ij"))
    k = np.maximum(np.linalg.norm(modes, axis=0), 1e-9)
    power = sum(values * eval_legendre(ell, modes[2] / k) for ell, values in model(k).items())
    amplitude = np.sqrt(power / side**3) / np.sinc(modes * side / cells / (2 * np.pi)).prod(axis=0)
    cell_of = tuple(((randoms.positions - (0, 0, FAR)) * cells / side).astype(int).T)
    measured = []
    for _ in range(60):
        phases = np.fft.rfftn(rng.normal(size=(cells,) * 3))
        contrast = np.fft.irfftn(amplitude * phases / np.abs(phases), norm="forward")[cell_of]
        # The randoms themselves, weighted by the field, carry it with almost no shot noise.
        found = estimator.measure(replace(randoms, weight=1 + contrast))
        found.poles[0] += found.shot_noise - len(randoms) * contrast.var() / found.norm
        measured.append(list(found.poles.values()))
    mean, error = np.mean(measured, axis=0), np.std(measured, axis=0) / np.sqrt(len(measured))
    matrix = window_matrix(window, spectrum)
    expected = np.array(list(matrix.convolve(model(matrix.model_k)).values()))
    assert (np.abs(mean - expected) < 3 * error + 0.01 * expected[0]).all()
    assert np.mean(mean[0, 1:] / expected[0, 1:]) == pytest.approx(1, abs=0.01)
    assert np.mean(mean[0, 1:] / model(spectrum.k)[0][1:]) < 0.9, "the mask must matter"


def test_a_gaussian_window_widens_a_gaussian_spectrum(survey):
    spectrum = replace(
        survey[2], settings=survey[2].settings.model_copy(update={"boxsize": (9000.0,) * 3, "nmesh": 256})
    )
    separation = np.linspace(0, 1000, 2000)
    window = Window(separation, {0: np.exp(-((separation / 150) ** 2))})
    shrink = 1 / (1 + (2 / 150 / 0.045) ** 2)
    for measured in (spectrum, spectrum.rebinned([0, 0.02, 0.06]), spectrum.edges):
        k = np.linspace(*getattr(measured, "edges", measured).T, 2001)
        expected = np.average(shrink**1.5 * np.exp(-shrink * (k / 0.045) ** 2), weights=k**2, axis=0)
        matrix = window_matrix(window, measured, integral_constraint=False)
        found = matrix.convolve({0: np.exp(-((matrix.model_k / 0.045) ** 2))})
        np.testing.assert_allclose(found[0], expected, rtol=2e-3)
        assert not found[2].any()


def test_the_integral_constraint_removes_a_uniform_offset(survey):
    _, _, spectrum, window = survey
    free, constrained = (
        window_matrix(window, spectrum, [0, 1e-6], integral_constraint=on).values[0, :, 0, 0]
        for on in (False, True)
    )
    assert np.abs(constrained).max() < 1e-5 * free[0]
