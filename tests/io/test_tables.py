import gzip
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest
from astropy.io import fits
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from pyarrow import parquet

from evensky.errors import InputError
from evensky.io.tables import open_table, table_writer, write_table

N = 7
COLUMNS = {
    "ID": 2**62 + np.arange(N),
    "UID": np.uint64(2**63) + np.arange(N, dtype="u8"),
    "SMALL": np.arange(N, dtype="u2"),
    "RA": np.linspace(0, 359, N),
    "FLUX": np.arange(5 * N, dtype="f4").reshape(N, 5),
    "GRID": np.arange(6 * N, dtype="i2").reshape(N, 2, 3),
    "NAME": np.array(["a", "", "b c", "long name", "e", "f", "g"]),
    "GOOD": np.arange(N) % 2 == 0,
}


def assert_columns(found, expected, rows=slice(None)):
    for name, values in expected.items():
        column = np.asarray(found[name])
        assert_array_equal(column.astype(str) if column.dtype.kind == "S" else column, values[rows], name)


def by_astropy(path):
    return Table.read(path, mask_invalid=False)


@pytest.fixture(params=["fits", "fits.gz", "parquet"])
def source(request, tmp_path):
    path = tmp_path / f"a table.{request.param}"
    if request.param == "parquet":
        table = pa.table({name: v.tolist() if v.ndim > 1 else v for name, v in COLUMNS.items()})
        schema = table.schema.set(3, table.schema.field("RA").with_metadata({"unit": "deg"}))
        parquet.write_table(table.cast(schema), path, row_group_size=4)
    else:
        Table(COLUMNS, units={"RA": "deg"}).write(path)
    return open_table(path)


def test_pages_are_native_and_complete(source):
    pages = list(source.pages(rows=3))
    assert max(len(page["RA"]) for page in pages) == 3
    assert all(values.dtype.isnative for values in pages[0].values())
    assert_columns({name: np.concatenate([page[name] for page in pages]) for name in COLUMNS}, COLUMNS)
    assert source.n_rows == N


def test_names_match_in_any_case_and_misspellings_get_a_suggestion(source):
    assert_array_equal(source.read(["ra"])["ra"], COLUMNS["RA"])
    with pytest.raises(InputError, match=r"no column 'FLUXX'. Did you mean 'FLUX'"):
        source.read(["FLUXX"])


def test_copy_keeps_every_column_and_unit(source, tmp_path):
    with table_writer(tmp_path / "out.fits", source=source) as writer:
        writer.write({"NEW": [0.5, 1.5]}, np.array([0, 2]))
        writer.write({"NEW": np.empty(0)}, np.empty(0, dtype=int))
        writer.write({"NEW": [2.5, 3.5]}, np.array([3, 6]))
    copy = by_astropy(tmp_path / "out.fits")
    assert_columns(copy, COLUMNS, [0, 2, 3, 6])
    assert list(copy["NEW"]) == [0.5, 1.5, 2.5, 3.5]
    assert copy["RA"].unit == "deg"


def test_new_column_replaces_one_of_the_same_name(source, tmp_path):
    write_table(tmp_path / "out.fits", {"ra": np.ones(N)}, source=source)
    copy = by_astropy(tmp_path / "out.fits")
    assert "RA" not in copy.colnames
    assert_columns(copy, {"ra": np.ones(N), "FLUX": COLUMNS["FLUX"], "ID": COLUMNS["ID"]})


@pytest.mark.parametrize("rows", [[3, 1], [1, 7]])
def test_rows_out_of_order_or_range_leave_no_file(source, tmp_path, rows):
    with pytest.raises(ValueError, match=r"increasing|beyond"):
        write_table(tmp_path / "out.fits", {}, source=source, rows=np.array(rows))
    assert list(tmp_path.iterdir()) == [source.path]


def test_source_is_never_overwritten(source):
    with pytest.raises(InputError, match="is an input"):
        write_table(source.path, {"NEW": np.ones(N)}, source=source)


def test_truncated_file_is_refused(source):
    source.path.write_bytes(source.path.read_bytes()[: -2880 if source.path.suffix == ".fits" else -6])
    with pytest.raises(InputError, match="truncated"):
        open_table(source.path).read()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"\n<!DOCTYPE html><html>Moved</html>", "web page"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n", "Git LFS pointer"),
        (b"", "is empty"),
        ("RA,DEC\n1,2\n".encode("utf-16"), "UTF-8"),
        (b"SIMPLE  =                    T", "truncated"),
    ],
)
def test_files_that_are_not_data_are_named_as_such(tmp_path, content, cause):
    (tmp_path / "data.fits").write_bytes(content)
    with pytest.raises(InputError, match=f"data.fits.*{cause}"):
        open_table(tmp_path / "data.fits")


def test_missing_file_suggests_its_neighbour(source):
    with pytest.raises(InputError, match=r"does not exist. Did you mean 'a table"):
        open_table(source.path.with_name(source.path.name.replace("table", "tabel")))


def test_written_table_is_valid_and_text_stays_text(tmp_path):
    header = {"TEMPL1": "<b>_%$ 'é'\n" + "x" * 100, "A LONG KEY": 3}
    write_table(tmp_path / "t.fits", COLUMNS, header=header, units={"RA": "deg"})
    with fits.open(tmp_path / "t.fits") as hdus:
        hdus.verify("exception")
        assert hdus[1].header["TEMPL1"] == "<b>_%$ '\\xe9'\\n" + "x" * 100
    assert_columns(by_astropy(tmp_path / "t.fits"), COLUMNS)
    assert open_table(tmp_path / "t.fits").header["A LONG KEY"] == 3


def test_newer_format_is_refused(tmp_path):
    write_table(tmp_path / "t.fits", {"A": [1]}, header={"EVSKYFMT": 2})
    with pytest.raises(InputError, match="newer evensky"):
        open_table(tmp_path / "t.fits")


def test_scaled_null_bit_and_variable_length_columns_after_an_image(tmp_path):
    bits = np.eye(3, 11, dtype=bool)
    table = fits.BinTableHDU.from_columns(
        [
            fits.Column("RAGGED", "PJ()", array=[[1], [2, 3], [4, 5, 6]]),
            fits.Column("BITS", "11X", array=bits),
            fits.Column("GAPPY", "J", null=-9, array=[1, -9, 3]),
            fits.Column("SCALED", "I", array=[1, 2, 3]),
        ],
        name="LSS",
    )
    fits.HDUList([fits.PrimaryHDU(np.ones((40, 40))), table]).writeto(tmp_path / "t.fits")
    with fits.open(tmp_path / "t.fits", mode="update") as hdus:
        hdus[1].header.update(TSCAL4=0.5, TZERO4=10)
    source = open_table(tmp_path / "t.fits")
    expected = {"BITS": bits, "GAPPY": np.array([1, np.nan, 3]), "SCALED": np.array([10.5, 11, 11.5])}
    assert_columns(source.read(expected), expected)
    write_table(tmp_path / "out.fits", {"NEW": [7, 8]}, source=source, rows=np.array([1, 2]))
    copy = fits.getdata(tmp_path / "out.fits", "LSS")
    assert [list(cell) for cell in copy["RAGGED"]] == [[2, 3], [4, 5, 6]]
    assert list(copy["SCALED"]) == [11, 11.5]


def test_parquet_gaps_and_ragged_lists_survive_a_copy(tmp_path):
    table = pa.table(
        {"ID": [2**62 + 1, None], "LIST": [[1], [2, 3]], "KIND": pa.array(["a", "b"]).dictionary_encode()}
    )
    parquet.write_table(table, tmp_path / "t.parquet")
    write_table(tmp_path / "out.fits", {"NEW": [1, 2]}, source=open_table(tmp_path / "t.parquet"))
    copy = Table.read(tmp_path / "out.fits")
    assert copy["ID"].tolist() == [2**62 + 1, None]
    assert list(copy["LIST"]) == ["[1]", "[2, 3]"]
    assert list(copy["KIND"]) == ["a", "b"]


@pytest.mark.parametrize("zipped", [False, True])
def test_memory_follows_the_page_and_not_the_file(tmp_path, zipped):
    path = tmp_path / "t.fits"
    write_table(path, {"A": np.ones(400_000), "WIDE": np.zeros((400_000, 5))})
    if zipped:
        path.write_bytes(gzip.compress(path.read_bytes(), 1))
    tracemalloc.start()
    total = sum(page["A"].sum() for page in open_table(path).pages(["A"], rows=20_000))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == 400_000
    assert peak < 4e6  # The rows take 19 MB.


@given(rows=st.sets(st.integers(0, 29_999), min_size=1, max_size=30), page=st.integers(1, 10))
def test_any_rows_in_any_pages_are_copied(tmp_path_factory, rows, page):
    folder, rows = tmp_path_factory.getbasetemp(), np.array(sorted(rows))
    if not (folder / "numbered.fits").exists():
        write_table(folder / "numbered.fits", {"ROW": np.arange(30_000), "PAD": np.zeros((30_000, 8))})
    with table_writer(folder / "picked.fits", source=open_table(folder / "numbered.fits")) as writer:
        for start in range(0, len(rows), page):
            writer.write({}, rows[start : start + page])
    assert_array_equal(open_table(folder / "picked.fits").read(["ROW"])["ROW"], rows)
