"""Simulated stand-ins for WISE-PS1-STRM and DR16Q, so that every step can be tried offline."""

import numpy as np

from evensky.arrays import Floats
from evensky.io.atomic import StrPath, atomic_files
from evensky.io.maps import write_map
from evensky.io.tables import Page, write_table
from evensky.photoz.simulation import clustered_quasars, simulated_photometry
from evensky.sky import Objects, SkyMap, pixel_centres, uniform_points

_RA, _DEC = (150.0, 190.0), (10.0, 40.0)
_NSIDE = 128
_HEADER = {"SIMULATE": True}
_SURVEY = """\
# The simulated photometric quasars, in bins of redshift, for `evensky run`.
name = "Photometric quasars"
simulated = true
nside = 64

[catalogue]
data = "../redshifts.fits"
coverage = { file = "maps.fits", column = "COVERAGE" }
columns = { redshift = "Z_PHOT" }
cuts = { IN_COVERAGE = { values = [1] } }
redshift = [0.5, 1.5, 2.5]

[templates]
ebv = { file = "maps.fits", column = "EBV" }

[power]
enabled = false  # photometric errors erase most of the structure along the line of sight

[mocks]
count = 0  # jackknife errors, for speed
"""


def _reddening(ra: Floats, dec: Floats) -> Floats:
    return 0.04 * np.exp(0.7 * np.sin(ra / 3) * np.cos(dec / 4) + 0.4 * np.sin((ra + 2 * dec) / 7))


def _strip(quasars: Objects, rng: np.random.Generator) -> Page:
    """The quasars in WISE-PS1-STRM's columns. A few, and more under thick dust, are taken for stars."""
    count, reddening = len(quasars), _reddening(quasars.ra, quasars.dec)
    jitter = rng.normal(0, 0.1 / 3600, (2, count))
    mistaken = rng.random(count) < 3 * reddening
    return {
        "objID": 10**17 + np.arange(count),
        "raMean": quasars.ra + jitter[0],
        "decMean": quasars.dec + jitter[1],
        **simulated_photometry(np.asarray(quasars.redshift), rng, missing_share=0.003, reddening=reddening),
        "class": np.where(mistaken, "STAR", "QSO"),
        "prob_QSO": np.where(mistaken, 0.1, 0.9),
    }


def simulate_inputs(out: StrPath, *, quasars: int = 60_000, seed: int = 0) -> None:
    """Write strip.fits, spectra.fits (a third of the quasars), randoms.fits, maps.fits and survey.toml."""
    rng = np.random.default_rng(seed)
    ra, dec = pixel_centres(_NSIDE, np.arange(12 * _NSIDE**2))
    pixels = np.flatnonzero((ra > _RA[0] + 1) & (ra < _RA[1] - 1) & (dec > _DEC[0] + 1) & (dec < _DEC[1] - 1))
    coverage = SkyMap(_NSIDE, pixels, np.ones(len(pixels)))
    objects = clustered_quasars(quasars, _RA, _DEC, rng)
    objects = objects.take(np.isin(objects.pixels(_NSIDE), pixels))
    spectra = objects.take(slice(0, None, 3))
    randoms = uniform_points(coverage, 10 * len(spectra), rng)
    tables: dict[str, dict] = {
        "strip.fits": _strip(objects, rng),
        "spectra.fits": {"RA": spectra.ra, "DEC": spectra.dec, "Z": spectra.redshift},
        "randoms.fits": dict(zip(("RA", "DEC"), randoms, strict=True)),
    }
    with atomic_files(out, marker="survey.toml") as folder:
        for name, columns in tables.items():
            write_table(folder / name, columns, header=_HEADER)
        maps = {"COVERAGE": coverage.values, "EBV": _reddening(ra[pixels], dec[pixels])}
        write_map(folder / "maps.fits", _NSIDE, pixels, maps, header=_HEADER)
        (folder / "survey.toml").write_text(_SURVEY, "utf-8")
