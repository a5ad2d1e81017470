import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.stats import chisquare
from sklearn.model_selection import KFold

from evensky.selection.folds import random_folds
from evensky.selection.network import Architecture
from evensky.selection.schedule import batch_edges, restart_rates, shuffle


def test_the_papers_network_has_1101_parameters():
    assert Architecture((5, 20, 20, 20, 1), poisson=True).offsets[-1] == 1101


def test_rates_restart_one_step_after_epochs_10_30_and_70():
    rates = restart_rates(0.01, 1e-5, epochs=150, batches=35)
    assert_array_equal(np.flatnonzero(np.diff(rates.ravel()) > 0), [350, 1050, 2450])
    assert rates[[0, 0, 10, 30, 70], [0, 1, 1, 1, 1]] == pytest.approx(0.01)
    assert rates[[5, 20, 50, 110], 1] == pytest.approx((0.01 + 1e-5) / 2)
    assert rates[-1, -1] == pytest.approx(1e-5, rel=0.01)


@given(rows=st.integers(2, 300), size=st.integers(2, 70))
def test_batches_cover_the_rows_and_none_is_a_single_row(rows, size):
    sizes = np.diff(batch_edges(rows, size))
    assert sizes.sum() == rows
    assert sizes.min() >= 2
    assert set(sizes[:-1]) <= {size}


@given(rows=st.integers(20, 500), folds=st.integers(3, 8), seed=st.integers(0, 2**32 - 1))
def test_folds_partition_the_rows_as_scikit_learn_does(rows, folds, seed):
    ours = random_folds(rows, folds, seed)
    for fold, (_, test) in zip(
        ours, KFold(folds, shuffle=True, random_state=seed).split(range(rows)), strict=True
    ):
        assert_array_equal(fold.test, test)
        assert_array_equal(np.sort(np.concatenate(fold)), range(rows))
        assert 0 <= len(fold.validation) - len(fold.test) <= 2
        assert len(fold.training) == len(ours[0].training)


def test_every_order_is_equally_likely():
    orders = np.tile(np.arange(4, dtype=np.int32), (4800, 1))
    for epoch, order in enumerate(orders):
        shuffle(order, np.uint64(7), epoch)
    _, counts = np.unique(orders, axis=0, return_counts=True)
    assert len(counts) == 24
    assert chisquare(counts).pvalue > 0.01
