import numpy as np
import pytest
from astropy.io import fits

from evensky.io.maps import read_map, write_map
from evensky.io.tables import open_table, write_table
from evensky.nulltests import NullResult, Score
from evensky.survey.assessment import joint_p_value
from evensky.survey.made_mocks import made_mocks
from evensky.survey.run import run_survey_campaign

NO_POWER = {"enabled": False}


def test_the_data_given_as_a_mock_give_the_datas_results(example, tmp_path, analysed, evensky):
    folder = tmp_path / "own"
    folder.mkdir()
    for number in (1, 2):
        (folder / f"mock_{number}.ran.fits").symlink_to(example.parent / "randoms.fits")
    (folder / "mock_1.dat.fits").symlink_to(example.parent / "galaxies.fits")
    write_table(folder / "mock_2.dat.fits", {"RA": [10.0], "DEC": [-40.0], "Z": [0.7]})
    outcome = evensky("campaign", example, "--out", tmp_path / "out", "--mock-files", folder, "--mocks", 2)
    assert outcome.status == 1
    assert "Failed: mock_2.dat.fits" in outcome.err
    assert "off the footprint" in outcome.err
    (mock,), data = fits.getdata(tmp_path / "out" / "mocks.fits"), analysed(example).analysis
    for test in ("density", "cross"):
        np.testing.assert_allclose(
            mock[f"NULL_AFTER_{test}_1"], data.samples[0].vector(test, "after"), atol=1e-9
        )
    np.testing.assert_allclose(
        mock["NULL_AFTER_POWER"][: len(mock["K"])], data.spectra["after"].poles[0], 1e-4
    )


def test_a_changed_template_makes_the_mocks_afresh(example, example_copy, tmp_path):
    changes = {"power": NO_POWER, "mocks": {"count": 1, "bias": 1.6}}
    sky = read_map(example.parent / "templates.fits", column="SKY")
    survey = example_copy(('"templates.fits", column = "SKY"', '"sky.fits"'))
    reused = []
    for values in (sky.values, sky.values, sky.values[::-1]):
        write_map(tmp_path / "sky.fits", 64, sky.pixels, {"SKY": values})
        campaign = run_survey_campaign(survey, tmp_path / "out", changes).campaign
        reused.append(campaign.reused)
    assert reused == [0, 1, 0]
    assert campaign.changed == ("samples.all.footprint.templates",)


def test_mocks_have_the_shot_noise_of_weighted_data_and_of_their_randoms(
    example, example_copy, tmp_path, analysed
):
    table = open_table(example.parent / "galaxies.fits")
    write_table(tmp_path / "weighted.fits", {"WEIGHT": 1.0 + 2 * (np.arange(table.n_rows) % 2)}, source=table)
    survey = example_copy(("galaxies.fits", "weighted.fits"), ("[0.6, 1.0]", "[0.6, 0.7, 1.0]"))
    halves = {"east": {"ra": [160, 200]}, "west": {"ra": [120, 160]}}
    run = analysed(survey, power=NO_POWER, regions=halves, mocks={"bias": 0.0})
    mock = made_mocks(run.inputs, run.analysis).prepare(run.observation.skies, run.method, 1)("3")["null"]
    for sample, sky in zip(run.inputs.samples, mock.skies, strict=True):
        expected = len(sample.objects) * 2**2 / 5
        assert sky.part.holds(mock.objects, mock.regions).sum() == pytest.approx(
            expected, abs=4 * expected**0.5
        )
        scatter = np.std(sky.footprint.coverage / sample.footprint.coverage)
        assert 0.7 < scatter * np.sqrt(sample.n_randoms.mean()) < 2


def test_a_survey_without_redshifts_gets_angular_mocks_that_can_share_its_selection(example_copy, tmp_path):
    survey = example_copy(("redshift = [0.6, 1.0]", "use_redshift = false"))
    mocks = run_survey_campaign(survey, tmp_path / "out", {"mocks": {"count": 4, "contaminate": True}})
    assert not [name for name in fits.getdata(tmp_path / "out" / "mocks.fits").names if "POWER" in name]
    twins = mocks.campaign.stack("CONTAMINATED_BEFORE_DENSITY_1") - mocks.like("before", "density", 0)
    assert twins[:, 3].max() < -0.02  # the bin with the most stars
    np.testing.assert_array_equal(
        mocks.like("after", "cross", 0), mocks.campaign.stack("CONTAMINATED_AFTER_CROSS_1")
    )


@pytest.mark.parametrize("own", [False, True], ids=["made", "own"])
def test_under_the_default_fit_mocks_are_contaminated_and_their_true_weights_undo_it(own, example, tmp_path):
    changes = {"fit": {"method": "additive"}, "mocks": {"count": 1, "bias": 1.6}}
    if own:
        (tmp_path / "mock_1.fits").symlink_to(example.parent / "galaxies.fits")
        changes["mocks"]["files"] = str(tmp_path / "mock_*.fits")
    twin = run_survey_campaign(example, tmp_path / "twin", changes)
    changes["mocks"]["contaminate"] = False
    null = run_survey_campaign(example, tmp_path / "null", changes)
    np.testing.assert_array_equal(twin.like("before", "density", 0), null.like("before", "density", 0))
    trend = twin.campaign.stack("CONTAMINATED_BEFORE_DENSITY_1") - null.like("before", "density", 0)
    assert trend[0, 3] < -0.02  # the bin with the most stars
    (restored, _), (untouched, noise) = (mocks.monopoles("true") for mocks in (twin, null))
    np.testing.assert_allclose(restored + noise.sum(), untouched + noise.sum(), rtol=0.02 if own else 0.5)


def test_the_joint_p_value_of_correlated_tests_is_uniform():
    rng = np.random.default_rng(0)
    shared = rng.chisquare(6, 200)
    scores = [shared + rng.chisquare(extra, 200) for extra in (1, 5, 30)]
    p_values = [
        joint_p_value(
            [NullResult(*[None] * 4, Score(s[n], 0, 0), (), "mocks", np.delete(s, n)) for s in scores]
        )
        for n in range(200)
    ]
    np.testing.assert_allclose(np.sort(p_values), np.arange(1, 201) / 200)
