"""Working out a text table's separator, header and first row from its opening lines."""

import csv
import re
from collections import Counter
from dataclasses import dataclass

from evensky.io.tables.base import is_number

# A spreadsheet's error cells also start with #, and their rows must not vanish as comments.
COMMENT = r"[ \t]*(?:#(?!N/A|DIV/0!|VALUE!|REF!|NUM!|NAME\?)|%|\\|//)"
_SEPARATORS = ("\t", ";", ",", "|", " ")
_DECIMAL_COMMA = re.compile(r"[-+]?\d*,\d+([eE][-+]?\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

Line = tuple[int, str]


@dataclass(frozen=True)
class Layout:
    """A space as `separator` means any run of white space. `skip` counts the lines before the first row."""

    separator: str
    names: tuple[str, ...]
    skip: int
    decimal: str


def is_comment(line: str) -> bool:
    return bool(re.match(COMMENT, line))


def is_blank(line: str) -> bool:
    """Whether a line is empty, a spreadsheet's empty row, or a rule under the header."""
    return not line.strip(' \t\n,;|"-=+:')


def _fields(line: str, separator: str) -> list[str]:
    text = " ".join(line.split()) if separator == " " else line.rstrip("\n")
    return [
        field.strip() for field in next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    ]


def _numbers(fields: list[str]) -> int:
    return sum(is_number(field) or bool(_DECIMAL_COMMA.fullmatch(field)) for field in fields)


def _header(lines: list[Line], separator: str, width: int) -> tuple[int, list[str]] | None:
    """The line above the data that names the columns: the last that could, or the last that names RA."""
    found = []
    for number, line in lines:
        text = line.lstrip().lstrip("#%/").lstrip(" ") if is_comment(line) else line
        for names in (_fields(text, separator), text.split() if is_comment(line) else []):
            given = [name for name in names if name]
            if width - 1 <= len(names) <= width + 1 and len(names) != width and separator != " ":
                # A separator may end the header but not the rows, or the reverse.
                names = given if len(given) == width else [*names, ""] if len(names) > 1 else names
            if len(names) == width and 2 * len(given) > width and not _numbers(names):
                names_ra = any(re.match(r"r\.?a\b", name, re.IGNORECASE) for name in names)
                found.append(((names_ra, len(set(given)) == len(given), number), names))
                break
    return (best[0][2], best[1]) if (best := max(found, default=None)) else None


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    """A comma if the numbers use one, unless it could as well separate thousands."""
    cells = [cell for row in rows for cell in row]
    commas = [cell for cell in cells if _DECIMAL_COMMA.fullmatch(cell)]
    if not commas or any("." in cell and is_number(cell) for cell in cells):
        return "."
    return "," if separator == ";" or not all(map(_THOUSANDS.fullmatch, commas)) else "."


def _try(lines: list[Line], separator: str) -> tuple[tuple[bool, bool, int], Layout]:
    """The layout under one separator, and how well it fits."""
    rows = {number: _fields(line, separator) for number, line in lines if not is_comment(line)}
    body = [fields for fields in rows.values() if _numbers(fields)][-50:] or list(rows.values())[-1:]
    width = Counter(map(len, reversed(body))).most_common(1)[0][0]
    typical = sorted(map(_numbers, body))[len(body) // 2]
    full = (n for n, fields in rows.items() if len(fields) == width and 2 * _numbers(fields) > typical)
    first = next(full, lines[-1][0] + 1)
    header_line, names = _header([line for line in lines if line[0] < first], separator, width) or (first, [])
    # A faulty first row is still a row, to be refused later, and not a title or a line of units.
    for number, fields in rows.items():
        if _numbers(fields) == len(fields) or (number > header_line and _numbers(fields)):
            first = min(first, number) if not names or number > header_line else first
    labels = [name or f"col{index + 1}" for index, name in enumerate(names or [""] * width)]
    layout = Layout(separator, tuple(labels), first, _decimal_mark(body, separator))
    return (typical > 0, bool(names) and width > 1, typical if typical else width), layout


def find_layout(lines: list[Line]) -> Layout:
    """The layout of a table, from its first non-blank lines and their numbers counted from 0."""
    rows = [line for _, line in lines if not is_comment(line)][-50:]
    present = [mark for mark in _SEPARATORS[:-1] if 2 * sum(mark in row for row in rows) >= len(rows)]
    return max((_try(lines, separator) for separator in (*present, " ")), key=lambda tried: tried[0])[1]
