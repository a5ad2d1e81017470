import healpy as hp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.selection.weights import WEIGHT_PRESETS, random_donors, random_weights, weight_map

PAPER = WEIGHT_PRESETS["rezaie2021"]


def test_weights_are_the_inverse_selection_scaled_to_keep_the_total():
    pixels = np.array([3, 5, 9])
    result = weight_map(
        4, pixels, np.array([1.0, 2, 4]), pixels, np.array([1.0, 2, 4]), extrapolated=pixels > 5
    )
    np.testing.assert_allclose(result.at(np.array([9, 3, 100])), [7 / 12, 7 / 3, 1])
    assert result.tally() == {"pixels": 3, "clipped": 0, "filled": 0, "extrapolated": 1}


def test_the_paper_clips_after_scaling_and_loses_the_total():
    pixels = np.arange(4)
    result = weight_map(4, pixels, np.array([0.2, 1, 1, 1]), pixels, np.ones(4), PAPER)
    np.testing.assert_allclose(result.weight, [2, 0.5, 0.5, 0.5])
    assert result.tally()["clipped"] == 1


@pytest.mark.parametrize(("settings", "beside", "far"), [(None, 3.0, None), (PAPER, 3.0 * 6 / 8, 1.0)])
def test_pixels_with_no_selection_are_filled(settings, beside, far):
    hole, lonely = 400, 20
    pixels = np.sort(hp.get_all_neighbours(8, hole))[:6]
    objects = np.append(pixels, [hole, lonely])
    settings = settings and settings.model_copy(update={"clip": (0.01, 100.0)})
    result = weight_map(8, pixels, np.full(6, 3.0), objects, np.ones(8), settings)
    fitted, *filled = result.at(np.array([pixels[0], hole, lonely]))
    np.testing.assert_allclose(filled, [fitted * 3 / beside, fitted * 3 / far if far else 1])
    assert result.pixels[result.filled].tolist() == [lonely, hole]


@given(st.integers(0, 10**6), st.floats(0.01, 6))
def test_default_weights_are_within_the_limits_and_keep_the_total(seed, spread):
    rng = np.random.default_rng(seed)
    selection = rng.lognormal(sigma=spread, size=100) * rng.choice([1, 1, 1, 1, 0, -1, np.nan], 100)
    objects, weights = rng.integers(0, 192, 500), rng.exponential(size=500)
    weight = weight_map(4, np.arange(100), selection, objects, weights).at(objects)
    assert 0.2 <= weight.min() <= weight.max() <= 5
    assert weight @ weights == pytest.approx(weights.sum(), rel=1e-9)


def test_a_selection_that_is_nowhere_positive_is_refused():
    with pytest.raises(InputError, match="positive nowhere"):
        weight_map(4, np.arange(2), np.array([np.nan, -1]), np.arange(2), np.ones(2))


def test_randoms_follow_the_objects_new_redshift_distribution():
    rng = np.random.default_rng(0)
    redshift = rng.uniform(1, 2, 40_000)
    old, new = (
        np.ones(len(redshift)),
        np.where(redshift < 1.37, 0.8, 1.0) * rng.normal(1, 0.05, len(redshift)),
    )
    randoms = redshift[random_donors(len(redshift), 400_000)]
    factor = random_weights(redshift, old, new, breaks=(1.37,)).at(randoms)
    edges = [1, 1.2, 1.37, 1.6, 2]
    np.testing.assert_allclose(
        np.histogram(randoms, edges, weights=factor)[0] / 10,
        np.histogram(redshift, edges, weights=new)[0],
        rtol=0.01,
    )
