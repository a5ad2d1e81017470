"""What light-cone and angular mocks share: seeds, contaminated twins and randoms."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum
from functools import cached_property

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.mocks.settings import MockSettings
from evensky.resources import require_memory
from evensky.sky import Objects, SkyMap, uniform_points

Sampler = Callable[[float, np.random.Generator], Objects]
"""Draws a Poisson sample of one density field, with the given multiple of the survey's mean count."""

BYTES_PER_OBJECT = 200
_PAGE = 2**22


class _Stream(IntEnum):
    FIELD, OBJECTS, CONTAMINATION, OWN_RANDOMS, SHARED_RANDOMS, RANDOM_REDSHIFTS = range(6)


class MockGenerator(ABC):
    """Set up once, then asked for any mock by number. A mock depends on its number and the settings alone."""

    def __init__(self, coverage: SkyMap, total: float, settings: MockSettings) -> None:
        if coverage.frame != "equatorial":
            raise InputError(f"Mocks need an equatorial coverage map, not a {coverage.frame} one.")
        observed = coverage.values > 0
        if not (observed.any() and (coverage.values >= 0).all() and np.isfinite(coverage.values).all()):
            raise InputError("A coverage map must be finite, nowhere negative and somewhere positive.")
        if not total >= 1:
            raise InputError(f"A mock needs at least one object, not {total:g}.")
        require_memory(BYTES_PER_OBJECT * total, f"A mock of {total:,.0f} objects", "Ask for fewer objects.")
        self.coverage = SkyMap(coverage.nside, coverage.pixels[observed], coverage.values[observed])
        self.total, self.settings = total, settings

    @abstractmethod
    def _sampler(self, rng: np.random.Generator, threads: int) -> Sampler:
        """Draw a density field."""

    def catalogue(self, number: int, selection: SkyMap | None = None, *, threads: int = 1) -> Objects:
        """The null mock, or with a `selection` its contaminated twin."""
        return self.pair(number, selection, threads=threads)[1]

    def pair(self, number: int, selection: SkyMap | None, *, threads: int = 1) -> tuple[Objects, Objects]:
        """The null mock, and the same density field times `selection`, which is 1 where it has no value.

        The two share every object that they can: the twin loses some where the selection is below 1, and
        gains new ones where it is above. The null mock is the same whatever the selection.
        """
        sample = self._sampler(self._rng(_Stream.FIELD, number), threads)
        null = sample(1.0, self._rng(_Stream.OBJECTS, number))
        if selection is None:
            return null, null
        rng = self._rng(_Stream.CONTAMINATION, number)
        parts = [null.take(rng.random(len(null)) < selection.at(null.ra, null.dec, fill=1.0))]
        excess = float(selection.values.max()) - 1
        # In rounds, so that one extreme pixel costs time but not memory.
        rounds = max(int(np.ceil(excess)), 0)
        for _ in range(rounds):
            extra = sample(excess / rounds, rng)
            wanted = selection.at(extra.ra, extra.dec, fill=1.0) - 1
            parts.append(extra.take(excess * rng.random(len(extra)) < wanted))
        return null, Objects.concatenate(parts)

    def randoms(self, number: int, data: Objects) -> Objects:
        """Randoms for the mock `data`. They follow the coverage, and never the contamination.

        Shared randoms have the same angles for every mock, and the same redshifts too unless shuffled.
        """
        points = Objects.concatenate(Objects(**page) for page in self.random_pages(number))
        if not self.settings.shuffle or data.redshift is None or data.nbar is None:
            return points
        if len(data) == 0:
            raise InputError(
                f"Mock {number} is empty, so its randoms have no redshifts. Ask for more objects."
            )
        donors = self._rng(_Stream.RANDOM_REDSHIFTS, number).integers(len(data), size=len(points))
        return replace(points, redshift=data.redshift[donors], nbar=data.nbar[donors])

    def random_pages(self, number: int) -> list[dict[str, Floats]]:
        """The same randoms before any shuffling, as pages of the columns of `Objects` that they have."""
        own = self.settings.randoms == "own"
        return self._pages(self._rng(_Stream.OWN_RANDOMS, number)) if own else self._shared_pages

    def _pages(self, rng: np.random.Generator) -> list[dict[str, Floats]]:
        size = max(round(self.settings.randoms_per_object * self.total), 1)
        require_memory(80 * size, f"A set of {size:,} randoms", "Lower `randoms_per_object`.")
        return [self._points(min(_PAGE, size - start), rng) for start in range(0, size, _PAGE)]

    def _points(self, size: int, rng: np.random.Generator) -> dict[str, Floats]:
        return dict(zip(("ra", "dec"), uniform_points(self.coverage, size, rng), strict=True))

    @cached_property
    def _shared_pages(self) -> list[dict[str, Floats]]:
        return self._pages(self._rng(_Stream.SHARED_RANDOMS, 0))

    def _rng(self, stream: _Stream, number: int) -> np.random.Generator:
        if number < 0:
            raise InputError(f"Mocks are numbered from 0 upwards, so there is no mock {number}.")
        return np.random.default_rng(np.random.SeedSequence(self.settings.seed, spawn_key=(stream, number)))
