import json
import shutil

import numpy as np
import pytest
from astropy.io import fits

from evensky.io import photoz_tables
from evensky.io.photoz_models import read_model
from evensky.io.tables import open_table, write_table
from evensky.photoz.photometry import WISE_PS1_STRM, measurements
from evensky.photoz.settings import PhotozSettings
from evensky.survey.inputs import load_inputs
from evensky.survey.photoz.columns import NamedColumns
from evensky.survey.photoz.estimate import predict_table, train_table
from evensky.survey.settings import read_survey

BANDS = ("--bands", "gFPSFMag", "rFPSFMag")


@pytest.fixture(scope="module")
def folder(photoz_inputs, tmp_path_factory):
    """A model, and its redshifts.fits, laid out as `make photoz-demo` does."""
    folder = tmp_path_factory.mktemp("trained")
    shutil.copytree(photoz_inputs, folder / "inputs")
    options = {"redshift": "Z_SPEC", "columns": NamedColumns(), "settings": PhotozSettings(epochs=25)}
    train_table(photoz_inputs / "training.fits", folder / "model", threads=1, **options)
    predict_table(folder / "model", photoz_inputs / "candidates.fits", folder / "redshifts.fits")
    return folder


def test_predictions_follow_the_input_rows_in_any_page_size(folder, tmp_path, monkeypatch):
    source, found = fits.getdata(folder / "inputs/candidates.fits"), fits.getdata(folder / "redshifts.fits")
    for name in source.names:
        np.testing.assert_array_equal(found[name], source[name])
    gaps = sum(source[band.magnitude] == -999 for band in WISE_PS1_STRM.bands)
    assert gaps.any() and (found["N_MISSING"] == gaps).all() and not found["IN_COVERAGE"][gaps > 0].any()
    monkeypatch.setattr(photoz_tables, "PAGE_ROWS", 777)
    predict_table(folder / "model", folder / "redshifts.fits", tmp_path / "again.fits")
    again = fits.getdata(tmp_path / "again.fits")
    assert again.names == found.names
    np.testing.assert_allclose(again["PZ_MEANS"], found["PZ_MEANS"], atol=1e-4)


def test_qp_reads_the_same_distributions(evensky, folder):
    import qp

    assert evensky("photoz", "export", folder / "redshifts.fits", "--out", folder / "pz.hdf5").status == 0
    ensemble, found = qp.read(str(folder / "pz.hdf5")), open_table(folder / "redshifts.fits").read()
    assert ensemble.npdf == len(found["Z_PHOT"])
    np.testing.assert_array_equal(ensemble.ancil["zmode"], found["Z_PHOT"])
    np.testing.assert_allclose(ensemble[:50].cdf(found["Z_LOW68"][:50, None]), 0.16, atol=1e-4)


def test_validation_scores_the_rows_with_a_redshift(evensky, folder, tmp_path):
    table = open_table(folder / "redshifts.fits")
    truth = table.read(["Z_PHOT"])["Z_PHOT"].astype(float)
    truth[:100], truth[100:300] = -1, truth[100:300] + 2
    write_table(tmp_path / "$a_$.fits", {"TRUE": truth}, source=table, header={"SIMULATE": True})
    outcome = evensky("photoz", "validate", tmp_path / "$a_$.fits", "--redshift", "true", "--out", tmp_path)
    scores = json.loads((tmp_path / "validation.json").read_text())
    assert (
        scores["overall"]["count"]
        == len(truth) - 100
        == scores["inside"]["count"] + scores["outside"]["count"]
    )
    assert scores["overall"]["outliers"] == pytest.approx(200 / (len(truth) - 100))
    assert "(simulated)" in outcome.out and (tmp_path / "validation.png").exists()


def test_clustering_confirms_a_photometric_bin(evensky, folder, tmp_path):
    files = (folder / "redshifts.fits", folder / "inputs/spectra.fits", folder / "inputs/randoms.fits")
    options = ("--select", 1.2, 1.8, "--limits", 0.6, 2.4, "--bins", 3, "--out", tmp_path)
    assert evensky("photoz", "clustering", *files, *options).status == 0
    result = json.loads((tmp_path / "clustering.json").read_text())
    assert result["photometric"]["Z_PHOT"] == pytest.approx([0, 1 / 0.6, 0])
    assert 0.6 * result["density"][1] > 0.7


def test_the_output_is_a_survey_in_redshift_bins(folder):
    inputs, found = (
        load_inputs(read_survey(folder / "inputs/survey.toml")),
        fits.getdata(folder / "redshifts.fits"),
    )
    expected = np.histogram(found["Z_PHOT"][found["IN_COVERAGE"]], [0.5, 1.5, 2.5])[0]
    assert [len(sample.objects) for sample in inputs.samples] == expected.tolist()


@pytest.mark.parametrize("options", [("--preset", "kunsagi2022", "--epochs", 4), ("--method", "xgboost")])
def test_the_papers_models_learn_and_rank_the_colours(evensky, photoz_inputs, tmp_path, options):
    table = photoz_inputs / "training.fits"
    assert evensky("photoz", "train", table, "--redshift", "Z_SPEC", "--out", tmp_path, *options).status == 0
    importances = json.loads((tmp_path / "validation.json").read_text())["importances"]
    assert list(importances) == WISE_PS1_STRM.colour_names and sum(importances.values()) == pytest.approx(1)
    columns = open_table(table).read()
    prediction = read_model(tmp_path).predict(measurements(columns, WISE_PS1_STRM))
    complete = prediction.missing == 0
    assert np.isnan(prediction.redshift[~complete]).all() and (prediction.error[complete] > 0).all()
    assert np.corrcoef(prediction.redshift[complete], columns["Z_SPEC"][complete])[0, 1] > 0.6


def test_vector_columns_train_and_the_inputs_own_z_err_survives(evensky, tmp_path):
    rng = np.random.default_rng(0)
    columns = {"MAG": rng.normal(20, 0.3, (300, 2)), "Z": rng.uniform(1, 2, 300), "EBV": rng.random(300) / 9}
    columns |= {"i_err": rng.uniform(0.01, 0.1, 300), "z_err": rng.uniform(0.01, 0.1, 300)}
    write_table(table := tmp_path / "0.fits", columns)
    options = ("--bands", "mag", "--errors", "i_err", "z_err", "--dust", "ebv", "--coefficients", 1.7, 1.3)
    options += ("--missing", -1, 30, "--epochs", 1, "--redshift", "z", "--out", tmp_path / "model")
    assert evensky("photoz", "train", table, *options).status == 0
    photometry = read_model(tmp_path / "model").photometry
    assert [tuple(dict(band).values()) for band in photometry.bands] == [
        ("MAG[0]", "i_err", "EBV", 1.7),
        ("MAG[1]", "z_err", "EBV", 1.3),
    ]
    assert photometry.sentinels == (-1, 30)
    for step in (1, 2):
        predict_table(tmp_path / "model", tmp_path / f"{step - 1}.fits", tmp_path / f"{step}.fits")
    first, second = (open_table(tmp_path / f"{step}.fits").read() for step in (1, 2))
    np.testing.assert_array_equal(second["z_err_INPUT"], columns["z_err"])
    np.testing.assert_array_equal(second["Z_PHOT"], first["Z_PHOT"])


def test_a_table_without_rows_gives_a_table_without_rows(folder, tmp_path):
    write_table(tmp_path / "none.fits", dict.fromkeys(WISE_PS1_STRM.columns, np.empty(0)))
    assert predict_table(folder / "model", tmp_path / "none.fits", tmp_path / "out.fits").rows == 0
    assert "Z_PHOT" in open_table(tmp_path / "out.fits").columns


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--bands", "gFPSFMag"), "two or more"),
        (("--bands", "gFPSFMag", "rFPSMag"), "Did you mean 'rFPSFMag'"),
        ((*BANDS, "z_spec"), "is the redshift"),
        ((*BANDS, "gfpsfmag"), "named twice"),
        ((*BANDS, "w1mag[3]"), "not one number"),
        ((*BANDS, "--errors", "gFPSFMagErr"), "one for each band"),
        ((*BANDS, "--dust", "EBV_PS1"), "give --coefficients"),
        ((*BANDS, "--dust", "EBV_PS1", "--coefficients", "nan", 1), "finite"),
        ((*BANDS, "--missing", "nan", "--errors", "RA", "DEC"), "out of range"),
    ],
)
def test_mistaken_columns_are_refused(evensky, photoz_inputs, tmp_path, options, message):
    table = photoz_inputs / "training.fits"
    outcome = evensky("photoz", "train", table, "--redshift", "Z_SPEC", "--out", tmp_path / "m", *options)
    assert outcome.status == 2 and message in outcome.err and not (tmp_path / "m").exists()


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("model.json", lambda stored: stored.replace(b'"format": 1', b'"format": 2'), "newer"),
        ("model.json", lambda stored: stored[:50], "damaged"),
        ("arrays.npz", lambda stored: stored[:-9], "damaged"),
    ],
)
def test_a_changed_model_is_refused(evensky, folder, tmp_path, name, change, message):
    model = shutil.copytree(folder / "model", tmp_path / "model")
    (model / name).write_bytes(change((model / name).read_bytes()))
    outcome = evensky("photoz", "predict", model, folder / "redshifts.fits", "--out", tmp_path / "out.fits")
    assert outcome.status == 2 and message in outcome.err


def test_the_input_is_never_overwritten(evensky, folder):
    table = folder / "inputs/candidates.fits"
    outcome = evensky("photoz", "predict", folder / "model", table, "--out", table)
    assert outcome.status == 2 and "is an input" in outcome.err
