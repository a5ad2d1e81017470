import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.nulltests import PRESETS, NullTestSettings, density_test, poisson_chi2

PAPER = PRESETS["rezaie2021"]


def walked_bins(values, exposure):
    """The paper's binning as a plain loop."""
    order = np.lexsort((np.random.RandomState(123456).permutation(len(values)), values))
    bins, running = [[]], 0.0
    for pixel in order:
        bins[-1].append(pixel)
        running += exposure[pixel]
        if running >= exposure.sum() / 8 and len(bins) < 8:
            bins.append([])
            running = 0.0
    return [np.array(rows) for rows in bins]


def test_contrasts_worked_by_hand():
    test = density_test(np.array([[4.0], [1], [3], [2]]), np.ones(4), NullTestSettings(bins=2))
    count = np.array([8, 1, 4, 3])
    np.testing.assert_allclose(test.measure(count), [-0.5, 0.5])
    np.testing.assert_allclose(test.centres, [1.5, 3.5])
    np.testing.assert_allclose(poisson_chi2(test, count), [4**2 / 4 + 4**2 / 12])


def test_the_papers_bins_and_jackknife_match_plain_loops(sky):
    tied = np.round(sky.templates, 1)
    test = density_test(tied, sky.exposure, PAPER)
    mean = sky.count.sum() / sky.exposure.sum()
    contrasts, errors = [], []
    for rows in (rows for column in tied.T for rows in walked_bins(column, sky.exposure)):
        contrasts.append(sky.count[rows].sum() / sky.exposure[rows].sum() / mean - 1)
        size = len(rows) // 20
        kept = [np.delete(rows, slice(k * size, (k + 1) * size)) for k in range(20)]
        without = np.array([sky.count[k].sum() / sky.exposure[k].sum() / mean - 1 for k in kept])
        errors.append(np.sqrt(19 / 20 * np.sum((without - contrasts[-1]) ** 2)))
    np.testing.assert_allclose(test.measure(sky.count), contrasts, atol=1e-13)
    np.testing.assert_allclose(test.sorted_jackknife_errors(sky.count), errors, rtol=1e-9)


def test_own_randoms_give_the_bins_of_a_fresh_test(sky):
    own = np.random.default_rng(1).poisson(50 * sky.exposure).astype(float)
    reused = density_test(sky.templates, sky.exposure, PAPER)
    reused.measure(sky.count)
    np.testing.assert_array_equal(
        reused.with_exposure(own).measure(sky.count),
        density_test(sky.templates, own, PAPER).measure(sky.count),
    )


def test_a_three_valued_template_gets_three_bins_and_two_degrees_of_freedom(sky):
    levels = np.random.default_rng(2).choice([1.0, 2.0, 7.0], len(sky.pixels), p=[0.9, 0.05, 0.05])
    test = density_test(levels[:, None], sky.exposure)
    np.testing.assert_allclose(test.centres, [1, 2, 7])
    assert test.independent.sum() == 2


def test_a_near_copy_of_a_template_adds_no_bins(sky):
    first = sky.templates[:, 0]
    near_copy = np.exp(first) * (1 + 1e-5 * np.random.default_rng(3).normal(size=len(first)))
    test = density_test(np.column_stack([first, near_copy, sky.templates[:, 2]]), sky.exposure)
    assert np.bincount(test.template, test.independent).tolist() == [7, 0, 7]


def test_noise_covariance_is_that_of_poisson_maps(sky):
    test = density_test(sky.templates, sky.exposure)
    counts = np.random.default_rng(4).poisson(5 * sky.exposure, (1000, len(sky.pixels)))
    sample = np.cov([test.measure(count) for count in counts], rowvar=False) * 5 * sky.exposure.sum()
    # Entries are up to 7, and 1,000 maps measure them to 0.3.
    np.testing.assert_allclose(sample, test.noise_covariance, atol=1.2)


@given(st.integers(0, 10**6), st.integers(2, 12), st.integers(2, 40), st.sampled_from(["merge", "shuffle"]))
def test_no_bin_is_empty_and_a_map_that_follows_the_exposure_has_no_contrast(seed, bins, levels, ties):
    rng = np.random.default_rng(seed)
    values = np.append([0, 1], rng.integers(0, levels, 58)).astype(float)
    exposure = np.append([1, 1], rng.exponential(size=58) ** 3 * (rng.random(58) < 0.8))
    test = density_test(values[:, None], exposure, NullTestSettings(bins=bins, ties=ties))
    np.testing.assert_allclose(test.measure(3 * exposure), 0, atol=1e-12)
    assert len(test.centres) <= bins
    assert np.all(np.diff(test.centres) > -1e-12)


@pytest.mark.parametrize(
    ("column", "count", "cause"),
    [([1, 1, 1], [1, 2, 3], "constant"), ([1, np.nan, 2], [1, 2, 3], "finite"), ([1, 2, 3], [1, 2], "shape")],
)
def test_unusable_maps_are_refused(column, count, cause):
    with pytest.raises(InputError, match=cause):
        density_test(np.array(column)[:, None], np.ones(3)).measure(count)
