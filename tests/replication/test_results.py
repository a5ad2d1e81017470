import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.replication.figures.common import NATIVE_BELOW, merging
from evensky.replication.results import median_line, split_correlations


@given(st.floats(-2, 2), st.floats(-1e4, 1e4))
def test_the_line_through_medians_ignores_an_outlier(slope, intercept):
    x = np.arange(105.0)
    y = slope * x + intercept
    y[-1 if slope >= 0 else -21] += 1e9
    line = median_line(x, y)
    assert (line.slope, line.intercept) == pytest.approx((slope, intercept), abs=1e-6)


def test_means_of_n_noisy_members_correlate_as_n_over_n_plus_one():
    rng = np.random.default_rng(0)
    members = rng.normal(size=(40_000, 1)) + rng.normal(size=(40_000, 8))
    assert split_correlations(members) == pytest.approx([1 / 2, 2 / 3, 3 / 4, 4 / 5], abs=0.01)


def test_merging_keeps_low_bins_and_the_sum_over_modes():
    k = np.arange(0.001, 0.24, 0.002)
    modes, power = np.round(1e6 * k**2) + 1, np.cos(40 * k)
    merge = merging(k, modes, np.geomspace(NATIVE_BELOW, 0.24, 6))
    low = np.count_nonzero(k < NATIVE_BELOW)
    assert merge.shape == (len(k), low + 5)
    assert (power @ merge)[:low] == pytest.approx(power[:low])
    assert (power @ merge) @ (modes @ (merge > 0)) == pytest.approx(power @ modes)
