"""Columns and rows as a FITS binary table stores them."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

BLOCK = 2880
FORMAT_KEY, FORMAT_VERSION = "EVSKYFMT", 1
COLUMN_KEYS = ("TTYPE", "TFORM", "TUNIT", "TNULL", "TSCAL", "TZERO", "TDISP", "TDIM", "TCOMM", "TUCD")
_NUMBERS = {"B": "u1", "I": ">i2", "J": ">i4", "K": ">i8", "E": ">f4", "D": ">f8", "C": ">c8", "M": ">c16"}
TYPES = _NUMBERS | {"L": "u1", "X": "u1", "A": "u1", "P": "V8", "Q": "V16"}
_CODES = {np.dtype(stored).str[1:]: code for code, stored in _NUMBERS.items()}
_CODES |= {"b1": "L", "i1": "I", "u2": "I", "u4": "J", "u8": "K", "f2": "E"}


@dataclass(frozen=True)
class Column:
    """A column's header cards (without their number), bytes per row, type code and elements per row."""

    cards: dict[str, Any]
    size: int
    code: str
    count: int

    @property
    def name(self) -> str:
        return self.cards["TTYPE"]


@dataclass(frozen=True)
class Records:
    """A table's columns, its rows as (row, byte) blocks, and the heap of its variable-length cells."""

    columns: list[Column]
    blocks: Iterator[NDArray[np.uint8]]
    heap: Iterable[bytes] = ()


def as_bytes(text: NDArray[Any]) -> NDArray[np.bytes_]:
    """Text in ASCII, the only encoding that FITS allows, with other characters as backslash escapes."""
    try:
        return text.astype("S")
    except UnicodeEncodeError:
        return np.strings.encode(text.astype(str), "ascii", "backslashreplace")


def column_for(name: str, values: NDArray[Any], **cards: Any) -> Column:
    """The column that holds values of this type and shape without loss."""
    shape = values.shape[1:]
    if values.dtype.kind in "USO":
        code, shape = "A", (*shape, as_bytes(values).dtype.itemsize)
    else:
        code = _CODES[values.dtype.str[1:]]
    count = math.prod(shape)
    cards = {"TTYPE": name, "TFORM": f"{count}{code}" if shape else code, **cards}
    if values.dtype.kind == "u" and values.dtype.itemsize > 1:
        cards["TZERO"] = 2 ** (8 * values.dtype.itemsize - 1)
    if len(shape) > 1:
        cards["TDIM"] = f"({','.join(map(str, reversed(shape)))})"
    return Column(cards, count * np.dtype(TYPES[code]).itemsize, code, count)


def encoded(column: Column, values: NDArray[Any]) -> NDArray[np.uint8]:
    """Values as the column stores them: (row, byte)."""
    if column.code == "A":
        values, width = as_bytes(values), column.count // math.prod(values.shape[1:])
        if np.strings.str_len(values).max(initial=0) > width:
            raise ValueError(f"Text in column {column.name} is longer than on its first page")
        stored = values.astype(f"S{width}")
    elif column.code == "L":
        stored = np.where(values, b"T", b"F")
    else:
        if "TZERO" in column.cards:
            values = values ^ column.cards["TZERO"]
        stored = values.astype(TYPES[column.code], casting="same_kind")
    return np.ascontiguousarray(stored).reshape(-1).view(np.uint8).reshape(len(values), column.size)
