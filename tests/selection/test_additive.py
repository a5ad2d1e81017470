import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from evensky.selection import fit_selection, fit_settings
from evensky.selection.additive.basis import Term
from evensky.selection.additive.scales import scale_sums
from evensky.selection.additive.shrinkage import Shrinkage


@pytest.mark.parametrize(("density", "strength"), [(2, 0.3), (20, 0.15), (2000, 0.15), (200, 0.8)])
def test_a_curved_response_is_recovered_within_the_stated_uncertainty(simulated_table, density, strength):
    table = simulated_table(density=density, strength=strength)
    fit = fit_selection(*table.columns)
    linear = fit_selection(*table.columns, fit_settings(method="linear"))
    assert table.error(fit.selection) < 0.4 * table.error(linear.selection)
    pulls = (fit.selection / table.truth - 1) / fit.model.uncertainty(table.templates)
    assert 0.5 < np.std(pulls) < 2
    assert fit.selection @ table.exposure == pytest.approx(table.count.sum())


def test_an_interaction_is_found_and_a_useless_template_is_unimportant():
    generator = np.random.default_rng(0)
    x = generator.uniform(-1, 1, (5000, 3))
    truth = 50 * (1 + 0.3 * x[:, 0] * x[:, 2])
    fit = fit_selection(x, generator.poisson(truth), np.ones(5000))
    assert np.std(fit.selection - truth) < 0.1 * np.std(truth)
    assert_allclose(fit.model.importance(x), [0.1, 0, 0.1], atol=0.007)


def smooth_field(generator, nside, lmax):
    modes = generator.standard_normal(2 * hp.Alm.getsize(lmax)).view(complex)
    field = hp.alm2map(modes, nside)
    return (field - field.mean()) / field.std()


def test_a_table_with_no_geometry_gets_the_fit_that_it_would_with_it():
    generator = np.random.default_rng(0)
    pixels = hp.query_disc(64, hp.ang2vec(30, 40, lonlat=True), 0.6)
    x = np.column_stack([smooth_field(generator, 64, 60)[pixels] for _ in range(3)])
    columns = x[:, :2], generator.poisson(100 * np.exp(0.1 * x[:, 0] + 0.1 * x[:, 2])), np.ones(len(x))
    known = fit_selection(*columns, pixels=pixels, nside=64).selection
    for numbers in (pixels, hp.ring2nest(64, pixels)):
        assert_array_equal(fit_selection(*columns, pixels=numbers).selection, known)


def test_clustering_is_not_taken_for_a_response():
    """Smooth templates correlate with smooth structure by chance, far beyond the shot noise."""
    removed = {"additive": [], "linear": []}
    for seed in range(3):
        generator = np.random.default_rng(seed)
        templates = np.column_stack([smooth_field(generator, 32, 20) for _ in range(4)])
        count = generator.poisson(500 * (1 + 0.1 * smooth_field(generator, 32, 20)))
        for method, results in removed.items():
            columns = templates, count, np.ones(len(count)), fit_settings(method=method)
            results.append(fit_selection(*columns, pixels=np.arange(len(count)), nside=32).selection.var())
    assert np.mean(removed["additive"]) < np.mean(removed["linear"])


def test_threads_units_and_repeated_weights_change_nothing(simulated_table):
    templates, count, exposure = simulated_table(rows=9000).columns
    one = fit_selection(templates, count, exposure, threads=1).selection
    assert_array_equal(fit_selection(templates, count, exposure, threads=3).selection, one)
    assert_allclose(
        fit_selection(3 * templates + templates[0], 7 * count, exposure / 2).selection, 14 * one, rtol=1e-3
    )


@pytest.mark.parametrize("kind", ["two values", "nearly all zero", "repeated", "outlier", "no noise"])
def test_awkward_templates_give_a_sound_fit(kind):
    generator = np.random.default_rng(2)
    x = generator.normal(size=(4000, 2))
    x[:, 1] = {"two values": x[:, 1] > 0, "nearly all zero": np.arange(4000) < 2, "repeated": x[:, 0]}.get(
        kind, x[:, 1]
    )
    truth = 30 * (1 + 0.1 * np.tanh(x[:, 0]) + 0.1 * np.tanh(x[:, 1]))
    x[0] *= 1e4 if kind == "outlier" else 1
    fit = fit_selection(x, truth if kind == "no noise" else generator.poisson(truth), np.ones(4000))
    assert np.std(fit.selection - truth) < 0.25 * np.std(truth)
    assert np.all(fit.model.predict(1e3 * x) > 0)


def test_a_perfectly_flat_map_gets_a_flat_selection():
    x = np.random.default_rng(0).normal(size=(500, 2))
    assert_allclose(fit_selection(x, np.full(500, 3.0), np.ones(500)).selection, 3)


@given(rows=st.integers(2, 6000), spread=st.integers(1, 50), seed=st.integers(0, 100))
def test_the_scales_add_up_to_the_whole(rows, spread, seed):
    generator = np.random.default_rng(seed)
    keys = np.sort(generator.choice(rows * spread, rows, replace=False))
    weights, columns = generator.uniform(0.1, 1, rows), generator.normal(3, 1, (rows, 3))
    sums = scale_sums(keys, lambda part: (weights[part], columns[part]), threads=2)
    assert sums.freedom.sum() == rows - 1
    assert_allclose(sums.means, np.average(columns, axis=0, weights=weights))
    assert_allclose(
        sums.products.sum(axis=0), np.cov(columns.T, aweights=weights, ddof=0) * weights.sum(), atol=1e-8
    )


def test_strong_terms_are_kept_and_absent_ones_dropped():
    shrinkage = Shrinkage([Term(0, slice(0, 1)), Term(1, slice(1, 3)), Term(1, slice(3, 5))])
    precision, estimate = 1e4 * (np.eye(5) + 0.3), np.array([0.2, 0.1, -0.2, 0.003, -0.005])
    shrinkage.improve(precision, precision @ estimate)
    shrunk = shrinkage.covariance(precision) @ precision @ estimate
    assert_allclose(shrunk[:3], estimate[:3], rtol=0.02)
    assert np.all(np.abs(shrunk[3:]) < 0.2 * np.abs(estimate[3:]))
