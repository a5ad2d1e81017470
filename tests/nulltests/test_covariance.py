import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.nulltests import hartlap_factor, mock_covariance


def test_hartlap_factors_of_the_paper():
    assert hartlap_factor(1000, 136) == pytest.approx(1.15893, abs=5e-6)
    assert hartlap_factor(1000, 68) == pytest.approx(1.07419, abs=5e-6)


@given(st.integers(0, 10**6), st.integers(1, 6), st.integers(4, 20), st.booleans())
def test_leave_one_out_scores_equal_a_fresh_inverse_for_each_mock(seed, entries, spare, centred):
    vectors = 1 + np.random.default_rng(seed).normal(size=(entries + spare, entries)).cumsum(axis=1)
    expected = []
    for index, vector in enumerate(vectors):
        others = np.delete(vectors, index, axis=0)
        matrix = np.atleast_2d(np.cov(others.T)) * (len(others) - 1) / (len(others) - entries - 2)
        offset = vector - centred * others.mean(axis=0)
        expected.append(offset @ np.linalg.solve(matrix, offset))
    np.testing.assert_allclose(mock_covariance(vectors, centred=centred).scores, expected, rtol=1e-8)


def test_the_hartlap_factor_makes_the_mean_chi2_the_number_of_bins():
    rng = np.random.default_rng(0)
    chi2 = [
        mock_covariance(rng.normal(size=(40, 20)), centred=False).chi2(rng.normal(size=(20, 20)))
        for _ in range(200)
    ]
    assert np.mean(chi2) == pytest.approx(20, rel=0.03)  # 43 without it


def test_p_values_count_the_mocks_that_score_higher():
    vectors = np.random.default_rng(1).normal(size=(99, 3))
    ours, papers = mock_covariance(vectors), mock_covariance(vectors, centred=False)
    assert ours.p_value([0.0, 1e9]).tolist() == [1.0, 0.01]
    assert papers.p_value([0.0, np.sort(papers.scores)[-10], 1e9]).tolist() == [1.0, 9 / 99, 0.0]


def test_too_few_mocks_is_an_error_that_says_how_many():
    with pytest.raises(InputError, match="28 bins needs at least 32 mocks, and has 31"):
        mock_covariance(np.random.default_rng(2).normal(size=(31, 28)))
