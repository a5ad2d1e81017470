"""FITS tables written in pages: new columns, alone or beside chosen rows of another table."""

import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from evensky import __version__
from evensky.arrays import Ints
from evensky.io.atomic import StrPath, atomic_file, check_outputs
from evensky.io.tables.base import Table
from evensky.io.tables.records import BLOCK, FORMAT_KEY, FORMAT_VERSION, Column, Records, column_for, encoded

_BYTES_AT_ONCE = 2**22


def header_text(text: str) -> str:
    """Text for a FITS header, which allows only printable ASCII: anything else becomes a backslash escape."""
    return re.sub(r"[^ -~]", lambda match: match[0].encode("unicode_escape").decode(), text)


def _header(cards: Mapping[str, Any]) -> bytes:
    from astropy.io import fits

    header = fits.Header()
    for key, value in cards.items():
        name = key if re.fullmatch(r"[\w-]{1,8}", key) else f"HIERARCH {header_text(key)}"
        header.append((name, header_text(value) if isinstance(value, str) else value), end=True)
    return header.tostring().encode("ascii")


class TableWriter:
    """Appends rows to a FITS table. Make one with `table_writer`."""

    def __init__(
        self, file: BinaryIO, source: Table | None, header: Mapping[str, Any], units: Mapping[str, str]
    ) -> None:
        self._file, self._cards, self._units = file, header, units
        self._source = Records([], iter(())) if source is None else source.records()
        self._block = np.empty((0, sum(column.size for column in self._source.columns)), dtype=np.uint8)
        self._block_start = self._next_row = self._written = 0
        self._new: dict[str, Column] | None = None
        self._columns: list[Column] = []
        self._kept_bytes: slice | Ints = slice(None)

    def write(self, columns: Mapping[str, Any], rows: Ints | None = None) -> None:
        """Append the source's `rows` (from 0, increasing across calls; by default the next) and `columns`.

        The first call fixes the new columns' names and types. One named like a column of the source
        replaces it.
        """
        arrays = {name: np.asarray(values) for name, values in columns.items()}
        if self._new is None:
            self._new = self._begin(arrays)
        if rows is None:
            rows = self._next_row + np.arange(len(next(iter(arrays.values()))))
        if arrays.keys() != self._new.keys() or any(len(values) != len(rows) for values in arrays.values()):
            raise ValueError("Every page needs the same columns, each with one value for each row")
        if np.any(np.diff(rows, prepend=self._next_row - 1) <= 0):
            raise ValueError("Rows must be written in increasing order")
        step = _BYTES_AT_ONCE // sum(column.size for column in self._columns) + 1
        for start in range(0, len(rows), step):
            part = slice(start, start + step)
            cells = [encoded(column, arrays[name][part]) for name, column in self._new.items()]
            copied = [self._source_rows(rows[part])[:, self._kept_bytes]] if self._source.columns else []
            self._file.write(np.ascontiguousarray(np.hstack(copied + cells)).data)
            self._next_row = int(rows[part][-1]) + 1
        self._written += len(rows)

    def _begin(self, arrays: Mapping[str, NDArray[Any]]) -> dict[str, Column]:
        units = {name: {"TUNIT": unit} for name, unit in self._units.items()}
        new = {name: column_for(name, values, **units.get(name, {})) for name, values in arrays.items()}
        old = self._source.columns
        kept = [column.name.lower() not in map(str.lower, new) for column in old]
        if not all(kept):
            self._kept_bytes = np.flatnonzero(np.repeat(kept, [column.size for column in old]))
        self._columns = [column for column, keep in zip(old, kept, strict=True) if keep] + list(new.values())
        self._file.write(self._headers(heap_bytes=0))
        return new

    def _source_rows(self, rows: Ints) -> NDArray[np.uint8]:
        parts = []
        while True:
            here = int(np.searchsorted(rows, self._block_start + len(self._block)))
            parts.append(self._block.take(rows[:here] - self._block_start, axis=0))
            if len(rows := rows[here:]) == 0:
                return np.concatenate(parts)
            self._block_start += len(self._block)
            if (block := next(self._source.blocks, None)) is None:
                raise ValueError(f"Row {rows[0]} lies beyond the end of the source table")
            self._block = block

    def _headers(self, heap_bytes: int) -> bytes:
        cards = {"XTENSION": "BINTABLE", "BITPIX": 8, "NAXIS": 2}
        cards |= {"NAXIS1": sum(column.size for column in self._columns), "NAXIS2": self._written}
        cards |= {"PCOUNT": heap_bytes, "GCOUNT": 1, "TFIELDS": len(self._columns)}
        for number, column in enumerate(self._columns, start=1):
            cards |= {f"{key}{number}": value for key, value in column.cards.items()}
        cards |= {"CREATOR": f"evensky {__version__}", FORMAT_KEY: FORMAT_VERSION, **self._cards}
        return _header({"SIMPLE": True, "BITPIX": 8, "NAXIS": 0, "EXTEND": True}) + _header(cards)

    def _finish(self) -> None:
        if self._new is None:
            self._new = self._begin({})
        heap_bytes = sum(self._file.write(part) for part in self._source.heap)
        self._file.write(bytes(-self._file.tell() % BLOCK))
        self._file.seek(0)
        self._file.write(self._headers(heap_bytes))


@contextmanager
def table_writer(
    path: StrPath,
    *,
    source: Table | None = None,
    header: Mapping[str, Any] | None = None,
    units: Mapping[str, str] | None = None,
) -> Iterator[TableWriter]:
    """Write a FITS table page by page, with every column of `source`. It appears whole or not at all."""
    check_outputs([path], [source.path] if source else [])
    name = {"EXTNAME": source.header["EXTNAME"]} if source and "EXTNAME" in source.header else {}
    with atomic_file(path) as draft, draft.open("wb") as file:
        writer = TableWriter(file, source, {**name, **(header or {})}, units or {})
        yield writer
        writer._finish()


def write_table(
    path: StrPath,
    columns: Mapping[str, Any],
    *,
    source: Table | None = None,
    rows: Ints | None = None,
    header: Mapping[str, Any] | None = None,
    units: Mapping[str, str] | None = None,
) -> None:
    """Write a FITS table of `columns`, after those of `source` at `rows` (increasing; by default all)."""
    with table_writer(path, source=source, header=header, units=units) as writer:
        writer.write(columns, rows)
