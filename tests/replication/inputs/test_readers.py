"""The readers on small files written here with astropy, against answers worked out by hand."""

import astropy.units as u
import healpy as hp
import numpy as np
import pytest
from astropy.cosmology import FlatLambdaCDM
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.replication.inputs import BOTH, HIGH_Z, MAIN, Sample, catalogues, templates
from evensky.replication.inputs.redshifts import redshift_table
from evensky.sky import Footprint, Objects, SkyMap, pixel_area, pixel_table

NSIDE = 64
PIXEL = int(hp.ang2pix(NSIDE, 150, 30, lonlat=True))
ONE_PIXEL = Footprint(NSIDE, np.array([PIXEL]), np.ones(1), np.ones((1, 1)), ("x",))
RA, DEC = hp.pix2ang(NSIDE, PIXEL, lonlat=True)


def write(path, rows, **columns):
    columns = {"RA": RA, "DEC": DEC, "Z": 1.5, "NZ": 1e-5} | columns
    Table({name: np.array(v) if np.ndim(v) else np.full(rows, v) for name, v in columns.items()}).write(path)
    return path


@pytest.fixture
def sample(tmp_path):
    """The first two quasars are in the main sample and the third is at high z. The rest fail a cut."""
    data = write(
        tmp_path / "data.fits.gz",
        8,
        Z=[1.0, 2.0, 3.0, 0.8, 3.5, 1.5, 1.5, 1.5],
        IMATCH=[1, 2, 1, 1, 1, 4, 1, 1],
        COMP_BOSS=[0.9] * 6 + [0.5, 0.9],
        sector_SSR=[0.9] * 7 + [0.5],
        WEIGHT_FKP=[0.5, 0.25] + [1.0] * 6,
        WEIGHT_CP=[2.0] + [1.0] * 7,
        WEIGHT_NOZ=1.5,
        WEIGHT_SYSTOT=[1.2, 0.8] + [1.0] * 6,
    )
    weights = {"WEIGHT_FKP": 0.5, "WEIGHT_CP": 2.0, "WEIGHT_NOZ": 1.5, "WEIGHT_SYSTOT": 0.7}
    sectors = {"COMP_BOSS": [0.8, 0.6, 0.8, 0.4], "sector_SSR": 1.0}
    randoms = write(tmp_path / "randoms.fits.gz", 4, Z=[1.0, 2.0, 3.0, 1.0], **weights, **sectors)
    return catalogues.read_sample(data, randoms, BOTH)


def test_the_cuts_are_strict_and_each_sample_has_its_own_randoms(sample):
    assert list(sample.between(MAIN).data.redshift) == [1, 2]
    assert list(sample.between(MAIN).data_columns["IMATCH"]) == [1, 2]
    assert list(sample.between(HIGH_Z).data.redshift) == [3]
    assert list(sample.between(MAIN).completeness) == [0.8, 0.6]


def test_the_weight_products_are_the_papers(sample):
    main = sample.between(MAIN)
    before, after = (np.ravel(main.maps(ONE_PIXEL, mitigated=mitigated)) for mitigated in (False, True))
    assert before == pytest.approx([1.5 + 0.375, 0.4 + 0.3])
    assert after == pytest.approx([1.5 * 1.2 + 0.375 * 0.8, 2 * 0.5 * 2 * 1.5 * 0.7])
    table = pixel_table(main.data, main.footprint(ONE_PIXEL, 5000), exposure="rezaie2021")
    assert table.count == [2]
    assert table.exposure == pytest.approx([0.7 / (5000 * pixel_area(NSIDE)) / (1.875 / 2)])


@given(st.integers(1, 30), st.integers(1, 200), st.integers(0, 99))
def test_a_redrawn_random_copies_one_quasar_whole_and_keeps_its_place(quasars, randoms, seed):
    rng = np.random.default_rng(seed)
    data, points = (
        Objects(*rng.uniform(0.8, 3.5, (7, quasars))),
        Objects(*rng.uniform(0.8, 3.5, (7, randoms))),
    )
    completeness, new = rng.uniform(0.5, 1, randoms), rng.uniform(0.5, 2, quasars)
    result = Sample(data, points, completeness).reweighted(new).randoms
    donor = (result.redshift[:, None] == data.redshift).argmax(axis=1)
    assert np.array_equal([result.ra, result.dec], [points.ra, points.dec])
    assert np.array_equal([result.fkp, result.nbar], [data.fkp[donor], data.nbar[donor]])
    assert result.weight == pytest.approx(data.weight[donor] * new[donor] * completeness)


def test_a_complete_mock_gets_unit_weights_and_fkp_from_its_density(tmp_path):
    path = write(tmp_path / "mock.fits", 3, Z=[0.7, 1.0, 2.3], NZ=1 / 6000)
    mock = catalogues.read_sample(path, path, MAIN, mock=True)
    assert np.ravel(mock.maps(ONE_PIXEL, mitigated=True)) == pytest.approx([0.5, 0.5])
    with pytest.raises(InputError, match="WEIGHT_"):
        catalogues.read_sample(path, path, MAIN)


def test_a_realistic_mock_loses_only_its_rows_without_a_weight(tmp_path):
    weights = {"WEIGHT_CP": 2.0, "WEIGHT_NOZ": 1.0, "WEIGHT_SYSTOT": [0.9, np.nan, np.inf], "WEIGHT_FKP": 1.0}
    path = write(tmp_path / "mock.fits", 3, **weights)
    mock = catalogues.read_sample(path, path, MAIN, mock=True)
    assert (list(mock.data.imaging_weight), list(mock.completeness)) == ([0.9], [0.9])


def test_standard_weights_are_matched_on_identifier_and_position(tmp_path):
    large = 2**60  # Beyond the whole numbers that a float can tell apart.
    ones = dict.fromkeys(("WEIGHT_CP", "WEIGHT_NOZ", "WEIGHT_FKP"), 1.0)
    columns = {
        "RA": [10.0, 10, 20, 30],
        "QSO_ID": [large, large + 1, 0, 0],
        "WEIGHT_SYSTOT": [1.1, 1.2, 1.3, 0],
    }
    path = write(tmp_path / "clustering.fits", 4, **ones, **columns)
    quasars = Objects(np.array([30.0, 10, 20, 10]), np.full(4, DEC))
    weights = catalogues.standard_weights(path, quasars, np.array([0, large + 1, 0, large]))
    assert list(weights) == [0, 1.2, 1.3, 1.1]
    with pytest.raises(InputError, match="lacks 1 of the 4"):
        catalogues.standard_weights(path, quasars, np.array([0, 7, 0, large]))


def test_the_rebuilt_density_is_weighted_counts_over_astropys_volumes():
    cosmology = FlatLambdaCDM(67.6, 0.31, Tcmb0=0)

    def volume(low, high):
        whole_sky = np.diff(cosmology.comoving_volume([low, high]).to_value(u.Mpc**3))[0] * 0.676**3
        return whole_sky * 100 / 41252.96

    pair = np.ones(2)
    quasars = Objects(pair, pair, 1.505 * pair, 2 * pair, 1.5 * pair, nbar=6 / volume(*MAIN) * pair)
    targets = {"Z": [0.505, 0.505, 1.505, np.nan], "IMATCH": [1, 4, 1, 1], "WEIGHT_CP": [2.0] * 4}
    targets |= {"COMP_BOSS": [0.9] * 4, "sector_SSR": [0.8] * 4}
    table = redshift_table(quasars, {name: np.array(values) for name, values in targets.items()})
    assert list(np.flatnonzero(table.count)) == [50, 150]
    # Radiation, which this cosmology lacks, changes volumes by a part in a thousand.
    assert table.area == pytest.approx(100, rel=2e-3)
    assert table.nbar[[50, 150]] == pytest.approx([2.5 / volume(0.5, 0.51), 6 / volume(1.5, 1.51)], rel=2e-3)


def test_templates_are_pixel_means_and_depth_is_converted_after_averaging(tmp_path):
    bands = np.arange(1.0, 6)
    vectors = {"SKYFLUX": [bands, 3 * bands, bands], "PSF_FWHM": [bands] * 3}
    vectors["IMAGE_DEPTH"] = [0.5 * bands, 1.5 * bands, bands]
    scalars = {"EB_MINUS_V": [0.01, 0.03, 9], "AIRMASS": 1.2, "RUN": [100, 301, 9]}
    path = write(tmp_path / "imaging.fits", 3, DEC=[DEC, DEC, -60], **vectors, **scalars)
    means = templates.imaging_means(path, [NSIDE], {"RA": np.array([RA]), "DEC": np.array([DEC])})[NSIDE]
    assert list(means["run"].pixels) == [PIXEL]
    flat = SkyMap.from_full_sky(np.full(12, 100.0))
    galactic = dict.fromkeys(("gaia_stars", "sdss_stars", "hydrogen"), flat)
    maps = templates.assemble(NSIDE, np.array([PIXEL]), {n: m.values for n, m in means.items()}, galactic)
    found = dict(zip(maps.names, maps.templates[0], strict=True))
    assert [found[name] for name in ("sky_g", "sky_z", "psf_i", "run", "loghi")] == [4, 10, 4, 200.5, 2]
    # Well above the softening, an asinh magnitude is an ordinary one.
    assert found["depth_g"] == pytest.approx(22.5 - 2.5 * np.log10(2) - 3.303 * 0.02, abs=0.003)


def test_hydrogen_is_looked_up_in_galactic_coordinates_and_its_holes_are_filled():
    from astropy.coordinates import SkyCoord

    values = 10 ** (20 + hp.pix2ang(256, np.arange(12 * 256**2), lonlat=True)[1] / 90)
    place = SkyCoord(RA * u.deg, DEC * u.deg).galactic
    expected = pytest.approx([20 + place.b.deg / 90], abs=0.003)
    assert (
        templates.log_hydrogen(SkyMap.from_full_sky(values, "galactic"), NSIDE, np.array([PIXEL])) == expected
    )
    values[hp.ang2pix(256, place.l.deg, place.b.deg, lonlat=True)] = -1
    assert (
        templates.log_hydrogen(SkyMap.from_full_sky(values, "galactic"), NSIDE, np.array([PIXEL])) == expected
    )


def test_the_real_star_maps_are_read_in_their_own_orderings(shared_data, tmp_path):
    Table({"NHI": np.ones(12)}).write(tmp_path / "hydrogen.fits")
    stars = shared_data / "maps/stardens-128.fits", shared_data / "maps/allstars17.519.9Healpixall256.dat"
    pixels = hp.query_disc(NSIDE, hp.ang2vec(140, 40, lonlat=True), np.radians(15))
    maps = templates.read_galactic_maps(*stars, tmp_path / "hydrogen.fits", (NSIDE, pixels))
    gaia, sdss = (maps[name].resampled(NSIDE, pixels) for name in ("gaia_stars", "sdss_stars"))
    assert np.corrcoef(gaia, sdss)[0, 1] > 0.9
    assert 250 < np.median(gaia) < 1400  # The range of the paper's northern bins, per square degree.
