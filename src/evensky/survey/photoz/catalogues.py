"""Quasar candidates from WISE-PS1-STRM, and a training set from their match to spectra."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np

from evensky.errors import InputError
from evensky.io.atomic import StrPath, check_outputs
from evensky.io.catalogues import ColumnNames, Cut, open_catalogue
from evensky.io.downloads import Downloads
from evensky.io.photoz_strm import TYPES, candidate_pages
from evensky.io.photoz_tables import PAGE_ROWS, KeepingNamesakes
from evensky.io.provenance import Provenance, provenance
from evensky.io.tables import Page, Table, open_table, table_writer, write_table
from evensky.photoz.matching import directions, match
from evensky.photoz.training import MAX_REDSHIFT
from evensky.progress import Progress, silent
from evensky.sky import Objects


def _write_candidates(
    sources: Sequence[Iterable[Page]], out: StrPath, origin: Provenance, progress: Progress
) -> int:
    rows = 0
    with table_writer(out, header=origin.cards, units={"RA": "deg", "DEC": "deg"}) as writer:
        writer.write({name: np.empty(0, kind) for name, kind in TYPES.items()})
        for done, pages in enumerate(sources, start=1):
            for page in pages:
                writer.write(page)
                rows += len(page["RA"])
            progress("Collecting candidates", done, len(sources))
    return rows


def collect_candidates(paths: Sequence[StrPath], out: StrPath, *, progress: Progress = silent) -> int:
    """Write the rows of class QSO in WISE-PS1-STRM files, with the columns that matter. Return how many."""
    check_outputs([out], paths)
    sources = [candidate_pages(path) for path in paths]
    if len({Path(path).resolve() for path in paths}) < len(paths):
        raise InputError("A file is listed twice, so its quasars would count twice. List it once.")
    origin = provenance(
        paths, {}, simulated=any(open_table(path).simulated for path in paths), progress=progress
    )
    return _write_candidates(sources, out, origin, progress)


def download_candidates(
    downloads: Downloads, patterns: Sequence[str], out: StrPath, *, progress: Progress = silent
) -> int:
    """The same for strips in a manifest. Each is fetched, reduced and dropped; a second run resumes."""
    names = dict.fromkeys(name for pattern in patterns for name in downloads.manifest.matching(pattern))
    extracts = [Path(f"{downloads.path(name)}.quasars.fits") for name in names]
    check_outputs([out], [*extracts, *map(downloads.path, names)])
    for done, (name, extract) in enumerate(zip(names, extracts, strict=True), start=1):
        if not extract.exists():
            with downloads.borrowed(name, progress) as strip:
                collect_candidates([strip], extract)
        progress("Reducing strips", done, len(names))
    return _write_candidates(
        [open_table(path).pages(TYPES, PAGE_ROWS) for path in extracts],
        out,
        provenance(extracts, {}),
        progress,
    )


def position_columns(table: Table, redshift: str | None = None) -> ColumnNames:
    """The usual names, except that WISE-PS1-STRM's Pan-STARRS position is preferred to its WISE one."""
    return ColumnNames(ra=table.find("raMean"), dec=table.find("decMean"), redshift=redshift)


def read_spectra(path: StrPath, redshift: str | None = None, *, weighted: bool = False) -> Objects:
    """The objects with a valid redshift and, in DR16Q, with IS_QSO_FINAL = 1."""
    table = open_table(path)
    column = table.require(redshift or table.find("REDSHIFT", "Z_SPEC") or "Z")
    cuts = {column: Cut(above=0, below=MAX_REDSHIFT)}
    if table.find("IS_QSO_FINAL"):
        cuts["IS_QSO_FINAL"] = Cut(values=(1,))
    named = position_columns(table, column)
    return open_catalogue(path, weights="auto" if weighted else "none", columns=named, cuts=cuts).read()


def match_tables(
    path: StrPath, spectra: StrPath, out: StrPath, *, redshift: str | None = None, radius: float = 1.0
) -> int:
    """Write the rows within `radius` arcseconds of a spectrum, with Z_SPEC added. Return how many."""
    if not 0 < radius <= 60:
        raise InputError(f"The radius is in arcseconds, above 0 and at most 60, so it cannot be {radius:g}.")
    check_outputs([out], [path, spectra])
    table, known = open_table(path), read_spectra(spectra, redshift)
    catalogue = open_catalogue(path, weights="none", columns=position_columns(table), use_redshift=False)
    objects = np.concatenate([directions(page.ra, page.dec) for page in catalogue])
    rows, targets, separation = match(objects, directions(known.ra, known.dec), radius)
    if len(rows) == 0:
        raise InputError(
            f"No row of {path} is within {radius:g} arcsec of one in {spectra}. Check that they overlap."
        )
    columns = {"Z_SPEC": np.asarray(known.redshift)[targets], "SEPARATION": separation.astype(np.float32)}
    header = provenance(
        [path, spectra], {"redshift": redshift, "radius": radius}, simulated=table.simulated
    ).cards
    source = KeepingNamesakes(table, columns)
    write_table(out, columns, source=source, rows=rows, header=header, units={"SEPARATION": "arcsec"})
    return len(rows)
