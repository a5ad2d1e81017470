"""Simulated surveys of any size, in the form of DESI's clustering catalogues and maps."""

from dataclasses import dataclass

import healpy as hp
import numpy as np

from evensky.io.tables import table_writer, write_table
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.power import fkp_weights
from evensky.sky import SkyMap, pixel_centres, uniform_points
from evensky.theory.distances import Cosmology

TEMPLATES = ("EBV", "STARDENS", "PSFDEPTH_G", "PSFSIZE_G", "PSFSIZE_R")
PAGE = 2**21


@dataclass(frozen=True)
class Size:
    objects: int
    randoms: int
    files: int
    nside: int
    square_degrees: float
    settings: str = ""


SIZES = {
    "small": Size(20_000, 400_000, 2, 64, 1000, "[power]\nnmesh = 64\n[mocks]\ncell = 40\n"),
    "paper": Size(200_000, 11_000_000, 2, 512, 3000),
    "tenfold": Size(2_000_000, 110_000_000, 18, 1024, 7500),
}


def columns(ra, dec, redshift, nbar, rng):
    imaging = rng.normal(1, 0.01, len(ra))
    table = {"RA": ra, "DEC": dec, "Z": redshift, "PHOTSYS": np.where(dec > 32.375, "N", "S")}
    floats = {"WEIGHT": imaging, "WEIGHT_SYS": imaging, "WEIGHT_FKP": fkp_weights(nbar), "NX": nbar}
    return table | {name: values.astype("f4") for name, values in floats.items()}


def write_survey(folder, size, seed=8):
    """Write the files, unless they are there, and return the survey file's path."""
    path = folder / "survey.toml"
    if path.exists():
        return path
    rng, nside = np.random.default_rng(seed), size.nside
    degree = min(nside, 128)
    maps = {}
    for name in TEMPLATES:
        modes = rng.normal(size=(2, hp.Alm.getsize(degree))).T @ [1, 1j]
        smooth = hp.alm2map(hp.almxfl(modes, 1 / (5 + np.arange(degree + 1))), nside)
        maps[name] = (smooth / smooth.std() + 0.3 * rng.normal(size=len(smooth))).astype("f4")
    write_table(folder / "maps.fits", {name: hp.reorder(values, r2n=True) for name, values in maps.items()})
    ra, dec = pixel_centres(nside, np.arange(12 * nside**2))
    width = size.square_degrees / np.degrees(np.ptp(np.sin(np.radians([10, 55]))))
    pixels = np.flatnonzero((abs(ra - 180) < width / 2) & (dec > 10) & (dec < 55))
    coverage = SkyMap(nside, pixels, np.ones(len(pixels)))
    response = -0.04 * maps["EBV"] - 0.02 * maps["STARDENS"] + 0.04 * np.tanh(maps["PSFDEPTH_G"])
    counts = RedshiftCounts(np.linspace(0.8, 2.1, 27), np.hanning(46)[10:36]).scaled(size.objects)
    mocks = LightconeMocks(coverage, counts, MockSettings(bias=2.2, seed=seed), Cosmology())
    data = mocks.catalogue(0, SkyMap(nside, pixels, np.exp(response[pixels])), threads=2)
    header = {"SIMULATE": True, "EXTNAME": "LSS"}
    table = columns(data.ra, data.dec, data.redshift, data.nbar, rng)
    write_table(folder / "QSO_NGC_clustering.dat.fits", table, header=header)
    for number in range(size.files):
        with table_writer(folder / f"QSO_NGC_{number}_clustering.ran.fits", header=header) as writer:
            for start in range(0, rows := size.randoms // size.files, PAGE):
                donors = rng.integers(len(data), size=min(PAGE, rows - start))
                angles = uniform_points(coverage, len(donors), rng)
                writer.write(columns(*angles, data.redshift[donors], data.nbar[donors], rng))
    keys = 'file = "maps.fits", ordering = "nested", frame = "equatorial"'
    path.write_text(
        f'nside = {nside}\n[catalogue]\ndata = "QSO_NGC_clustering.dat.fits"\n'
        'randoms = "QSO_NGC_*_clustering.ran.fits"\nredshift = [0.8, 2.1]\n[templates]\n'
        + "".join(f'{name.lower()} = {{ {keys}, column = "{name}" }}\n' for name in TEMPLATES)
        + size.settings
    )
    return path
