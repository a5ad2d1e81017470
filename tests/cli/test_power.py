import subprocess
import sys

import numpy as np
import pytest
from astropy.table import Table

from evensky.io.spectra import read_spectrum, read_window

QUICK = ("--nmesh", 16)


def catalogue(count, seed):
    rng = np.random.default_rng(seed)
    columns = {
        "RA": rng.uniform(10, 40, count),
        "DEC": rng.uniform(-10, 10, count),
        "Z": rng.uniform(0.1, 0.2, count),
    }
    return Table(columns)


@pytest.fixture
def files(tmp_path):
    catalogue(500, 1).write(tmp_path / "data.fits")
    catalogue(2000, 2).write(tmp_path / "randoms.fits")
    return tmp_path / "data.fits", tmp_path / "randoms.fits"


def test_the_preset_reproduces_pypower_and_the_mesh_free_sum(evensky, shared_data, tmp_path):
    folder, out = shared_data / "power", tmp_path / "power.txt"
    mesh = "--nmesh 128 --boxsize 6600 --boxcenter -1797.7800499365862 -93.22958790603548 2050.2630187731756"
    options = f"--preset rezaie2021 {mesh} --dk 0.0019 --ells 0 2 4 --omega-m 0.31".split()
    assert evensky("power", folder / "data.fits", folder / "randoms.fits", "--out", out, *options).status == 0
    found, spectrum = np.loadtxt(out), read_spectrum(out)
    pypower, exact = (np.loadtxt(folder / f"expected_{name}.txt") for name in ("pypower", "exact"))
    np.testing.assert_array_equal(found[:, 1], pypower[:, 1])
    np.testing.assert_allclose(found[:, 0], pypower[:, 0], rtol=1e-10)
    np.testing.assert_allclose(found[:, 2] + spectrum.shot_noise, pypower[:, 2], rtol=2e-5)
    low = exact[:, 0] < np.pi * 128 / 6600 / 2
    assert (np.abs(found[low, 3:] - exact[low, 3:]) < 0.01 * exact[low, 2:3]).all()
    sums = spectrum.alpha, spectrum.norm, spectrum.norms["nbar_data"], spectrum.shot_noise
    assert sums == pytest.approx(
        (0.198549818982, 0.00518981403385, 0.00519098743581, 1133805.95683), rel=1e-10
    )


def test_plain_catalogues_give_a_spectrum_and_a_window(evensky, files, tmp_path):
    options = ("--nmesh", 16, 20, 12, "--ells", 0, 2, "--window", tmp_path / "window.txt")
    assert evensky("power", *files, "--out", tmp_path / "power.h5", *options).status == 0
    spectrum = read_spectrum(tmp_path / "power.h5")
    assert (spectrum.ells, spectrum.settings.nmesh, spectrum.data_count) == ((0, 2), (16, 20, 12), 500)
    assert abs(np.average(spectrum.poles[0], weights=spectrum.modes)) < 0.15 * spectrum.shot_noise
    assert read_window(tmp_path / "window.txt").poles[0][0] == pytest.approx(1, abs=0.25)


def test_split_randoms_named_columns_and_a_redshift_range(evensky, files, tmp_path):
    assert evensky("power", *files, "--out", tmp_path / "plain.txt", *QUICK).status == 0
    tables = [Table.read(path) for path in files]
    tables[0].add_row((20, 0, 3))
    for name, table in zip("abc", (tables[0], tables[1][:700], tables[1][700:]), strict=True):
        Table(table, names=("ra", "dec", "zspec")).write(tmp_path / f"{name}.csv")
    options = ("--column", "redshift=ZSPEC", "--redshift", 0.05, 0.3, *QUICK)
    assert (
        evensky(
            "power", *(tmp_path / f"{name}.csv" for name in "abc"), "--out", tmp_path / "p.txt", *options
        ).status
        == 0
    )
    np.testing.assert_allclose(np.loadtxt(tmp_path / "p.txt"), np.loadtxt(tmp_path / "plain.txt"), rtol=1e-4)


def test_a_cross_spectrum_has_only_the_shared_randoms_noise(evensky, files, tmp_path):
    catalogue(400, 3).write(tmp_path / "other.fits")
    catalogue(1500, 4).write(tmp_path / "other_randoms.fits")
    noise = []
    for randoms in ((), ("--cross-randoms", files[1]), ("--cross-randoms", tmp_path / "other_randoms.fits")):
        options = ("--cross", tmp_path / "other.fits", *randoms, *QUICK)
        assert evensky("power", *files, "--out", tmp_path / "p.txt", *options).status == 0
        noise.append(read_spectrum(tmp_path / "p.txt").shot_noise)
    assert noise[0] == noise[1] > noise[2] == 0


@pytest.mark.parametrize(("convention", "weight", "formula"), [("eboss", 3.3, " x "), ("boss", 2.75, " + ")])
def test_the_weight_rule_is_applied_and_printed(evensky, files, tmp_path, convention, weight, formula):
    data = Table.read(files[0])
    data["WEIGHT_SYSTOT"], data["WEIGHT_CP"], data["WEIGHT_NOZ"] = 1.1, 2.0, 1.5
    data.write(files[0], overwrite=True)
    assert evensky("power", *files, "--out", tmp_path / "p.txt", "--weights", convention, *QUICK).status == 0
    assert read_spectrum(tmp_path / "p.txt").data_weight == pytest.approx(500 * weight)
    assert f"WEIGHT_CP{formula}WEIGHT_NOZ" in (tmp_path / "p.txt").read_text()


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("RA", np.nan, "column RA is NaN, infinite or missing in 1 row"),
        ("Z", np.nan, "column Z is NaN, infinite or missing in 1 row"),
        ("WEIGHT", np.nan, "column WEIGHT is NaN, infinite or missing in 1 row"),
        ("WEIGHT", -0.01, "column WEIGHT is negative in 1 row"),
        ("Z", -0.001, "1 redshifts are negative"),
    ],
)
def test_a_bad_value_is_refused_with_its_file_column_and_count(
    evensky, files, tmp_path, column, value, message
):
    data = Table.read(files[0])
    data["WEIGHT"] = 1.0
    data[column][7] = value
    data.write(files[0], overwrite=True)
    outcome = evensky("power", *files, "--out", tmp_path / "p.txt", *QUICK)
    assert outcome.status == 2
    assert "data.fits" in outcome.err
    assert message in outcome.err
    assert not (tmp_path / "p.txt").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--boxsize 100", "too small"),
        ("--nmesh 16384", "GB of memory"),
        ("--nmesh 16 16", "one value, or three"),
        ("--ells 0 1", "odd and higher"),
        ("--assignment ngp", "'cic', 'tsc' or 'pcs'"),
        ("--omega-m 31", "omega_m = 31.0 cannot be used"),
        ("--weights eboos", "Did you mean 'eboss'"),
        ("--column ZSPEC", "ROLE=NAME"),
    ],
)
def test_a_mistaken_option_exits_with_one_message(evensky, files, tmp_path, options, message):
    outcome = evensky("power", *files, "--out", tmp_path / "p.txt", *options.split())
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert message in outcome.err


def test_inputs_are_not_overwritten_or_used_twice(evensky, files, tmp_path):
    assert "is an input" in evensky("power", *files, "--out", files[1]).err
    assert (
        "both the data and the randoms"
        in evensky("power", files[0], files[0], "--out", tmp_path / "p.txt").err
    )


def test_the_estimator_does_not_import_tensorflow():
    code = "import sys, evensky.cli, evensky.survey.spectrum, evensky.power.estimator\n"
    code += "evensky.power.fft.pyfftw.FFTW; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "pyfftw" in loaded
    assert not {"tensorflow", "keras"} & set(loaded)
