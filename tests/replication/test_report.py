import re
import shutil
import subprocess

import pytest

from evensky.replication.report.latex import SOURCE, table_source
from evensky.replication.report.table import Table

AWKWARD = r"95% of a_b & {c} #1 $2 ~ ^ \input{x} [y] <b>_%$"


def test_the_papers_prose_has_no_number_typed_in():
    body = SOURCE.read_text().partition(r"\begin{document}")[2]
    body = re.sub(r"\\begin\{(equation|thebibliography)\}.*?\\end\{\1\}", "", body, flags=re.DOTALL)
    body = re.sub(r"\\(val|pub|place|ref|cite)\{[^}]*\}", "", body)
    # Names, exponents and subscripts, and the definitions 1 / lambda, 1 / k^2 and f_NL = 0.
    body = re.sub(r"DR1[26]|HI4PI|95th|[\^_]\{?-?\d\}?|1 ?/|\\fnl = 0", "", body)
    assert re.findall(r".{0,20}\d.{0,20}", body) == []


def test_a_plain_table_lines_up():
    table = Table("Words.", ("Cap", "χ²"), [("NGC", "1,344.9"), ("South", "9.1")], "lr")
    assert table.plain().splitlines()[2:] == ["Cap         χ²", "NGC    1,344.9", "South      9.1"]


@pytest.mark.skipif(not all(map(shutil.which, ["pdflatex", "pdftotext"])), reason="needs TeX and poppler")
def test_text_in_a_table_is_typeset_as_it_was_written(tmp_path):
    table = Table(AWKWARD, ("One", "Two"), [("first", ""), ("[second]", AWKWARD)], "ll")
    preamble = r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs}"
    (tmp_path / "t.tex").write_text(
        rf"{preamble}\begin{{document}}{table_source('t', table)}\end{{document}}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "t"], cwd=tmp_path, check=True, capture_output=True)
    words = subprocess.run(["pdftotext", "t.pdf", "-"], cwd=tmp_path, capture_output=True, text=True).stdout
    assert "".join(words.split()).count(AWKWARD.replace(" ", "")) == 2
