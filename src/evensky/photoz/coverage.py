"""Whether an object resembles the training set (Kunsagi-Mate et al. 2022, section 3)."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.photoz.neighbours import NeighbourIndex
from evensky.photoz.photometry import Measurements


@dataclass(frozen=True)
class Neighbourhood:
    """What the training set holds near each object. An object that lacks a colour has NaN, and is outside."""

    distance: Floats
    """The mean distance to the neighbours, in standard deviations of the colours."""
    redshifts: Floats
    """The neighbours' spectroscopic redshifts, (object, neighbour)."""
    inside: Bools

    def __getitem__(self, rows: slice | np.ndarray) -> "Neighbourhood":
        return Neighbourhood(self.distance[rows], self.redshifts[rows], self.inside[rows])


@dataclass(frozen=True)
class TrainingCoverage:
    """The training rows that have every colour, and the limits within which an object is covered."""

    colours: Floats
    redshift: Floats
    neighbours: int
    max_distance: float = np.inf
    brightness: tuple[float, float] = (-99.0, 99.0)
    """The range of mean magnitudes."""

    @cached_property
    def _scaling(self) -> tuple[Floats, Floats]:
        return self.colours.mean(axis=0, dtype=np.float64), self.colours.std(axis=0, dtype=np.float64)

    @cached_property
    def _index(self) -> NeighbourIndex:
        return NeighbourIndex(self.standardised(self.colours))

    def standardised(self, colours: Floats) -> Floats:
        """Colours scaled so that the training set's have mean 0 and standard deviation 1."""
        mean, deviation = self._scaling
        return (colours - mean) / deviation

    def around(
        self, data: Measurements, *, members: bool = False, threads: int | None = None
    ) -> Neighbourhood:
        """The neighbourhood of each object. `members` of the training set are not their own neighbours."""
        complete = data.missing == 0
        distance = np.full(len(data), np.nan, np.float32)
        redshifts = np.full((len(data), self.neighbours), np.nan, np.float32)
        queries = self.standardised(data.colours[complete])
        distances, rows = self._index.nearest(queries, self.neighbours + members, threads=threads)
        distance[complete] = distances[:, int(members) :].mean(axis=1)
        redshifts[complete] = self.redshift[rows[:, int(members) :]]
        return Neighbourhood(distance, redshifts, self._inside(data, distance))

    def _inside(self, data: Measurements, distance: Floats) -> Bools:
        brightest, faintest = self.brightness
        return (
            (distance <= self.max_distance) & (data.brightness >= brightest) & (data.brightness <= faintest)
        )


def training_coverage(
    data: Measurements,
    redshift: Floats,
    *,
    neighbours: int = 20,
    percentile: float = 95.0,
    limit_brightness: bool = False,
    threads: int | None = None,
) -> tuple[TrainingCoverage, Neighbourhood]:
    """The coverage, cut at a percentile of the training rows' distances, and those rows' neighbourhood.

    An estimator that reads magnitudes also extrapolates beyond their range: `limit_brightness` flags that.
    """
    complete = data.missing == 0
    coverage = TrainingCoverage(data.colours[complete], redshift[complete].astype(np.float32), neighbours)
    near = coverage.around(data, members=True, threads=threads)
    coverage = replace(coverage, max_distance=float(np.nanpercentile(near.distance, percentile)))
    if limit_brightness:
        brightest, faintest = np.percentile(data.brightness[complete], [0.01, 99.99]).tolist()
        coverage = replace(coverage, brightness=(brightest, faintest))
    return coverage, replace(near, inside=coverage._inside(data, near.distance))
