import gzip

import numpy as np
import pytest
from astropy.table import Table
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from evensky.errors import InputError
from evensky.io.tables import open_table, text, write_table

CLEAN = "RA,DEC,NAME\n150.25,-2.5,a\n10,12.75,b\n359.5,45,c\n"
SPACED = CLEAN.replace(",", " ")
FORMS = {
    "commas": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "spaces": SPACED,
    "aligned": "  " + CLEAN.replace(",", " \t  ").replace("\n", "  \n  "),
    "spaces after commas": CLEAN.replace(",", ", "),
    "header on a comment line": "# made in 2024\n# " + SPACED,
    "comment after that header": "# " + SPACED.replace("NAME\n", "NAME\n# deg deg text\n"),
    "spaced comment header over commas": CLEAN.replace("RA,DEC,NAME", "# RA DEC NAME"),
    "title": "Quasars, second release\n\n" + CLEAN,
    "spreadsheet title": "Quasars,,\nExported 2024,,\n,,\n" + CLEAN + ",,\n,,\n",
    "units and a rule": CLEAN.replace("NAME\n", "NAME\ndeg,deg,\n---,---,---\n"),
    "comments and blank rows within": CLEAN.replace("a\n", "a\n\n  # a note, with a comma\n \n"),
    "byte-order mark and Windows line ends": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "other spellings": CLEAN.replace("RA,DEC,NAME", "R.A. (deg),Dec.,name"),
    "quoted": '"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "trailing separator": CLEAN.replace("\n", ",\n"),
}


def read(tmp_path, content, columns=None):
    (tmp_path / "t.txt").write_bytes(content.encode() if isinstance(content, str) else content)
    return open_table(tmp_path / "t.txt").read(columns)


@pytest.mark.parametrize("form", [*FORMS, "gzipped"])
def test_every_form_gives_the_clean_result(tmp_path, form):
    found = read(tmp_path, FORMS.get(form) or gzip.compress(CLEAN.encode()), ["RA", "DEC", "NAME"])
    assert {name: values.tolist() for name, values in found.items()} == {
        "RA": [150.25, 10, 359.5],
        "DEC": [-2.5, 12.75, 45],
        "NAME": ["a", "b", "c"],
    }


@pytest.mark.parametrize("content", ["1 2\n3 4\n", "Star counts\n1,2\n3,4\n", "# a plain note\n1 2\n3 4\n"])
def test_columns_without_a_header_are_numbered(tmp_path, content):
    assert read(tmp_path, content)["col2"].tolist() == [2, 4]


@pytest.mark.parametrize(
    "content",
    [
        "A,B,C\n1,2\n3,4,5\n6,7,8\n",
        "# A B C\n1 2\n3 4 5\n6 7 8\n",
        "1 2\n3 4 5\n6 7 8\n",
        "A,B,C\n3,4,5\n6,7,8\n1,2",
    ],
)
def test_a_short_row_is_quoted_and_never_skipped(tmp_path, content):
    with pytest.raises(InputError, match=r"the line '1.2' has 2 fields, but the table has 3"):
        read(tmp_path, content)


def test_missing_cells_are_nan_and_their_rows_stay(tmp_path):
    assert_array_equal(
        read(tmp_path, "A,B\n,1\n#N/A,2\nNA,3\n4,4\n5,5\n")["A"], [np.nan, np.nan, np.nan, 4, 5]
    )


def test_a_comma_that_could_mark_thousands_is_not_guessed(tmp_path):
    values = read(tmp_path, "A\tB\n1,234\t1\n5,678\t2\n")["A"]
    with pytest.raises(InputError, match="column A must hold numbers, but holds '1,234'"):
        open_table(tmp_path / "t.txt").numbers("A", values)


def test_columns_that_differ_only_in_case_need_exact_spelling(tmp_path):
    assert read(tmp_path, "z,Z\n1,2\n", ["Z"])["Z"].tolist() == [2]
    with pytest.raises(InputError, match="could be any of the columns Ra, ra"):
        read(tmp_path, "Ra,ra\n1,2\n", ["RA"])


def test_copy_keeps_types_that_change_between_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 8)
    big = 2**63 + 1
    (tmp_path / "t.csv").write_text(f"ID,X,NAME,UID\n{2**62 + 1},1,7,1\n2,2,8,{big}\n,2.5,a long name,3\n")
    write_table(tmp_path / "out.fits", {"NEW": np.ones(3)}, source=open_table(tmp_path / "t.csv"))
    copy = Table.read(tmp_path / "out.fits")
    assert copy["ID"].tolist() == [2**62 + 1, 2, None]
    assert copy["X"].tolist() == [1, 2, 2.5]
    assert list(copy["NAME"]) == ["7", "8", "a long name"]
    assert copy["UID"].tolist() == [1, big, 3]


@given(
    rows=st.lists(
        st.tuples(st.floats(allow_nan=False), st.integers(-(2**62), 2**62)), min_size=1, max_size=20
    ),
    separator=st.sampled_from([",", ";", "\t", " ", "   "]),
    mark=st.sampled_from(["", "#", "# "]),
)
def test_numbers_are_read_exactly(tmp_path_factory, rows, separator, mark):
    lines = [mark + separator.join("XN"), *(separator.join(map(repr, row)) for row in rows)]
    found = read(tmp_path_factory.getbasetemp(), "\n".join(lines))
    assert list(zip(found["X"].tolist(), found["N"].tolist(), strict=True)) == rows


def test_codes_keep_their_leading_zeros_in_a_copy(tmp_path):
    (tmp_path / "codes.csv").write_text("flags,count\n0000,0\n0120,10\n")
    write_table(tmp_path / "copy.fits", {"new": np.ones(2)}, source=open_table(tmp_path / "codes.csv"))
    copy = open_table(tmp_path / "copy.fits").read()
    assert (copy["flags"].tolist(), copy["count"].tolist()) == (["0000", "0120"], [0, 10])
