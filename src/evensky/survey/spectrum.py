"""`evensky power`: from catalogue files to a power spectrum file."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from evensky.errors import InputError
from evensky.io.atomic import StrPath, check_outputs
from evensky.io.catalogues import Catalogue, ColumnNames, Convention, open_catalogue
from evensky.io.provenance import provenance
from evensky.io.spectra import is_hdf5, write_spectrum, write_window
from evensky.power import PowerSettings, Spectrum
from evensky.power.points import CHUNK, Source
from evensky.progress import Progress, silent
from evensky.resources import thread_count
from evensky.sky import Objects

Paths = StrPath | Sequence[StrPath]


@dataclass(frozen=True)
class _SmallPages:
    """Pages that stay in the processor's cache, and keep the memory low beside a small mesh."""

    catalogue: Catalogue

    def __iter__(self) -> Iterator[Objects]:
        return (page.objects for page in self.catalogue.pages(rows=CHUNK))


def _files(catalogue: Catalogue) -> list[str]:
    return [os.fspath(table.path) for table in catalogue.tables]


def _same_files(first: Catalogue, second: Catalogue) -> bool:
    return {Path(name).resolve() for name in _files(first)} == {
        Path(name).resolve() for name in _files(second)
    }


def _open(paths: dict[str, Paths | None], **options: Any) -> dict[str, Catalogue]:
    """The catalogues by role. Second randoms that are the first ones are left out."""
    opened = {
        role: open_catalogue(files, randoms=role.endswith("randoms"), **options)
        for role, files in paths.items()
        if files
    }
    for catalogue in opened.values():
        if not catalogue.has("redshift"):
            raise InputError(
                f"{_files(catalogue)[0]} has no redshift column Z, and a power spectrum needs redshifts for "
                "both data and randoms. Add one, or name it with --column redshift=NAME."
            )
    if "second randoms" in opened and "second data" not in opened:
        raise InputError("Second randoms need a second catalogue to cross with. Give it with --cross.")
    if "second randoms" in opened and _same_files(opened["randoms"], opened["second randoms"]):
        del opened["second randoms"]
    for role in ("randoms", "second data"):
        if role in opened and _same_files(opened["data"], opened[role]):
            raise InputError(
                f"{_files(opened[role])[0]} is both the data and the {role}. Give two catalogues."
            )
    return opened


def power_from_files(
    data: Paths,
    randoms: Paths,
    out: StrPath,
    settings: PowerSettings | None = None,
    *,
    redshift: tuple[float, float] | None = None,
    weights: Convention = "auto",
    columns: ColumnNames | None = None,
    cross: Paths | None = None,
    cross_randoms: Paths | None = None,
    window: StrPath | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Spectrum:
    """Measure the multipoles and write them to `out`: HDF5 if it ends in .h5 or .hdf5, and text otherwise.

    `redshift`, `weights` and `columns` are those of `open_catalogue`, for every file. With `cross`, the
    result is the cross-spectrum with that catalogue, whose randoms are `cross_randoms` or else `randoms`.
    `window` names a text file for the window multipoles.
    """
    settings, threads = settings or PowerSettings(), thread_count(threads)
    if window and (cross or is_hdf5(window) or Path(window).resolve() == Path(out).resolve()):
        raise InputError(
            "The window is for an auto-spectrum, and needs a text file of its own. Change --window."
        )
    paths = {"data": data, "randoms": randoms, "second data": cross, "second randoms": cross_randoms}
    catalogues = _open(paths, redshift=redshift, weights=weights, columns=columns)
    files = [name for each in catalogues.values() for name in _files(each)]
    check_outputs(filter(None, [out, window]), files)
    notes: dict[str, Any] = {"simulated": catalogues["data"].tables[0].simulated}
    sources = {}
    for role, catalogue in catalogues.items():
        key = role.replace(" ", "_")
        notes |= {
            f"{key}_files": [table.path.name for table in catalogue.tables],
            f"{key}_rule": catalogue.rule,
        }
        name = f"{role} in {', '.join(_files(catalogue))}"
        sources[role] = Source(_SmallPages(catalogue), name, settings.cosmology, threads)

    from evensky.power import Estimator, measure_cross_power

    first, own = sources["data"], sources["randoms"]
    if cross:
        second = sources["second data"], sources.get("second randoms", own)
        spectrum = measure_cross_power(first, own, *second, settings, threads=threads, progress=progress)
    else:
        estimator = Estimator(own, settings, reference=first, threads=threads, progress=progress)
        spectrum = estimator.measure(first)
    used = dict(settings) | {"redshift": redshift, "weights": weights, "columns": columns}
    notes["provenance"] = provenance(files, used, simulated=notes["simulated"], progress=progress).record
    if window:
        write_window(window, estimator.window(spectrum), spectrum, notes)
    write_spectrum(out, spectrum, notes)
    return spectrum
