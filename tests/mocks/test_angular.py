import healpy as hp
import numpy as np
import pytest

from evensky.errors import InputError
from evensky.mocks.angular import AngularMocks, limber_spectrum
from evensky.mocks.contamination import linear_contamination
from evensky.mocks.matching import bias_matching_angles
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.sky import Footprint, SkyMap
from evensky.theory.distances import comoving_distance
from evensky.theory.linear import PLANCK2018, linear_power

NEARBY = RedshiftCounts(np.linspace(0.2, 0.4, 9), np.ones(8))


def half_sky(nside):
    pixels = np.arange(6 * nside**2)
    height = hp.pix2vec(nside, pixels)[2]
    return Footprint(
        nside, pixels, 0.5 + height / 2, np.column_stack([height, 0 * height]), ("height", "flat")
    )


def test_a_strongly_clustered_sky_has_the_spectrum_asked_for():
    ell, sky = np.arange(33), SkyMap.from_full_sky(np.ones(12 * 64**2))
    wanted = 0.2 / (ell + 8.0) ** 1.5 * (ell > 0)
    mocks, spectra, counts = AngularMocks(sky, 50_000, wanted, MockSettings(), nside=16), [], []
    for number in range(30):
        objects = mocks.catalogue(number)
        contrast = np.bincount(objects.pixels(64), minlength=49152) * 49152 / 50_000 - 1
        spectra.append(hp.anafast(contrast, lmax=32, iter=0) - 4 * np.pi / 50_000)
        counts.append(len(objects))
    ratio = np.mean(spectra, axis=0)[1:] / wanted[1:]
    assert objects.redshift is None
    assert np.mean(counts) == pytest.approx(50_000, rel=0.01)
    assert (ratio[3:16].mean(), ratio[16:].mean()) == pytest.approx((1, 1), abs=0.07)


def test_limbers_spectrum_of_a_thin_shell():
    near, far = comoving_distance([0.99, 1.01], PLANCK2018)
    distance = (near + far) / 2
    expected = 4 * linear_power(PLANCK2018).power(200.5 / distance, 1.0) / (distance**2 * (far - near))
    found = limber_spectrum(RedshiftCounts([0.99, 1.01], [5]), MockSettings(bias=2.0), PLANCK2018)
    assert found[200] == pytest.approx(expected)


def test_the_bias_is_recovered_from_angles_despite_noisy_weights():
    footprint, chosen = half_sky(64), MockSettings(bias=1.5)
    coverage = SkyMap(64, footprint.pixels, footprint.coverage)
    objects = AngularMocks(coverage, 400_000, limber_spectrum(NEARBY, chosen, PLANCK2018), chosen).catalogue(
        0
    )
    weight = np.random.default_rng(0).uniform(0, 2, len(objects))
    assert bias_matching_angles(objects, weight, footprint, NEARBY, chosen, PLANCK2018) == pytest.approx(
        1.5, rel=0.05
    )


def test_a_linear_trend_has_the_stated_size_and_keeps_the_count():
    footprint = half_sky(8)
    selection = linear_contamination(footprint, {"height": -0.03}).values
    assert np.average(selection, weights=footprint.coverage) == pytest.approx(1)
    assert np.average((selection - 1) ** 2, weights=footprint.coverage) == pytest.approx(0.03**2)
    assert np.corrcoef(selection, footprint.templates[:, 0])[0, 1] == pytest.approx(-1)
    for name, complaint in (("flat", "constant"), ("hieght", "Did you mean 'height'")):
        with pytest.raises(InputError, match=complaint):
            linear_contamination(footprint, {name: 0.03})
