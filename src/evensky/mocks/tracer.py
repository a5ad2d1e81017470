"""How many objects there are at each redshift, and how strongly they cluster."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.mocks.settings import MockSettings
from evensky.theory.distances import Cosmology, comoving_distance, redshift_at
from evensky.theory.linear import LinearPower, linear_power
from evensky.theory.model import quasar_bias

MAX_MOCK_REDSHIFT = 20.0


@dataclass(frozen=True, eq=False)
class RedshiftCounts:
    """The mean number of objects in the whole footprint between `edges`. Density is even within a bin."""

    edges: Floats
    counts: Floats

    def __post_init__(self) -> None:
        edges, counts = np.asarray(self.edges, dtype=np.float64), np.asarray(self.counts, dtype=np.float64)
        if edges.shape != (counts.size + 1,) or not (np.diff(edges) > 0).all():
            raise InputError("n(z) needs increasing redshift edges, one more than it has bins.")
        if not (np.isfinite(counts).all() and (counts >= 0).all() and counts.any()):
            raise InputError("n(z) must be finite, nowhere negative and somewhere positive.")
        used = np.flatnonzero(counts)
        edges, counts = edges[used[0] : used[-1] + 2], counts[used[0] : used[-1] + 1]
        if edges[0] < 0 or edges[-1] > MAX_MOCK_REDSHIFT:
            raise InputError(
                f"n(z) runs from {edges[0]:g} to {edges[-1]:g}, and mocks need redshifts from 0 to "
                f"{MAX_MOCK_REDSHIFT:g}. Give a redshift range."
            )
        object.__setattr__(self, "edges", edges)
        object.__setattr__(self, "counts", counts)

    @staticmethod
    def of(redshift: Floats, weight: Floats | None = None, *, bins: int = 28) -> "RedshiftCounts":
        """The histogram of a catalogue over its own range, scaled to its number of objects."""
        if len(redshift) < 2 or not np.isfinite(redshift).all() or np.ptp(redshift) == 0:
            raise InputError("n(z) needs finite redshifts that are not all the same.")
        counts, edges = np.histogram(redshift, bins, weights=weight)
        return RedshiftCounts(edges, counts).scaled(len(redshift))

    @property
    def total(self) -> float:
        return float(self.counts.sum())

    def scaled(self, total: float) -> "RedshiftCounts":
        """The same shape with `total` objects."""
        return RedshiftCounts(self.edges, self.counts * total / self.total)

    def between(self, low: float, high: float, cosmology: Cosmology) -> "RedshiftCounts":
        """The part that lies between two redshifts."""
        edges = np.unique(np.clip(self.edges, low, high))
        if not (low < min(high, self.edges[-1]) and high > self.edges[0]):
            raise InputError(f"n(z) has no objects between {low:g} and {high:g}. Check the redshift range.")
        cubes, own = (comoving_distance(values, cosmology) ** 3 for values in (edges, self.edges))
        return RedshiftCounts(edges, np.diff(np.interp(cubes, own, np.append(0, np.cumsum(self.counts)))))

    def draw(self, size: int, cosmology: Cosmology, rng: np.random.Generator) -> Floats:
        """Independent redshifts."""
        cumulative = np.concatenate([[0.0], np.cumsum(self.counts)]) / self.total
        cubes = np.interp(rng.random(size), cumulative, comoving_distance(self.edges, cosmology) ** 3)
        return redshift_at(np.cbrt(cubes), cosmology)


def bias_at(redshift: ArrayLike, settings: MockSettings) -> Floats:
    """b(z). A table of biases is held constant beyond its ends."""
    redshift = np.asarray(redshift, dtype=np.float64)
    if settings.bias is None:
        return quasar_bias(redshift)
    if isinstance(settings.bias, tuple):
        return np.interp(redshift, *np.transpose(settings.bias))
    return np.full(redshift.shape, settings.bias)


def linear_spectrum(settings: MockSettings, cosmology: Cosmology) -> LinearPower:
    """The linear spectrum that the settings describe."""
    return linear_power(cosmology, settings.omega_b, settings.n_s, settings.sigma8)
