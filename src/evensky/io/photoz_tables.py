"""Photometry read from a table, and photometric redshifts as the columns of one."""

import re
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace

import numpy as np

from evensky.errors import InputError
from evensky.io.tables import Page, Table
from evensky.io.tables.records import Records
from evensky.photoz.mixture import Mixture
from evensky.photoz.model import Prediction

PAGE_ROWS = 100_000

_SCALARS = {
    "Z_PHOT": "redshift",
    "Z_LOW68": "low",
    "Z_HIGH68": "high",
    "Z_ODDS": "odds",
    "COVERAGE_DISTANCE": "distance",
    "IN_COVERAGE": "in_coverage",
    "N_MISSING": "missing",
}
_VECTORS = {"PZ_SHARES": "weights", "PZ_MEANS": "means", "PZ_SIGMAS": "sigmas"}
_KEPT = "_INPUT"
ADDED_COLUMNS = ("Z_ERR", *_SCALARS, *_VECTORS)


class KeepingNamesakes(Table):
    """A table to copy, in which columns named like the `added` ones get the suffix _INPUT and so survive.

    Catalogues often have a z_phot of their own, or a z_err for the z band. A table that has every added
    column is an earlier output, and its columns are replaced.
    """

    def __init__(self, table: Table, added: Collection[str]) -> None:
        taken = {name.upper() for name in table.columns}
        clashes = set() if taken >= set(added) else taken & set(added)
        super().__init__(
            table.path, (name + _KEPT * (name.upper() in clashes) for name in table.columns), table.n_rows
        )
        self._table = table

    def _pages(self, columns: list[str], rows: int) -> Iterator[Page]:
        raise TypeError("Read the original table; this one is only for copying.")

    def records(self) -> Records:
        records = self._table.records()
        named = zip(records.columns, self.columns, strict=True)
        return replace(
            records, columns=[replace(old, cards=old.cards | {"TTYPE": name}) for old, name in named]
        )


def _column_and_element(table: Table, name: str) -> tuple[str, int | None]:
    """The table's spelling of a column, and the element if the name is like PSFMAG[2]."""
    if name.upper() in ADDED_COLUMNS and (original := table.find(name + _KEPT)):
        return original, None
    if table.find(name) is None and (parts := re.fullmatch(r"(.+)\[(\d+)\]", name)):
        return table.require(parts[1]), int(parts[2])
    return table.require(name), None


def single_columns(table: Table, names: Iterable[str]) -> list[str]:
    """The names as the table spells them, with a vector column replaced by its elements."""
    single = []
    for name in names:
        column, element = _column_and_element(table, name)
        first = next(table.pages([column], 1), {column: np.empty(0)})[column]
        elements = range(first.shape[1]) if element is None and first.ndim > 1 else [element]
        single += [column if element is None else f"{column}[{element}]" for element in elements]
    return single


def number_pages(table: Table, names: Iterable[str]) -> Iterator[Page]:
    """Pages of columns that hold one number a row. A table without rows gives one empty page."""
    sources = {name: _column_and_element(table, name) for name in names}

    def numbers(page: Page, name: str) -> np.ndarray:
        column, element = sources[name]
        values = table.numbers(column, page[column])
        if element is None and values.ndim == 1:
            return values
        if element is None or values.ndim != 2 or element >= values.shape[1]:
            raise InputError(
                f"{table.path}: {name} is not one number, since column {column} holds "
                f"{np.prod(values.shape[1:], dtype=int)} in each row. Elements count from {column}[0]."
            )
        return values[:, element]

    def pages() -> Iterator[Page]:
        empty = True
        for page in table.pages({column for column, _ in sources.values()}, PAGE_ROWS):
            empty = False
            yield {name: numbers(page, name) for name in sources}
        if empty:
            yield {name: np.empty(0) for name in sources}

    return pages()


def read_numbers(table: Table, names: Iterable[str]) -> Page:
    """The whole of such columns."""
    pages = list(number_pages(table, names))
    return {name: np.concatenate([page[name] for page in pages]) for name in pages[0]}


def prediction_columns(prediction: Prediction) -> Page:
    """The columns that `evensky photoz predict` adds."""
    columns = {"Z_PHOT": prediction.redshift, "Z_ERR": prediction.error}
    columns |= {name: getattr(prediction, field) for name, field in _SCALARS.items()}
    columns |= {name: getattr(prediction.pz, field).astype(np.float32) for name, field in _VECTORS.items()}
    return columns | {"N_MISSING": prediction.missing.astype(np.int16)}


def prediction_pages(table: Table) -> Iterator[Prediction]:
    """The predictions in a table that `evensky photoz predict` wrote."""
    if absent := [name for name in ADDED_COLUMNS if table.find(name) is None]:
        raise InputError(
            f"{table.path} has no column {absent[0]}. Give the output of `evensky photoz predict`."
        )
    return map(_prediction, table.pages(ADDED_COLUMNS, PAGE_ROWS))


def page_mixture(page: Page) -> Mixture:
    """The p(z) in a page of such a table."""
    return Mixture(**{field: page[name].reshape(len(page[name]), -1) for name, field in _VECTORS.items()})


def _prediction(page: Page) -> Prediction:
    return Prediction(page_mixture(page), **{field: page[name] for name, field in _SCALARS.items()})
