"""One simulated cap in memory: its footprint, its true templates and its true selection function."""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.libraries import hp
from evensky.replication.config import Pixels, Simulation
from evensky.replication.inputs import CAPS, Cap
from evensky.replication.inputs.templates import AVERAGED, assemble
from evensky.replication.simulator.galaxy import galactic_maps
from evensky.replication.simulator.imaging import Imaging, draw_imaging
from evensky.sky import Footprint, SkyMap, pixel_area, pixel_centres
from evensky.sky.pixels import children

# The point towards which a smaller footprint shrinks, then boxes of RA and Dec that resemble eBOSS's.
_OUTLINES = {
    "NGC": ((112, 40), [(110, 260, 36, 60), (125, 170, 23, 36)]),
    "SGC": ((-25, 12), [(-43, 45, -5, 5), (-32, 4, 5, 35)]),
}
_ENLARGEMENT = 1.1  # Makes up for vetoes and incompleteness, so that the effective areas are eBOSS's.
_SECTOR_NSIDE = 32
_CONTAMINATION_RMS = 0.06


@dataclass(frozen=True, eq=False)
class SimulatedCap:
    """`footprint` has the 18 true templates and coverage = `unvetoed` x `completeness`. The rest are per row.

    `success` is the share of spectra that give a redshift, and `selection` has a mean of 1.
    """

    footprint: Footprint
    unvetoed: Floats
    completeness: Floats
    success: Floats
    selection: Floats

    @property
    def area(self) -> float:
        """The effective area in square degrees."""
        return float(self.footprint.coverage.sum() * pixel_area(self.footprint.nside))

    def sky_map(self, values: Floats) -> SkyMap:
        return SkyMap(self.footprint.nside, self.footprint.pixels, values)


def stream(simulation: Simulation, *purpose: int) -> np.random.Generator:
    """Random numbers that depend on the seed and the purpose alone."""
    return np.random.default_rng([simulation.seed, *purpose])


@lru_cache(maxsize=1)
def simulated_sky(simulation: Simulation, pixels: Pixels) -> tuple[dict[str, SkyMap], Imaging]:
    """The Galaxy's maps and the imaging runs, which the caps share."""
    galactic = galactic_maps(pixels.nside, pixels.coarse_nside, stream(simulation, 1))
    return galactic, draw_imaging(galactic["ebv"], stream(simulation, 2))


def simulated_cap(simulation: Simulation, pixels: Pixels, cap: Cap) -> SimulatedCap:
    """The cap at `pixels.nside`, with no file read or written."""
    galactic, imaging = simulated_sky(simulation, pixels)
    rng, sector_nside = stream(simulation, 3, CAPS.index(cap)), min(_SECTOR_NSIDE, pixels.nside)
    sectors = _sectors(cap, _ENLARGEMENT * simulation.area, sector_nside)
    inside = np.sort(children(sector_nside, sectors, pixels.nside), axis=None)
    templates = assemble(pixels.nside, inside, _true_means(imaging, pixels.nside, inside), galactic)

    def by_sector(values: Floats) -> Floats:
        return SkyMap(sector_nside, sectors, values).resampled(pixels.nside, templates.pixels)

    completeness = by_sector(1 - 0.45 * rng.beta(0.5, 9, len(sectors)))
    success = by_sector(1 - 0.08 * rng.beta(2, 5, len(sectors)))
    # Bright stars and bad fields take a little of most pixels and most of a few.
    unvetoed = 1 - 0.98 * rng.beta(0.3, 6, len(templates.pixels))
    footprint = replace(templates, coverage=unvetoed * completeness)
    return SimulatedCap(footprint, unvetoed, completeness, success, _selection(footprint, simulation))


def _sectors(cap: Cap, area: float, nside: int) -> Ints:
    (anchor_ra, anchor_dec), boxes = _OUTLINES[cap]
    ra, dec = pixel_centres(nside, np.arange(hp.nside2npix(nside)))
    ra = anchor_ra + ((ra - anchor_ra + 180) % 360 - 180) / np.sqrt(area)
    dec = anchor_dec + (dec - anchor_dec) / np.sqrt(area)
    inside = [
        (ra > west) & (ra < east) & (dec > south) & (dec <= north) for west, east, south, north in boxes
    ]
    return np.flatnonzero(np.any(inside, axis=0))


def _true_means(imaging: Imaging, nside: int, pixels: Ints) -> dict[str, Floats]:
    """Pixel means from a grid that is finer than the camera's columns."""
    fine = max(2 * nside, 1024)
    columns = imaging.at(*pixel_centres(fine, children(nside, pixels, fine).ravel()))
    means = {
        name: values.reshape(len(pixels), (fine // nside) ** 2, -1).mean(axis=1, dtype=np.float64)
        for name, values in columns.items()
    }
    return {name: means[str(how.average)][:, how.element or 0] for name, how in AVERAGED.items()}


def _selection(footprint: Footprint, simulation: Simulation) -> Floats:
    """A response that no line follows: it saturates with depth, and falls ever faster with dust and stars."""
    values = footprint.with_templates(["depth_g", "ebv", "gaia_stars", "sky_i", "psf_i"]).templates
    depth, dust, stars, sky, seeing = 2 * np.tanh((values - values.mean(axis=0)) / values.std(axis=0) / 2).T
    response = depth - 0.55 * depth**2 - 0.4 * dust - 0.45 * dust**2 - 0.6 * np.logaddexp(0, 2 * stars)
    response += 0.4 * depth * sky - 0.3 * seeing
    selection = np.exp(simulation.contamination * _CONTAMINATION_RMS * response / response.std())
    return selection / np.average(selection, weights=footprint.coverage)
