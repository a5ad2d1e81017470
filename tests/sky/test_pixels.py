import numpy as np
from astropy.coordinates import SkyCoord
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from evensky.sky import PixelSums, pixel_area, pixel_rows
from evensky.sky.pixels import rotate


@given(st.sets(st.integers(0, 40)), st.lists(st.integers(0, 50)), st.sampled_from([1, 10**9]))
def test_rows_by_table_or_bisection_match_a_list_search(pixels, wanted, spacing):
    pixels = sorted(pixels)
    rows = pixel_rows(np.array(pixels, dtype=int) * spacing, np.array(wanted, dtype=int) * spacing)
    assert rows.tolist() == [pixels.index(pixel) if pixel in pixels else -1 for pixel in wanted]


@given(st.lists(st.lists(st.integers(0, 30)), max_size=4))
def test_sums_do_not_depend_on_paging(pages):
    sums = PixelSums(2)
    for page in pages:
        sums.add(np.array(page, dtype=int), 1.0, np.array(page, dtype="f4"))
    pixels, counts = np.unique([pixel for page in pages for pixel in page], return_counts=True)
    assert sums.pixels.tolist() == pixels.tolist()
    assert sums.sums.tolist() == [counts.tolist(), (counts * pixels).tolist()]


def test_single_precision_sums_do_not_drift():
    sums, values = PixelSums(2), np.full((10**6, 2), 100, dtype="f4")
    sums.add(np.zeros(10**6, dtype=int), *values.T)
    assert (sums.sums / 10**6).tolist() == [[100], [100]]


def test_rotation_matches_astropy():
    ra, dec = np.array([10.0, 200, 300]), np.array([-60.0, 5, 70])
    expected = SkyCoord(ra, dec, unit="deg").galactic
    assert_allclose(rotate(ra, dec, "equatorial", "galactic"), [expected.l.deg, expected.b.deg], atol=1e-3)


def test_pixel_area():
    assert_allclose(pixel_area(512), 0.01311396, rtol=1e-6)
