from dataclasses import replace

import healpy as hp
import numpy as np
import pytest

from evensky.io.maps import read_map, write_map
from evensky.io.tables import open_table, write_table
from evensky.sky import Objects
from evensky.survey.analysis import analyse
from evensky.survey.settings import read_survey

NO_POWER = {"enabled": False}
COVERAGE = ('randoms = "randoms.fits"', 'coverage = "coverage.fits"')
HALVES = {"east": {"ra": [160, 200]}, "west": {"ra": [120, 160]}}


@pytest.fixture(scope="module")
def plain(example, analysed):
    return analysed(example)


def test_the_unit_of_the_randoms_weights_changes_nothing(example, example_copy, tmp_path, plain, analysed):
    table = open_table(example.parent / "randoms.fits")
    write_table(tmp_path / "half.fits", {"WEIGHT": np.full(table.n_rows, 0.5)}, source=table)
    halved = analysed(example_copy(('"randoms.fits"', '"half.fits"'))).analysis
    for test in ("density", "cross"):
        ours, theirs = (each.samples[0].vector(test, "after") for each in (plain.analysis, halved))
        np.testing.assert_allclose(ours, theirs, atol=1e-12)
    np.testing.assert_allclose(
        halved.spectra["after"].poles[0], plain.analysis.spectra["after"].poles[0], 1e-6
    )


def test_a_coverage_map_gives_the_spectrum_that_randoms_give(example_copy, plain, analysed):
    ours, theirs = analysed(example_copy(COVERAGE)).analysis.spectra["after"], plain.analysis.spectra["after"]
    bins = min(len(ours.k), len(theirs.k))
    totals = [np.average(each.poles[0][1:bins], weights=each.modes[1:bins]) for each in (ours, theirs)]
    assert totals[0] == pytest.approx(totals[1], rel=0.05)
    assert not ours.warnings


def test_a_nested_quadrupole_has_power_at_l_2_alone(tmp_path, analysed):
    nside, everywhere = 16, np.arange(12 * 16**2)
    height = hp.pix2vec(nside, everywhere, nest=True)[2]
    hp.write_map(tmp_path / "l2.fits", 3 * height**2 - 1, nest=True, coord="C", dtype=np.float64)
    write_map(tmp_path / "all.fits", nside, everywhere, {"COVERAGE": np.ones(len(everywhere))})
    write_table(
        tmp_path / "data.fits",
        dict(zip(("RA", "DEC"), hp.pix2ang(nside, everywhere, lonlat=True), strict=True)),
    )
    (tmp_path / "s.toml").write_text(
        'nside = 16\n[catalogue]\ndata = "data.fits"\ncoverage = "all.fits"\n[templates]\nl2 = "l2.fits"\n'
        '[fit]\nmethod = "linear"\n[tests]\nmultipoles = [1, 2, 3, 12, 27]\n'
    )
    analysis = analysed(tmp_path / "s.toml").analysis
    auto = analysis.samples[0].sky.cross.auto
    assert auto[1] == pytest.approx(16 * np.pi / 25, rel=0.01)
    assert np.delete(auto, 1).max() < 1e-5 * auto[1]
    assert analysis.spectra == {}


@pytest.mark.parametrize("edits", [(), (COVERAGE,)], ids=["randoms", "coverage"])
def test_randoms_follow_a_region_that_is_half_as_dense(edits, example_copy, analysed):
    run = analysed(example_copy(*edits), regions=HALVES, power=NO_POWER)
    objects, regions = run.observation.objects, run.observation.regions
    kept = (regions == 0) | (np.arange(len(objects)) % 2 == 0)
    thinned = replace(run.observation, objects=objects.take(kept), regions=regions[kept])
    analysis = analyse(thinned, run.method)
    randoms = Objects.concatenate(analysis.randoms)
    weight = randoms.weight * randoms.imaging_weight
    east_share = analysis.weight[regions[kept] == 0].sum() / analysis.weight.sum()
    assert east_share > 0.6
    assert weight[randoms.ra > 160].sum() / weight.sum() == pytest.approx(east_share, abs=0.005)


def test_holes_in_templates_are_predicted_or_filled_and_counted(example, example_copy, tmp_path, analysed):
    names = ("STARS", "DUST", "SEEING", "SKY")
    maps = {name: read_map(example.parent / "templates.fits", column=name) for name in names}
    pixels, values = maps["SKY"].pixels, {name: each.values for name, each in maps.items()}
    starriest = values["STARS"].argmax()
    values["SKY"][[starriest, 1000]] = values["DUST"][1200] = np.nan
    write_map(tmp_path / "holes.fits", 64, pixels, values)
    weights = (
        analysed(example_copy(("templates.fits", "holes.fits")), power=NO_POWER).analysis.samples[0].weights
    )
    assert weights.pixels[weights.extrapolated].tolist() == [pixels[starriest]]
    assert weights.pixels[weights.filled].tolist() == [pixels[1200]]


def test_delivered_weights_are_tested_but_never_fitted(example, example_copy, tmp_path, plain, analysed):
    table = open_table(example.parent / "galaxies.fits")
    truth = read_map(example.parent / "truth.fits").at(*table.read(["RA", "DEC"]).values())
    write_table(tmp_path / "eboss.fits", {"WEIGHT_SYSTOT": 1 / truth}, source=table)
    analysis = analysed(example_copy(("galaxies.fits", "eboss.fits")), power=NO_POWER).analysis
    np.testing.assert_array_equal(analysis.weight, plain.analysis.weight)
    delivered, before = (analysis.samples[0].vector("cross", stage) for stage in ("delivered", "before"))
    assert np.abs(delivered).max() < 0.5 * np.abs(before).max()


def test_the_preset_reaches_every_table_and_yields_to_the_file(example):
    survey = read_survey(example, {"preset": "rezaie2021"})
    assert (survey.fit.members, survey.fit.exposure, survey.fit.method) == (20, "rezaie2021", "linear")
    assert (survey.weights.clip, survey.tests.cross, survey.tests.bins) == ((0.5, 2), "squared", 4)
    assert (survey.power.boxsize, survey.power.nmesh) == (6600, 48)


@pytest.mark.parametrize(("edits", "redundant"), [((), "keep"), ((COVERAGE,), "drop")])
def test_the_papers_redundant_bins_stay_only_if_mocks_have_their_own_randoms(
    edits, redundant, example_copy, analysed
):
    run = analysed(example_copy(*edits), preset="rezaie2021", power=NO_POWER)
    assert run.method.tests.redundant == redundant
