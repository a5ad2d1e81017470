import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

from evensky.selection import fit_selection, fit_settings, standard_model


def standardised(table):
    x = table.templates
    return np.column_stack([np.ones(len(x)), (x - x.mean(0)) / x.std(0)])


def test_the_squared_fit_is_least_squares(simulated_table):
    table = simulated_table()
    design = standardised(table)
    expected = design @ np.linalg.lstsq(design * table.exposure[:, None], table.count)[0]
    assert_allclose(
        fit_selection(*table.columns, fit_settings(method="linear", loss="squared")).selection, expected
    )


@pytest.mark.parametrize("density", [0.05, 1.4, 900])
def test_the_poisson_fit_agrees_with_a_general_minimiser(simulated_table, density):
    table = simulated_table(density=density)
    design = standardised(table)

    def loss(coefficients):
        expected = table.exposure * np.logaddexp(0, design @ coefficients)
        return np.mean(expected - table.count * np.log(expected))

    best = minimize(loss, [density, 0, 0, 0], method="Powell", tol=1e-14).x
    fit = fit_selection(*table.columns, fit_settings("rezaie2021", method="linear"))
    assert_allclose(fit.selection, np.logaddexp(0, design @ best), rtol=1e-4)


@pytest.mark.parametrize("method", ["linear", "binned"])
def test_a_repeated_template_changes_nothing_much(simulated_table, method):
    templates, *targets = simulated_table(templates=1).columns
    once, twice = (
        fit_selection(np.tile(templates, n), *targets, fit_settings(method=method)) for n in (1, 2)
    )
    assert_allclose(once.selection, twice.selection, rtol=1e-4)


def test_the_standard_fit_recovers_a_linear_response_despite_outliers():
    generator = np.random.default_rng(1)
    x = generator.uniform(-1, 1, (5000, 3))
    randoms = generator.uniform(20, 60, 5000)
    truth = 0.02 * (1 + 0.1 * x[:, 0] - 0.05 * x[:, 1])
    x[:5, 0] = 50
    model = standard_model(x[:, :2], randoms * truth, randoms, watched=x[:, 2:])
    assert_allclose(model.predict(x[5:, :2]), truth[5:], rtol=1e-6)
