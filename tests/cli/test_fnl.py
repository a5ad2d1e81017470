import json
from pathlib import Path

import numpy as np
import pytest

from evensky.power import Window, window_matrix
from evensky.theory.linear import PLANCK2018, linear_power
from evensky.theory.model import tracer_multipoles

FIT = """
[regions.only]
spectrum = "pk.csv"
dk = 0.01
shot_noise = 50000
window = "window.txt"
window_norm = 3
covariance = "covariance.txt"
covariance_mocks = 0
redshift = 1.5
radial_loss = [0.3, 0.05]
"""


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    """Noiseless files for f_NL = 30 and p = 1.6, in a spherical survey, as another code might write them."""
    folder, separation = tmp_path_factory.mktemp("fnl"), np.linspace(0, 3000, 200)
    overlap = 1 - 1.5 * separation / 3000 + (separation / 3000) ** 3 / 2
    edges = 0.01 * (np.arange(12)[:, None] + np.array([0, 1]))
    matrix = window_matrix(Window(separation, {0: overlap}), edges)
    model = tracer_multipoles(
        matrix.model_k, linear_power(PLANCK2018), 1.5, bias=2.4, f_nl=30, p=1.6, sigma=3
    )
    power = matrix.convolve({0: model[0]})[0] * np.r_[0.7, 0.95, np.ones(10)]
    k = edges.mean(axis=1)
    np.savetxt(folder / "pk.csv", np.c_[k, power + 5e4], delimiter=",", header="k,P0", comments="")
    np.savetxt(folder / "window.txt", np.c_[separation, 3 * overlap, 0 * overlap, 0 * overlap])
    np.savetxt(folder / "covariance.txt", np.diag((0.5 / k) ** 2))
    np.save(folder / "few.npy", np.ones((10, 12)))
    return folder


def test_a_known_f_nl_is_recovered_and_hartlap_widens_it(measured, evensky, tmp_path):
    intervals = []
    for text in (FIT, FIT.replace("mocks = 0", "mocks = 27")):
        (measured / "fit.toml").write_text(text)
        outcome = evensky("fnl", measured / "fit.toml", "--p", 1.6, "--out", tmp_path / "fnl.json")
        assert (outcome.status, outcome.err) == (0, "")
        result = json.loads((tmp_path / "fnl.json").read_text())
        assert result["joint"]["median"] == pytest.approx(30, abs=0.1)
        assert result["regions"]["only"]["best_fit"]["bias"] == pytest.approx(2.4, abs=0.005)
        intervals.append(np.ptp(result["joint"]["interval_68"]))
    assert intervals[1] / intervals[0] == pytest.approx(np.sqrt(26 / 13), rel=0.02)


def test_forgotten_shot_noise_is_noticed(measured, evensky):
    (measured / "fit.toml").write_text(FIT.replace("shot_noise = 50000", ""))
    assert "fits only badly" in evensky("fnl", measured / "fit.toml").err


@pytest.mark.parametrize(
    ("old", "new", "complaint"),
    [
        ("dk = 0.01", "", "KLOW and KHIGH"),
        ("dk = 0.01", "dk = 0.005", "apart"),
        ("dk = 0.01", "dk = 0.01\nkmax = 0.02", "too few"),
        ("window_norm = 3", "", "how it is normalised"),
        ("window_norm = 3", "window_norm = 1", "reaches 3"),
        ("covariance_mocks = 0", "", "number of mocks behind it"),
        ('"covariance.txt"', '"window.txt"', "each of the 12 bins"),
        (
            'covariance = "covariance.txt"\ncovariance_mocks = 0',
            'mock_spectra = "few.npy"',
            "at least 16 mocks",
        ),
    ],
)
def test_mistakes_are_explained(measured, evensky, old, new, complaint):
    (measured / "fit.toml").write_text(FIT.replace(old, new))
    outcome = evensky("fnl", measured / "fit.toml")
    assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err


def test_the_real_eboss_spectra_give_the_published_interval(shared_data, evensky, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    from fnl_eboss import write_fit_file

    fit = write_fit_file(shared_data, tmp_path, "network")
    assert evensky("fnl", fit, "--out", tmp_path / "fnl.json").status == 0
    joint = json.loads((tmp_path / "fnl.json").read_text())["joint"]
    assert joint["interval_68"] == pytest.approx([0.1, 35.6], abs=5)
