"""A small simulated survey with known systematics, to try the commands on."""

from pathlib import Path

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.maps import write_map
from evensky.io.tables import write_table
from evensky.libraries import hp
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.sky import SkyMap, pixel_centres
from evensky.sky.pixels import rotate
from evensky.theory.distances import Cosmology

SURVEY_FILE = "survey.toml"
_FILES = (SURVEY_FILE, "galaxies.fits", "randoms.fits", "coverage.fits", "templates.fits", "truth.fits")
_NSIDE = 64
_MOCKS = MockSettings(bias=1.6, cell=40.0, randoms_per_object=8.0, seed=2021)
_SURVEY_TEXT = f"""\
name = "Example survey"
simulated = true
nside = {_NSIDE}

[catalogue]
data = "galaxies.fits"
randoms = "randoms.fits"  # or: coverage = "coverage.fits"
redshift = [0.6, 1.0]

[templates]
stars = {{ file = "templates.fits", column = "STARS" }}
dust = {{ file = "templates.fits", column = "DUST" }}
seeing = {{ file = "templates.fits", column = "SEEING" }}
sky = {{ file = "templates.fits", column = "SKY" }}

[fit]
templates = ["stars", "dust", "seeing"]  # sky has no effect, and is held back as a check

[power]
nmesh = 64
ells = [0, 2]
kmax = 0.06

[mocks]
count = 60
cell = {_MOCKS.cell:g}
randoms_per_object = {_MOCKS.randoms_per_object:g}
"""


def write_example_survey(folder: StrPath, *, objects: int = 60_000, seed: int = 0) -> Path:
    """Write a survey file with its catalogue, randoms and maps, and return its path.

    The galaxies are lognormal, over 1,800 square degrees. `truth.fits` has the selection that thinned them.
    """
    folder = Path(folder)
    check_outputs(folder / name for name in _FILES)
    if taken := [name for name in _FILES if (folder / name).exists()]:
        raise InputError(f"{folder / taken[0]} exists and would be overwritten. Choose an empty folder.")
    pixels, coverage, templates = _sky()
    selection = _selection(templates)
    selection /= np.average(selection, weights=coverage)
    redshifts = RedshiftCounts(np.linspace(0.6, 1.0, 21), np.hanning(30)[6:26]).scaled(objects)
    mocks = LightconeMocks(SkyMap(_NSIDE, pixels, coverage), redshifts, _MOCKS, Cosmology())
    galaxies = mocks.catalogue(seed, SkyMap(_NSIDE, pixels, selection))
    header = {"SIMULATE": True}
    with atomic_files(folder, marker=SURVEY_FILE) as draft:
        for name, rows in (("galaxies.fits", galaxies), ("randoms.fits", mocks.randoms(seed, galaxies))):
            columns = {"ID": np.arange(len(rows)), "RA": rows.ra, "DEC": rows.dec, "Z": rows.redshift}
            write_table(draft / name, columns, header=header)
        write_map(draft / "coverage.fits", _NSIDE, pixels, {"COVERAGE": coverage}, header=header)
        write_map(draft / "templates.fits", _NSIDE, pixels, templates, header=header)
        write_map(draft / "truth.fits", _NSIDE, pixels, {"SELECTION": selection}, header=header)
        (draft / SURVEY_FILE).write_text(_SURVEY_TEXT, encoding="utf-8")
    return folder / SURVEY_FILE


def _sky() -> tuple[Ints, Floats, dict[str, Floats]]:
    """The footprint's pixels, their coverage, and the templates on them."""
    rng = np.random.default_rng(1)
    ra, dec = pixel_centres(_NSIDE, np.arange(hp.nside2npix(_NSIDE)))
    pixels = np.flatnonzero((ra > 125) & (ra < 190) & (dec > 10) & (dec < 42))
    ra, dec = ra[pixels], dec[pixels]
    directions = hp.ang2vec(ra, dec, lonlat=True)

    def clouds(wavenumber: float) -> Floats:
        waves = np.cos(directions @ rng.normal(0, wavenumber, (3, 40)) + rng.uniform(0, 2 * np.pi, 40))
        return waves.sum(axis=1) / np.sqrt(20)

    def stripes(width: float) -> Floats:
        return rng.normal(size=1000)[((dec + 0.1 * ra) / width).astype(int)]

    towards_plane = 1 / np.sin(np.radians(np.abs(rotate(ra, dec, "equatorial", "galactic")[1])))
    templates = {
        "STARS": 250 * towards_plane**1.6 * np.exp(0.05 * clouds(40)),
        "DUST": 0.018 * towards_plane * np.exp(0.35 * clouds(12)),
        "SEEING": 1.25 * np.exp(0.1 * stripes(2.5) + 0.05 * clouds(20)),
        "SKY": 7 + 0.8 * stripes(1.7) + 0.5 * clouds(6),
    }
    return pixels, (0.9 + 0.05 * clouds(30)).clip(0.5, 1), templates


def _selection(templates: dict[str, Floats]) -> Floats:
    """Stars mask galaxies, dust dims them, and only poor seeing loses them."""
    poor_seeing = np.logaddexp(0, (templates["SEEING"] - 1.3) / 0.05) * 0.05
    return np.exp(-templates["STARS"] / 4000 - 4 * templates["DUST"] - 0.8 * poor_seeing)
