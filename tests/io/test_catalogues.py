import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.io.catalogues import ColumnNames, Cut, open_catalogue
from evensky.io.tables import write_table
from evensky.sky import PixelSums

SDSS = {"WEIGHT_SYSTOT": 1.1, "WEIGHT_CP": 2.0, "WEIGHT_NOZ": 1.5}


@pytest.fixture
def make(tmp_path):
    def write(name="objects.fits", **columns):
        columns = {"RA": [10.0, 20, 30, 40], "DEC": 5.0, "Z": 1.0} | columns
        arrays = {key: np.broadcast_to(values, 4) for key, values in columns.items() if values is not None}
        write_table(tmp_path / name, arrays)
        return tmp_path / name

    return write


@pytest.mark.parametrize(
    ("columns", "options", "weight", "imaging", "rule"),
    [
        (
            SDSS,
            {},
            3.0,
            1.1,
            "eBOSS weights: weight = WEIGHT_CP x WEIGHT_NOZ; imaging weight = WEIGHT_SYSTOT",
        ),
        (SDSS, {"weights": "boss"}, 2.5, 1.1, "weight = WEIGHT_CP + WEIGHT_NOZ - 1"),
        (SDSS | {"WEIGHT_STAR": 1.0}, {}, 2.5, 1.1, "BOSS weights: weight = WEIGHT_CP + "),
        (SDSS, {"randoms": True}, 3.3, 1, "WEIGHT_NOZ x WEIGHT_SYSTOT"),
        (SDSS, {"randoms": True, "columns": ColumnNames(weight="WEIGHT_CP")}, 2.2, 1, "CP x WEIGHT_SYSTOT"),
        (SDSS, {"randoms": True, "columns": ColumnNames(imaging_weight="WEIGHT_SYSTOT")}, 3.3, 1, "SYSTOT"),
        ({"WEIGHT_FKP": 0.9}, {"randoms": True, "weights": "boss"}, 1, 1, "weight = 1; FKP"),
        (SDSS, {"weights": "none"}, 1, 1, "weight = 1"),
        ({"WEIGHT": 3.0, "WEIGHT_SYS": 1.2}, {}, 2.5, 1.2, "DESI weights: weight = WEIGHT / WEIGHT_SYS"),
        ({"WEIGHT": 3.0, "WEIGHT_SYS": 1.2}, {"columns": ColumnNames(weight="weight")}, 2.5, 1.2, " / "),
        ({"weight": 3.0}, {}, 3.0, 1, "weight = weight"),
        (
            {"A": 2, "B": 3.0, "C": 0.5},
            {"columns": ColumnNames(weight=["a", "b"], imaging_weight="c")},
            6,
            0.5,
            "A x B",
        ),
        ({}, {}, 1, 1, "weight = 1"),
    ],
)
def test_each_convention_gives_its_weight_and_states_its_rule(make, columns, options, weight, imaging, rule):
    catalogue = open_catalogue(make(**columns), **options)
    objects = catalogue.read()
    assert_allclose(objects.weight, weight)
    assert_allclose(objects.imaging_weight, imaging)
    assert rule in catalogue.rule


def test_weights_of_no_known_convention_are_not_ignored(make):
    with pytest.raises(InputError, match="no known convention: WEIGHT_COMP"):
        open_catalogue(make(WEIGHT_COMP=2.0))
    with pytest.raises(InputError, match="no column 'WEIGHT_SYS'"):
        open_catalogue(make(WEIGHT=2.0), weights="desi")


def test_a_cut_applies_to_weights_as_to_positions(make):
    page = next(open_catalogue(make(WEIGHT=[1.0, 2, 4, 8], Z=[1, 3.0, 1, 1]), redshift=(0.8, 2.2)).pages())
    sums = PixelSums(1)
    sums.add(page.objects.pixels(4), page.objects.weight)
    assert sums.sums.sum() == 13
    assert page.rows.tolist() == [0, 2, 3]


def test_redshift_limits_are_strict_at_the_stored_precision(make):
    path = make(Z=np.array([0.8, 0.81, 2.19, 2.2], dtype="f4"))
    assert open_catalogue(path, redshift=(0.8, 2.2)).read().ra.tolist() == [20, 30]


def test_rows_that_eboss_cuts_may_hold_anything(make):
    path = make(**SDSS, IMATCH=[1, 2, 0, 1], COMP_BOSS=[1, 1, 1, 0.5], Z=[1, 1, np.nan, 1])
    assert open_catalogue(path, redshift=(0.8, 2.2)).read().ra.tolist() == [10, 20]


def test_cuts_on_text_and_numbers(make):
    path = make(KIND=["qso", "QSO", "LRG", "QSO"], MAG=[19, 20, 20, 22.0])
    catalogue = open_catalogue(path, cuts={"kind": Cut(values=["QSO"]), "mag": Cut(below=21)})
    assert catalogue.read().ra.tolist() == [10, 20]
    assert "KIND is QSO, MAG < 21" in catalogue.rule


@pytest.mark.parametrize("column", ["RA", "DEC", "Z", "WEIGHT_CP", "WEIGHT_SYSTOT", "WEIGHT_FKP"])
def test_nan_names_file_column_and_count_over_all_pages(make, column):
    path = make(**SDSS | {column: [1, np.nan, 1, np.nan]})
    with pytest.raises(
        InputError, match=rf"objects.fits: column {column} is NaN.* in 2 rows \(first in row 2\)"
    ):
        list(open_catalogue(path, redshift=(0.8, 2.2)).pages(rows=2))


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"WEIGHT": -0.01}, "column WEIGHT is negative in 4 rows"),
        ({"WEIGHT_FKP": [1, -0.5, 1, 1]}, "column WEIGHT_FKP is negative in 1 row "),
        ({"WEIGHT": 0.0}, "weight of zero in every row"),
        ({"WEIGHT": 1.0, "WEIGHT_SYS": [1, 0.0, 1, 1]}, "WEIGHT / WEIGHT_SYS is NaN, infinite"),
        ({"DEC": 91.0}, "column DEC is outside -90 to 90"),
        ({"Z": -99.0}, "column Z is outside"),
        ({"RA": "10:00:00"}, "column RA must hold numbers, but holds '10:00:00'"),
        ({"RA": None}, "no column RA"),
    ],
)
def test_unusable_values_are_refused_by_name(make, columns, cause):
    with pytest.raises(InputError, match=f"objects.fits.*{cause}"):
        open_catalogue(make(**columns)).read()


def test_empty_redshift_range_says_what_the_file_holds(make):
    with pytest.raises(InputError, match=r"no object in the redshift range 3 < Z < 4.*from about 0.5 to 2"):
        open_catalogue(make(Z=[0.5, 1, 1, 2]), redshift=(3, 4)).read()
    with pytest.raises(InputError, match="range 2 to 1 is empty"):
        open_catalogue(make(), redshift=(2, 1))


def test_samples_without_redshifts(make):
    assert open_catalogue(make(Z=None)).read().redshift is None
    assert open_catalogue(make(Z=22.5), use_redshift=False).read().redshift is None
    assert len(open_catalogue(make(Z=None), randoms=True, redshift=(3, 4)).read()) == 4
    with pytest.raises(InputError, match="no redshift column"):
        open_catalogue(make(Z=None), redshift=(3, 4))


def test_negative_ra_wraps(make):
    assert open_catalogue(make(RA=[-180.0, -10, 0, 360])).read().ra.tolist() == [180, 350, 0, 0]


def test_several_files_are_read_in_order_and_again(make):
    catalogue = open_catalogue([make("a.fits"), make("b.fits", DEC=6.0)], randoms=True)
    assert [(page.file, page.rows[0]) for page in catalogue.pages(rows=3)] == [(0, 0), (0, 3), (1, 0), (1, 3)]
    assert_array_equal(catalogue.read().dec, [5] * 4 + [6] * 4)


def test_repeated_or_unlike_files_are_refused(make):
    with pytest.raises(InputError, match="listed twice"):
        open_catalogue([make(), make()], randoms=True)
    with pytest.raises(InputError, match="need the same columns"):
        open_catalogue([make("a.fits"), make("b.fits", WEIGHT=1.0)], randoms=True)
