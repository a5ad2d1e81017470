import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.power import Estimator, Points, measure_cross_power, measure_power, power_settings

SMALL = power_settings(nmesh=24, norm_cell=40)


def field_of(data, randoms):
    weights = [points.weight * points.fkp for points in (data, randoms)]
    alpha = weights[0].sum() / weights[1].sum()
    return np.vstack([data.positions, randoms.positions]), np.append(weights[0], -alpha * weights[1])


def stacked(spectrum):
    return np.array(list(spectrum.poles.values()))


# Each tolerance, in units of the shot noise, is the aliasing that its scheme leaves at these k.
@pytest.mark.parametrize(
    ("changes", "tolerance"),
    [
        ({"assignment": "pcs", "precision": "double"}, 3e-3),
        ({"assignment": "tsc"}, 3e-3),
        ({"assignment": "cic"}, 5e-3),
        ({"interlacing": False}, 5e-3),
        ({"boxsize": (1000, 1300, 800), "nmesh": (64, 75, 49)}, 3e-3),
        ({"boxsize": (901, 601, 751), "boxcenter": (750, 100, 475)}, 3e-3),
        ({"cellsize": 15, "nmesh": None}, 3e-3),
    ],
    ids=["pcs", "tsc", "cic", "one grid", "odd and oblong", "kernels wrap on every axis", "automatic oblong"],
)
def test_multipoles_match_a_direct_sum(cuboid, direct_sum, changes, tolerance):
    data, randoms = cuboid(200, 1), cuboid(400, 2)
    settings = power_settings(**{"nmesh": 64, "dk": 0.0103, "kmax": 0.042, "norm_cell": 0} | changes)
    spectrum = measure_power(data, randoms, settings)
    positions, weight = field_of(data, randoms)
    assert spectrum.shot_noise * spectrum.norm == pytest.approx(weight @ weight)
    for ell, values in direct_sum(spectrum, (positions, weight)).items():
        expected = values / spectrum.norm - spectrum.shot_noise * (ell == 0)
        assert np.abs(spectrum.poles[ell] - expected).max() < tolerance * spectrum.shot_noise


@pytest.mark.parametrize("shared_randoms", [False, True])
def test_a_cross_spectrum_matches_a_direct_sum(cuboid, direct_sum, shared_randoms):
    data, randoms = cuboid(200, 1), cuboid(400, 2)
    corner = (300, -200, 100) if shared_randoms else (500, -100, 0)
    other, other_randoms = (
        cuboid(150, 3, corner=corner),
        randoms if shared_randoms else cuboid(300, 4, corner=corner),
    )
    settings = power_settings(nmesh=64, dk=0.0103, kmax=0.032, norm_cell=100)
    spectrum = measure_cross_power(data, randoms, other, other_randoms, settings)
    first, second = field_of(data, randoms), field_of(other, other_randoms)
    noise = first[1][200:] @ second[1][150:] if shared_randoms else 0
    for ell, values in direct_sum(spectrum, first, second).items():
        error = spectrum.poles[ell] * spectrum.norm - (values - noise * (ell == 0))
        assert np.abs(error).max() < 3e-3 * first[1] @ first[1]


def test_the_mesh_normalisation_is_the_integral_of_the_squared_density(cuboid):
    data, other, randoms = (
        replace(cuboid(n, n, expected=30_000), fkp=None) for n in (30_000, 15_000, 200_000)
    )
    settings = power_settings(nmesh=16, fkp_power=0, ells=(0,), normalisation="mesh")
    spectrum = measure_power(data, randoms, settings)
    integral = 30_000**2 / (900 * 600 * 750)
    # Cells on the boundary are partly empty, which costs about 2%.
    assert spectrum.norm == spectrum.norms["mesh"] == pytest.approx(0.98 * integral, rel=0.02)
    assert spectrum.norms["nbar"] == pytest.approx(integral, rel=0.01)
    cross = measure_cross_power(data, randoms, other, randoms, settings)
    assert cross.norm == pytest.approx(0.98 * integral / 2, rel=0.02)


def test_an_observer_on_a_node_inside_the_survey_is_harmless(cuboid, direct_sum):
    data, randoms = (cuboid(count, count, corner=(-450, -300, -375)) for count in (200, 400))
    data.positions[0] = 30, 40, 50
    settings = power_settings(nmesh=96, boxsize=960, boxcenter=(0, 0, 0), dk=0.0103, kmax=0.032, norm_cell=0)
    spectrum = measure_power(data, randoms, settings)
    expected = direct_sum(spectrum, field_of(data, randoms))
    for ell in (2, 4):
        assert np.abs(spectrum.poles[ell] - expected[ell] / spectrum.norm).max() < 0.01 * spectrum.shot_noise


def test_single_and_double_precision_agree_in_the_first_bin(cuboid):
    data, randoms = cuboid(50_000, 1, expected=50_000), cuboid(2_000_000, 2, expected=50_000)
    randoms = Points(**{name: values.astype(np.float32) for name, values in randoms.columns().items()})
    single, double = (
        measure_power(
            data,
            randoms,
            power_settings("rezaie2021", nmesh=32, boxsize=1000, norm_cell=0, precision=precision),
        )
        for precision in ("single", "double")
    )
    assert 0 < np.abs(stacked(single) - stacked(double)).max() < 1e-4 * double.shot_noise
    assert single.modes[:3].tolist() == double.modes[:3].tolist() == [27, 224, 644]


@given(st.floats(-20, 20))
def test_the_scale_of_the_randoms_weights_does_not_matter(cuboid, exponent):
    data, randoms = cuboid(300, 1), cuboid(1000, 2)
    spectrum = measure_power(data, randoms, SMALL)
    scaled = measure_power(data, replace(randoms, weight=randoms.weight * 10**exponent), SMALL)
    np.testing.assert_allclose(stacked(scaled), stacked(spectrum), atol=1e-5 * spectrum.shot_noise)
    assert scaled.norms == pytest.approx(spectrum.norms, rel=1e-6)


def test_threads_change_no_bit_and_pages_only_the_rounding(cuboid):
    data, randoms = cuboid(3000, 1), cuboid(150_000, 2)
    settings = power_settings(nmesh=(128, 192, 160), boxsize=1800, norm_cell=40)
    one, four = (measure_power(data, randoms, settings, threads=threads) for threads in (1, 4))
    np.testing.assert_array_equal(stacked(one), stacked(four))
    assert one.norms == four.norms
    pages = [randoms.take(rows) for rows in (slice(0, 7), slice(7, 7), slice(7, 90_000), slice(90_000, None))]
    np.testing.assert_allclose(
        stacked(measure_power(data, pages, settings)), stacked(one), atol=1e-5 * one.shot_noise
    )


def test_keeping_few_planes_at_a_time_changes_nothing(cuboid, monkeypatch):
    data, randoms = cuboid(300, 1), cuboid(1000, 2)
    whole = measure_power(data, randoms, SMALL)
    monkeypatch.setattr("evensky.power.moments._STAGE_BYTES", 5e4)
    np.testing.assert_array_equal(stacked(measure_power(data, randoms, SMALL)), stacked(whole))


def test_fewer_multipoles_or_bins_give_the_same_numbers(cuboid):
    data, randoms = cuboid(300, 1), cuboid(1000, 2)
    whole = measure_power(data, randoms, SMALL)
    for ell in (0, 2, 4):
        part = measure_power(
            data,
            randoms,
            power_settings(nmesh=24, ells=(ell,), kmin=whole.edges[1, 0], kmax=0.055, norm_cell=0),
        )
        assert part.ells == (ell,)
        np.testing.assert_array_equal(part.modes, whole.modes[1:4])
        np.testing.assert_allclose(part.poles[ell], whole.poles[ell][1:4], atol=1e-5 * whole.shot_noise)


def test_an_estimator_can_be_reused_copied_and_given_other_randoms(cuboid):
    data, other, randoms, other_randoms = (cuboid(count, count) for count in (300, 400, 1000, 1100))
    estimator = Estimator(randoms, SMALL)
    first = estimator.measure(data)
    estimator.measure(other)
    np.testing.assert_array_equal(stacked(estimator.measure(data)), stacked(first))
    copy = pickle.loads(pickle.dumps(estimator))  # noqa: S301
    np.testing.assert_array_equal(stacked(copy.measure(data)), stacked(first))
    own = estimator.with_randoms(other_randoms).measure(other)
    assert own.settings == first.settings
    np.testing.assert_array_equal(stacked(own), stacked(measure_power(other, other_randoms, first.settings)))


def test_memory_does_not_grow_with_the_randoms(cuboid):
    data, page = cuboid(1000, 1), cuboid(100_000, 2)
    settings = power_settings(nmesh=64, ells=(0,), norm_cell=0)
    measure_power(data, page, settings)
    peaks = []
    for pages in (1, 100):
        tracemalloc.start()
        assert measure_power(data, [page] * pages, settings, threads=2).randoms_count == pages * 100_000
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] - peaks[0] < 10e6, "10 million randoms hold 480 MB"


def test_a_box_that_is_too_small_is_refused_with_the_size_needed(cuboid):
    data, randoms = (cuboid(count, count, sides=(1100, 500, 500)) for count in (300, 20_000))
    with pytest.raises(InputError, match=r"box of 1000 x 1000 x 1000 .* too small.* at least 1100\."):
        measure_power(data, randoms, power_settings(nmesh=16, boxsize=1000))


def test_a_mesh_too_large_for_memory_is_refused_with_an_estimate(cuboid):
    with pytest.raises(InputError, match=r"16384 x 16384 x 16384 cells needs about [\d,.]+ GB"):
        measure_power(cuboid(300, 1), cuboid(1000, 2), power_settings(nmesh=16384))


@pytest.mark.parametrize("column", ["positions", "weight", "fkp", "nbar"])
def test_a_nan_is_refused_by_name(cuboid, column):
    randoms = cuboid(1000, 2)
    getattr(randoms, column)[[3, 500]] = np.nan
    with pytest.raises(InputError, match=f"randoms have NaN or infinite {column} in 2 rows"):
        measure_power(cuboid(300, 1), randoms, SMALL)


def test_negative_weights_are_refused(cuboid):
    data, randoms = cuboid(300, 1), cuboid(1000, 2)
    with pytest.raises(InputError, match="data have a negative weight in 300 rows"):
        measure_power(replace(data, weight=np.full(300, -0.01)), randoms, SMALL)
    with pytest.raises(InputError, match="data have no positive FKP weight"):
        measure_power(replace(data, fkp=np.full(300, -0.01)), randoms, SMALL)


def test_signed_redshift_weights_are_handled(cuboid, direct_sum):
    data, randoms = (replace(points, fkp=points.fkp - 0.6) for points in (cuboid(200, 1), cuboid(400, 2)))
    spectrum = measure_power(
        data, randoms, power_settings(nmesh=64, dk=0.0103, kmax=0.032, ells=(0,), norm_cell=0)
    )
    weight = np.append(data.weight * data.fkp, -spectrum.alpha * randoms.weight * randoms.fkp)
    expected = direct_sum(spectrum, (field_of(data, randoms)[0], weight))[0] / spectrum.norm
    assert spectrum.alpha == pytest.approx(0.5, rel=0.15)
    np.testing.assert_allclose(spectrum.poles[0] + spectrum.shot_noise, expected, rtol=1e-3)


@pytest.mark.parametrize("shallow", ["data", "randoms"])
def test_catalogues_of_different_volumes_are_refused(cuboid, shallow):
    catalogues = {
        "data": cuboid(2000, 1),
        "randoms": cuboid(5000, 2),
        shallow: cuboid(3000, 3, sides=(600, 600, 750)),
    }
    with pytest.raises(InputError, match=f"lie outside the volume of the {shallow}"):
        measure_power(*catalogues.values(), SMALL)


def test_pages_that_cannot_be_read_twice_are_refused(cuboid):
    class Drifting:
        readings = 0

        def __iter__(self):
            self.readings += 1
            return (cuboid(100, page, corner=(300 + 200 * self.readings, -200, 100)) for page in range(20))

    with pytest.raises(InputError, match="not an iterator"):
        Estimator(iter([cuboid(1000, 2)]), SMALL)
    with pytest.raises(InputError, match="changed between two readings"):
        Estimator(Drifting(), SMALL)


def test_a_wrong_nbar_and_swapped_catalogues_raise_warnings(cuboid):
    data, randoms = cuboid(2000, 1), cuboid(20_000, 2)
    assert measure_power(data, randoms, SMALL).warnings == []
    assert "right order" in measure_power(randoms, data, SMALL).warnings[0]
    assert (
        "differs from the randoms'"
        in measure_power(replace(data, nbar=1.2 * data.nbar), randoms, SMALL).warnings[0]
    )
    doubled = [replace(points, nbar=2 * points.nbar) for points in (data, randoms)]
    assert "nbar is not this sample's density" in measure_power(*doubled, SMALL).warnings[0]


@pytest.mark.parametrize("precision", ["single", "double"])
def test_modes_on_an_edge_are_counted_alike_at_either_precision(cuboid, precision):
    settings = power_settings("rezaie2021", nmesh=32, precision=precision, ells=(0,))
    assert measure_power(cuboid(300, 1), cuboid(1000, 2), settings).modes[:3].tolist() == [27, 224, 644]
