import numpy as np

from evensky.selection.deprojection import remaining_trend, smooth_basis


def test_a_faint_smooth_trend_is_found_in_full_even_with_redundant_templates():
    rng = np.random.default_rng(0)
    x, y = rng.uniform(-1, 1, (2, 20_000))
    exposure, trend = rng.uniform(0.5, 1, len(x)), 1 + 1e-3 * (x + x * y + np.cos(2 * y))
    found = remaining_trend(np.c_[x, y, 2 * x, y > 0], 7 * exposure * trend, exposure)
    assert np.std(found - trend) < 0.03 * np.std(trend)


def test_it_takes_from_noise_as_many_modes_as_it_has_functions():
    rng = np.random.default_rng(1)
    templates, exposure = rng.normal(size=(5000, 3)), np.ones(5000)
    taken = [
        np.sum((remaining_trend(templates, rng.poisson(100, 5000), exposure) - 1) ** 2) for _ in range(10)
    ]
    assert abs(100 * np.mean(taken) - smooth_basis(templates).size) < 3 * np.sqrt(2 * 39 / 10)
