import healpy as hp
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from scipy.stats import chi2

from evensky.errors import InputError
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.matching import bias_matching_power
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.power import Estimator, PowerSettings, window_matrix
from evensky.sky import SkyMap, pixel_area
from evensky.theory.distances import shell_volumes
from evensky.theory.linear import PLANCK2018


def disc(ra, dec, radius, nside=16):
    pixels = hp.query_disc(nside, hp.ang2vec(ra, dec, lonlat=True), np.radians(radius), inclusive=True)
    return SkyMap(nside, pixels, 0.4 + 0.6 * (pixels % 3) / 2)


def is_poisson(count, expected):
    return 1e-4 < chi2.sf(np.sum((count - expected) ** 2 / expected), count.size) < 1 - 1e-4


@settings(max_examples=3)
@given(st.floats(0, 360), st.floats(-90, 90), st.floats(5, 40), st.floats(0, 0.5))
@example(0, 0, 179, 0)
@example(10, 90, 0.1, 2)
def test_unclustered_mocks_follow_the_coverage_and_redshifts(ra, dec, radius, nearest):
    coverage = disc(ra, dec, radius, nside=4 if radius > 20 else 32)
    redshifts = RedshiftCounts(nearest + np.array([0, 0.05, 0.055, 0.1, 0.2]), [1e4, 2e3, 0, 1.8e4])
    mocks = LightconeMocks(coverage, redshifts, MockSettings(sigma8=1e-3, cell=50), PLANCK2018)
    objects = mocks.catalogue(0)
    in_pixels = np.bincount(objects.pixels(coverage.nside), minlength=12 * coverage.nside**2)
    in_bins = np.histogram(objects.redshift, redshifts.edges)[0]
    assert in_pixels[coverage.pixels].sum() == in_bins[[0, 1, 3]].sum() == len(objects)
    assert is_poisson(in_pixels[coverage.pixels], 3e4 * coverage.values / coverage.values.sum())
    assert is_poisson(in_bins[[0, 1, 3]], redshifts.counts[[0, 1, 3]])
    area = coverage.values.sum() * pixel_area(coverage.nside)
    volume = shell_volumes(redshifts.edges, area, PLANCK2018)[[0, 1, 3]].sum()
    assert np.sum(1 / objects.nbar) == pytest.approx(volume, rel=0.04)


def test_the_spectrum_follows_the_model_with_redshift_space_and_f_nl():
    coverage = disc(30, 20, 35)
    coverage = SkyMap(coverage.nside, coverage.pixels, np.ones(len(coverage.pixels)))
    edges = np.linspace(0.5, 1.1, 7)
    redshifts = RedshiftCounts(edges, shell_volumes(edges, 1, PLANCK2018)).scaled(120_000)
    chosen = MockSettings(
        bias=((0.5, 1.6), (1.1, 2.2)), f_nl=300, cell=40, shuffle=False, randoms_per_object=4
    )
    mocks = LightconeMocks(coverage, redshifts, chosen, PLANCK2018)
    mesh = PowerSettings(ells=(0, 2), cellsize=50, dk=0.015, kmax=0.0601, norm_cell=0, cosmology=PLANCK2018)
    estimator = Estimator(mocks.randoms(0, mocks.catalogue(0)), mesh, threads=1)
    spectra = [estimator.measure(mocks.catalogue(number)) for number in range(12)]
    matrix = window_matrix(estimator.window(spectra[0]), spectra[0])
    model = matrix.convolve(dict(zip((0, 2, 4), mocks.model_multipoles(matrix.model_k), strict=True)))
    monopole, quadrupole = (np.mean([each.poles[ell] for each in spectra], axis=0) for ell in (0, 2))
    # Three standard errors. f_NL triples the first bin, and the quadrupole exists only in redshift space.
    assert monopole[0] == pytest.approx(model[0][0], rel=0.12)
    assert monopole[1:] == pytest.approx(model[0][1:], rel=0.035)
    assert quadrupole[1:].sum() == pytest.approx(model[2][1:].sum(), rel=0.1)


@pytest.fixture(scope="module")
def small():
    def make(**changes):
        chosen = MockSettings(**{"bias": 2.0, "cell": 50, "randoms_per_object": 3} | changes)
        return LightconeMocks(
            disc(200, -30, 15), RedshiftCounts([0.5, 0.6, 0.7], [2e4, 1e4]), chosen, PLANCK2018
        )

    return make


def test_a_mock_depends_on_its_number_and_seed_alone(small):
    mocks = small(f_nl=20)
    first = mocks.catalogue(3)
    mocks.catalogue(1)
    np.testing.assert_array_equal(mocks.catalogue(3, threads=3).redshift, first.redshift)
    for other in (mocks.catalogue(4), small(f_nl=20, seed=1).catalogue(3)):
        assert not np.isin(other.ra, first.ra).any()


def test_twins_share_the_field_and_differ_by_the_selection(small):
    mocks = small()
    pixels = mocks.coverage.pixels
    selection = SkyMap(16, pixels, np.where(pixels % 2, 0.5, 2.5))
    null, twin = mocks.pair(0, selection)
    np.testing.assert_array_equal(null.ra, mocks.catalogue(0).ra)
    for parity, wanted in ((1, 0.5), (0, 2.5)):
        before, after = (each.take(each.pixels(16) % 2 == parity) for each in (null, twin))
        assert len(after) / len(before) == pytest.approx(wanted, rel=0.03)
        assert np.isin(before.ra, after.ra).sum() == min(len(before), len(after))
    # New objects trace the same structures, so their counts differ from the old by shot noise only.
    gained = after.take(~np.isin(after.ra, before.ra))
    old, new = (
        np.histogramdd((e.pixels(16), e.redshift), (np.arange(3073), np.linspace(0.5, 0.7, 5)))[0]
        for e in (before, gained)
    )
    total = (old + new)[old + new > 0]
    assert is_poisson((new[old + new > 0] - 0.6 * total) / np.sqrt(0.24 * total) + 1, np.ones(len(total)))


@pytest.mark.parametrize("randoms", ["shared", "own"])
@pytest.mark.parametrize("shuffle", [True, False])
def test_randoms(small, randoms, shuffle):
    mocks = small(randoms=randoms, shuffle=shuffle)
    data = mocks.catalogue(0)
    first, second = mocks.randoms(0, data), mocks.randoms(1, mocks.catalogue(1))
    assert len(first) == 90_000
    assert np.array_equal(first.ra, second.ra) == (randoms == "shared")
    assert np.array_equal(first.redshift, second.redshift) == (randoms == "shared" and not shuffle)
    assert np.isin(first.redshift, data.redshift).mean() == shuffle
    assert np.mean(first.redshift < 0.6) == pytest.approx(
        np.mean(data.redshift < 0.6) if shuffle else 2 / 3, abs=0.006
    )
    assert set(first.nbar[first.redshift < 0.6]) == set(data.nbar[data.redshift < 0.6])


def test_the_matched_bias_is_the_mocks_own(small):
    mocks, k = small(bias=1.7), np.linspace(0.005, 0.15, 30)
    arguments = (mocks.redshifts, mocks.settings, PLANCK2018)
    assert bias_matching_power(k, mocks.model_multipoles(k)[0], *arguments) == pytest.approx(1.7, abs=0.02)
    assert bias_matching_power(k, np.zeros(30), *arguments) == 0


def test_what_cannot_be_made_is_refused(small):
    with pytest.raises(InputError, match="too strong"):
        small(bias=20, cell=20)
    with pytest.raises(InputError, match="GB of memory"):
        LightconeMocks(disc(0, 0, 170), RedshiftCounts([0.1, 9], [1e4]), MockSettings(cell=1), PLANCK2018)
