import json

import healpy as hp
import numpy as np
import pytest
from astropy.table import Table

from evensky.io.maps import write_map
from evensky.survey.inputs import load_inputs
from evensky.survey.mock_files import find_mocks
from evensky.survey.settings import read_survey

SURVEY = """
nside = 16
[catalogue]
data = "data.fits"
randoms = "first/mock_0000.ran.fits"
[templates]
height = "height.fits"
[mocks]
bias = 1.5
cell = 60
randoms_per_object = 2
"""


@pytest.fixture
def made(tmp_path, evensky):
    """Runs `evensky mock` on a cap around the pole, into the folder "first"."""
    pixels = np.arange(220)
    write_map(tmp_path / "cap.fits", 16, pixels, {"COVERAGE": np.ones(220)})
    write_map(tmp_path / "height.fits", 16, pixels, {"HEIGHT": hp.pix2vec(16, pixels)[0]})
    (tmp_path / "nz.txt").write_text("zlow zhigh count\n0.4 0.5 8000\n0.5 0.6 12000\n")
    inputs = ["--footprint", tmp_path / "cap.fits", "--nz", tmp_path / "nz.txt", "--out", tmp_path / "first"]
    return lambda *options: evensky("mock", *inputs, "--cell", 60, "--randoms-per-object", 5, *options)


def test_power_reads_the_mocks(tmp_path, evensky, made):
    assert made("--mocks", 2, "--bias", 2).status == 0
    mocks = find_mocks(tmp_path / "first")
    assert [files.randoms.name for files in mocks.values()] == ["mock_0000.ran.fits", "mock_0001.ran.fits"]
    files = mocks["mock_0001.dat.fits"]
    assert Table.read(files.data).meta["SIMULATE"]
    assert (
        evensky("power", files.data, files.randoms, "--out", tmp_path / "pk.txt", "--nmesh", 32).status == 0
    )
    k, _, monopole, *_ = np.loadtxt(tmp_path / "pk.txt").T
    assert 3e4 < monopole[(k > 0.01) & (k < 0.04)].mean() < 8e4


def test_a_new_set_replaces_the_old_and_nothing_else(tmp_path, made):
    out = tmp_path / "first"
    made("--mocks", 2, "--angular", "--randoms", "own")
    (out / "notes.txt").write_text("mine")
    assert made("--angular", "--objects", 500).status == 0
    names = ["mock.ran.fits", "mock_0000.dat.fits"]
    assert sorted(path.name for path in out.iterdir()) == [*names, "mocks.json", "notes.txt"]
    assert json.loads((out / "mocks.json").read_text())["files"] == names
    assert Table.read(out / names[1]).colnames == ["RA", "DEC"]
    (out / "mock_theirs.fits").write_text("mine")
    assert "Choose an empty folder" in made().err
    assert (out / "mock_theirs.fits").read_text() == "mine"


def test_a_survey_with_regions_gets_twins_that_it_can_read(tmp_path, evensky, made):
    made()
    for source, target in (("dat", "data.fits"), ("ran", "randoms.fits")):
        table = Table.read(tmp_path / "first" / f"mock_0000.{source}.fits")
        table["SIDE"] = np.where(table["RA"] < 180, "E", "WEST")
        table.write(tmp_path / target)
    regions = "".join(f'[regions.{side}]\ncolumn = "SIDE"\nvalues = "{side}"\n' for side in ("E", "WEST"))
    (tmp_path / "survey.toml").write_text(SURVEY.replace("first/mock_0000.ran", "randoms") + regions)
    out = tmp_path / "second"
    assert evensky("mock", tmp_path / "survey.toml", "--out", out, "--trend", "height=0.2").status == 0
    slopes = []
    for folder in (out, out / "contaminated"):
        files = find_mocks(folder)["mock_0000.dat.fits"]
        catalogue = {"data": files.data, "randoms": files.randoms}
        samples = load_inputs(read_survey(tmp_path / "survey.toml", {"catalogue": catalogue})).samples
        assert [len(sample.objects) for sample in samples] == pytest.approx([10_000, 10_000], rel=0.15)
        footprint = samples[0].footprint
        count, height = footprint.sums(footprint.rows(samples[0].objects)), footprint.templates[:, 0]
        slopes.append(np.polyfit(height / height.std(), count / count.mean(), 1)[0])
    assert slopes[1] - slopes[0] == pytest.approx(0.2, abs=0.03)


def test_a_survey_without_a_bias_gets_the_datas_own(tmp_path, evensky, made):
    made("--bias", 2, "--cell", 30)
    text = SURVEY.replace("data.fits", "first/mock_0000.dat.fits").replace("bias = 1.5\n", "")
    (tmp_path / "survey.toml").write_text(
        text + "[power]\nnmesh = 64\nells = [0]\nkmax = 0.07\nnorm_cell = 0\n"
    )
    out = tmp_path / "second"
    assert (
        evensky("mock", tmp_path / "survey.toml", "--out", out, "--contaminate", "--randoms", "none").status
        == 0
    )
    index = json.loads((out / "mocks.json").read_text())
    assert index["settings"]["mocks"]["bias"] == pytest.approx(2, abs=0.2)
    assert index["files"] == ["contaminated/mock_0000.dat.fits", "mock_0000.dat.fits"]


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--bias", -1], "bias"),
        (["--randoms", "many"], "randoms"),
        (["--redshift", 2, 3], "no objects between"),
        (["--trend", "ebv=1"], "survey file"),
        (["--mocks", 10**9], "GB free"),
        (["--frame", "galactic"], "cap.fits"),
    ],
)
def test_mistakes_are_explained_and_write_nothing(tmp_path, made, options, complaint):
    outcome = made(*options)
    assert (outcome.status, complaint in outcome.err) == (2, True), outcome.err
    assert not (tmp_path / "first").exists()
