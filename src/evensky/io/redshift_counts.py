"""n(z) from a binned table or from a list of objects."""

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.catalogues import open_catalogue
from evensky.io.tables import Table, open_table
from evensky.mocks.tracer import RedshiftCounts
from evensky.theory.distances import Cosmology, shell_volumes

_LOWER, _UPPER = ("ZLOW", "ZLO", "ZMIN"), ("ZHIGH", "ZHI", "ZMAX")
_CENTRE = ("REDSHIFT", "Z", "ZMID", "ZCEN")
_COUNT, _PER_REDSHIFT, _DENSITY = ("COUNT", "COUNTS", "NBIN"), ("DNDZ", "DN/DZ"), ("NBAR",)


def read_redshift_counts(
    path: StrPath, area: float, cosmology: Cosmology, redshift: tuple[float, float] | None = None
) -> RedshiftCounts:
    """The objects in each bin, within any `redshift` limits. A density is taken over `area` square degrees.

    The file is a catalogue, a lone column of redshifts, or bins (ZLOW and ZHIGH, or their centres Z) with
    one of COUNT, DNDZ and NBAR, in (h/Mpc)^3.
    """
    table = open_table(path)
    try:
        if len(table.columns) == 1:
            values = _column(table, table.columns[0])
            return RedshiftCounts.of(
                values[(values > redshift[0]) & (values < redshift[1])] if redshift else values
            )
        if not table.find(*_COUNT, *_PER_REDSHIFT, *_DENSITY, "NZ", "N(Z)", "N") or table.find("RA"):
            return _of_catalogue(table, redshift)
        counts = _of_bins(table, area, cosmology)
        return counts.between(*redshift, cosmology) if redshift else counts
    except InputError as error:
        raise InputError(str(error) if str(table.path) in str(error) else f"{path}: {error}") from None


def _of_catalogue(table: Table, redshift: tuple[float, float] | None) -> RedshiftCounts:
    if table.find("ZLOW") and not table.find("RA"):
        raise InputError("It has bins, but no column COUNT, DNDZ or NBAR. Add one.")
    try:
        catalogue = open_catalogue(table.path, redshift=redshift)
    except InputError as error:
        raise InputError(f"{error} If it is a table of n(z), head its columns ZLOW ZHIGH COUNT.") from None
    objects = catalogue.read()
    if objects.redshift is None:
        raise InputError("It has no redshifts. Name their column Z.")
    return RedshiftCounts.of(objects.redshift, objects.weight)


def _column(table: Table, name: str) -> Floats:
    values = table.numbers(name, table.read([name])[name]).astype(np.float64)
    if values.ndim != 1 or len(values) == 0 or not np.isfinite(values).all():
        raise InputError(f"The column {name} needs one finite number in each row.")
    return values


def _of_bins(table: Table, area: float, cosmology: Cosmology) -> RedshiftCounts:
    edges, order = _edges(table)
    if name := table.find(*_DENSITY):
        per_value = shell_volumes(edges, area, cosmology)
    elif name := table.find(*_COUNT):
        per_value = np.ones(len(order))
    elif name := table.find(*_PER_REDSHIFT):
        per_value = np.diff(edges)
    else:
        raise InputError(
            "Its values could be counts or densities. Name their column COUNT (objects in each bin), "
            "DNDZ (objects per unit redshift) or NBAR (objects per (Mpc/h)^3)."
        )
    return RedshiftCounts(edges, _column(table, name)[order] * per_value)


def _edges(table: Table) -> tuple[Floats, np.ndarray]:
    """The edges in increasing order, and the rows in that order."""
    if (lower := table.find(*_LOWER)) and (upper := table.find(*_UPPER)):
        low, high = _column(table, lower), _column(table, upper)
        order = np.argsort(low)
        if not np.allclose(low[order][1:], high[order][:-1], rtol=0, atol=1e-4):
            raise InputError("Its bins overlap or leave gaps. Start each bin where the one before ends.")
        return np.append(low[order], high.max()), order
    centres = _column(table, table.find(*_CENTRE) or table.require("Z"))
    order = np.argsort(centres)
    if len(centres) < 2:
        raise InputError("One bin's centre does not give its width. Give the columns ZLOW and ZHIGH.")
    padded = np.pad(centres[order], 1, "reflect", reflect_type="odd")
    return np.maximum(padded[1:] + padded[:-1], 0) / 2, order
