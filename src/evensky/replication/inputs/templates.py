"""The paper's 17 imaging templates, and the SDSS star map, from the public files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.catalogues import open_catalogue
from evensky.io.maps import open_map, write_map
from evensky.io.tables import Page, open_table
from evensky.libraries import hp
from evensky.progress import Progress, silent
from evensky.sky import Footprint, SkyMap, pixel_area, pixel_centres, pixel_rows, pixels_at
from evensky.sky.pixels import children, distinct
from evensky.sky.templates import asinh_magnitude
from evensky.survey.settings import TemplateSettings
from evensky.survey.templates import Averages

BANDS = "griz"
TEMPLATES = (
    "gaia_stars",
    "ebv",
    "loghi",
    *(f"{quantity}_{band}" for quantity in ("sky", "depth", "psf") for band in BANDS),
    "run",
    "airmass",
)
"""In the paper's order. Stars are per square degree, depth is in magnitudes and the PSF in arcseconds."""
WITH_SDSS_STARS = ("sdss_stars", *TEMPLATES[1:])
ALL_TEMPLATES = (*TEMPLATES, "sdss_stars")

EXTINCTION = dict(zip(BANDS, (3.303, 2.285, 1.698, 1.263), strict=True))

_SOFTENING = dict(zip(BANDS, (0.9e-10, 1.2e-10, 1.8e-10, 7.4e-10), strict=True))
_CELL_NSIDE = 64

_COLUMNS = {"ebv": ("EB_MINUS_V", None), "airmass": ("AIRMASS", None), "run": ("RUN", None)} | {
    f"{quantity}_{band}": (column, "ugriz".index(band))
    for quantity, column in {"sky": "SKYFLUX", "depth": "IMAGE_DEPTH", "psf": "PSF_FWHM"}.items()
    for band in BANDS
}
AVERAGED = {
    name: TemplateSettings.model_validate({"average": column, "element": element})
    for name, (column, element) in _COLUMNS.items()
}
"""The column of the imaging randoms whose pixel mean each template starts from."""


def imaging_means(
    path: Path, nsides: Sequence[int], targets: Page, progress: Progress = silent
) -> dict[int, dict[str, SkyMap]]:
    """The pixel means at each nside, from one pass over the randoms within a degree or so of a target.

    "run" is left out if the file has no RUN.
    """
    randoms = open_catalogue(path, randoms=True, weights="none", use_redshift=False)
    wanted = {name: how for name, how in AVERAGED.items() if name != "run" or randoms.tables[0].find("RUN")}
    averages = {nside: Averages(randoms, wanted, nside) for nside in nsides}
    cells = with_neighbours(_CELL_NSIDE, pixels_at(_CELL_NSIDE, targets["RA"], targets["DEC"]))
    for page in randoms.pages(dict.fromkeys(averages[nsides[0]].columns)):
        near = page.take(np.flatnonzero(pixel_rows(cells, page.objects.pixels(_CELL_NSIDE)) >= 0))
        for nside in nsides if len(near.rows) else ():
            averages[nside].add(near, near.objects.pixels(nside))
        progress(f"Averaging {path.name}", page.rows[-1] + 1, randoms.n_rows or np.inf)
    means = {nside: average.maps() for nside, average in averages.items()}
    if not len(means[nsides[0]]["ebv"].pixels):
        raise InputError(f"No random of {path} lies near the quasars. Use a file that covers both caps.")
    return means


def with_neighbours(nside: int, pixels: Ints) -> Ints:
    """The pixels and those that touch them, sorted and each once."""
    pixels = distinct(pixels)
    around = np.append(pixels, hp.get_all_neighbours(nside, pixels))
    return distinct(around[around >= 0])


def nearest_run(nside: int, pixels: Ints, targets: Page, fine_nside: int) -> Floats:
    """The pixel mean of the nearest target's imaging run, sampled at twice the finest resolution."""
    from scipy.spatial import KDTree

    tree = KDTree(hp.ang2vec(targets["RA"], targets["DEC"], lonlat=True))
    samples = children(nside, pixels, 2 * fine_nside)
    nearest = tree.query(np.column_stack(hp.pix2vec(2 * fine_nside, samples.ravel())))[1]
    return targets["RUN"][nearest].reshape(samples.shape).mean(axis=1)


def log_hydrogen(column_density: SkyMap, nside: int, pixels: Ints) -> Floats:
    """log10 of the value at each pixel's centre or, where that is not positive, of its neighbours' mean."""
    values = column_density.at(*pixel_centres(nside, pixels))
    if (bad := values <= 0).any():
        around = hp.get_all_neighbours(nside, pixels[bad])
        nearby = column_density.at(*pixel_centres(nside, around.clip(min=0).ravel())).reshape(around.shape)
        values[bad] = nearby.mean(axis=0, where=around >= 0)
    return np.log10(values, out=np.full(len(values), np.nan), where=values > 0)


def read_galactic_maps(gaia: Path, sdss: Path, hydrogen: Path, near: tuple[int, Ints]) -> dict[str, SkyMap]:
    """The two maps of stars per square degree and the column density of hydrogen, around some pixels."""
    counts = open_map(sdss, ordering="nested", frame="equatorial").read(near=near)
    return {
        "gaia_stars": open_map(gaia, column="STARDENS", ordering="nested", frame="equatorial").read(
            near=near
        ),
        "sdss_stars": replace(counts, values=counts.values / pixel_area(counts.nside)),
        "hydrogen": open_map(hydrogen, column="NHI", ordering="ring", frame="galactic").read(near=near),
    }


def assemble(nside: int, pixels: Ints, imaging: dict[str, Floats], galactic: dict[str, SkyMap]) -> Footprint:
    """All the templates, on the pixels where every one is finite, with a coverage of 1.

    `imaging` holds the pixel means of `AVERAGED`. Depths become asinh magnitudes, less R x E(B-V).
    """
    maps = imaging | {name: galactic[name].resampled(nside, pixels) for name in ("gaia_stars", "sdss_stars")}
    maps["loghi"] = log_hydrogen(galactic["hydrogen"], nside, pixels)
    for band in BANDS:
        magnitude = asinh_magnitude(maps[f"depth_{band}"], _SOFTENING[band])
        maps[f"depth_{band}"] = magnitude - EXTINCTION[band] * maps["ebv"]
    values = np.column_stack([maps[name] for name in ALL_TEMPLATES])
    whole = Footprint(nside, pixels, np.ones(len(pixels)), values, ALL_TEMPLATES)
    return whole.take(np.flatnonzero(np.isfinite(values).all(axis=1)))


def write_templates(path: Path, templates: Footprint, header: dict[str, object]) -> None:
    """Save templates as a partial-sky HEALPix file with one column each."""
    columns = dict(zip(templates.names, templates.templates.T, strict=True))
    write_map(path, templates.nside, templates.pixels, columns, header=header)


def read_templates(path: Path, names: Sequence[str] = ALL_TEMPLATES) -> Footprint:
    """Read what `write_templates` saved."""
    table = open_table(path)
    page = table.read(["PIXEL", *names])
    values = np.column_stack([page[name] for name in names])
    return Footprint(table.header["NSIDE"], page["PIXEL"], np.ones(len(values)), values, tuple(names))
