from dataclasses import replace

import numpy as np
import pytest

from evensky.errors import InputError
from evensky.io.tables import open_table
from evensky.photoz.clustering import clustering_redshifts
from evensky.photoz.matching import directions
from evensky.photoz.simulation import clustered_quasars, simulated_redshifts
from evensky.sky import Objects
from evensky.theory.distances import Cosmology, comoving_distance

EDGES = np.linspace(0.6, 2.6, 5)


def samples(count, side):
    rng = np.random.default_rng(0)
    quasars = clustered_quasars(count, (0, side), (-side / 2, side / 2), rng)
    sine = np.sin(np.radians(side / 2)) * rng.uniform(-1, 1, 2 * count)
    randoms = Objects(
        rng.uniform(0, side, 2 * count), np.degrees(np.arcsin(sine)), simulated_redshifts(2 * count, rng)
    )
    return quasars.take(slice(0, None, 2)), quasars.take(slice(1, None, 2)), randoms


def test_the_cross_correlation_equals_a_direct_weighted_sum():
    rng = np.random.default_rng(1)
    unknown, reference, randoms = (replace(part, weight=rng.random(len(part))) for part in samples(1500, 5))
    result = clustering_redshifts(unknown, reference, randoms, EDGES, scales=(0.3, 3), patches=8)

    def mean_neighbours(centres):
        centres = centres.take((centres.redshift > 1.1) & (centres.redshift <= 1.6))
        cosine = directions(centres.ra, centres.dec) @ directions(unknown.ra, unknown.dec).T
        proper = np.arccos(cosine) * comoving_distance(1.35, Cosmology()) / 2.35
        return np.average(((proper > 0.3) & (proper < 3)) @ unknown.weight, weights=centres.weight)

    assert result.cross[1] == pytest.approx(mean_neighbours(reference) / mean_neighbours(randoms) - 1)


def test_a_gap_in_the_samples_redshifts_is_found():
    unknown, reference, randoms = samples(20_000, 20)
    unknown = unknown.take((unknown.redshift < 1.1) | (unknown.redshift > 1.6))
    result = clustering_redshifts(Objects(unknown.ra, unknown.dec), reference, randoms, EDGES)
    truth = np.histogram(unknown.redshift, EDGES, density=True)[0]
    assert (np.abs(result.density - truth) < 3 * result.error).all()
    assert (result.error < 0.1).all()


def test_samples_on_different_sky_are_refused():
    unknown, reference, randoms = samples(1500, 5)
    with pytest.raises(InputError, match="overlap"):
        clustering_redshifts(replace(unknown, ra=unknown.ra + 90), reference, randoms, EDGES, patches=4)


def test_half_of_2dflens_gives_the_other_halfs_redshifts(shared_data):
    data, randoms = (
        Objects(
            *open_table(shared_data / f"photoz/2dflens_{name}.parquet")
            .read(["RA", "Dec", "redshift", "wei"])
            .values()
        )
        for name in ("data", "randoms")
    )
    edges, unknown = np.linspace(0.15, 0.7, 6), data.take(slice(0, None, 2))
    result = clustering_redshifts(unknown, data.take(slice(1, None, 2)), randoms, edges)
    truth = np.histogram(unknown.redshift, edges, weights=unknown.weight, density=True)[0]
    assert (np.abs(result.density - truth) < 3 * result.error).all()
    assert result.density[-2:].mean() > 2 * result.density[0]
