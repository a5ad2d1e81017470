import tracemalloc

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.io.maps import open_map, read_map, write_map

NSIDE = 16
PIXELS = np.arange(12 * NSIDE**2)
RING = hp.pix2vec(NSIDE, PIXELS)[2] + 0.1 * hp.pix2vec(NSIDE, PIXELS)[0]
NESTED = hp.reorder(RING, r2n=True)
STATED = {"ordering": "nested", "frame": "equatorial"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "map.fits"


@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("nest", [False, True])
def test_either_ordering_gives_the_same_map(path, nest, partial):
    hp.write_map(path, NESTED if nest else RING, nest=nest, coord="G", partial=partial, dtype=np.float64)
    found = read_map(path)
    assert_array_equal(found.full_sky(), RING)
    assert found.frame == "galactic"


@pytest.mark.parametrize(("key", "setting"), [("ORDERING", "ordering"), ("COORDSYS", "frame")])
def test_unstated_ordering_or_frame_is_refused_until_given(path, key, setting):
    hp.write_map(path, NESTED, nest=True, coord="C", dtype=np.float64)
    fits.delval(path, key, ext=1)
    with pytest.raises(InputError, match=f"map.fits does not state its {setting}"):
        open_map(path)
    assert_array_equal(read_map(path, **STATED).values, RING)


@pytest.mark.parametrize("setting", [{"ordering": "ring"}, {"frame": "equatorial"}, {"nside": 32}])
def test_setting_that_contradicts_the_header_is_refused(path, setting):
    hp.write_map(path, NESTED, nest=True, coord="E", dtype=np.float64)
    with pytest.raises(InputError, match="contradicts the header"):
        open_map(path, **setting)


@pytest.mark.parametrize("name", ["m.npy", "m.dat", "m.dat.gz", "m.csv"])
def test_arrays_and_text(tmp_path, name):
    path = tmp_path / name
    if name == "m.npy":
        np.save(path, NESTED.astype(">f8"))
    elif name == "m.csv":
        Table({"pixel": PIXELS[::-1], "value": NESTED[::-1]}).write(path)
    else:
        np.savetxt(path, NESTED, header="a map of something")
    assert_array_equal(read_map(path, **STATED).values, RING)
    with pytest.raises(InputError, match="does not state its ordering"):
        open_map(path, frame="equatorial")


def test_pickled_array_is_not_loaded(tmp_path):
    np.save(tmp_path / "m.npy", {"map": RING})
    with pytest.raises(InputError, match="pickled"):
        open_map(tmp_path / "m.npy", **STATED)


@pytest.mark.parametrize(
    ("content", "nside", "cause"),
    [
        ("1\n" * 47, None, "47 values, not 12 x nside"),
        ("1\n" * 108, None, "nside 3, which is not a power of two"),
        ("PIXEL,V\n1,1\n5,1\n", None, "does not state its nside"),
        ("PIXEL,V\n1,1\n12,1\n", 1, "pixel numbers from 1 to 12"),
        ("PIXEL,V\n1,1\n1,2\n", 1, "repeats 1 pixels"),
        ("PIXEL\n" + "".join(f"{i}\n" for i in range(12)), None, "no column of values"),
        ("PIXEL,V\n", None, "no values"),
    ],
)
def test_malformed_maps_are_refused(tmp_path, content, nside, cause):
    (tmp_path / "m.txt").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_map(tmp_path / "m.txt", nside=nside, **STATED)


def test_desi_tables_of_many_maps(path):
    table = Table({"EBV": NESTED, "STARDENS": 2 * NESTED}, meta={"HPXNSIDE": NSIDE, "HPXNEST": True})
    table.write(path)
    assert_array_equal(read_map(path, column="stardens", frame="equatorial").values, 2 * RING)
    with pytest.raises(InputError, match=r"2 columns of values \(EBV, STARDENS\)"):
        open_map(path, **STATED)
    fits.setval(path, "HPXNSIDE", value=32, ext=1)
    with pytest.raises(InputError, match="3,072 values, not 12,288"):
        open_map(path, column="EBV", **STATED)


@pytest.mark.parametrize("kind", [">f4", ">f8", "<f4"])
def test_sentinels_have_no_value_at_either_precision(tmp_path, kind):
    values = np.ones(12, dtype="f4")
    values[:5] = [hp.UNSEEN, np.nan, np.inf, -99.9, 0]
    np.save(tmp_path / "m.npy", values.astype(kind))
    found = read_map(tmp_path / "m.npy", blank=-99.9, ordering="ring", frame="equatorial")
    assert found.pixels.tolist() == list(range(4, 12))


def test_bad_data_key_marks_blanks(path):
    write_map(path, 1, np.arange(3), {"N": np.array([5, -1, 7], dtype="i2")}, header={"BAD_DATA": -1})
    assert read_map(path).pixels.tolist() == [0, 2]


def test_byte_mask_keeps_its_ones_when_degraded(path):
    hp.write_map(path, np.ones(12 * 64**2, dtype="u1"), coord="C", dtype=np.uint8)
    assert_array_equal(read_map(path).resampled(4, np.arange(192)), 1)


def test_small_patch_at_nside_16384_takes_megabytes(path):
    pixels = np.sort(hp.nest2ring(16384, 3_000_000_000 // 256 * 256 + np.arange(100)))
    tracemalloc.start()
    write_map(path, 16384, pixels, {"V": np.full(100, 2.0)})
    patch = read_map(path)
    mean = patch.resampled(1024, hp.nest2ring(1024, np.array([3_000_000_000 // 256])))
    inside = patch.at(*hp.pix2ang(16384, pixels, lonlat=True))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert mean.tolist() == [2] and inside.tolist() == [2] * 100
    assert peak < 5e6


def test_written_map_is_read_by_healpy(path):
    write_map(path, NSIDE, PIXELS[5:50], {"WEIGHT": RING[5:50], "OTHER": -RING[5:50]})
    values, header = hp.read_map(path, field=0, h=True)
    assert_array_equal(values[5:50], RING[5:50])
    assert np.all(values[50:] == hp.UNSEEN)
    assert dict(header)["COORDSYS"] == "C"


@pytest.mark.parametrize(("frame", "nest", "nside"), [("G", True, 8), ("E", False, 256), ("C", True, 32)])
def test_reading_only_near_a_footprint_changes_nothing_on_it(path, frame, nest, nside):
    hp.write_map(path, np.random.default_rng(0).random(12 * 128**2), nest=nest, coord=frame, dtype=np.float32)
    pixels = hp.query_disc(nside, [0.6, 0, 0.8], 0.2)
    near = open_map(path).read(near=(nside, pixels))
    assert len(near.pixels) < 12 * 128**2 / 20
    assert_allclose(near.resampled(nside, pixels), read_map(path).resampled(nside, pixels), equal_nan=False)


@pytest.mark.parametrize("compressed", [False, True])
def test_healsparse(path, compressed):
    each, sentinel = NSIDE**2, -32768
    # Coarse pixels 7 and 2 are stored in that order, after the block of sentinels.
    offsets = -each * np.arange(12)
    offsets[[7, 2]] += [each, 2 * each]
    stored = np.concatenate([np.full(each, sentinel), 7 * each + np.arange(each), 2 * each + np.arange(each)])
    stored[-1] = sentinel
    coarse = fits.PrimaryHDU(offsets, fits.Header({"PIXTYPE": "HEALSPARSE", "NSIDE": 1}))
    header = fits.Header({"PIXTYPE": "HEALSPARSE", "NSIDE": NSIDE, "SENTINEL": sentinel})
    fine = (fits.CompImageHDU if compressed else fits.ImageHDU)(stored.astype("i2"), header)
    fits.HDUList([coarse, fine]).writeto(path)
    found = read_map(path, frame="equatorial")
    assert len(found.pixels) == 2 * each - 1
    assert_array_equal(found.values, hp.ring2nest(NSIDE, found.pixels))
