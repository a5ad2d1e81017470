"""Tables that pyarrow parses: Parquet here, and text in its own module."""

from abc import abstractmethod
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from evensky.errors import InputError
from evensky.io.tables.base import Page, Table, damaged
from evensky.io.tables.records import Column, Records, as_bytes, column_for, encoded

_COPY_ROWS = 65_536


def is_text(kind: Any) -> bool:
    """Whether an Arrow type is read as text: anything but numbers, booleans and lists."""
    checks = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean, pa.types.is_null)
    return not (any(check(kind) for check in checks) or pa.types.is_nested(kind) or pa.types.is_decimal(kind))


class ArrowTable(Table):
    """A table whose pages arrive as Arrow record batches."""

    _irregular: frozenset[str] = frozenset()

    @abstractmethod
    def _batches(self, columns: list[str], rows: int) -> Iterator[Any]:
        """Record batches of at most `rows` rows."""

    @abstractmethod
    def _settle_types(self) -> None:
        """Make every batch give a column the same type."""

    def _pages(self, columns: list[str], rows: int) -> Iterator[Page]:
        for batch in self._batches(columns, rows):
            yield {name: self._values(name, batch[name]) for name in columns}

    def _values(self, name: str, array: Any) -> NDArray[Any]:
        if pa.types.is_dictionary(array.type):
            array = array.dictionary_decode()
        if is_text(array.type):
            try:
                text = pc.utf8_trim_whitespace(array.cast(pa.string()).fill_null(""))
            except pa.ArrowException:
                raise InputError(
                    f"{self.path}: column {name} is neither numbers nor text. Use another."
                ) from None
            return text.to_numpy(zero_copy_only=False).astype(str)
        if pa.types.is_nested(array.type):
            if (
                not hasattr(array, "value_lengths")
                or pa.types.is_map(array.type)
                or len(array.value_lengths().unique()) > 1
                or array.null_count
            ):
                raise InputError(f"{self.path}: column {name} is not a vector of one length. Use another.")
            cells = self._values(name, array.flatten())
            return cells.reshape(len(array), -1, *cells.shape[1:])
        if pa.types.is_decimal(array.type) or (array.null_count and not pa.types.is_floating(array.type)):
            array = array.cast(pa.float64(), safe=False)
        if array.null_count or pa.types.is_boolean(array.type):
            return array.to_numpy(zero_copy_only=False, writable=True)
        # Unlike to_numpy, this does not import pandas.
        return np.from_dlpack(array).copy()

    def records(self) -> Records:
        """The rows as FITS stores them. A first pass finds the widest text and the integers with gaps."""
        self._settle_types()
        examples: Page = {}
        nulls: dict[str, dict[str, int]] = {name: {} for name in self.columns}
        for batch in self._batches(list(self.columns), _COPY_ROWS):
            for name in self.columns:
                values, null = self._storable(name, batch[name])
                example = (as_bytes(values) if values.dtype.kind == "U" else values)[:0]
                examples[name] = np.concatenate([examples.get(name, example), example])
                nulls[name] |= null
        units = {name: {"TUNIT": unit} for name, unit in self.units.items()}
        columns = [
            column_for(name, examples.get(name, np.empty(0)), **nulls[name], **units.get(name, {}))
            for name in self.columns
        ]
        return Records(columns, self._stored_rows(columns))

    def _stored_rows(self, columns: list[Column]) -> Iterator[NDArray[np.uint8]]:
        for batch in self._batches(list(self.columns), _COPY_ROWS):
            yield np.hstack([encoded(c, self._storable(c.name, batch[c.name])[0]) for c in columns])

    def _storable(self, name: str, array: Any) -> tuple[NDArray[Any], dict[str, int]]:
        """Values, and the card that marks missing integers, since NaN would round 64-bit identifiers."""
        if name in self._irregular:
            return np.array(["" if cell is None else str(cell) for cell in array.to_pylist()]), {}
        if pa.types.is_integer(array.type) and array.null_count:
            limits = np.iinfo(array.type.to_pandas_dtype())
            if limits.min < 0:
                return self._values(name, array.fill_null(limits.min)), {"TNULL": limits.min}
            stored = limits.max if limits.bits == 8 else limits.max // 2
            return self._values(name, array.fill_null(pa.scalar(limits.max, array.type))), {"TNULL": stored}
        return self._values(name, array), {}


class ParquetTable(ArrowTable):
    """A Parquet file. Units are read from the fields' "unit" metadata."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._open() as file:
            super().__init__(path, file.schema_arrow.names, file.metadata.num_rows)
            metadata = {field.name: field.metadata or {} for field in file.schema_arrow}
        self.units = {name: keys[b"unit"].decode() for name, keys in metadata.items() if b"unit" in keys}

    def _open(self) -> Any:
        from pyarrow import parquet

        try:
            # Without pre-buffering, memory does not grow with the file.
            return parquet.ParquetFile(self.path, pre_buffer=False, buffer_size=2**20)
        except (pa.ArrowException, OSError) as error:
            raise damaged(self.path, str(error)) from None

    def _batches(self, columns: list[str], rows: int) -> Iterator[Any]:
        with self._open() as file:
            try:
                yield from file.iter_batches(rows, columns=columns, use_threads=False)
            except (pa.ArrowException, OSError) as error:
                raise damaged(self.path, str(error)) from None

    def _settle_types(self) -> None:
        """Find the columns that FITS can hold only as text: ragged lists, records and raw bytes."""
        with self._open() as file:
            doubtful = [f.name for f in file.schema_arrow if pa.types.is_nested(f.type) or is_text(f.type)]
        shapes: dict[str, set[Any]] = {name: set() for name in doubtful}
        for batch in self._batches(doubtful, _COPY_ROWS):
            for name in doubtful:
                try:
                    shapes[name].add(self._values(name, batch[name]).shape[1:])
                except InputError:
                    shapes[name].add(None)
        self._irregular = frozenset(name for name, found in shapes.items() if None in found or len(found) > 1)
