"""Which columns of a catalogue make its weights, in each survey's convention."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.io.tables import Table

Convention = Literal["auto", "eboss", "boss", "desi", "none"]


class Cut(BaseModel):
    """Keeps rows strictly `above` and `below` limits, or equal to one of `values` (text in any case)."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    above: float | None = None
    below: float | None = None
    values: tuple[int | float | str, ...] | None = None

    @model_validator(mode="after")
    def _cuts_something(self) -> "Cut":
        if self.above is None and self.below is None and not self.values:
            raise ValueError("give `above`, `below` or `values`")
        return self

    def keeps(self, table: Table, column: str, cells: NDArray[Any]) -> Bools:
        """Which of the cells, read from a table's column, pass."""
        keep = np.ones(len(cells), dtype=bool)
        if self.above is not None:
            keep &= table.numbers(column, cells) > self.above
        if self.below is not None:
            keep &= table.numbers(column, cells) < self.below
        if self.values and cells.dtype.kind == "U":
            forms = {
                form(str(value)) for value in self.values for form in (str, str.upper, str.lower, str.title)
            }
            keep &= np.isin(cells, list(forms))
        elif self.values:
            keep &= np.logical_or.reduce([cells == value for value in self.values])
        return keep

    def describe(self, column: str) -> str:
        parts = [f"{column} > {self.above:g}"] if self.above is not None else []
        parts += [f"{column} < {self.below:g}"] if self.below is not None else []
        parts += [f"{column} is {' or '.join(map(str, self.values))}"] if self.values else []
        return ", ".join(parts)


class ColumnNames(BaseModel):
    """Columns to use in place of the usual ones. `weight` is a product, and holds no imaging weight."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    ra: str | None = None
    dec: str | None = None
    redshift: str | None = None
    weight: tuple[str, ...] | None = None
    imaging_weight: str | None = None
    fkp: str | None = None
    nbar: str | None = None

    @field_validator("weight", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return (value,) if isinstance(value, str) else value


@dataclass(frozen=True)
class WeightRule:
    """weight = the product of `factors`, or their `added` excess over 1, less any imaging weight `inside`."""

    name: str
    factors: tuple[str, ...] = ()
    imaging: str | None = None
    added: bool = False
    inside: bool = False
    cuts: Mapping[str, Cut] = field(default_factory=dict)

    def weight(self, page: Mapping[str, Floats]) -> Floats | None:
        """The completeness weight of each row, or None if all are 1."""
        if not self.factors:
            return None
        terms = [np.asarray(page[name], dtype=np.float64) for name in self.factors]
        total = (
            sum(terms[1:], terms[0]) - (len(terms) - 1)
            if self.added
            else math.prod(terms[1:], start=terms[0])
        )
        return total / page[self.imaging] if self.inside and self.imaging else total

    @property
    def formula(self) -> str:
        text = (" + " if self.added else " x ").join(self.factors) or "1"
        text += f" - {len(self.factors) - 1}" if self.added and len(self.factors) > 1 else ""
        return text + (f" / {self.imaging}" if self.inside and self.imaging else "")


_WEIGHT_LIKE = re.compile(r"weight|^w(ei|t|gt)?$", re.IGNORECASE)
_SDSS = ("WEIGHT_CP", "WEIGHT_NOZ")
_SECTORS = {"COMP_BOSS": Cut(above=0.5), "sector_SSR": Cut(above=0.5)}
_DESI = WeightRule("DESI", ("WEIGHT",), "WEIGHT_SYS", inside=True)
_PLAIN = WeightRule("plain", ("WEIGHT",))
# The rule for the data, then the one for the randoms.
_RULES = {
    "eboss": (
        WeightRule("eBOSS", _SDSS, "WEIGHT_SYSTOT", cuts=_SECTORS | {"IMATCH": Cut(values=(1, 2))}),
        # The randoms' SYSTOT carries completeness, so it belongs to the weight and is never reset.
        WeightRule("eBOSS", (*_SDSS, "WEIGHT_SYSTOT"), cuts=_SECTORS),
    ),
    "boss": (WeightRule("BOSS", _SDSS, "WEIGHT_SYSTOT", added=True),) * 2,
    "desi": (_DESI, _DESI),
    "plain": (_PLAIN, _PLAIN),
    "none": (WeightRule("unweighted"),) * 2,
}


def _recognised(table: Table) -> str:
    if table.find("WEIGHT") and table.find("WEIGHT_SYS"):
        return "desi"
    if table.find(*_SDSS, "WEIGHT_SYSTOT"):
        # The two share their weight columns, but only BOSS lists the parts of SYSTOT.
        return "boss" if table.find("WEIGHT_STAR", "WEIGHT_SEEING") else "eboss"
    return "plain"


def _refuse_unknown_weights(table: Table, factors: tuple[str, ...], named: ColumnNames) -> None:
    used = {table.find(name) for name in (*factors, named.imaging_weight, named.fkp, "WEIGHT_FKP") if name}
    if unknown := [name for name in table.columns if _WEIGHT_LIKE.search(name) and name not in used]:
        raise InputError(
            f"{table.path} has weight columns of no known convention: {', '.join(unknown)}. "
            'Name those to use, as in columns = { weight = ["A", "B"], imaging_weight = "C" }, '
            'or set weights = "none".'
        )


def weight_rule(table: Table, convention: Convention, named: ColumnNames, *, randoms: bool) -> WeightRule:
    """The rule for one file, cut down to the columns that it has. Named columns override the convention."""
    key = _recognised(table) if convention == "auto" else convention
    full = _RULES[key][randoms]
    factors = tuple(name for name in map(table.find, full.factors) if name)
    imaging = table.find(full.imaging) if full.imaging else None
    cuts = {name: cut for column, cut in full.cuts.items() if (name := table.find(column))}
    if named.imaging_weight:
        imaging = table.require(named.imaging_weight)
    if named.weight is not None:
        factors = tuple(map(table.require, named.weight))
    elif key == "plain":
        _refuse_unknown_weights(table, factors, named)
    elif convention != "auto" and not randoms:
        for name in filter(None, (*full.factors, imaging or full.imaging)):
            table.require(name)
    if key == "eboss" and randoms and not {"WEIGHT_SYSTOT", "COMP_BOSS"} & set(map(str.upper, factors)):
        factors = (*factors, *filter(None, [table.find("WEIGHT_SYSTOT", "COMP_BOSS")]))
    return WeightRule(
        full.name if named.weight is None else "named",
        factors,
        # An imaging weight that is also a factor must not count twice.
        None if imaging in factors else imaging,
        added=full.added and named.weight is None,
        inside=full.inside and table.find("WEIGHT") in factors,
        cuts=cuts,
    )
