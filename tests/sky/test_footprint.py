import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.sky import Footprint, Objects, pixel_centres, pixel_table
from evensky.sky.templates import asinh_magnitude, check_template, transformed

FOOTPRINT = Footprint(
    4, np.array([3, 8, 50]), np.array([1, 0.5, 1.08]), np.eye(3, 2), ("a", "b"), np.array([0.9, 0.45, 1.0])
)


def objects(kind="f8"):
    """Two objects in the first pixel, none in the second, one in the third and one outside."""
    ra, dec = pixel_centres(4, np.array([3, 3, 50, 7]))
    columns = {"ra": ra, "dec": dec, "weight": [1, 2, 3, 9], "fkp": [0.5] * 4, "imaging_weight": [7, 1, 1, 1]}
    return Objects(**{name: np.array(values, dtype=kind) for name, values in columns.items()})


@pytest.mark.parametrize("kind", ["f8", ">f4", ">f8"])
def test_default_count_is_weighted_and_exposure_is_the_coverage(kind):
    table = pixel_table(objects(kind), FOOTPRINT)
    assert_array_equal(table.count, [1.5, 0, 1.5])
    assert_array_equal(table.exposure, FOOTPRINT.coverage)


def test_papers_exposure_is_divided_by_the_mean_weight_of_occupied_pixels():
    table = pixel_table(objects(), FOOTPRINT, exposure="rezaie2021")
    assert_array_equal(table.count, [2, 0, 1])
    assert_allclose(table.exposure, [0.9 / 0.75, 0.45, 1 / 1.5])


def test_templates_are_chosen_by_name():
    assert_array_equal(FOOTPRINT.with_templates(["b", "a"]).templates[0], [0, 1])
    with pytest.raises(InputError, match="no template 'c'"):
        FOOTPRINT.with_templates(["c"])


def test_columns_of_unequal_length_are_refused():
    with pytest.raises(ValueError, match="weight has shape"):
        Objects(np.zeros(3), np.zeros(3), weight=np.ones(2))


def test_transforms():
    assert_allclose(transformed(np.array([100.0, 0, -1]), "log10"), [2, np.nan, np.nan])
    assert_allclose(transformed(np.array([25.0, 2500, 0]), "depth"), [22.5, 25, np.nan])
    # SDSS's asinh magnitude tends to Pogson's for bright sources, and is 25.11 at zero flux in g.
    assert_allclose(asinh_magnitude(np.array([1e3, 0]), 0.9e-10), [15, 25.11], atol=0.005)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.full(10**6, 100, dtype="f4"), r"is constant \(100\)"),
        (np.full(10, np.nan), "misses the footprint"),
        (np.array([1, 2, np.nan, np.nan]), "misses 50% of the footprint"),
    ],
)
def test_useless_templates_are_refused(values, cause):
    with pytest.raises(InputError, match=f"dust {cause}"):
        check_template("dust", values, np.ones(len(values)), max_missing=0.2)
