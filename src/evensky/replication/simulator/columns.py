"""Simulated catalogues and maps in the columns, and with the oddities, of the public files."""

from collections.abc import Iterator

import numpy as np

from evensky.arrays import Floats
from evensky.io.tables import PAGE_ROWS, Page
from evensky.libraries import hp
from evensky.replication.inputs import Sample
from evensky.replication.inputs.templates import with_neighbours
from evensky.replication.simulator.imaging import Imaging
from evensky.replication.simulator.survey import SimulatedCap
from evensky.selection.weights import random_donors
from evensky.sky import Objects, SkyMap, pixel_centres, uniform_points

CLUSTERING = ("RA", "DEC", "Z", "WEIGHT_FKP", "WEIGHT_SYSTOT", "WEIGHT_CP", "WEIGHT_NOZ", "NZ")
COMPLETE = ("RA", "DEC", "Z", "NZ")
_UNIMAGED = 0.003
_OTHER_TARGETS = 0.45


def object_columns(objects: Objects) -> Page:
    """RA, DEC, Z and NZ, and WEIGHT_FKP if there is one."""
    columns = {"RA": objects.ra, "DEC": objects.dec, "Z": objects.redshift}
    columns |= {"WEIGHT_FKP": objects.fkp, "NZ": objects.nbar}
    return {name: values for name, values in columns.items() if values is not None}


def sample_columns(sample: Sample) -> tuple[Page, Page]:
    """Every column of the quasars and of the randoms, for a sample that `reweighted` returned."""
    data = object_columns(sample.data) | {"WEIGHT_SYSTOT": sample.data.imaging_weight} | sample.data_columns
    donors = random_donors(len(sample.data), len(sample.randoms))
    randoms = object_columns(sample.randoms) | sample.random_columns
    randoms |= {name: data[name][donors] for name in ("WEIGHT_CP", "WEIGHT_NOZ", "WEIGHT_SYSTOT")}
    randoms["WEIGHT_SYSTOT"] *= sample.completeness
    return data, randoms


def single_precision(columns: Page, names: tuple[str, ...]) -> Page:
    return {name: columns[name].astype(np.float32) for name in names}


def target_columns(quasars: Objects, columns: Page, imaging: Imaging, rng: np.random.Generator) -> Page:
    """The file of all targets: the quasars, and stars, failures and poor sectors for the cuts to remove."""
    count = len(quasars)
    rows = np.append(np.arange(count), rng.integers(count, size=round(_OTHER_TARGETS * count)))
    table = {name: values[rows] for name, values in (object_columns(quasars) | columns).items()}
    others = len(rows) - count
    table["DEC"][count:] += rng.normal(0, 0.02, others)
    table["QSO_ID"][count:] = -1
    table["IMATCH"][count:] = rng.choice([0, 1, 3, 4, 7], others)
    table["Z"][table["IMATCH"] == 0] = np.nan
    table["COMP_BOSS"][count:][table["IMATCH"][count:] == 1] = 0.3
    seen = imaging.at(table["RA"], table["DEC"])
    extinction = seen["EB_MINUS_V"][:, None] * np.array([4.239, 3.303, 2.285, 1.698, 1.263], np.float32)
    kept = ("RA", "DEC", "QSO_ID", "IMATCH", "Z", "sector_SSR", "WEIGHT_CP", "COMP_BOSS")
    return {"RUN": seen["RUN"], "CAMCOL": seen["CAMCOL"], "EXTINCTION": extinction} | {
        n: table[n] for n in kept
    }


def imaging_pages(
    sky: SimulatedCap, imaging: Imaging, each: float, rng: np.random.Generator
) -> Iterator[Page]:
    """BOSS's randoms, `each` to a pixel. They reach beyond the cap, miss a little of it, and have no RUN."""
    nside = sky.footprint.nside
    pixels = with_neighbours(nside, sky.footprint.pixels)
    pixels = pixels[rng.random(len(pixels)) > _UNIMAGED]
    coverage, total = SkyMap(nside, pixels, np.ones(len(pixels))), round(each * len(pixels))
    for start in range(0, total, PAGE_ROWS):
        ra, dec = uniform_points(coverage, min(PAGE_ROWS, total - start), rng)
        page = {"RA": ra, "DEC": dec, "Z": rng.uniform(0.43, 0.7, len(ra)).astype(np.float32)}
        page["WEIGHT_FKP"] = np.full(len(ra), 0.3, np.float32)
        yield page | {name: v for name, v in imaging.at(ra, dec).items() if name not in ("RUN", "CAMCOL")}


def nested(sky_map: SkyMap) -> Floats:
    return hp.reorder(sky_map.full_sky(), r2n=True)


def gaia_columns(stars: SkyMap) -> Page:
    """NESTED, which its header does not say."""
    return {"HPXPIXEL": stars.pixels.astype(np.int32), "STARDENS": nested(stars).astype(np.float32)}


def hydrogen_columns(hydrogen: SkyMap) -> Page:
    """RING and Galactic, with the map in the last column."""
    longitude, latitude = pixel_centres(hydrogen.nside, hydrogen.pixels)
    return {"HPXINDEX": hydrogen.pixels, "GLON": longitude, "GLAT": latitude, "NHI": hydrogen.values}
