import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.selection import find_learning_rate, fit_selection, fit_settings
from evensky.selection.folds import random_folds

SMALL = fit_settings(method="network", members=2, epochs=30, batch_size=256)


@pytest.mark.parametrize(("loss", "density"), [("poisson", 20), ("poisson", 2000), ("squared", 20)])
def test_the_network_follows_a_curve_that_a_line_cannot(simulated_table, loss, density):
    table = simulated_table(density=density)
    fit = fit_selection(*table.columns, SMALL.model_copy(update={"loss": loss}))
    linear = fit_selection(*table.columns, fit_settings(method="linear"))
    assert table.error(fit.selection) < 0.5 * table.error(linear.selection)
    assert fit.selection.mean() == pytest.approx(table.truth.mean(), rel=0.01)


def test_a_clean_sky_is_left_nearly_alone(simulated_table):
    table = simulated_table(strength=0)
    shot_noise = 1 / np.sqrt(table.count.mean())
    assert table.error(fit_selection(*table.columns, SMALL).selection) < 0.05 * shot_noise


def test_the_seed_alone_fixes_the_result(simulated_table):
    table = simulated_table()
    one, three = (fit_selection(*table.columns, SMALL, threads=threads) for threads in (1, 3))
    assert_array_equal(one.members, three.members)
    assert not np.allclose(
        one.members, fit_selection(*table.columns, SMALL.model_copy(update={"seed": 1})).members
    )


def test_a_pixel_is_predicted_by_networks_that_never_saw_its_count(simulated_table):
    templates, count, exposure = simulated_table().columns
    settings = fit_settings("rezaie2021", members=1, epochs=5)
    before = fit_selection(templates, count, exposure, settings).selection
    held_out = random_folds(len(count), 5, settings.seed)[2].test
    count[held_out] += 5
    changed = fit_selection(templates, count, exposure, settings).selection != before
    assert_array_equal(np.flatnonzero(~changed), held_out)


def test_the_best_validation_epoch_is_kept(simulated_table):
    table = simulated_table(rows=400, density=1)
    settings = fit_settings("rezaie2021", members=1, epochs=60, batch_size=32)
    fit = fit_selection(*table.columns, settings)
    curve, rows = fit.history.validation_loss[0, 0], random_folds(400, 5, settings.seed)[0].validation
    expected = table.exposure[rows] * fit.model.members(0, table.templates[rows])[0]
    assert curve[-1] > curve.min() + 0.01
    assert np.mean(expected - table.count[rows] * np.log(expected)) == pytest.approx(curve.min(), rel=1e-5)


def test_a_last_batch_of_one_row_trains_and_every_pixel_is_predicted(simulated_table):
    assert len(random_folds(109, 5, SMALL.seed)[0].training) == 65
    fit = fit_selection(*simulated_table(rows=109).columns, SMALL.model_copy(update={"batch_size": 64}))
    assert np.isfinite(fit.history.training_loss).all()
    assert fit.members.shape == (109, 2)
    assert (fit.members > 0).all()


def test_pixels_without_exposure_take_no_part(simulated_table):
    templates, count, exposure = simulated_table().columns
    count[:10] = exposure[:10] = 0
    templates[0] = np.nan
    whole, part = (fit_selection(templates[i:], count[i:], exposure[i:], SMALL) for i in (0, 10))
    assert_array_equal(whole.members[10:], part.members)
    assert_allclose(whole.selection[:10], part.model.predict(templates[:10]), rtol=1e-6)
    assert np.isnan(whole.selection[0])


def test_extrapolation_is_flagged(simulated_table):
    table = simulated_table()
    model = fit_selection(*table.columns, fit_settings(method="linear")).model
    assert not model.extrapolated(table.templates).any()
    assert model.extrapolated(table.templates * [1, 2, 1]).all()
    with pytest.raises(InputError, match="one column for each"):
        model.predict(table.templates[:, :2])


def test_the_rate_finder_suggests_a_rate_that_trains(simulated_table):
    table = simulated_table()
    curve = find_learning_rate(*table.columns, SMALL)
    assert curve.rates[0] == pytest.approx(1e-7)
    assert curve.losses.min() < 0.5 * curve.losses[0]
    fit = fit_selection(*table.columns, SMALL.model_copy(update={"learning_rate": "find"}))
    assert fit.history.learning_rate == curve.suggested
    assert table.error(fit.selection) < 0.5 * table.error(np.ones(3000))


@pytest.mark.parametrize(
    ("column", "where", "value", "message"),
    [
        (0, (slice(None), 1), 7.0, "Template depth is constant"),
        (0, (3, 2), np.nan, "Template seeing is NaN.* 1 of 3,000"),
        (0, (3, 0), np.float32(-1.6375e30), "Template stars is NaN, infinite or blank"),
        (1, 5, -1, "count is negative.* row 6"),
        (1, slice(None), 0, "no objects"),
        (2, slice(2), np.nan, "exposure is NaN or infinite in 2 of"),
        (2, 0, -0.5, "exposure is negative"),
        (2, slice(50), 0, "objects but no exposure"),
    ],
)
def test_a_bad_table_is_refused_by_cause(simulated_table, column, where, value, message):
    columns = simulated_table().columns
    columns[column][where] = value
    with pytest.raises(InputError, match=message):
        fit_selection(*columns, names=["stars", "depth", "seeing"])


def test_divergence_is_an_error(simulated_table):
    with pytest.raises(InputError, match="diverged"):
        fit_selection(
            *simulated_table().columns, SMALL.model_copy(update={"learning_rate": 1e30, "epochs": 2})
        )


def test_an_option_of_the_network_chooses_the_network():
    assert fit_settings(seed=1, engine="auto").method == "additive"
    assert fit_settings(members=4).method == fit_settings(engine="keras").method == "network"
    assert fit_settings("rezaie2021", method="linear").method == "linear"
