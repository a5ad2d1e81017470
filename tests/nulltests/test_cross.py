from itertools import pairwise

import healpy as hp
import numpy as np
import pytest

from evensky.errors import InputError
from evensky.nulltests import PRESETS, cross_test, density_test, sky_patches
from evensky.nulltests.harmonics import LowMultipoles


def test_the_transform_is_healpys_sum_over_pixels(sky):
    full = np.zeros(hp.nside2npix(sky.nside))
    full[sky.pixels] = sky.count
    ours = LowMultipoles(sky.nside, sky.pixels, 26).transform(sky.count[None].astype(float))[0] @ [1, 1j]
    np.testing.assert_allclose(ours[hp.Alm.getlm(26)], hp.map2alm(full, lmax=26, iter=0), atol=1e-11)


def test_the_statistic_agrees_with_the_full_iterated_transform(sky_at):
    # Iterating corrects the quadrature of HEALPix, which errs most beside the poles and at low nside.
    sky = sky_at(nside=128, radius=0.5)

    def on_sky(values):
        full = np.zeros(hp.nside2npix(sky.nside))
        full[sky.pixels] = values * sky.exposure / sky.exposure.mean()
        return full

    def banded(spectrum):
        bands = [np.arange(low, high) for low, high in pairwise([1, 3, 6, 12, 27])]
        f_sky = len(sky.pixels) / hp.nside2npix(sky.nside)
        return np.array([np.average(spectrum[ell], weights=2 * ell + 1) for ell in bands]) / f_sky

    density = on_sky(sky.count / (sky.exposure * sky.count.sum() / sky.exposure.sum()) - 1)
    expected = []
    for column in sky.templates.T:
        template = on_sky(column / np.average(column, weights=sky.exposure) - 1)
        expected.extend(banded(hp.anafast(density, template)) / np.sqrt(banded(hp.anafast(template))))
    arguments = (sky.nside, sky.pixels, sky.templates, sky.exposure)
    signed = cross_test(*arguments).measure(sky.count)
    np.testing.assert_allclose(signed, expected, atol=2e-3 * np.std(expected))
    np.testing.assert_allclose(cross_test(*arguments, PRESETS["rezaie2021"]).measure(sky.count), signed**2)


def test_band_centres_are_the_mean_multipoles(sky):
    test = cross_test(sky.nside, sky.pixels, sky.templates, sky.exposure)
    np.testing.assert_allclose(test.centres[:4], [1.625, 4.148, 8.824, 19.957], atol=5e-4)


def test_the_first_band_has_room_for_only_eight_templates():
    pixels = np.arange(hp.nside2npix(16))
    templates = np.random.default_rng(0).normal(size=(len(pixels), 12))
    independent = cross_test(16, pixels, templates, np.ones(len(pixels))).independent.reshape(12, 4)
    assert independent.sum(axis=0).tolist() == [8, 12, 12, 12]


def test_the_unit_of_the_randoms_weights_changes_neither_test(sky):
    def vectors(exposure):
        tests = (
            density_test(sky.templates, exposure),
            cross_test(sky.nside, sky.pixels, sky.templates, exposure),
        )
        return np.concatenate([test.measure(sky.count) for test in tests])

    np.testing.assert_allclose(vectors(sky.exposure / 2), vectors(sky.exposure), atol=1e-15)


def test_own_randoms_change_the_cross_spectrum_and_keep_the_auto_spectrum(sky):
    own = np.random.default_rng(1).poisson(50 * sky.exposure).astype(float)
    shared = cross_test(sky.nside, sky.pixels, sky.templates, sky.exposure)
    fresh = cross_test(sky.nside, sky.pixels, sky.templates, own)
    np.testing.assert_allclose(
        shared.with_exposure(own).measure(sky.count) * np.sqrt(shared.auto),
        fresh.measure(sky.count) * np.sqrt(fresh.auto),
    )


def test_patches_are_compact_and_hold_equal_exposure(sky):
    patch = sky_patches(sky.nside, sky.pixels, sky.exposure, 24)
    np.testing.assert_allclose(np.bincount(patch, sky.exposure), sky.exposure.sum() / 24, rtol=0.03)
    directions = np.column_stack(hp.pix2vec(sky.nside, sky.pixels))
    widths = [np.arccos((directions[patch == k] @ directions[patch == k].T).min()) for k in range(24)]
    side = np.sqrt(len(sky.pixels) * hp.nside2pixarea(sky.nside) / 24)
    assert max(widths) < 2.2 * side


def test_unsorted_pixels_are_refused(sky):
    with pytest.raises(InputError, match="rising order"):
        cross_test(sky.nside, sky.pixels[::-1], sky.templates, sky.exposure)
