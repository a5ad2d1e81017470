from dataclasses import replace

import numpy as np
import pytest

from evensky.errors import InputError
from evensky.power import Estimator, Points, estimate_density, fkp_weights, measure_power, power_settings
from evensky.power.density import effective_area
from evensky.sky import Objects
from evensky.theory.distances import Cosmology, cartesian, comoving_distance, redshift_at

AREA = 60 * np.degrees(np.sin(np.radians(40)) - np.sin(np.radians(10)))


def true_density(distance, total):
    """Even in distance from 1500 to 3000 Mpc/h."""
    return total / 1500 / (AREA * np.radians(1) ** 2 * distance**2)


def cone(count, seed):
    rng = np.random.default_rng(seed)
    dec = np.degrees(np.arcsin(rng.uniform(*np.sin(np.radians([10, 40])), count)))
    return Objects(
        rng.uniform(-30, 30, count) % 360, dec, redshift_at(rng.uniform(1500, 3000, count), Cosmology())
    )


def test_the_density_and_area_are_recovered():
    density = estimate_density(cone(5000, 1), cone(60_000, 2))
    assert density.area == pytest.approx(AREA, rel=0.015)
    np.testing.assert_allclose(density.nbar, true_density(density.distances, 5000), rtol=0.1)
    np.testing.assert_allclose(density.at(density.redshifts), density.nbar)
    given_area = estimate_density(cone(5000, 1), cone(60_000, 2), power_settings(area=AREA))
    assert np.mean(given_area.nbar / true_density(density.distances, 5000)) == pytest.approx(1, abs=2e-3)


def test_the_area_allows_for_uneven_weights_and_repeated_directions():
    objects = cone(30_000, 3)
    positions = cartesian(objects.ra, objects.dec, objects.redshift, Cosmology())
    uneven = Points(positions, np.where(objects.ra < 180, 1.0, 3.0))
    assert effective_area(uneven) == pytest.approx(AREA * 4 / 5, rel=0.025)
    repeated = Points(np.vstack([factor * positions[:5000] for factor in np.linspace(1, 2, 10)]))
    assert effective_area(repeated) == pytest.approx(AREA, rel=0.04)


def test_estimated_weights_give_the_spectrum_of_the_true_ones():
    data, randoms = cone(20_000, 1), cone(60_000, 2)
    settings = power_settings(nmesh=32, fkp_power=1e5, norm_cell=0)
    known = []
    for objects in (data, randoms):
        nbar = true_density(comoving_distance(objects.redshift, Cosmology()), 20_000)
        known.append(replace(objects, nbar=nbar, fkp=fkp_weights(nbar, 1e5)))
    expected = measure_power(*known, power_settings(nmesh=32, norm_cell=0))
    found = measure_power(data, randoms, settings)
    assert found.shot_noise == pytest.approx(expected.shot_noise, rel=0.015)
    np.testing.assert_allclose(found.poles[0], expected.poles[0], atol=0.02 * expected.shot_noise)
    assert "estimated from the randoms" in found.weighting
    np.testing.assert_array_equal(measure_power(known[0], randoms, settings).poles[0], found.poles[0])


def test_an_estimated_normalisation_follows_each_catalogues_size():
    data = cone(8000, 1)
    estimator = Estimator(cone(20_000, 2), power_settings(nmesh=16, norm_cell=0), reference=data)
    whole, half = estimator.measure(data), estimator.measure(data.take(slice(4000)))
    assert whole.norm / half.norm == pytest.approx(4, rel=0.01)


def test_data_that_cannot_be_weighted_like_the_randoms_are_refused(cuboid):
    with pytest.raises(InputError, match="reference"):
        Estimator(cone(2000, 2), power_settings(nmesh=16))
    estimator = Estimator(cuboid(1000, 2), power_settings(nmesh=16, norm_cell=0))
    with pytest.raises(InputError, match="fkp column, which the data lack"):
        estimator.measure(replace(cuboid(300, 1), fkp=None))
