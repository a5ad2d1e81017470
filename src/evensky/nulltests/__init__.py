"""Whether the density of objects still follows the templates: two tests, and their significance.

A test is built once for a footprint and its templates, and then measures any number of maps:

    test = density_test(templates, exposure)
    mocks = np.array([test.measure(count) for count in mock_counts])
    score_against_mocks(test, test.measure(data_count), mocks).total.p_value
"""

from evensky.nulltests.covariance import (
    MockCovariance,
    Score,
    hartlap_factor,
    independent_entries,
    mock_covariance,
    mocks_needed,
    require_mocks,
)
from evensky.nulltests.cross import CrossTest, cross_test
from evensky.nulltests.density import DensityTest, density_test
from evensky.nulltests.patches import sky_patches
from evensky.nulltests.settings import PRESETS, NullTestSettings
from evensky.nulltests.significance import (
    NullResult,
    NullTest,
    poisson_chi2,
    score_against_mocks,
    score_by_jackknife,
)

__all__ = [
    "PRESETS",
    "CrossTest",
    "DensityTest",
    "MockCovariance",
    "NullResult",
    "NullTest",
    "NullTestSettings",
    "Score",
    "cross_test",
    "density_test",
    "hartlap_factor",
    "independent_entries",
    "mock_covariance",
    "mocks_needed",
    "poisson_chi2",
    "require_mocks",
    "score_against_mocks",
    "score_by_jackknife",
    "sky_patches",
]
