import pytest

from evensky.errors import InputError
from evensky.io.foreign_spectra import read_matrix, read_monopole


def test_a_separator_at_the_end_of_each_line_adds_no_column(tmp_path):
    (tmp_path / "m.csv").write_text("4.5,1.5,\n1.5,9.5,\n")
    assert read_matrix(tmp_path / "m.csv").tolist() == [[4.5, 1.5], [1.5, 9.5]]


def test_a_bin_without_its_k_is_named(tmp_path):
    (tmp_path / "p.csv").write_text("KLOW,KHIGH,P0\n0,0.1,5\n,0.2,6\n")
    with pytest.raises(InputError, match="without a finite k"):
        read_monopole(tmp_path / "p.csv")
