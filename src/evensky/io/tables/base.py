"""What every table offers, whatever its format."""

import gzip
import re
import zlib
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.errors import InputError, suggestion
from evensky.io.provenance import SIMULATED_KEY
from evensky.io.tables.records import Records

Page = dict[str, NDArray[Any]]
PAGE_ROWS = 1_000_000


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """The file's bytes as a stream, unzipped if need be, with failures to read it as `InputError`."""
    try:
        with path.open("rb") as file:
            yield gzip.GzipFile(fileobj=file) if file.peek(2)[:2] == b"\x1f\x8b" else file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise damaged(path, str(error)) from None
    except FileNotFoundError:
        others = [other.name for other in path.parent.glob("*")]
        hint = suggestion(path.name, others) if others else "Check the path."
        raise InputError(f"{path} does not exist. {hint}") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path.") from None


def damaged(path: Path, detail: str) -> InputError:
    """The error for a file that ends early or is corrupt."""
    return InputError(f"{path} is truncated or damaged ({detail.rstrip('.')}). Download or copy it again.")


def _bare(name: str) -> str:
    """A name without case, punctuation or a bracketed unit, so that "R.A. (deg)" is "ra"."""
    return re.sub(r"[\s_.-]|[(\[]deg(rees?)?[)\]]", "", name.lower())


class Table(ABC):
    """A table on disk. Column names match in any letter case, and pages use the caller's spelling.

    Values are native-endian, text is `str`, and a vector column has one row per table row.
    Missing numbers are NaN. `n_rows` is None for text, whose length is unknown until it is read.
    """

    def __init__(self, path: Path, columns: Iterable[str], n_rows: int | None) -> None:
        self.path = path
        self.columns = tuple(columns)
        self.n_rows = n_rows
        self.header: dict[str, Any] = {}
        self.units: dict[str, str] = {}

    @property
    def simulated(self) -> bool:
        """Whether the header says that this is not real data."""
        return self.header.get(SIMULATED_KEY) is True

    @property
    def row_bytes(self) -> int:
        """About what a row takes in a FITS copy."""
        return 8 * len(self.columns)

    @abstractmethod
    def _pages(self, columns: list[str], rows: int) -> Iterator[Page]:
        """Pages of at most `rows` rows of the columns, named as in the file."""

    @abstractmethod
    def records(self) -> Records:
        """Every column and row as FITS stores them, for copying."""

    def find(self, *names: str) -> str | None:
        """The file's spelling of the first of the names that it has, or None."""
        for name in names:
            for form in (str, str.lower, _bare):
                matches = [column for column in self.columns if form(column) == form(name)]
                if len(matches) > 1:
                    raise InputError(
                        f"{self.path}: {name!r} could be any of the columns {', '.join(matches)}. "
                        "Spell it exactly, or give the columns different names."
                    )
                if matches:
                    return matches[0]
        return None

    def require(self, name: str) -> str:
        """The file's spelling of a column that must be there."""
        if (found := self.find(name)) is None:
            raise InputError(f"{self.path} has no column {name!r}. {suggestion(name, self.columns)}")
        return found

    def pages(self, columns: Iterable[str] | None = None, rows: int = PAGE_ROWS) -> Iterator[Page]:
        """The columns (by default all) in file order, at most `rows` rows at a time."""
        spelling = {name: self.require(name) for name in (self.columns if columns is None else columns)}
        pages = self._pages(list(dict.fromkeys(spelling.values())), rows)
        return ({name: page[column] for name, column in spelling.items()} for page in pages)

    def read(self, columns: Iterable[str] | None = None) -> Page:
        """The whole of the columns."""
        names = list(self.columns if columns is None else columns)
        pages = list(self.pages(names, max(PAGE_ROWS, self.n_rows or 0)))
        if len(pages) == 1:
            return pages[0]
        return {name: np.concatenate([page[name] for page in pages] or [np.empty(0)]) for name in names}

    def numbers(self, column: str, values: NDArray[Any]) -> NDArray[Any]:
        """Values read from a column that must be numeric; text in it is an error that quotes the text."""
        if values.dtype.kind in "biuf":
            return values
        try:
            return np.where(values == "", "nan", values).astype(np.float64)
        except (TypeError, ValueError):
            text = next((str(value) for value in values.flat if not is_number(str(value) or "0")), "")
            raise InputError(
                f"{self.path}: column {column} must hold numbers, but holds {text[:40]!r}. Correct or remove "
                "that row. Numbers are plain decimals, and angles are in degrees."
            ) from None


def is_number(text: str) -> bool:
    """Whether text is a decimal number, NaN or infinity."""
    try:
        float(text)
    except ValueError:
        return False
    return "_" not in text
