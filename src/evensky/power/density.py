"""The mean density n(z) and FKP weights of a catalogue that comes without them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.points import Catalogue, Points, Source, as_source
from evensky.power.settings import DEFAULT_FKP_POWER, PowerSettings
from evensky.resources import thread_count
from evensky.theory.distances import Cosmology, comoving_distance, redshift_at

_SAMPLE = 200_000
_AREA_PAIRS = 200_000
_SQUARE_DEGREE = np.radians(1) ** 2


@dataclass(frozen=True, eq=False)
class RadialDensity:
    """`nbar` in (h/Mpc)^3 at `distances` in Mpc/h, over `area` square degrees."""

    distances: Floats
    nbar: Floats
    area: float
    cosmology: Cosmology

    @property
    def redshifts(self) -> Floats:
        return redshift_at(self.distances, self.cosmology)

    def at_distance(self, distance: ArrayLike) -> Floats:
        """Linear between the tabulated distances and constant beyond them."""
        return np.interp(np.asarray(distance, dtype=float), self.distances, self.nbar)

    def at(self, redshift: ArrayLike) -> Floats:
        """n(z) in (h/Mpc)^3."""
        return self.at_distance(comoving_distance(redshift, self.cosmology))

    def scaled(self, factor: float) -> "RadialDensity":
        """The density of `factor` times as many objects."""
        return RadialDensity(self.distances, factor * self.nbar, self.area, self.cosmology)


def fkp_weights(nbar: Floats, power: float = DEFAULT_FKP_POWER) -> Floats:
    """1 / (1 + nbar P0), with nbar in (h/Mpc)^3 and P0 in (Mpc/h)^3."""
    return 1 / (1 + nbar * power)


def effective_area(randoms: Points) -> float:
    """(integral of n)^2 / (integral of n^2) over the sky, in square degrees, from close pairs of randoms.

    It is the plain area for even coverage, and needs no choice of pixel. Edges, and holes smaller than the
    gaps between the points, add a little to it.
    """
    from scipy.spatial import KDTree

    distance = randoms.distance
    weight = randoms.completeness[distance > 0]
    tree = KDTree(randoms.positions[distance > 0] / distance[distance > 0, None], balanced_tree=False)
    # Randoms may repeat a direction with another redshift. Such pairs say nothing about the area.
    repeats = np.median(tree.query(tree.data[:1000], k=2)[0][:, 1]) < 1e-9
    neighbours = int(np.clip(2 * _AREA_PAIRS // len(weight), 2, 8)) * (20 if repeats else 1)
    chord = np.median(tree.query(tree.data[:: len(weight) // 1000 + 1], k=neighbours + 1)[0][:, -1])
    same, near = tree.count_neighbors(tree, [1e-9, np.clip(chord, 1e-9, 2)], weights=weight)
    if not np.isfinite(chord) or not near > same:
        raise InputError(
            "The randoms are too few to measure the survey's area. Give the area, or more randoms."
        )
    area = np.pi * chord**2 * (weight.sum() ** 2 - same) / (near - same)
    return float(min(area, 4 * np.pi) / _SQUARE_DEGREE)


def density_of(randoms: Source, area: float | None) -> RadialDensity:
    """The randoms' own weighted density, in shells of equal depth."""
    sample = randoms.sample(_SAMPLE)
    if not randoms.high[3] > randoms.low[3] * (1 + 1e-9):
        raise InputError("All the randoms have one redshift, so they fill no volume. Check their redshifts.")
    area = area or effective_area(sample)
    edges = np.linspace(randoms.low[3], randoms.high[3], int(len(sample) ** (1 / 3)) + 2)
    weight = np.histogram(sample.distance, edges, weights=sample.completeness)[0]
    volumes = np.diff(edges**3) / 3 * area * _SQUARE_DEGREE
    nbar = randoms.weight * weight / weight.sum() / volumes
    return RadialDensity((edges[1:] + edges[:-1]) / 2, nbar, area, randoms.cosmology)


def estimate_density(
    data: Catalogue, randoms: Catalogue, settings: PowerSettings | None = None, *, threads: int | None = None
) -> RadialDensity:
    """n(z): the randoms' distribution in distance over their area, scaled to the data's summed weight."""
    settings, threads = settings or PowerSettings(), thread_count(threads)
    source = as_source(randoms, "randoms", settings.cosmology, threads)
    total = as_source(data, "data", settings.cosmology, threads).weight
    return density_of(source, settings.area).scaled(total / source.weight)
