import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.power import power_settings
from evensky.power.bins import Bins
from evensky.power.box import choose_box


def bins_of(preset=None, **changes):
    settings = power_settings(preset, **changes)
    return Bins(choose_box(settings, np.zeros(3), np.ones(3)), settings)


def test_the_papers_binning_gives_its_published_k(shared_data):
    published = np.loadtxt(shared_data / "spectra/rezaie2021/kp0_NGC.txt")[:, 0]
    _, k = bins_of("rezaie2021").shells
    # The published values are single precision. From the third bin on, their rounding split the edge shells.
    np.testing.assert_allclose(k[:2], published[:2], rtol=2e-7)
    np.testing.assert_allclose(k, published, rtol=2e-3)


@pytest.mark.parametrize("dk", [None, 0.001903995548, 0.001903995547])
def test_shells_on_an_edge_go_whole_to_the_closed_side(dk):
    left, right = (bins_of("rezaie2021", nmesh=32, dk=dk, closed=side).shells for side in ("left", "right"))
    assert left[0][:3].tolist() == [27, 224, 644]
    assert right[0][:4].tolist() == [33, 224, 668, 1184]
    np.testing.assert_allclose(right[1][:4], [0.00140858, 0.00301636, 0.00489427, 0.00674522], rtol=3e-6)


@given(
    nmesh=st.tuples(*[st.integers(8, 21)] * 3),
    boxsize=st.tuples(*[st.floats(700, 1000)] * 3),
    kmin=st.sampled_from([0, 0.00517]),
    zero_mode=st.booleans(),
)
def test_mode_counts_match_a_histogram(nmesh, boxsize, kmin, zero_mode):
    bins = bins_of(nmesh=nmesh, boxsize=boxsize, dk=0.00431, kmin=kmin, zero_mode=zero_mode)
    axes = [
        2 * np.pi * np.fft.fftfreq(cells, side / cells) for cells, side in zip(nmesh, boxsize, strict=True)
    ]
    k = np.linalg.norm(np.meshgrid(*axes, indexing="ij"), axis=0).ravel()[0 if zero_mode else 1 :]
    modes, mean = bins.shells
    np.testing.assert_array_equal(modes, np.histogram(k, bins.edges)[0])
    np.testing.assert_allclose(
        np.nan_to_num(mean) * modes, np.histogram(k, bins.edges, weights=k)[0], atol=1e-10
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kmax": 0.3}, "above the mesh's Nyquist frequency, 0.1005.* at least 96"),
        ({"dk": 1.0}, "make 0 bins"),
        ({"dk": 1e-12}, "between 1 and 20,000"),
        ({"ells": (0, 1, 2)}, "odd and higher ones are not measured"),
        ({"kmin": 0.1, "kmax": 0.05}, "kmax must be above kmin"),
        ({"boxsize": float("nan")}, "boxsize = nan"),
        ({"preset": "rezaie"}, "Did you mean 'rezaie2021'"),
    ],
)
def test_impossible_settings_are_refused(changes, message):
    with pytest.raises(InputError, match=message):
        bins_of(**{"nmesh": 32, "boxsize": 1000} | changes)
