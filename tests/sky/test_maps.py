import healpy as hp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evensky.sky import SkyMap, pixel_coverage, uniform_points
from evensky.sky.coverage import empty_fraction

VALUES = np.random.default_rng(1).random(12 * 16**2)


@pytest.mark.parametrize("nside", [4, 16, 32])
def test_resampling_matches_healpy_and_skips_blanks(nside):
    values = np.where(VALUES < 0.3, hp.UNSEEN, VALUES)
    expected = hp.ud_grade(values, nside)
    found = SkyMap.from_full_sky(values).resampled(nside, np.arange(12 * nside**2))
    assert_allclose(found, np.where(expected == hp.UNSEEN, np.nan, expected))


@pytest.mark.parametrize(
    ("frame", "pole"), [("galactic", (192.85948, 27.12825)), ("ecliptic", (270, 66.56071))]
)
def test_map_in_another_frame_is_rotated(frame, pole):
    sine_of_latitude = SkyMap.from_full_sky(hp.pix2vec(256, np.arange(12 * 256**2))[2], frame)
    pixels = np.arange(12 * 16**2)
    expected = hp.ang2vec(*pole, lonlat=True) @ hp.pix2vec(16, pixels)
    # The error is at most the radius of a source pixel, 0.004 radians.
    assert_allclose(sine_of_latitude.resampled(16, pixels), expected, atol=0.005)


def test_finer_map_in_another_frame_is_averaged_not_sampled():
    noise = SkyMap.from_full_sky(np.random.default_rng(2).normal(size=12 * 64**2), "galactic")
    assert noise.resampled(8, np.arange(768)).std() == pytest.approx(1 / 8, rel=0.2)


def test_refining_changes_no_value():
    coarse = SkyMap.from_full_sky(VALUES)
    assert_array_equal(coarse.refined(64).values, hp.ud_grade(VALUES, 64))


@pytest.mark.parametrize(("frame", "tolerance"), [("equatorial", 1e-12), ("galactic", 0.01)])
@pytest.mark.parametrize("nside", [4, 32, 64])
def test_coverage_keeps_its_area(frame, tolerance, nside):
    pixels = hp.query_disc(32, [1, 0, 0], 0.5)
    fraction = pixel_coverage(SkyMap(32, pixels, np.full(len(pixels), 0.5), frame), nside)
    assert fraction.values.sum() / nside**2 == pytest.approx(0.5 * len(pixels) / 32**2, rel=tolerance)
    assert fraction.values.min() > 0 and fraction.values.max() <= 0.5


@pytest.mark.parametrize("frame", ["equatorial", "galactic"])
def test_points_follow_the_coverage(frame):
    coverage = SkyMap(2, [3, 20, 21, 40], [1.0, 0.25, 0.0, 0.75], frame)
    values = coverage.at(*uniform_points(coverage, 20_000, np.random.default_rng(3)))
    assert set(values) == {1, 0.25, 0.75}
    # The first tenth is a fair sample too; the tolerance is four standard errors.
    assert_allclose([np.mean(values[:2000] == v) for v in (1, 0.25, 0.75)], [0.5, 0.125, 0.375], atol=0.045)


def test_points_are_uniform_within_a_pixel():
    ra, dec = uniform_points(SkyMap(1, [0], [1.0]), 25_600, np.random.default_rng(4))
    counts = np.bincount(hp.ang2pix(16, ra, dec, lonlat=True, nest=True))
    assert len(counts) == 256
    assert counts.var() == pytest.approx(100, rel=0.3)


def test_empty_patches_are_told_from_sparse_counts():
    pixels, coverage = np.arange(12 * 16**2), np.ones(12 * 16**2)
    count = np.random.default_rng(5).poisson(0.5, len(pixels)).astype(float)
    assert empty_fraction(16, pixels, count, coverage) == 0
    count[hp.ring2nest(16, pixels) < 3 * 16**2] = 0
    assert empty_fraction(16, pixels, count, coverage) == pytest.approx(0.25)
