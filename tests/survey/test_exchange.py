import json

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from evensky.io.maps import read_map
from evensky.io.models import load_model
from evensky.survey.run import run_survey

QUICK = {"mocks": {"count": 0}, "power": {"enabled": False}}
RING = 'nside = 64, ordering = "ring", frame = "equatorial"'


def with_delivered(example_copy, keys):
    return example_copy(("[templates]", f"delivered = {{ {keys} }}\n[templates]"))


@pytest.fixture(scope="module")
def truth(example):
    return read_map(example.parent / "truth.fits")


@pytest.fixture
def sysnet_results(truth, tmp_path):
    """As SYSNet writes them: in fold order, a column for each network, and no word of the geometry."""
    order = np.random.default_rng(0).permutation(len(truth.pixels))
    table = Table({"hpix": truth.pixels[order], "weight": np.outer(truth.values[order], [6.0, 8.0])})
    table.write(tmp_path / "nn-weights.fits")
    table[: len(table) // 5].write(tmp_path / "one-fold.fits")


def test_sysnets_results_and_a_regressis_array_are_tested_as_delivered_weights(
    sysnet_results, truth, example_copy, analysed, tmp_path
):
    np.save(tmp_path / "weights.npy", hp.reorder(1 / truth.full_sky(), r2n=True))
    for keys in (
        f'file = "nn-weights.fits", format = "SYSNet", {RING}',
        'file = "weights.npy", ordering = "nested", frame = "equatorial"',
    ):
        found = analysed(with_delivered(example_copy, keys), **QUICK)
        (sample,) = found.analysis.samples
        expected = sample.count["before"] / truth.values
        assert_allclose(sample.count["delivered"], expected * len(sample.index) / expected.sum())
        assert tmp_path / keys.split('"')[1] in found.inputs.survey.files


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ('file = "nn-weights.fits", format = "sysnet"', "does not state its nside"),
        (f'file = "nn-weights.fits", {RING}', 'Set format = "sysnet"'),
        (f'file = "one-fold.fits", format = "sysnet", {RING}', "all five folds"),
        (f'file = "nn-weights.fits", format = "sysnet", {RING.replace("64", "128")}', "no positive value"),
        (f'file = "pickled.npy", {RING}', "PhotoWeight.load"),
    ],
)
def test_doubtful_delivered_weights_are_refused(keys, cause, sysnet_results, example_copy, evensky, tmp_path):
    np.save(tmp_path / "pickled.npy", {"map": np.ones(12)})
    outcome = evensky("check", with_delivered(example_copy, keys))
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err


def test_fitting_the_exported_table_gives_the_runs_weights(example_copy, analysed, evensky, tmp_path):
    survey = example_copy(('"linear"', '"additive"'))
    assert evensky("export", "sysnet", survey, "--out", tmp_path / "sysnet").status == 0
    table = fits.getdata(tmp_path / "sysnet/table.fits")
    assert [(c.name, c.format) for c in table.columns] == [
        ("features", "3D"),
        ("label", "D"),
        ("fracgood", "D"),
        ("hpix", "K"),
    ]
    assert evensky("fit", tmp_path / "sysnet/table.fits", "--out", tmp_path).status == 0
    assert load_model(tmp_path / "model.fits").names == ("stars", "dust", "seeing")
    survey.write_text(
        survey.read_text().replace(
            "[templates]", 'delivered = { file = "nn-weights.fits", format = "sysnet" }\n[templates]'
        )
    )
    (sample,) = analysed(survey, **QUICK).analysis.samples
    assert_allclose(sample.count["delivered"], sample.count["after"], rtol=1e-6)


def test_the_exported_maps_give_each_object_its_weight(example_copy, evensky, tmp_path, no_report):
    run_survey(example_copy(("[0.6, 1.0]", "[0.6, 0.8, 1.0]")), tmp_path / "out", QUICK)
    command = ["export", "regressis", tmp_path / "out", "--out", tmp_path / "w.npy"]
    assert "2 for 0.8 < z < 1" in evensky(*command).err
    assert evensky(*command, "--sample", 3).status == 2
    assert evensky(*command, "--sample", 2).status == 0
    weights, rows = np.load(tmp_path / "w.npy"), fits.getdata(tmp_path / "out/catalogue.fits")
    rows = rows[rows["Z"] > 0.8]
    pixels = hp.ang2pix(hp.npix2nside(len(weights)), rows["RA"], rows["DEC"], nest=True, lonlat=True)
    assert_array_equal(weights[pixels], rows["WEIGHT_IMAGING"])
    assert np.isnan(weights[-1])
    assert json.loads((tmp_path / "w.npy.json").read_text())["ordering"] == "nested"
    assert (
        evensky("export", "healsparse", tmp_path / "out", "--out", tmp_path / "w.hsp", "--sample", 2).status
        == 0
    )
    assert_array_equal(read_map(tmp_path / "w.hsp").at(rows["RA"], rows["DEC"]), rows["WEIGHT_IMAGING"])


def test_a_desi_survey_goes_from_init_to_new_weights(example, evensky, tmp_path, analysed, no_report):
    """The old imaging weight is wrong on purpose, and must leave no mark on the new one."""
    data, randoms = (Table.read(example.parent / name) for name in ("galaxies.fits", "randoms.fits"))
    for table in (data, randoms):
        table["PHOTSYS"] = np.where(table["DEC"] > 26, "N", "S")
        table["WEIGHT_SYS"] = 1 + (table["RA"] - 150) / 200
        table["WEIGHT"] = 1.3 * table["WEIGHT_SYS"]
    data.write(tmp_path / "LRG_NGC_clustering.dat.fits")
    for number in range(3):
        randoms[number::3].write(tmp_path / f"LRG_NGC_{number}_clustering.ran.fits")
    columns = ("STARS", "DUST", "SEEING", "SKY")
    maps = {name: read_map(example.parent / "templates.fits", column=name).full_sky() for name in columns}
    Table({name: hp.reorder(values, r2n=True) for name, values in maps.items()}).write(tmp_path / "maps.fits")
    options = ["--maps", tmp_path / "maps.fits", "--templates", "stars", "dust", "seeing"]
    options += ["--ordering", "NESTED", "--frame", "equatorial", "--out", tmp_path / "desi.toml"]
    assert "To settle" not in evensky("init", tmp_path / "LRG_NGC_clustering.dat.fits", *options).out

    run = run_survey(tmp_path / "desi.toml", tmp_path / "out", QUICK | {"nside": 64})
    regions = {name: {"dec": limits} for name, limits in (("N", [26, 90]), ("S", [-90, 26]))}
    plain = analysed(example, regions=regions, fit={"method": "additive"}, **QUICK)
    written = fits.getdata(tmp_path / "out/catalogue.fits")
    assert_allclose(written["WEIGHT_IMAGING"][plain.inputs.rows], plain.analysis.weight, rtol=0.005)
    assert_array_equal(written["WEIGHT"], data["WEIGHT"])
    assert [sample.name for sample in run.inputs.samples] == ["N", "S"]
    assert "delivered" in run.assessment.p_values
    assert sum(len(fits.getdata(path)) for path in tmp_path.glob("out/randoms-?.fits")) == len(randoms)
