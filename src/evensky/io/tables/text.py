"""Text tables, tidied a block of lines at a time and parsed by pyarrow."""

import io
import re
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from evensky.errors import InputError
from evensky.io.tables.arrow import ArrowTable, is_text
from evensky.io.tables.base import PAGE_ROWS, open_bytes
from evensky.io.tables.layout import COMMENT, Line, find_layout, is_blank, is_comment

_BLOCK_CHARACTERS = 2**23
_SAMPLE_ROWS = 100
_MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NULL", "null", "None", "--", "-"]
_NOT_A_ROW = re.compile(rf'\n(?:{COMMENT}[^\n]*|[ \t,;|"]+)(?=\n)'.encode())


@contextmanager
def _open_text(path: Path) -> Iterator[TextIO]:
    with open_bytes(path) as file, io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
        yield text


def _opening_lines(path: Path) -> list[Line]:
    lines, rows = [], 0
    with _open_text(path) as text:
        for number, line in enumerate(text):
            if not is_blank(line):
                lines.append((number, line[:100_000]))
                if (rows := rows + (not is_comment(line))) == _SAMPLE_ROWS:
                    break
    if not rows:
        raise InputError(
            f"{path} has no rows, only blank lines and comments. Check that it is the right file."
        )
    return lines


def _single_spaces(block: bytes) -> bytes:
    """Lines with one space between fields and none at either end."""
    codes = np.frombuffer(block.replace(b"\t", b" "), dtype=np.uint8)
    repeated = (codes[1:] == ord(" ")) & (codes[:-1] <= ord(" "))
    return codes[1:][~repeated].tobytes().replace(b" \n", b"\n")


class TextTable(ArrowTable):
    """A delimited or aligned UTF-8 table. Columns without a name are col1, col2 and so on."""

    def __init__(self, path: Path) -> None:
        self._layout = find_layout(_opening_lines(path))
        self._types: dict[str, Any] = {}
        super().__init__(path, self._layout.names, None)

    def _blocks(self) -> Iterator[bytes]:
        with _open_text(self.path) as text:
            for _ in islice(text, self._layout.skip):
                pass
            while lines := text.read(_BLOCK_CHARACTERS):
                block = _NOT_A_ROW.sub(b"", f"\n{lines}{text.readline()}\n".encode())
                if not block.isspace():
                    yield _single_spaces(block) if self._layout.separator == " " else block

    def _batches(self, columns: list[str], rows: int) -> Iterator[Any]:
        for block in self._blocks():
            for batch in self._parsed(block, columns).to_batches():
                yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))

    def _parsed(self, block: bytes, columns: list[str]) -> Any:
        def refuse(row: Any) -> str:
            ragged.append(row)
            return "error"

        ragged: list[Any] = []
        try:
            return csv.read_csv(
                pa.BufferReader(block),
                csv.ReadOptions(column_names=self.columns, use_threads=False, block_size=len(block) + 1),
                csv.ParseOptions(
                    delimiter=self._layout.separator, newlines_in_values=True, invalid_row_handler=refuse
                ),
                csv.ConvertOptions(
                    include_columns=columns,
                    column_types=self._types,
                    null_values=_MISSING,
                    decimal_point=self._layout.decimal,
                ),
            )
        except pa.ArrowException as error:
            cause = str(error)
            if ragged:
                cause = (
                    f"the line {ragged[0].text[:80]!r} has {ragged[0].actual_columns} fields, "
                    f"but the table has {len(self.columns)} columns"
                )
            raise InputError(
                f"{self.path}: {cause}. Correct the line, or start it with # if it is not a row. "
                "If it is the last, the file may be truncated."
            ) from None

    def _settle_types(self) -> None:
        """Text if any block has text, else the widest kind of number."""
        kinds: dict[str, set[Any]] = {self.require(name): set() for name in self.columns}
        beyond_int64 = set()
        for batch in self._batches(list(self.columns), PAGE_ROWS):
            for name, array in zip(self.columns, batch.columns, strict=True):
                kinds[name].add(pa.string() if is_text(array.type) else array.type)
                if array.type == pa.float64() and 2**63 <= (pc.max(array).as_py() or 0) <= 2**64:
                    beyond_int64.add(name)
        for name, found in kinds.items():
            found = found - {pa.null()} or {pa.float64()}
            mixed = pa.float64() if found == {pa.int64(), pa.float64()} else pa.string()
            self._types[name] = found.pop() if len(found) == 1 else mixed
        self._keep_leading_zeros()
        for name in beyond_int64:
            # Unsigned 64-bit identifiers are inferred as floats, which would round them.
            inferred, self._types[name] = self._types[name], pa.uint64()
            try:
                deque(self._batches([name], PAGE_ROWS), maxlen=0)
            except InputError:
                self._types[name] = inferred

    def _keep_leading_zeros(self) -> None:
        """Whole numbers written like 0042 in the first block are codes, so they are copied as text."""
        if whole := [name for name, kind in self._types.items() if kind == pa.int64()]:
            self._types |= dict.fromkeys(whole, pa.string())
            first = next(self._batches(whole, PAGE_ROWS))
            for name in whole:
                if not pc.any(pc.match_substring_regex(first[name], r"^\s*0\d")).as_py():
                    self._types[name] = pa.int64()
