"""`evensky init` and `evensky check`."""

import re
import shutil
import tomllib
from collections import namedtuple

import numpy as np
import pytest
from astropy.table import Table

from evensky.io.maps import read_map
from evensky.selection.additive.basis import basis_for, basis_size
from evensky.survey.plan import check_survey
from evensky.survey.run import run_survey
from evensky.survey.settings import read_survey


@pytest.fixture
def folder(example, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(example.parent, tmp_path / "my data"))
    return tmp_path / "my data"


def test_the_file_describes_the_catalogue_and_passes_the_check(folder, evensky):
    options = ["--randoms", "randoms.fits", "--maps", "templates.fits", "--templates", "dust", "STARS", "ID"]
    assert evensky("init", "galaxies.fits", *options, "--out", "settings/new.toml").status == 0
    survey = read_survey("settings/new.toml")
    assert (survey.nside, survey.simulated, survey.fitted) == (64, True, ("stars", "dust", "id"))
    assert survey.templates["id"].average == "ID"
    text = (folder / "settings/new.toml").read_text()
    assert float(re.search(r"about ([\d,]+) square", text)[1].replace(",", "")) == pytest.approx(
        1850, rel=0.25
    )
    outcome = evensky("check", "settings/new.toml")
    assert (outcome.status, "The inputs are usable" in outcome.out) == (0, True)


def test_every_commented_setting_is_one_that_exists(folder, evensky):
    evensky("init", "galaxies.fits", "--randoms", "randoms.fits", "--out", "new.toml")
    text = re.sub(r"^# (?=\w+ = |\[)", "", (folder / "new.toml").read_text(), flags=re.MULTILINE)
    (folder / "new.toml").write_text(text.replace('["A", "B"]  # all', '["ebv"]  # all'))
    survey = read_survey("new.toml")
    assert (list(survey.regions), survey.catalogue.delivered.format) == (["north", "south"], "sysnet")


def test_what_the_files_leave_open_is_never_guessed(folder, evensky):
    np.save("dust.npy", read_map("templates.fits", column="DUST").full_sky())
    table = Table.read("galaxies.fits")["RA", "DEC"]
    table["weight_a"] = 1.0
    table.write(name := 'odd "name"\\ é.csv')
    outcome = evensky("init", name, "--maps", "dust.npy", "--out", "new.toml")
    for point in (
        "weight_a",
        "randoms or a coverage map",
        "dust.npy, whose header does not say, set ordering",
    ):
        assert point in outcome.out
    values = tomllib.loads((folder / "new.toml").read_text(encoding="utf-8"))
    assert (values["catalogue"]["data"], values["templates"]["dust"]["ordering"]) == (name, "?")
    assert "power" not in values
    assert "templates.dust.ordering cannot be '?'" in evensky("check", "new.toml").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "survey.toml exists"),
        (["--out", "a.toml", "--maps", "templates.fits", "--templates", "seing"], "Did you mean 'SEEING'"),
        (["--out", "a.toml", "--column", "redshift=ZZ"], "Did you mean 'Z'"),
        (["--out", "a.toml", "--randoms", "random.fits"], "Did you mean 'randoms.fits'"),
        (["--out", "a.toml", "--randoms", "randoms.fits", "--coverage", "coverage.fits"], "not both"),
    ],
)
def test_a_mistake_writes_nothing(options, cause, folder, evensky):
    before = {path: path.stat().st_mtime_ns for path in folder.iterdir()}
    outcome = evensky("init", "galaxies.fits", *options)
    assert (outcome.status, cause in outcome.err) == (2, True), outcome.err
    assert {path: path.stat().st_mtime_ns for path in folder.iterdir()} == before


def test_the_estimates_follow_the_job(example, tmp_path, no_report):
    def cost(**changes):
        return check_survey(example, changes=changes, threads=2).cost

    usual, quick = cost(), cost(mocks={"count": 0})
    steps = np.diff([cost(mocks={"count": n}).seconds[f"{n} mocks"] for n in (20, 1020, 2020)])
    assert steps[1] == pytest.approx(steps[0]) and steps[0] > 0
    assert cost(power={"nmesh": 512}).memory > usual.memory + 1e9
    assert sum(cost(fit={"method": "network", "members": 1000}).seconds.values()) > 10 * sum(
        usual.seconds.values()
    )
    run_survey(example, tmp_path, {"mocks": {"count": 0}})
    assert quick.disk - 1e6 == pytest.approx(
        sum(path.stat().st_size for path in tmp_path.iterdir()), rel=0.05
    )


@pytest.mark.parametrize("templates", [1, 3, 17, 40])
def test_the_size_of_the_basis_is_known_beforehand(templates):
    assert basis_for(np.random.default_rng(0).normal(size=(300, templates))).size == basis_size(templates)


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (("nside = 64", "nside = 16384"), "up to 8192"),
        (("nside = 64", "nside = 2048"), "randoms are too sparse"),
        (("cell = 80", "cell = 1"), "A mock on cells of 1 Mpc/h needs"),
        (("count = 20", "count = 200000"), "less than or equal to 100000"),
    ],
)
def test_a_request_past_the_limits_is_refused_before_the_fit(edit, cause, example_copy, evensky, monkeypatch):
    monkeypatch.setattr("evensky.resources.memory_limit", lambda: 16e9)
    assert cause in evensky("check", example_copy(edit)).err


def test_results_that_would_not_fit_on_the_disk_are_refused(example, evensky, tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda path: namedtuple("Usage", "free")(1e6))
    monkeypatch.delattr("evensky.survey.analysis.fit_selection")
    assert "The results need 0.01 GB" in evensky("run", example, "--out", tmp_path).err
