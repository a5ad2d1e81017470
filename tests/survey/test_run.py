import hashlib
import json
import re
import shutil
from dataclasses import replace

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits

from evensky.errors import InputError
from evensky.io.calibrations import read_calibration
from evensky.io.maps import read_map, write_map
from evensky.io.models import load_model
from evensky.io.results import read_summary
from evensky.io.tables import open_table, write_table
from evensky.survey.run import run_survey

COVERAGE = ('randoms = "randoms.fits"', 'coverage = "coverage.fits"')


@pytest.fixture(scope="module")
def out(example, tmp_path_factory):
    """The results of a whole run with mocks."""
    folder = tmp_path_factory.mktemp("run") / "my results"
    run_survey(example, folder, threads=1)
    return folder


def test_the_catalogue_keeps_its_columns_and_its_weights_are_those_of_the_map_and_model(example, out):
    source, catalogue = fits.getdata(example.parent / "galaxies.fits"), fits.getdata(out / "catalogue.fits")
    assert catalogue.names == [*source.names, "WEIGHT_IMAGING"]
    np.testing.assert_array_equal(catalogue["RA"], source["RA"][catalogue["ID"]])
    weight, weights = catalogue["WEIGHT_IMAGING"], hp.read_map(out / "weights.fits")
    assert weight.mean() == pytest.approx(1, rel=1e-9)
    np.testing.assert_allclose(
        weight, weights[hp.ang2pix(64, catalogue["RA"], catalogue["DEC"], lonlat=True)]
    )
    maps = fits.getdata(example.parent / "templates.fits")
    selection = load_model(out / "model.fits").predict(np.c_[maps["STARS"], maps["DUST"], maps["SEEING"]])
    assert np.ptp(selection * weights[maps["PIXEL"]]) < 1e-9 * selection.mean()


def test_the_weights_undo_most_of_the_true_selection(example, out):
    truth = read_map(example.parent / "truth.fits")
    assert np.std(truth.values * hp.read_map(out / "weights.fits")[truth.pixels]) < 0.6 * np.std(truth.values)


def test_trends_and_large_scale_power_are_found_and_removed(out):
    summary = read_summary(out / "summary.json")
    assert summary["p_values"]["before"] == 1 / 21
    assert summary["verdict"]["level"] == "clean"
    before, after = (np.loadtxt(out / name) for name in ("power-before.txt", "power.txt"))
    errors = np.sqrt(np.diag(np.loadtxt(out / "power-covariance.txt")))
    assert len(errors) == 2 * len(after)
    assert before[0, 2] > after[0, 2] + 4 * errors[0]
    assert summary["mocks"]["bias"] == pytest.approx(1.6, rel=0.25)


def test_mocks_lose_the_fitted_modes_as_the_data_do(out):
    mocks = fits.getdata(out / "mocks.fits")
    assert len(mocks) == 20
    before, after = (mocks[f"NULL_{stage}_CROSS_1"][:, :4].std(axis=0) for stage in ("BEFORE", "AFTER"))
    assert after[0] < 0.6 * before[0]
    scored = read_summary(out / "summary.json")["samples"][0]["tests"]["cross"]["after"]
    np.testing.assert_allclose(scored["templates"]["stars"]["errors"], after * np.sqrt(20 / 19))


def test_the_corrected_monopole_restores_what_the_mocks_lose(out):
    mocks, summary = fits.getdata(out / "mocks.fits"), read_summary(out / "summary.json")
    monopole, bins = read_calibration(out / "calibration.npz"), len(mocks["K"][0])
    truth, treated = mocks["NULL_BEFORE_POWER"][:, :bins], mocks["NULL_DEPROJECTED_POWER"]
    scatter = truth.std(axis=0)
    assert np.mean(truth - treated, axis=0)[0] > 0.3 * scatter[0]
    objects, randoms = mocks["NULL_DEPROJECTED_NOISE"].mean(axis=0)
    restored = replace(
        monopole, power=treated.mean(axis=0), object_noise=objects, random_noise=randoms
    ).corrected
    np.testing.assert_allclose((restored - truth.mean(axis=0)) / scatter, 0, atol=0.1)
    k, weights, _, cleaning, _, radial = np.loadtxt(out / "overcorrection.txt").T
    assert cleaning[0] > weights[0] > 0
    assert radial[0] > 10 * radial[-1] > 0
    np.testing.assert_allclose(
        np.loadtxt(out / "power-corrected.txt")[:, ::2].T, [k, monopole.corrected], 1e-6
    )
    errors = np.sqrt(np.loadtxt(out / "power-corrected-covariance.txt").diagonal())
    np.testing.assert_allclose(errors, summary["overcorrection"]["errors"])
    np.testing.assert_allclose(errors[3:], scatter[3:], rtol=0.25)


def test_the_model_of_the_mocks_is_what_they_measure_after_cleaning(out):
    monopole, mocks = read_calibration(out / "calibration.npz"), fits.getdata(out / "mocks.fits")
    region, merge = monopole.region(), monopole.merging()
    model = region.model(bias=read_summary(out / "summary.json")["mocks"]["bias"])
    measured = mocks["NULL_DEPROJECTED_POWER"] @ merge.T
    assert (abs(measured.mean(axis=0) - model) < 3.5 * measured.std(axis=0) / np.sqrt(20))[:4].all()


def test_f_nl_of_run_folders(out, evensky, tmp_path):
    assert "simulated data" in evensky("fnl", out, "--p", 1.6, "--out", tmp_path / "one.json").out
    one, summary = json.loads((tmp_path / "one.json").read_text()), read_summary(out / "summary.json")
    assert one["joint"]["interval_68"] == pytest.approx(summary["f_nl"][1]["interval_68"])
    other = shutil.copytree(out, tmp_path / "other", ignore=shutil.ignore_patterns("mocks"))
    for arguments, complaint in [
        ([out, other], "not independent"),
        ([out, "--kmax", 0.005], "too few"),
        ([out, "--out", out / "summary.json"], "is an input"),
        ([out, tmp_path], "not a folder of"),
    ]:
        outcome = evensky("fnl", *arguments)
        assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err
    (other / "summary.json").write_text(json.dumps(summary | {"redshift_range": [1.0, 1.4]}))
    assert evensky("fnl", out, other, "--p", 1.6, "--out", tmp_path / "two.json").status == 0
    two = json.loads((tmp_path / "two.json").read_text())
    assert np.ptp(two["joint"]["interval_68"]) < 0.95 * np.ptp(one["joint"]["interval_68"])
    (other / "calibration.npz").unlink()
    assert "with mocks" in evensky("fnl", other).err


def test_the_methods_are_compared_and_the_templates_ranked(out):
    (sample,) = read_summary(out / "summary.json")["samples"]
    assert list(sample["methods"]) == ["linear", "additive", "binned"]
    assert sample["methods"]["linear"]["poisson_chi2"] == sample["poisson_chi2"]["after"]
    assert 0 < sample["methods"]["additive"]["difference_rms"] < 0.5 * sample["weights"]["std"]
    assert np.linalg.norm(list(sample["importance"].values())) == pytest.approx(
        sample["weights"]["std"], rel=0.4
    )


def test_the_randoms_are_rewritten_without_the_angular_selection(example, out):
    randoms = fits.getdata(out / "randoms.fits")
    assert len(randoms) == len(fits.getdata(example.parent / "randoms.fits"))
    selection = read_map(example.parent / "truth.fits").at(randoms["RA"], randoms["DEC"])
    assert abs(np.corrcoef(selection, randoms["WEIGHT_TOTAL"])[0, 1]) < 0.01


def test_the_summary_records_what_went_in_and_came_out(example, out):
    summary = json.loads((out / "summary.json").read_text())
    assert (summary["format_version"], summary["seeds"].keys()) == (1, {"fit", "randoms", "mocks"})
    checksum = hashlib.sha256((example.parent / "galaxies.fits").read_bytes()).hexdigest()
    assert {"galaxies.fits": f"sha256:{checksum}"}.items() < {
        record["file"]: record["checksum"] for record in summary["inputs"]
    }.items()
    assert {*summary["outputs"], "summary.json", "mocks"} == {path.name for path in out.iterdir()}
    assert str(example.parent) not in json.dumps(summary)


def test_the_report_stands_alone_and_says_that_the_data_are_simulated(out):
    page = (out / "report.html").read_text(encoding="utf-8")
    addresses = re.findall(r'(?:src|href)="([^"]*)"', page)
    assert len(addresses) > 6
    assert all(address.startswith("data:") for address in addresses)
    assert "simulated data" in page
    assert "partly built in" in page


def test_a_second_run_reuses_the_mocks_and_one_without_them_clears_their_outputs(
    example, out, tmp_path, no_report
):
    again = shutil.copytree(out, tmp_path / "again")
    (again / "notes.txt").write_text("mine")
    assert run_survey(example, again, threads=2).mocks.campaign.reused == 20
    for name in ("summary.json", "catalogue.fits", "power.txt"):
        assert (again / name).read_bytes() == (out / name).read_bytes()
    run_survey(example, again, {"mocks": {"count": 0}})
    assert not (again / "power-covariance.txt").exists()
    assert (again / "notes.txt").read_text() == "mine"


def test_a_failure_while_writing_leaves_the_earlier_results_as_they_were(example, out, tmp_path, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    again = shutil.copytree(out, tmp_path / "again", ignore=shutil.ignore_patterns("mocks"))
    monkeypatch.setattr("evensky.survey.run.report_page", interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_survey(example, again, {"mocks": {"count": 0}, "fit": {"templates": ["dust"]}})
    assert all(path.read_bytes() == (out / path.name).read_bytes() for path in again.iterdir())
    assert len(list(again.iterdir())) == len(list(out.iterdir())) - 1


def test_a_network_on_slices_without_a_spectrum_keeps_the_users_text_as_text(example_copy, tmp_path, evensky):
    survey = example_copy(
        COVERAGE,
        ('"Example survey"', '"<script>é</script>"'),
        ("sky = {", "'$\\bad{ <b>' = {"),
        ('method = "linear"', 'method = "network"\nmembers = 1\nepochs = 3\nhidden = [4]'),
        ("[0.6, 1.0]", "[0.6, 0.8, 1.0]"),
        ("[power]", "[power]\nenabled = false"),
    )
    outcome = evensky("run", survey, "--out", tmp_path / "out", "--mocks", 0)
    assert outcome.status == 0
    assert "without mocks a pass says little" in outcome.out
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "<b>" not in page
    assert page.count("validation loss") == 2
    catalogue = fits.getdata(tmp_path / "out" / "catalogue.fits")
    upper = catalogue[catalogue["Z"] > 0.8]
    weights = read_map(tmp_path / "out" / "weights.fits", column="WEIGHT_2")
    np.testing.assert_allclose(upper["WEIGHT_IMAGING"], weights.at(upper["RA"], upper["DEC"]))
    assert {path.name for path in (tmp_path / "out").glob("[mpr]*")} == {
        "model-1.fits",
        "model-2.fits",
        "report.html",
    }


def bad_weights(value):
    def edits(folder, example):
        table = open_table(example.parent / "galaxies.fits")
        weight = np.where(np.arange(table.n_rows) == 7, value, 1.0)
        write_table(folder / "bad.fits", {"WEIGHT": weight}, source=table)
        return ('"galaxies.fits"', '"bad.fits"')

    return edits


def bad_map(pixels=None, *, constant=False, ordering=True):
    def edits(folder, example):
        own = read_map(example.parent / "truth.fits").pixels if pixels is None else pixels
        write_map(folder / "bad.fits", 64, own, {"SKY": np.ones(len(own)) if constant else own * 1.0})
        if not ordering:
            fits.delval(folder / "bad.fits", "ORDERING", ext=1)
        return ('"templates.fits", column = "SKY"', '"bad.fits"')

    return edits


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (bad_weights(np.nan), r"bad.fits: column WEIGHT is NaN.* in 1 row"),
        (bad_weights(-1), r"bad.fits: column WEIGHT is negative in 1 row"),
        (("[0.6, 1.0]", "[2.0, 3.0]"), "galaxies.fits has no object in the redshift range 2 < Z < 3"),
        (("[0.6, 1.0]", "[1.0, 0.6]"), "redshift range .* is empty"),
        (bad_map(ordering=False), "bad.fits does not state its ordering"),
        (bad_map(constant=True), "'sky' .*bad.fits.* constant"),
        (bad_map(np.arange(40_000, 45_000)), "'sky' .*bad.fits.* footprint"),
        (("count = 20", "count = 12"), "need at least 20 mocks, and there are 12"),
        (("bins = 4", "bins = 8"), "28 bins need at least 32 mocks, and there are 20"),
        (("nmesh = 48", "boxsize = 500"), r"\[power\] .* too small"),
        (("nmesh = 48", "nmesh = 16384"), "GB of memory"),
        (("[mocks]", '[mocks]\nfiles = "absent"'), "no mock catalogues"),
    ],
)
def test_a_mistake_is_named_before_the_fit_and_leaves_nothing(
    edit, cause, example, example_copy, tmp_path, evensky, monkeypatch
):
    survey = example_copy(edit(tmp_path, example) if callable(edit) else edit)
    monkeypatch.delattr("evensky.survey.analysis.fit_selection")
    files = set(tmp_path.iterdir())
    outcome = evensky("run", survey, "--out", tmp_path / "out")
    assert outcome.status == 2
    assert re.search(cause, outcome.err), outcome.err
    assert set(tmp_path.iterdir()) == files


def test_no_input_and_no_foreign_summary_is_overwritten(example, tmp_path, evensky):
    with pytest.raises(InputError, match=r"randoms\.fits is an input"):
        run_survey(example, example.parent)
    for text, cause in [
        ("{}", "not the summary"),
        ('{"format": "evensky run", "format_version": 2}', "Upgrade"),
    ]:
        (tmp_path / "summary.json").write_text(text)
        with pytest.raises(InputError, match=cause):
            run_survey(example, tmp_path)
    assert "would be overwritten" in evensky("example", example.parent).err


@pytest.mark.parametrize(
    "fit", [{}, {"method": "network", "members": 2, "epochs": 30}], ids=["default", "network"]
)
def test_real_quasars_lose_their_known_trends(fit, shared_data, tmp_path, no_report):
    changes = {"mocks": {"count": 0}, "power": {"enabled": False}, "fit": fit}
    run_survey(shared_data / "sdss_quasars" / "ngc.toml", tmp_path, changes)
    chi2 = read_summary(tmp_path / "summary.json")["samples"][0]["poisson_chi2"]
    for name in ("gaia", "ebv"):
        assert chi2["before"][name] > 100
        assert chi2["after"][name] < 20
