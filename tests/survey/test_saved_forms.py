"""One survey, saved in the ways that people save them, gives one result."""

import gzip

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from evensky.io.maps import read_map, write_map
from evensky.power import measure_power, power_settings
from evensky.selection import fit_selection, fit_settings
from evensky.sky import Objects
from evensky.survey.run import run_survey, run_survey_campaign

DATA = '"galaxies.fits"'


def results(found):
    return found.analysis.weight, found.analysis.spectra["after"].poles[0]


def assert_same(found, expected):
    for one, other in zip(results(found), results(expected), strict=True):
        assert_allclose(one, other, rtol=1e-6)


@pytest.fixture(scope="module")
def clean(example, analysed):
    return analysed(example)


@pytest.fixture(scope="module")
def galaxies(example):
    return Table.read(example.parent / "galaxies.fits")


def as_text(table, separator):
    rows = [table.colnames, *(map(repr, row) for row in table.as_array().tolist())]
    return "\n".join(map(separator.join, rows)) + "\n"


TEXTS = {
    "spreadsheet": lambda t: (
        "\ufeffGalaxies;;;\n;;;\n" + as_text(t, ";").replace(".", ",").replace("\n", "\r\n")
    ),
    "commented": lambda t: "# Galaxies\n\n# " + as_text(t, " ").lower().replace("\n", "\n\n", 5),
    "tabs": lambda t: as_text(t, "\t").replace("\n", "\r"),
}


@pytest.mark.parametrize("form", TEXTS)
def test_a_text_catalogue_gives_the_clean_result(form, galaxies, clean, example_copy, analysed, tmp_path):
    (tmp_path / "my galaxies.txt").write_bytes(TEXTS[form](galaxies).encode())
    assert_same(analysed(example_copy((DATA, '"my galaxies.txt"'))), clean)


def test_negative_ra_in_a_gzipped_file_gives_the_clean_result(
    galaxies, clean, example_copy, analysed, tmp_path
):
    turned = galaxies.copy()
    turned["RA"] = (turned["RA"] + 180) % 360 - 180
    assert turned["RA"].min() < -170
    turned.write(tmp_path / "turned.fits")
    (tmp_path / "a folder").mkdir()
    (tmp_path / "a folder/the data.fits.gz").write_bytes(
        gzip.compress((tmp_path / "turned.fits").read_bytes())
    )
    assert_same(analysed(example_copy((DATA, '"a folder/the data.fits.gz"'))), clean)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("nside = 64", "NSIDE = 64"), "Did you mean 'nside'"),
        (("[catalogue]", "[Catalog]"), "Did you mean 'catalogue'"),
        (("nside = 64", "nside: 64"), "line 3"),
        (('name = "', 'My survey\nname = "'), "line 1"),
        (("[0.6, 1.0]", "[0.6; 1.0]"), "line 8"),
        (('column = "DUST"', 'column = "DUTS"'), "Did you mean 'DUST'"),
    ],
)
def test_a_survey_file_that_cannot_be_read_names_the_cause(edit, cause, example_copy, evensky):
    outcome = evensky("check", example_copy(edit))
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_either_ordering_gives_the_same_weights(example_copy, analysed, tmp_path):
    survey, weights = example_copy(('"templates.fits", column = "STARS"', '"sine.fits"')), []
    for nest in (False, True):
        sine = hp.pix2vec(8, np.arange(768), nest=nest)[2]
        hp.write_map(tmp_path / "sine.fits", sine, nest=nest, coord="C", dtype=np.float64, overwrite=True)
        weights.append(analysed(survey, power={"enabled": False}).analysis.weight)
    assert_array_equal(*weights)


def test_extreme_coverage_gives_finite_weights(example, example_copy, analysed, tmp_path):
    coverage = read_map(example.parent / "coverage.fits")
    coverage.values[500:503] = [0, 1e-4, 1.08]
    write_map(tmp_path / "odd.fits", 64, coverage.pixels, {"COVERAGE": coverage.values})
    survey = example_copy(('randoms = "randoms.fits"', 'coverage = "odd.fits"'))
    for method in ("additive", "linear", "binned"):
        (sample,) = analysed(survey, fit={"method": method}, power={"enabled": False}).analysis.samples
        assert sample.sky.footprint.coverage.max() == 1.08
        assert np.all((sample.weights.weight > 0.5) & (sample.weights.weight < 2))


def test_the_byte_order_and_width_of_files_change_nothing(
    example, galaxies, example_copy, analysed, tmp_path
):
    dust, found = read_map(example.parent / "templates.fits", column="DUST").full_sky().astype("f4"), []
    keys = '"dust.npy", ordering = "ring", frame = "equatorial"'
    survey = example_copy((DATA, '"cast.fits"'), ('"templates.fits", column = "DUST"', keys))
    for kind in (">f4", ">f8", "=f8"):
        np.save(tmp_path / "dust.npy", dust.astype(kind))
        cast = {name: galaxies[name].astype("f4").astype(kind) for name in ("RA", "DEC", "Z")}
        Table(cast).write(tmp_path / "cast.fits", overwrite=True)
        found.append(analysed(survey))
    assert_same(found[0], found[2])
    assert_same(found[1], found[2])


def test_the_byte_order_and_width_of_arrays_change_nothing():
    rng = np.random.default_rng(0)
    table = [rng.normal(size=(2000, 2)), rng.poisson(9, 2000), rng.uniform(0.5, 1, 2000)]
    catalogues = [rng.uniform([[10], [10], [0.5]], [[40], [40], [0.9]], (3, size)) for size in (500, 5000)]

    def measured(kind):
        def cast(arrays):
            return [values.astype("f4").astype(kind) for values in arrays]

        fitted = [
            fit_selection(*cast(table), each).selection for each in (fit_settings(), fit_settings(epochs=1))
        ]
        spectrum = measure_power(*(Objects(*cast(each)) for each in catalogues), power_settings(nmesh=16))
        return np.concatenate([*fitted, spectrum.poles[0]])

    assert_array_equal(measured(">f4"), measured("=f8"))
    assert_array_equal(measured(">f8"), measured("=f8"))


def test_workers_and_resuming_change_no_bit(example, tmp_path):
    def campaign(folder, count, workers):
        mocks = {"count": count, "workers": workers, "cluster": "local"}
        run_survey_campaign(example, tmp_path / folder, {"mocks": mocks}, threads=workers)
        return fits.getdata(tmp_path / folder / "mocks.fits").tobytes()

    campaign("resumed", 1, 1)
    assert campaign("one", 5, 1) == campaign("resumed", 5, 4)


def test_a_templates_name_stays_text(example_copy, tmp_path, evensky):
    name = "<b>_%$"
    survey = example_copy(("dust = {", f"'{name}' = {{"), ('"dust"', f"'{name}'"))
    run_survey(survey, tmp_path / "out", {"mocks": {"count": 0}, "power": {"enabled": False}})
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert ("<b>" in page, "&lt;b&gt;_%$" in page) == (False, True)
    assert evensky("export", "sysnet", survey, "--out", tmp_path).status == 0
    for path in (tmp_path / "table.fits", tmp_path / "out/weights.fits"):
        with fits.open(path) as units:
            units.verify("exception")
            assert f'"{name}"' in units[1].header["PROVENAN"]
    assert fits.getheader(tmp_path / "table.fits", 1)["FEAT1"] == name
