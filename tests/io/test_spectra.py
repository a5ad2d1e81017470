from dataclasses import fields

import h5py
import numpy as np
import pytest

from evensky.errors import InputError
from evensky.io.spectra import read_spectrum, read_window, write_spectrum, write_window
from evensky.power import Spectrum, Window, power_settings

SPECTRUM = Spectrum(
    k=np.array([0.007, 0.016, 0.025]),
    edges=np.array([[0, 0.01], [0.01, 0.02], [0.02, 0.03]]),
    modes=np.array([10, 30, 90]),
    poles={0: np.array([4e4, -2e3, 1e4]), 4: np.array([1.0, 2.0, 3.0])},
    shot_noise=6e4,
    norm=3.5,
    norms={"nbar": 3.5, "mesh": 3.4},
    alpha=0.02,
    data_count=10,
    data_weight=11.5,
    randoms_count=500,
    randoms_weight=575.0,
    weighting="FKP weights = 1",
    settings=power_settings("rezaie2021", ells=(0, 4), boxcenter=(1, 2, 3)),
)


@pytest.mark.parametrize("name", ["p.txt", "p.h5", "p.HDF5", "p"])
def test_a_spectrum_comes_back_whole_whatever_its_notes_hold(tmp_path, name):
    write_spectrum(tmp_path / name, SPECTRUM, {"survey": "é\n1 2 3 4\n# norm = 1", "alpha": 7})
    found = read_spectrum(tmp_path / name)
    for field in fields(Spectrum):
        np.testing.assert_equal(getattr(found, field.name), getattr(SPECTRUM, field.name))


def test_the_text_is_a_plain_table(tmp_path):
    write_spectrum(tmp_path / "p.txt", SPECTRUM)
    assert np.loadtxt(tmp_path / "p.txt")[1].tolist() == [0.016, 30, -2e3, 2]
    assert [line for line in (tmp_path / "p.txt").read_text().splitlines() if line[0] == "#"][
        -1
    ] == "# k modes P0 P4"


def test_the_hdf5_file_has_lsstypes_layout(tmp_path):
    write_spectrum(tmp_path / "p.h5", SPECTRUM)
    with h5py.File(tmp_path / "p.h5") as file:
        assert (file["name"][()], file["labels_names"][()]) == (b"mesh2_spectrum_poles", b"ells")
        assert file["labels_values"][...].astype("U").tolist() == ["0", "4"]
        for ell in (0, 4):
            pole = file[str(ell)]
            assert (pole["name"][()], pole["meta/ell"][()]) == (b"mesh2_spectrum_pole", ell)
            names = [*pole["coords_names"][...].astype("U"), *pole["values_names"][...].astype("U")]
            assert names == ["k", "value", "num_shotnoise", "norm", "nmodes"]
            assert {pole[name].shape for name in names} == {(3,)}
            np.testing.assert_allclose(pole["num_shotnoise"][...] / pole["norm"][...], 6e4 * (ell == 0))


@pytest.mark.parametrize("name", ["p.txt", "p.h5"])
def test_a_newer_format_is_refused(tmp_path, monkeypatch, name):
    with monkeypatch.context() as patch:
        patch.setattr("evensky.io.spectra.FORMAT_VERSION", 2)
        write_spectrum(tmp_path / name, SPECTRUM)
    with pytest.raises(InputError, match=r"has format 2.*Upgrade"):
        read_spectrum(tmp_path / name)


def test_a_truncated_or_foreign_file_is_refused(tmp_path):
    write_spectrum(tmp_path / "p.txt", SPECTRUM)
    for text in ((tmp_path / "p.txt").read_text().rsplit("\n", 2)[0], "1 2 3\n"):
        (tmp_path / "p.txt").write_text(text)
        with pytest.raises(InputError, match=r"p\.txt is not a whole spectrum"):
            read_spectrum(tmp_path / "p.txt")


def test_a_window_comes_back(tmp_path):
    window = Window(np.array([0.0, 10.0]), {0: np.array([1.0, 0.5]), 2: np.array([0.0, -0.25])})
    write_window(tmp_path / "w.txt", window, SPECTRUM)
    np.testing.assert_equal(vars(read_window(tmp_path / "w.txt")), vars(window))


def test_rebinning_weights_by_modes():
    merged = SPECTRUM.rebinned([0, 0.005, 0.02, 0.1])
    np.testing.assert_allclose(merged.poles[0], [8500, 1e4])
    assert (merged.modes.tolist(), merged.edges.tolist()) == ([40, 90], [[0, 0.02], [0.02, 0.03]])
