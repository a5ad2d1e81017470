import gzip

import numpy as np
import pytest

from evensky.io.photoz_strm import POSITIONS
from evensky.io.tables import open_table, write_table
from evensky.photoz.photometry import WISE_PS1_STRM, measurements

REAL_ROWS = "photoz/wise_ps1_strm_two_rows.csv"


def test_the_two_real_rows_give_the_colours_that_their_bands_allow(shared_data):
    table = open_table(shared_data / REAL_ROWS)
    assert {name: table.columns.index(name) + 1 for name in POSITIONS} == POSITIONS
    cells = table.read(WISE_PS1_STRM.columns)
    data = measurements(cells, WISE_PS1_STRM)
    # The galaxy has only r of grizy and the quasar lacks r. Their W2 aperture magnitude is an upper limit.
    assert data.missing.tolist() == [9, 3]
    assert [np.flatnonzero(np.isfinite(row)).tolist() for row in data.colours] == [
        [5],
        [2, 3, 4, 5, 8, 9, 10],
    ]
    dust = cells["EBV_PS1"][1]
    expected = {
        2: cells["iFPSFMag"][1] - cells["zFPSFMag"][1] - (1.682 - 1.322) * dust,
        5: cells["w1mpro"][1] - cells["w2mpro"][1],
        10: cells["yFKronMag"][1] - 1.087 * dust - cells["w1mag"][1],
    }
    np.testing.assert_allclose(data.colours[1, list(expected)], list(expected.values()), atol=1e-5)


@pytest.mark.parametrize("header", [True, False])
def test_the_real_quasar_is_collected_with_or_without_a_header_line(evensky, shared_data, tmp_path, header):
    lines = (shared_data / REAL_ROWS).read_text().splitlines()
    cells = dict(zip(lines[0].split(","), lines[2].split(","), strict=True))
    (tmp_path / "strip.csv.gz").write_bytes(gzip.compress("\n".join(lines[not header :]).encode()))
    assert (
        evensky("photoz", "candidates", tmp_path / "strip.csv.gz", "--out", tmp_path / "q.fits").status == 0
    )
    found = open_table(tmp_path / "q.fits").read()
    assert found["objID"].tolist() == [int(cells["objID"])]
    assert (found["RA"][0], found["DEC"][0]) == (float(cells["raMean"]), float(cells["decMean"]))
    assert all(found[name][0] == np.float32(cells[name]) for name in WISE_PS1_STRM.columns)


@pytest.mark.parametrize(("width", "message"), [(209, "209 columns"), (210, "not one of GALAXY")])
def test_another_layout_without_a_header_is_refused(evensky, tmp_path, width, message):
    (tmp_path / "strip.csv").write_text((",".join(["1"] * width) + "\n") * 3)
    outcome = evensky("photoz", "candidates", tmp_path / "strip.csv", "--out", tmp_path / "q.fits")
    assert (outcome.status, message in outcome.err, (tmp_path / "q.fits").exists()) == (2, True, False)


def test_strips_of_a_manifest_are_reduced_once(evensky, photoz_inputs, tmp_path):
    strip = tmp_path / "strip.fits"
    strip.write_bytes((photoz_inputs / "strip.fits").read_bytes())
    (tmp_path / "list.txt").write_text("format = 1\nmast/a.fits ~1 first-download strip.fits\n")
    options = ("--manifest", tmp_path / "list.txt", "--data", tmp_path / "data", "--out", tmp_path / "q.fits")
    assert evensky("photoz", "candidates", "mast/*", *options).status == 0
    quasars = (open_table(strip).read(["class"])["class"] == "QSO").sum()
    strip.unlink()
    assert evensky("photoz", "candidates", "mast/*", *options).status == 0
    assert open_table(tmp_path / "q.fits").n_rows == quasars


def test_matching_takes_only_confirmed_quasars_with_a_redshift(evensky, tmp_path):
    places = {"RA": np.arange(4.0), "DEC": np.zeros(4)}
    write_table(tmp_path / "a.fits", places | {"z_spec": np.arange(4)})
    spectra = places | {"Z": np.array([1.5, -1, 2.5, 3.5]), "IS_QSO_FINAL": np.array([1, 1, 0, 1])}
    write_table(tmp_path / "b.fits", {name: values[::-1] for name, values in spectra.items()})
    assert (
        evensky(
            "photoz", "match", tmp_path / "a.fits", tmp_path / "b.fits", "--out", tmp_path / "c.fits"
        ).status
        == 0
    )
    found = open_table(tmp_path / "c.fits").read()
    assert (found["Z_SPEC"].tolist(), found["z_spec_INPUT"].tolist()) == ([1.5, 3.5], [0, 3])
