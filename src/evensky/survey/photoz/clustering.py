"""The clustering-redshift check of a catalogue, as a table and a plot."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.catalogues import Cut, open_catalogue
from evensky.io.photoz_tables import PAGE_ROWS, page_mixture
from evensky.io.provenance import plain, provenance
from evensky.io.results import write_json
from evensky.io.tables import open_table
from evensky.photoz.clustering import SCALES, Bias, clustering_redshifts
from evensky.progress import Progress, silent
from evensky.sky import Objects
from evensky.survey.photoz.catalogues import position_columns, read_spectra
from evensky.survey.photoz.plots import draw_clustering

FORMAT = 1
RESULT, PLOT = OUTPUTS = ("clustering.json", "clustering.png")
_PREDICTED = ("Z_PHOT", "PZ_SHARES", "PZ_MEANS", "PZ_SIGMAS")
_RANDOMS_PER_OBJECT = 10  # more add time, but less than 5% to the precision


def _sample(
    path: StrPath, edges: Floats, select: tuple[float, float] | None
) -> tuple[Objects, dict[str, Floats]]:
    """The objects, and the counts in each bin that their photometric redshifts claim, if they have them."""
    table = open_table(path)
    predicted = all(table.find(name) for name in (*_PREDICTED, "IN_COVERAGE"))
    cuts = {"IN_COVERAGE": Cut(values=(True,))} if predicted else {}
    if select:
        cuts["Z_PHOT"] = Cut(above=select[0], below=select[1])
    catalogue = open_catalogue(path, columns=position_columns(table), cuts=cuts, use_redshift=False)
    pages, summed, counted = [], np.zeros(len(edges) - 1), np.zeros(len(edges) - 1)
    for page in catalogue.pages(_PREDICTED if predicted else (), PAGE_ROWS):
        pages.append(page.objects)
        if predicted:
            pz, weight = page_mixture(page.extra), page.objects.weight * page.objects.imaging_weight
            summed += np.diff([weight @ pz.cdf(edge) for edge in edges.astype(np.float32)])
            counted += np.histogram(page.extra["Z_PHOT"], edges, weights=weight)[0]
    return Objects.concatenate(pages), {"summed p(z)": summed, "Z_PHOT": counted} if predicted else {}


def _randoms(path: StrPath, reference: Objects) -> Objects:
    """A random subset of the randoms. If they have no redshifts, they take the reference's."""
    rng = np.random.default_rng(0)
    randoms = open_catalogue(path, randoms=True).read()
    if len(randoms) > (enough := _RANDOMS_PER_OBJECT * len(reference)):
        randoms = randoms.take(np.sort(rng.choice(len(randoms), enough, replace=False)))
    if randoms.redshift is None:
        return replace(randoms, redshift=rng.choice(np.asarray(reference.redshift), len(randoms)))
    return randoms


def clustering_check(
    path: StrPath,
    reference: StrPath,
    randoms: StrPath,
    out: StrPath,
    *,
    redshift: str | None = None,
    limits: tuple[float, float] | None = None,
    bins: int = 12,
    select: tuple[float, float] | None = None,
    scales: tuple[float, float] = SCALES,
    bias: Bias = "reference",
    threads: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Measure a table's n(z) by clustering, into the folder `out`, and return what the JSON holds.

    The bins span `limits`, or the central 98% of the reference's redshifts. Of a table of predictions, the
    rows in coverage are used, or those with Z_PHOT within `select`, and their own n(z) is set beside it.
    """
    for name, pair in {"redshift range": limits, "selection": select, "range of scales": scales}.items():
        if pair and not 0 <= pair[0] < pair[1] < 1000:
            raise InputError(f"The {name} cannot be {pair[0]:g} to {pair[1]:g}. Give the lower limit first.")
    check_outputs([Path(out) / name for name in OUTPUTS], [path, reference, randoms])
    spectra = read_spectra(reference, redshift, weighted=True)
    low, high = limits or np.percentile(np.asarray(spectra.redshift), [1, 99])
    edges = np.linspace(low, high, bins + 1)
    sample, claimed = _sample(path, edges, select)
    options: dict[str, Any] = {"scales": scales, "bias": bias}
    try:
        result = clustering_redshifts(
            sample, spectra, _randoms(randoms, spectra), edges, threads=threads, progress=progress, **options
        )
    except InputError as error:
        raise InputError(f"{path} and {reference}: {error}") from None
    measured = np.isfinite(result.density)
    expected = {
        name: count / (count[measured].sum() or 1) / np.diff(edges) for name, count in claimed.items()
    }
    used = {"redshift": redshift, "limits": limits, "bins": bins, "select": select, **options}
    origin = provenance([path, reference, randoms], used, simulated=open_table(path).simulated)
    measures = ("edges", "density", "error", "cross", "auto", "covariance")
    found = {name: getattr(result, name) for name in measures} | {"photometric": expected}
    summary: dict[str, Any] = plain({"format": FORMAT, "objects": len(sample), **found, **origin.record})
    with atomic_files(out, marker=RESULT) as folder:
        write_json(folder / RESULT, summary)
        title = f"{Path(path).name} against {Path(reference).name}" + " (simulated)" * origin.simulated
        draw_clustering(folder / PLOT, result, expected, title)
    return summary
