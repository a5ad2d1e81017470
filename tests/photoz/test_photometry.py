import numpy as np
import pytest

from evensky.photoz.photometry import WISE_PS1_STRM, Band, Photometry, measurements, piled_up
from evensky.photoz.simulation import simulated_photometry, simulated_redshifts

BANDS = Photometry(chains=[[Band(magnitude=name, error=f"e{name}") for name in "gri"]], sentinels=[27.3])


def row(**changes):
    values = {"g": 20.5, "r": 20.25, "i": 20.125, "eg": 0.1, "er": 0.1, "ei": 0.1} | changes
    return measurements({name: np.array([value]) for name, value in values.items()}, BANDS)


@pytest.mark.parametrize("column", ["g", "eg"])
@pytest.mark.parametrize("value", [0, -1, -9, -999, -9999, 99, 99.999, 27.3, 1e300, np.nan, np.inf])
def test_a_sentinel_removes_its_band_and_only_that(column, value):
    data = row(**{column: value})
    np.testing.assert_array_equal(data.colours, [[np.nan, 0.125]])
    assert data.missing.tolist() == [1]


def test_given_colours_may_be_zero_or_negative():
    values = np.array([0, -1, -9, -9.999, 9.999, -99, 99])
    assert measurements({"c": values}, Photometry(colours=["c"])).missing.tolist() == [0, 0, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("decimals", [1, 3, 9])
def test_a_pile_at_one_value_is_a_sentinel_but_rounding_is_not(decimals):
    colour = np.random.default_rng(0).normal(0.3, 0.2, 20_000).round(decimals)
    assert piled_up({"c": colour}, Photometry(colours=["c"])) == []
    colour[:2000] = -1
    assert piled_up({"c": colour}, Photometry(colours=["c"])) == [-1]


def test_the_papers_colours_deredden_only_pan_starrs():
    columns = {name: np.array([0.1]) for name in WISE_PS1_STRM.columns}
    columns |= {band.magnitude: np.array([18.0]) for band in WISE_PS1_STRM.bands}
    expected = 0.1 * np.diff([3.172, 2.271, 1.682, 1.322, 1.087, 0, 0])
    np.testing.assert_allclose(measurements(columns, WISE_PS1_STRM).colours[0], [*expected] * 2, atol=1e-5)


def test_simulated_colours_have_full_rank():
    rng = np.random.default_rng(0)
    colours = measurements(simulated_photometry(simulated_redshifts(3000, rng), rng), WISE_PS1_STRM).colours
    assert colours.shape == (3000, 12)
    assert np.linalg.eigvalsh(np.corrcoef(colours.T)).min() > 0.01
