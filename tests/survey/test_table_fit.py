import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.io.models import load_model, save_model
from evensky.selection import fit_selection, fit_settings

METHODS = ["additive", "network", "linear", "binned"]


@pytest.fixture
def table():
    generator = np.random.default_rng(0)
    features, fracgood = generator.normal(size=(900, 2)), generator.uniform(0.5, 1, 900)
    label = generator.poisson(50 * fracgood * (1 + 0.1 * features[:, 1])).astype(float)
    return Table(
        {"features": features, "label": label, "fracgood": fracgood, "hpix": generator.permutation(900)}
    )


def error_against_truth(shared_data, folder):
    ours, truth = fits.getdata(folder / "nn-weights.fits"), fits.getdata(shared_data / "fit/truth.fits")
    assert_array_equal(ours["hpix"], truth["hpix"])
    selection = ours["weight"].mean(axis=1)
    return np.std(selection / selection.mean() - truth["truth"] / truth["truth"].mean())


def test_four_members_of_the_preset_are_as_accurate_as_sysnet(evensky, shared_data, tmp_path):
    options = ["--preset", "rezaie2021", "--members", 4, "--engine", "cpu"]
    assert evensky("fit", shared_data / "fit/table.fits", "--out", tmp_path, *options).status == 0
    assert error_against_truth(shared_data, tmp_path) <= 0.0316


def test_the_default_is_three_times_as_accurate_as_sysnet(evensky, shared_data, tmp_path):
    assert evensky("fit", shared_data / "fit/table.fits", "--out", tmp_path).status == 0
    assert error_against_truth(shared_data, tmp_path) <= 0.009


@pytest.mark.parametrize("method", METHODS)
def test_the_output_is_the_count_at_full_coverage_in_sysnets_columns(evensky, table, tmp_path, method):
    table.rename_columns(["hpix", "label"], ["hpind", "LABEL"])
    table.write(tmp_path / "table.fits")
    options = ["--method", method, "--members", 3, "--axes", 1, "--batch-size", 64]
    assert evensky("fit", tmp_path / "table.fits", "--out", tmp_path / "out", *options).status == 0
    result = fits.getdata(tmp_path / "out/nn-weights.fits")
    assert result.names == ["hpix", "weight"]
    assert result["weight"].shape == (900, 3 if method == "network" else 2)
    assert_array_equal(result["hpix"], table["hpind"])
    assert np.std(result["weight"].mean(axis=1) - 50 * (1 + 0.1 * table["features"][:, 1])) < 1
    assert load_model(tmp_path / "out/model.fits").names == ("features[1]",)


@pytest.mark.parametrize(
    ("spoil", "options", "message"),
    [
        (lambda table: table.remove_column("fracgood"), [], "no column 'fracgood'"),
        (lambda table: table["hpix"].fill(3), [], "repeat a pixel"),
        (lambda table: table["features"][:, 1].fill(2), [], "table.fits: Template features[1] is constant"),
        (lambda table: table.remove_rows(slice(None)), [], "no rows"),
        (lambda table: None, ["--axes", 2], "features 0 to 1"),
        (lambda table: None, ["--method", "additive", "--loss", "squared"], "have a squared loss"),
        (lambda table: None, ["--members", 0], "members cannot be 0"),
        (lambda table: None, ["--preset", "rezaie"], "Did you mean 'rezaie2021'"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(evensky, table, tmp_path, spoil, options, message):
    spoil(table)
    table.write(tmp_path / "table.fits")
    outcome = evensky("fit", tmp_path / "table.fits", "--out", tmp_path / "out", *options)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert [path.name for path in tmp_path.iterdir()] == ["table.fits"]


def saved_model(table, path, **settings):
    columns = (table[name].data for name in ("features", "label", "fracgood"))
    model = fit_selection(
        *columns, fit_settings(members=2, epochs=5, **settings), names=["<b>_%$", "é'\n"]
    ).model
    save_model(path, model)
    return model


@pytest.mark.parametrize(
    "settings", [*({"method": method} for method in METHODS), {"method": "network", "hidden": ()}]
)
def test_a_saved_model_predicts_the_same_on_new_pixels(table, tmp_path, settings):
    model, loaded = (
        saved_model(table, tmp_path / "model.fits", **settings),
        load_model(tmp_path / "model.fits"),
    )
    new = np.random.default_rng(1).normal(0, 2, (100, 2))
    assert loaded.names == model.names
    assert_allclose(loaded.predict(new), model.predict(new), rtol=1e-14)


def test_a_damaged_or_newer_model_is_refused(table, tmp_path):
    path = tmp_path / "model.fits"
    saved_model(table, path, method="linear")
    whole = path.read_bytes()
    for damaged in (whole[:-2880], whole[:-2880] + b"\1" + whole[-2879:], b"<html>"):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            load_model(path)
    path.write_bytes(whole)
    with fits.open(path, mode="update", checksum=True) as units:
        units[0].header["MODELVER"] = 99
    with pytest.raises(InputError, match="Upgrade evensky"):
        load_model(path)
