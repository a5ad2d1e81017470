"""Catalogues and randoms as pages of checked objects."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from evensky.arrays import Bools, Ints
from evensky.errors import InputError, suggestion
from evensky.io.atomic import StrPath
from evensky.io.conventions import ColumnNames, Convention, Cut, WeightRule, weight_rule
from evensky.io.tables import PAGE_ROWS, Page, Table, open_table
from evensky.sky import Objects

__all__ = ["Catalogue", "CataloguePage", "ColumnNames", "Convention", "Cut", "open_catalogue"]

_USUAL_NAMES = {
    "ra": ("RA", "RAJ2000", "RA_DEG", "RA_ICRS", "ALPHA_J2000", "RIGHT_ASCENSION"),
    "dec": ("DEC", "DEJ2000", "DECJ2000", "DEC_DEG", "DE_ICRS", "DELTA_J2000", "DECLINATION"),
    # Where there are both, Z is usually the magnitude in that band.
    "redshift": ("REDSHIFT", "Z", "REDSHIFT_QUAIA"),
    "fkp": ("WEIGHT_FKP",),
    "nbar": ("NZ", "NX", "NBAR"),
}
_LARGEST = float(np.finfo(np.float32).max)
_LIMITS = {
    "ra": (-360.0, 720.0, "outside -360 to 720 degrees"),
    "dec": (-90.0, 90.0, "outside -90 to 90 degrees"),
    "redshift": (-0.1, 20.0, "outside -0.1 to 20"),
}
_WEIGHT_LIMITS = (0.0, _LARGEST, "negative")


@dataclass(frozen=True, eq=False)
class CataloguePage:
    """Selected objects, their rows (from 0) in file number `file`, and any `extra` columns asked for."""

    objects: Objects
    rows: Ints
    file: int
    extra: Page

    def take(self, chosen: Ints | Bools) -> "CataloguePage":
        """The page cut to the chosen objects."""
        extra = {name: values[chosen] for name, values in self.extra.items()}
        return CataloguePage(self.objects.take(chosen), self.rows[chosen], self.file, extra)


class _Faults:
    """Unusable values, counted over a whole file so that one message gives them all."""

    def __init__(self) -> None:
        self.counts: Counter[tuple[str, str]] = Counter()
        self.first_rows: dict[tuple[str, str], int] = {}

    def check(self, column: str, values: NDArray[Any], rows: Ints, limits: tuple[float, float, str]) -> None:
        low, high, outside = limits
        if len(values) == 0 or (values.min() >= low and values.max() <= high):
            return
        finite = np.abs(values) <= _LARGEST
        kinds = {"NaN, infinite or missing": ~finite, outside: finite & ((values < low) | (values > high))}
        for kind, bad in kinds.items():
            if bad.any():
                self.counts[column, kind] += int(bad.sum())
                self.first_rows.setdefault((column, kind), int(rows[bad.argmax()]) + 1)

    def __str__(self) -> str:
        return "; ".join(
            f"column {column} is {kind} in {count:,} row{'s' * (count > 1)} "
            f"(first in row {self.first_rows[column, kind]:,})"
            for (column, kind), count in self.counts.items()
        )


@dataclass(frozen=True)
class _File:
    """One file, the column that plays each role, and the cuts on its rows."""

    table: Table
    roles: dict[str, str]
    rule: WeightRule
    cuts: Mapping[str, Cut]
    redshift: tuple[float, float] | None

    @property
    def numeric(self) -> list[str]:
        imaging = [self.rule.imaging] if self.rule.imaging else []
        return list(dict.fromkeys([*self.roles.values(), *self.rule.factors, *imaging]))

    def pages(self, number: int, extra: Sequence[str], size: int) -> Iterator[CataloguePage]:
        faults, start = _Faults(), 0
        for page in self.table.pages([*self.numeric, *self.cuts, *extra], size):
            rows: Ints = start + np.arange(len(page[self.roles["ra"]]))
            start += len(rows)
            page, rows = self._selected(page, rows)
            objects = self._objects(page, rows, faults)
            if len(rows) and not faults.counts:
                yield CataloguePage(objects, rows, number, {name: page[name] for name in extra})
        if faults.counts:
            raise InputError(
                f"{self.table.path}: {faults}. Correct or remove those rows, or name another column."
            )

    def _selected(self, page: Page, rows: Ints) -> tuple[Page, Ints]:
        for name in (*self.numeric, *self.cuts):
            if page[name].ndim > 1:
                raise InputError(
                    f"{self.table.path}: column {name} is a vector. Name a column of single values."
                )
        page = page | {name: self.table.numbers(name, page[name]) for name in self.numeric}
        keep = np.ones(len(rows), dtype=bool)
        for name, cut in self.cuts.items():
            keep &= cut.keeps(self.table, name, page[name])
        if self.redshift and "redshift" in self.roles:
            redshift = page[self.roles["redshift"]]
            # Compared at the stored precision, so that a float32 0.8 is not above 0.8.
            in_range = (redshift > self.redshift[0]) & (redshift < self.redshift[1])
            keep &= in_range | ~np.isfinite(redshift)
        if keep.all():
            return page, rows
        chosen = np.flatnonzero(keep)
        return {name: values.take(chosen, axis=0) for name, values in page.items()}, rows[chosen]

    def _objects(self, page: Page, rows: Ints, faults: _Faults) -> Objects:
        limits = {column: _LIMITS[role] for role, column in self.roles.items() if role in _LIMITS}
        for name in self.numeric:
            faults.check(name, page[name], rows, limits.get(name, _WEIGHT_LIMITS))
        with np.errstate(all="ignore"):
            weight = self.rule.weight(page)
        if weight is not None and (self.rule.added or self.rule.inside) and not faults.counts:
            faults.check(self.rule.formula, weight, rows, _WEIGHT_LIMITS)
        arrays: dict[str, Any] = {role: page[column] for role, column in self.roles.items()}
        if len(rows) and not faults.counts and (arrays["ra"].min() < 0 or arrays["ra"].max() >= 360):
            arrays["ra"] = arrays["ra"].astype(np.float64) % 360
        arrays |= {"weight": weight, "imaging_weight": page[self.rule.imaging] if self.rule.imaging else None}
        return Objects(**arrays)

    def describe(self) -> str:
        parts = [f"{self.rule.name} weights: weight = {self.rule.formula}"]
        parts += [f"imaging weight = {self.rule.imaging}"] if self.rule.imaging else []
        parts += [f"FKP weight = {self.roles['fkp']}"] if "fkp" in self.roles else []
        cuts = [cut.describe(name) for name, cut in self.cuts.items()]
        if self.redshift and "redshift" in self.roles:
            cuts.append(f"{self.redshift[0]:g} < {self.roles['redshift']} < {self.redshift[1]:g}")
        return "; ".join(parts + ([f"rows with {', '.join(cuts)}"] if cuts else []))


@dataclass(frozen=True)
class Catalogue:
    """One or more files of objects or randoms. Iterating, as often as needed, yields pages of `Objects`."""

    _files: tuple[_File, ...]

    @property
    def tables(self) -> list[Table]:
        return [file.table for file in self._files]

    @property
    def n_rows(self) -> int | None:
        """The number of rows before any cut, or None if a file is text."""
        lengths = [table.n_rows for table in self.tables]
        return None if None in lengths else sum(filter(None, lengths))

    @property
    def rule(self) -> str:
        """In words, how the weights are formed and which rows are kept."""
        return self._files[0].describe()

    def has(self, role: str) -> bool:
        """Whether the files give a "redshift", "fkp", "nbar" or "imaging_weight"."""
        first = self._files[0]
        return first.rule.imaging is not None if role == "imaging_weight" else role in first.roles

    def __iter__(self) -> Iterator[Objects]:
        return (page.objects for page in self.pages())

    def read(self) -> Objects:
        """All the selected objects."""
        return Objects.concatenate(self)

    def pages(self, extra: Iterable[str] = (), rows: int = PAGE_ROWS) -> Iterator[CataloguePage]:
        """The selected objects, with their row numbers and any `extra` columns. No page is empty."""
        extra, found, weighted = list(extra), False, False
        for number, file in enumerate(self._files):
            for page in file.pages(number, extra, rows):
                found, weighted = True, weighted or bool(page.objects.weight.any())
                yield page
        if not weighted:
            cause = "has a weight of zero in every row" if found else self._why_empty()
            raise InputError(f"{', '.join(str(table.path) for table in self.tables)} {cause}.")

    def _why_empty(self) -> str:
        file = self._files[0]
        name = file.roles.get("redshift", file.roles["ra"])
        values = file.table.numbers(name, next(file.table.pages([name]), {name: np.empty(0)})[name])
        if len(values) == 0:
            return "has no rows. Check that it is the right file"
        if file.redshift and "redshift" in file.roles and not file.cuts:
            return (
                f"has no object in the redshift range {file.redshift[0]:g} < {name} < {file.redshift[1]:g}: "
                f"column {name} runs from about {values.min():.3g} to {values.max():.3g}. Change the range"
            )
        return f"has no row that passes the cuts and the redshift range ({self.rule}). Change them"


def _roles(table: Table, named: ColumnNames, use_redshift: bool) -> dict[str, str]:
    roles = {}
    for role, usual in _USUAL_NAMES.items():
        given = getattr(named, role)
        if role == "redshift" and not use_redshift:
            continue
        if column := table.require(given) if given else table.find(*usual):
            roles[role] = column
        elif role in ("ra", "dec"):
            raise InputError(
                f"{table.path} has no column {usual[0]}. {suggestion(usual[0], table.columns)} "
                f'A survey file can name another, as in columns = {{ {role} = "NAME" }}.'
            )
    for role in ("ra", "dec"):
        if (unit := str(table.units.get(roles[role], "")).lower()).startswith(("rad", "h")):
            raise InputError(f"{table.path}: column {roles[role]} is in {unit!r}. Convert it to degrees.")
    return roles


def open_catalogue(
    paths: StrPath | Iterable[StrPath],
    *,
    randoms: bool = False,
    weights: Convention = "auto",
    columns: ColumnNames | None = None,
    redshift: tuple[float, float] | None = None,
    cuts: Mapping[str, Cut] | None = None,
    use_redshift: bool = True,
) -> Catalogue:
    """Open objects or `randoms`, checking their columns. Values are checked as they are read.

    Rows are kept that pass `cuts` and lie strictly within the `redshift` range. Randoms without
    redshifts are not cut by it.
    """
    named, files = columns or ColumnNames(), list[_File]()
    limits = None if redshift is None else (float(redshift[0]), float(redshift[1]))
    if limits and not limits[0] < limits[1]:
        raise InputError(
            f"The redshift range {limits[0]:g} to {limits[1]:g} is empty. Give the lower limit first."
        )
    for table in map(open_table, [paths] if isinstance(paths, str | os.PathLike) else paths):
        rule = weight_rule(table, weights, named, randoms=randoms)
        own_cuts = {**rule.cuts, **{table.require(name): cut for name, cut in (cuts or {}).items()}}
        file = _File(table, _roles(table, named, use_redshift), rule, own_cuts, limits)
        if limits and not randoms and "redshift" not in file.roles:
            raise InputError(
                f"{table.path} has no redshift column Z to cut on. {suggestion('redshift', table.columns)} "
                'Name one, as in columns = { redshift = "NAME" }, or remove the redshift range.'
            )
        _check_alike(files, file)
        files.append(file)
    if not files:
        raise InputError("The list of catalogue files is empty. Give at least one.")
    return Catalogue(tuple(files))


def _check_alike(earlier: list[_File], file: _File) -> None:
    if any(file.table.path.samefile(other.table.path) for other in earlier):
        raise InputError(f"{file.table.path} is listed twice, so its rows would count twice. List it once.")
    for first in earlier[:1]:
        if first.roles.keys() != file.roles.keys() or first.rule.formula.lower() != file.rule.formula.lower():
            raise InputError(
                f"{file.table.path} gives {', '.join(file.numeric)}, but {first.table.path} gives "
                f"{', '.join(first.numeric)}. Files of one catalogue need the same columns."
            )
