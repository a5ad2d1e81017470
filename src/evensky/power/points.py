"""Catalogues as chunks of Cartesian points, read as often as needed in memory that does not grow."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, fields
from itertools import islice
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.power.workers import Result, blocks, in_threads
from evensky.reading_ahead import ahead
from evensky.sky import Objects
from evensky.theory.distances import Cosmology, cartesian

CHUNK = 2**16
_KEPT_CHUNKS = 8
_PROBES_PER_CHUNK = 256


@dataclass(frozen=True, eq=False)
class Points:
    """Objects at `positions` (object, 3) in Mpc/h from the observer.

    `weight` is the product of completeness and imaging weights. `fkp` is the FKP weight, or any other weight
    that data and randoms share as a function of position; it may be signed. `nbar` is in (h/Mpc)^3.
    """

    positions: Floats
    weight: Floats | None = None
    fkp: Floats | None = None
    nbar: Floats | None = None

    def __post_init__(self) -> None:
        for name, values in self.columns().items():
            wanted = (len(self), 3) if name == "positions" else (len(self),)
            if np.shape(values) != wanted:
                raise InputError(f"{name} has shape {np.shape(values)}. Give it the shape {wanted}.")
            object.__setattr__(self, name, np.asarray(values))

    def __len__(self) -> int:
        return len(self.positions)

    def columns(self) -> dict[str, Any]:
        """The arrays that were given, by name."""
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in arrays.items() if values is not None}

    def take(self, rows: Ints | slice) -> "Points":
        """The chosen points."""
        return Points(**{name: values[rows] for name, values in self.columns().items()})

    @property
    def completeness(self) -> Floats:
        """`weight`, or ones if there is none."""
        return np.ones(len(self)) if self.weight is None else self.weight

    @property
    def distance(self) -> Floats:
        """From the observer, in Mpc/h."""
        return np.sqrt(np.einsum("ij,ij->i", self.positions, self.positions))


Page = Objects | Points
Pages = Page | Iterable[Page]


def as_points(page: Page, cosmology: Cosmology) -> Points:
    """A page in double precision. The weight of `Objects` is their weight times their imaging weight."""
    if isinstance(page, Points):
        return Points(
            **{name: np.ascontiguousarray(values, float) for name, values in page.columns().items()}
        )
    if page.redshift is None:
        raise InputError("A power spectrum needs redshifts for both data and randoms. Add a redshift column.")
    positions = cartesian(page.ra, page.dec, page.redshift, cosmology)
    return Points(positions, page.weight * page.imaging_weight, page.fkp, page.nbar)


@dataclass(frozen=True, eq=False)
class _Summary:
    """What one chunk adds to a `Source`. `bounds` and `probes` hold x, y, z and the distance."""

    count: int
    weight: float
    columns: frozenset[str]
    bounds: Floats
    probes: Floats
    faults: Counter[str]


def _summarise(_: int, points: Points) -> _Summary:
    coordinates = [*points.positions.T, points.distance]
    bounds = np.array([[values.min(), values.max()] for values in coordinates]).T
    faults: Counter[str] = Counter()
    for name, values in points.columns().items():
        if not np.isfinite(bounds if name == "positions" else values).all():
            finite = np.isfinite(values).reshape(len(points), -1).all(axis=1)
            faults[f"NaN or infinite {name}"] = int((~finite).sum())
        elif name in ("weight", "nbar") and values.min() < 0:
            faults[f"a negative {name}"] = int((values < 0).sum())
    step = -(-len(points) // _PROBES_PER_CHUNK)
    probes = np.stack([values[::step] for values in coordinates], axis=1)
    return _Summary(
        len(points), points.completeness.sum(), frozenset(points.columns()), bounds, probes, faults
    )


class Source:
    """A catalogue that has been read once, checked, counted and bounded. `name` is for messages."""

    def __init__(self, catalogue: Pages, name: str, cosmology: Cosmology, threads: int) -> None:
        if isinstance(catalogue, Iterator):
            raise InputError(f"The {name} are read more than once. Give a list, not an iterator, of pages.")
        self.name, self.cosmology, self.threads = name, cosmology, threads
        self._pages = [catalogue] if isinstance(catalogue, Page) else catalogue
        chunks = self._chunks()
        first = list(islice(chunks, _KEPT_CHUNKS + 1))
        if len(first) <= _KEPT_CHUNKS:
            self._pages = in_threads(self._points, first, threads)
        del first, chunks
        parts = [part for batch in self.map(_summarise, _KEPT_CHUNKS * threads) for part in batch]
        self.count = sum(part.count for part in parts)
        self.weight = float(sum(part.weight for part in parts))
        self._check(parts)
        self.columns = parts[0].columns
        self.low = np.min([part.bounds[0] for part in parts], axis=0)
        self.high = np.max([part.bounds[1] for part in parts], axis=0)
        self._probes = np.concatenate([part.probes for part in parts])

    def _check(self, parts: list[_Summary]) -> None:
        if faults := sum((part.faults for part in parts), Counter[str]()):
            found = "; ".join(f"{fault} in {count:,} rows" for fault, count in faults.items())
            raise InputError(f"The {self.name} have {found}. Correct or remove those rows.")
        if not self.weight > 0:
            raise InputError(f"The {self.name} have no rows of positive weight. Check the cuts and weights.")
        if len({part.columns for part in parts}) > 1:
            raise InputError(f"The pages of the {self.name} have different columns. Give them all the same.")

    def _points(self, chunk: Page) -> Points:
        try:
            return as_points(chunk, self.cosmology)
        except InputError as error:
            raise InputError(f"The {self.name}: {error}") from None

    def _chunks(self) -> Iterator[Page]:
        # Pages in memory are ready, and others are read meanwhile if there is a thread to spare.
        waiting = self.threads > 1 and not isinstance(self._pages, list)
        for page in ahead(self._pages) if waiting else self._pages:
            for rows in blocks(len(page), CHUNK):
                yield page.take(rows)

    def map(self, task: Callable[[int, Points], Result], batch: int) -> Iterator[list[Result]]:
        """task(place in the batch, points) for every chunk, in order, in lists of `batch`."""
        chunks = self._chunks()
        while some := list(enumerate(islice(chunks, batch))):
            yield in_threads(lambda job: task(job[0], self._points(job[1])), some, self.threads)

    def sample(self, size: int) -> Points:
        """About `size` of the points, or all of them, drawn with a fixed seed."""
        rng = np.random.default_rng(0)
        drawn = (
            chunk.take(np.flatnonzero(rng.random(len(chunk)) < size / self.count)) for chunk in self._chunks()
        )
        parts = [self._points(chunk).columns() for chunk in drawn]
        return Points(**{name: np.concatenate([part[name] for part in parts]) for name in parts[0]})

    def require_within(self, other: "Source") -> None:
        """Refuse a catalogue of which far more lies beyond the other's bounds than chance allows."""
        outside = ((self._probes < other.low) | (self._probes > other.high)).any(axis=1).mean()
        if outside > 0.05 + 30 / other.count + 3 / len(self._probes):
            raise InputError(
                f"About {outside:.0%} of the {self.name} lie outside the volume of the {other.name}; their "
                f"distances run from {self.low[3]:,.0f} to {self.high[3]:,.0f} Mpc/h against "
                f"{other.low[3]:,.0f} to {other.high[3]:,.0f}. Give both the same sky and redshift range."
            )


Catalogue = Pages | Source
"""One page, or something that yields the same pages each time it is iterated."""


def as_source(catalogue: Catalogue, name: str, cosmology: Cosmology, threads: int) -> Source:
    """The catalogue after its first reading, which a `Source` has had already."""
    return catalogue if isinstance(catalogue, Source) else Source(catalogue, name, cosmology, threads)
