"""FITS binary tables, streamed through a small buffer so that gzip and size make no difference to memory."""

import math
import re
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from astropy.io import fits
from numpy.typing import NDArray

from evensky.errors import InputError, refuse_newer_format
from evensky.io.tables.base import Page, Table, damaged, open_bytes
from evensky.io.tables.records import BLOCK, COLUMN_KEYS, FORMAT_KEY, FORMAT_VERSION, TYPES, Column, Records

_BUFFER_BYTES = 2**19  # Stays in the cache while its columns are picked out.


def _next_header(file: Any, path: Path) -> dict[str, Any]:
    try:
        with warnings.catch_warnings(action="ignore"):
            header = fits.Header.fromfile(file)
            for card in header.cards:
                card.verify("silentfix+ignore")
            return {key: value for key, value in header.items() if key not in ("", "COMMENT", "HISTORY")}
    except (OSError, ValueError, fits.VerifyError) as error:
        raise damaged(path, str(error)) from None


def _data_bytes(header: dict[str, Any]) -> int:
    axes = [header[f"NAXIS{axis + 1}"] for axis in range(header.get("NAXIS", 0))]
    return abs(header["BITPIX"]) // 8 * (math.prod(axes) + header.get("PCOUNT", 0)) if axes else 0


def _first_table(file: Any, path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """The primary header and that of the first binary table, leaving the file at its data."""
    header = primary = _next_header(file, path)
    while header.get("XTENSION") != "BINTABLE" or header.get("ZIMAGE"):
        file.seek(-(-_data_bytes(header) // BLOCK) * BLOCK, 1)
        if not file.peek(1):
            raise InputError(
                f"{path} holds no FITS binary table. If it is truncated, download it again; "
                "if it is an image or an ASCII table, save it as a binary table."
            )
        header = _next_header(file, path)
    return primary, header


def _column(header: dict[str, Any], number: int) -> Column:
    cards = {key: header[f"{key}{number}"] for key in COLUMN_KEYS if f"{key}{number}" in header}
    cards["TTYPE"] = str(cards.get("TTYPE") or f"col{number}").strip()
    repeat, code = re.findall(r"(\d*)([A-Z])", cards["TFORM"].upper())[0]
    count = int(repeat or 1)
    size = -(-count // 8) if code == "X" else count * np.dtype(TYPES[code]).itemsize
    return Column(cards, size, code, count)


def _decoded(column: Column, values: NDArray[Any]) -> NDArray[Any]:
    """Stored values, shaped (row, element), as what they stand for."""
    cards = column.cards
    shape = tuple(int(axis) for axis in reversed(re.findall(r"\d+", str(cards.get("TDIM", "")))))
    if math.prod(shape) != column.count or not shape:
        shape = (column.count,)
    if column.code == "A":
        text = np.strings.rstrip(values.astype(np.uint32).view(f"U{shape[-1]}"))
        return text[:, 0] if text.shape[1] == 1 else text
    if column.code == "X":
        values = np.unpackbits(values, axis=1, count=column.count).astype(bool)
    elif column.code == "L":
        values = values == ord("T")
    else:
        values = _scaled(values, cards)
    return values.reshape(len(values), *(() if shape == (1,) else shape))


def _scaled(stored: NDArray[Any], cards: dict[str, Any]) -> NDArray[Any]:
    scale, zero = cards.get("TSCAL", 1), cards.get("TZERO", 0)
    kind, size = stored.dtype.kind, stored.dtype.itemsize
    if (scale, zero) == (1, 0):
        values = stored
    elif (kind, scale, zero) == ("i", 1, 2 ** (8 * size - 1)):
        values = stored.view(f"u{size}") ^ int(zero)
    else:
        values = stored * np.float64(scale) + zero
    if kind in "iu" and "TNULL" in cards and (missing := stored == cards["TNULL"]).any():
        return np.where(missing, np.nan, values)
    return values


class FitsTable(Table):
    """The first binary table of a FITS file. `header` also has the primary header's keys."""

    def __init__(self, path: Path) -> None:
        with open_bytes(path) as file:
            try:
                primary, header = _first_table(file, path)
                self._layout = [_column(header, number + 1) for number in range(header["TFIELDS"])]
                self._width, self._length = header["NAXIS1"], header["NAXIS2"]
            except (KeyError, IndexError, TypeError) as error:
                raise damaged(path, f"its header is invalid at {error}") from None
            self._start = file.tell()
            zipped = hasattr(file, "fileobj")
        super().__init__(path, [column.name for column in self._layout], self._length)
        self.header = primary | header
        self.units = {
            column.name: column.cards["TUNIT"] for column in self._layout if "TUNIT" in column.cards
        }
        if sum(column.size for column in self._layout) != self._width:
            raise damaged(path, "its columns do not add up to its row length")
        if not zipped and (size := path.stat().st_size) < (end := self._start + _data_bytes(header)):
            raise damaged(path, f"it has {size:,} bytes, and its header promises {end:,}")
        refuse_newer_format(path, header.get(FORMAT_KEY, 0), FORMAT_VERSION)

    @property
    def row_bytes(self) -> int:
        return int(self._width)

    def _blocks(self, file: Any, rows: int) -> Iterator[NDArray[np.uint8]]:
        """The next `rows` rows as (row, byte) arrays, each of which overwrites the one before."""
        buffer = np.empty((min(rows, _BUFFER_BYTES // self._width + 1), self._width), dtype=np.uint8)
        for start in range(0, rows, len(buffer)):
            block = buffer[: rows - start]
            if file.readinto(block.reshape(-1).data) != block.size:
                raise damaged(self.path, f"it ends before its {self._length:,} rows do")
            yield block

    def _pages(self, columns: list[str], rows: int) -> Iterator[Page]:
        starts = np.cumsum([0, *(column.size for column in self._layout)])
        wanted = [(c, start) for c, start in zip(self._layout, starts, strict=False) if c.name in columns]
        for column, _ in wanted:
            if column.code in "PQ" or column.size == 0:
                raise InputError(
                    f"{self.path}: column {column.name} has no fixed length. Use another column."
                )
        with open_bytes(self.path) as file:
            file.seek(self._start)
            for first in range(0, self._length, rows):
                yield self._page(file, wanted, min(rows, self._length - first))
            # gzip checks its checksum only on reaching the end.
            while hasattr(file, "fileobj") and file.read(_BUFFER_BYTES):
                pass

    def _page(self, file: Any, wanted: list[tuple[Column, int]], rows: int) -> Page:
        types = [np.dtype(TYPES[column.code]) for column, _ in wanted]
        arrays = [
            np.empty((rows, column.size // stored.itemsize), dtype=stored.newbyteorder("="))
            for (column, _), stored in zip(wanted, types, strict=True)
        ]
        done = 0
        for block in self._blocks(file, rows):
            for (column, start), stored, array in zip(wanted, types, arrays, strict=True):
                array[done : done + len(block)] = block[:, start : start + column.size].view(stored)
            done += len(block)
        return {
            column.name: _decoded(column, array) for (column, _), array in zip(wanted, arrays, strict=True)
        }

    def records(self) -> Records:
        """The rows exactly as stored, for copying."""
        return Records(self._layout, self._stored_rows(), self._heap())

    def _stored_rows(self) -> Iterator[NDArray[np.uint8]]:
        with open_bytes(self.path) as file:
            file.seek(self._start)
            yield from self._blocks(file, self._length) if self._length else ()

    def _heap(self) -> Iterator[bytes]:
        """The store of variable-length cells, which rows point into."""
        table_bytes = self._width * self._length
        start = self.header.get("THEAP", table_bytes)
        if size := table_bytes + self.header.get("PCOUNT", 0) - start:
            with open_bytes(self.path) as file:
                file.seek(self._start + start)
                for done in range(0, size, _BUFFER_BYTES):
                    yield file.read(min(_BUFFER_BYTES, size - done))
