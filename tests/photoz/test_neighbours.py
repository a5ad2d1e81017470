import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from evensky.photoz.coverage import training_coverage
from evensky.photoz.matching import directions, match
from evensky.photoz.neighbours import NeighbourIndex
from evensky.photoz.photometry import Band, Photometry, measurements


@given(
    st.sampled_from([1, 20, 64, 65, 4096, 4097, 13_000]),
    st.integers(1, 13),
    st.integers(0, 99),
    st.booleans(),
)
def test_neighbours_are_those_of_a_brute_force_search(size, axes, seed, ties):
    rng = np.random.default_rng(seed)
    points = rng.standard_t(3, (size, axes)) @ rng.normal(size=(axes, axes))
    points = points.round() if ties else points
    queries, count = 3 * rng.normal(size=(30, axes)), min(size, 20)
    distances, rows = NeighbourIndex(points).nearest(queries, count)
    every = cdist(queries, points)
    np.testing.assert_allclose(distances, np.sort(every)[:, :count], rtol=1e-5, atol=1e-5)
    np.testing.assert_allclose(distances, np.take_along_axis(every, rows, 1), rtol=1e-5, atol=1e-5)
    assert all(len(set(row)) == count for row in rows)


def test_threads_do_not_change_the_neighbours():
    points, queries = np.random.default_rng(0).normal(size=(2, 5000, 4))
    one, three = (NeighbourIndex(points).nearest(queries, 5, threads=threads) for threads in (1, 3))
    np.testing.assert_array_equal(one, three)


def test_coverage_follows_the_papers_definition():
    colours = np.random.default_rng(1).normal([0, 1], [0.1, 1], (1000, 2)).astype("f4")
    photometry = Photometry(colours=("a", "b"))
    data = measurements({"a": colours[:, 0], "b": colours[:, 1]}, photometry)
    coverage, near = training_coverage(data, np.ones(1000))
    scaled = colours / colours.std(axis=0)
    expected = np.sort(cdist(scaled, scaled))[:, 1:21].mean(axis=1)
    np.testing.assert_allclose(near.distance, expected, rtol=1e-4)
    assert coverage.max_distance == pytest.approx(np.percentile(expected, 95), rel=1e-4)
    assert near.inside.sum() == 950
    others = coverage.around(measurements({"a": np.array([0, 1, -999]), "b": np.ones(3)}, photometry))
    assert others.inside.tolist() == [True, False, False]
    assert np.isnan(others.distance).tolist() == [False, False, True]


@pytest.mark.parametrize("limit", [True, False])
def test_usual_colours_at_an_unseen_magnitude_are_outside_only_if_magnitudes_are_used(limit):
    photometry = Photometry(chains=[[Band(magnitude="g"), Band(magnitude="r")]])
    g, colour = np.random.default_rng(2).normal([19, 0], 0.3, (300, 2)).T
    data = measurements({"g": g, "r": g - colour}, photometry)
    coverage, _ = training_coverage(data, np.ones(300), limit_brightness=limit)
    faint = measurements({"g": np.array([19, 24]), "r": np.array([19, 24])}, photometry)
    assert coverage.around(faint).inside.tolist() == [True, not limit]


def test_a_match_crosses_ra_zero_and_uses_each_target_once():
    arcsec = 1 / 3600
    objects = directions(np.array([50, 10, 360 - 0.4 * arcsec, 10]), np.array([1.1, 0.6, 0, -0.2]) * arcsec)
    rows, targets, separation = match(objects, directions(np.array([10, 0.1 * arcsec, 50]), np.zeros(3)), 1.0)
    assert (rows.tolist(), targets.tolist()) == ([2, 3], [1, 0])
    np.testing.assert_allclose(separation, [0.5, 0.2], rtol=1e-6)
