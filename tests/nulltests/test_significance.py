import healpy as hp
import numpy as np
import pytest
from scipy.stats import kstest

from evensky.errors import InputError
from evensky.nulltests import (
    PRESETS,
    cross_test,
    density_test,
    score_against_mocks,
    score_by_jackknife,
    sky_patches,
)


@pytest.fixture(scope="module")
def clustered(sky):
    """400 null maps whose variance comes mostly from blobs four pixels across."""
    rng = np.random.default_rng(7)
    blob = hp.ring2nest(sky.nside, sky.pixels) // 16
    density = rng.lognormal(sigma=0.08, size=(400, blob.max() + 1))[:, blob]
    return rng.poisson(30 * sky.exposure * density)


@pytest.fixture(params=["density", "cross"])
def test(request, sky):
    if request.param == "density":
        return density_test(sky.templates, sky.exposure)
    return cross_test(sky.nside, sky.pixels, sky.templates, sky.exposure)


def test_null_maps_get_uniform_p_values_and_a_trend_is_found(test, sky, clustered):
    vectors = np.array([test.measure(count) for count in clustered])
    p_values = [score_against_mocks(test, vector, vectors[100:]).total.p_value for vector in vectors[:100]]
    assert kstest(p_values, "uniform").pvalue > 0.01
    column = sky.templates[:, 2]
    trend = 1 + 0.05 * (column - column.mean()) / column.std()
    result = score_against_mocks(test, test.measure(clustered[0] * trend), vectors[100:])
    assert result.total.p_value == result.by_template[2].p_value == 1 / 301


def test_patch_errors_include_the_clustering_that_poisson_errors_miss(test, sky, clustered):
    scatter = np.std([test.measure(count) for count in clustered], axis=0)
    poisson = np.sqrt(np.diag(test.noise_covariance) / clustered[0].sum())
    patch = sky_patches(sky.nside, sky.pixels, sky.exposure, 32)
    errors = np.mean([score_by_jackknife(test, count, patch).errors for count in clustered[:8]], axis=0)
    smooth = test.template < 2
    assert np.median((poisson / scatter)[smooth]) < 0.75
    assert np.median((errors / scatter)[smooth]) == pytest.approx(1, abs=0.15)


def test_jackknife_p_values_of_poisson_maps_are_uniform(sky):
    test = density_test(sky.templates, sky.exposure)
    patch = sky_patches(sky.nside, sky.pixels, sky.exposure, 64)
    counts = np.random.default_rng(8).poisson(30 * sky.exposure, (100, len(patch)))
    scores = [score_by_jackknife(test, count, patch).by_template[2] for count in counts]
    assert {score.dof for score in scores} == {7}
    assert kstest([score.p_value for score in scores], "uniform").pvalue > 0.01


def test_the_papers_bins_need_mocks_with_their_own_randoms(sky, clustered):
    test = density_test(sky.templates, sky.exposure, PRESETS["rezaie2021"])
    shared = np.array([test.measure(count) for count in clustered[:60]])
    with pytest.raises(InputError, match="singular: 3 of its 24 bins"):
        score_against_mocks(test, shared[0], shared[1:])
    rng = np.random.default_rng(9)
    own = np.array([test.with_exposure(rng.poisson(500 * sky.exposure)).measure(c) for c in clustered[:60]])
    assert score_against_mocks(test, own[0], own[1:]).total.dof == 24


def test_errors_from_the_cleaned_map_keep_a_trend_from_hiding_in_its_own_errors(sky):
    test = density_test(sky.templates, sky.exposure)
    patch = sky_patches(sky.nside, sky.pixels, sky.exposure, 64)
    trend = sky.count * np.exp(-0.3 * sky.templates[:, 0] ** 2 / 5)
    own, sharp = (score_by_jackknife(test, trend, patch, cleaned=count) for count in (None, sky.count))
    np.testing.assert_array_equal(sharp.values, own.values)
    np.testing.assert_array_equal(sharp.errors, score_by_jackknife(test, sky.count, patch).errors)
    assert sharp.errors.mean() < 0.8 * own.errors.mean()
