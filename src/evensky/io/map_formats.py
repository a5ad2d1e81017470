"""The ways of storing a HEALPix map, each reduced to its header and pages of pixels and values."""

import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.arrays import Ints
from evensky.errors import InputError, suggestion
from evensky.io.tables import PAGE_ROWS, Table, file_format, open_table
from evensky.io.tables.base import damaged, open_bytes

_PIXEL_COLUMNS = ("PIXEL", "HPXPIXEL", "HPIX", "PIX", "IPIX", "HEALPIX", "HPIND")

MapPages = Iterator[tuple[Ints | None, NDArray[Any]]]


@dataclass(frozen=True)
class StoredMap:
    """`size` values, in pages. A page without pixel numbers continues from the one before."""

    header: Mapping[str, Any]
    size: int
    explicit: bool
    pages: Callable[[], MapPages]

    @property
    def full_sky_nside(self) -> int | None:
        """The nside of which this many values are the whole sky, if there is one."""
        nside = math.isqrt(self.size // 12)
        return nside if 12 * nside**2 == self.size else None


def stored_map(path: Path, column: str | None) -> StoredMap:
    """Open one column of a map in FITS, HealSparse, Parquet, text or .npy form."""
    if (kind := _kind(path)) == "npy":
        return _array(path)
    return _healsparse(path, column) if kind == "healsparse" else _table(open_table(path), column)


def map_columns(path: Path) -> list[str]:
    """The names of the maps in a file. A bare array has none."""
    if (kind := _kind(path)) == "npy":
        return []
    if kind == "healsparse":
        from astropy.io import fits

        header = fits.getheader(path, 1)
        return list(header["TTYPE*"].values()) if "PRIMARY" in header else []
    return _value_columns(open_table(path))


def _kind(path: Path) -> str:
    if (kind := file_format(path)) != "fits":
        return kind
    with open_bytes(path) as file:
        return "healsparse" if b"'HEALSPARSE'" in file.read(2 * 2880) else kind


def _array(path: Path) -> StoredMap:
    try:
        values = np.load(path, mmap_mode="r", allow_pickle=False).squeeze()
    except (ValueError, EOFError) as error:
        raise InputError(
            f"{path} is truncated, gzipped or holds pickled objects ({error}). Save a plain array with "
            "np.save; for weights from regressis, that is `PhotoWeight.load(FILE).map`."
        ) from None
    if values.ndim != 1 or values.dtype.kind not in "biuf":
        raise InputError(f"{path} has shape {values.shape} and type {values.dtype}. Save one row of numbers.")
    starts = range(0, len(values), PAGE_ROWS)
    return StoredMap({}, len(values), False, lambda: ((None, values[i : i + PAGE_ROWS]) for i in starts))


def _pixel_column(table: Table) -> str | None:
    explicit = str(table.header.get("INDXSCHM", "")).upper() == "EXPLICIT"
    return table.find(*_PIXEL_COLUMNS) or (table.columns[0] if explicit else None)


def _value_columns(table: Table) -> list[str]:
    index = _pixel_column(table)
    columns = [name for name in table.columns if name != index]
    # A separator at the end of each line leaves a last column with no name.
    return [name for name in columns if not re.fullmatch(r"col\d+", name)] or columns


def _only(path: Path, columns: Sequence[str]) -> str:
    if not columns:
        raise InputError(f"{path} has pixel numbers but no column of values. Add one.")
    if len(columns) > 1:
        raise InputError(
            f"{path} has {len(columns)} columns of values ({', '.join(columns[:30])}). "
            'Say which is the map, as in column = "NAME".'
        )
    return columns[0]


def _table(table: Table, column: str | None) -> StoredMap:
    index = _pixel_column(table)
    name = table.require(column) if column else _only(table.path, _value_columns(table))
    columns = [name, index] if index else [name]
    loaded = table.read(columns) if table.n_rows is None else None
    # A row may hold many pixels, as healpy's 1,024 do.
    first = loaded or next(table.pages([name], rows=1), {name: np.empty(0)})
    per_row = math.prod(first[name].shape[1:])

    def pages() -> MapPages:
        for page in [loaded] if loaded else table.pages(columns, PAGE_ROWS // per_row + 1):
            values = table.numbers(name, page[name]).ravel()
            pixels = table.numbers(index, page[index]).ravel() if index else None
            if pixels is not None and len(pixels) != len(values):
                raise InputError(
                    f"{table.path}: column {name} has {per_row} values for each pixel. Use another."
                )
            yield pixels, values

    rows = len(loaded[name]) if loaded else table.n_rows or 0
    return StoredMap(table.header, rows * per_row, index is not None, pages)


def _healsparse(path: Path, column: str | None) -> StoredMap:
    """A coarse map of offsets, then blocks of NESTED values: pixel p is at p + offset[p's coarse parent]."""
    from astropy.io import fits

    try:
        with fits.open(path, memmap=False) as hdus:
            offsets, header, data = hdus[0].data.astype(np.int64), dict(hdus[1].header), hdus[1].data
    except (OSError, ValueError, TypeError, IndexError) as error:
        raise damaged(path, str(error)) from None
    if header.get("WIDEMASK"):
        raise InputError(
            f"{path} is a HealSparse wide mask, whose bits are not values. Save a map of fractions."
        )
    primary = data
    if data.dtype.names:
        name = column or header["PRIMARY"]
        if name.lower() not in map(str.lower, data.dtype.names):
            raise InputError(f"{path} has no column {name!r}. {suggestion(name, data.dtype.names)}")
        primary, data = data[header["PRIMARY"]], data[name]
    elif header.get("BITPACK"):
        primary = data = np.unpackbits(data.ravel(), bitorder="little")
    each = 12 * header["NSIDE"] ** 2 // len(offsets)
    starts = offsets + each * np.arange(len(offsets))
    cells = np.flatnonzero(starts >= each)  # The first block holds only the sentinel.
    sentinel = np.asarray(header["SENTINEL"]).astype(primary.dtype)
    data, primary = data.ravel(), primary.ravel()

    def pages() -> MapPages:
        for part in np.array_split(cells, len(cells) * each // PAGE_ROWS + 1):
            places = (starts[part, None] + np.arange(each)).ravel()
            filled = primary[places] != sentinel
            yield (places - np.repeat(offsets[part], each))[filled], data[places[filled]]

    return StoredMap(header | {"ORDERING": "NESTED"}, len(cells) * each, True, pages)
