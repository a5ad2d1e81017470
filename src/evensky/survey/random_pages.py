"""The randoms that go with newly weighted objects, a page at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.selection.weights import random_weights
from evensky.sky import Objects, SkyMap, uniform_points

RandomPages = Callable[[], Iterable[tuple[Objects, Ints]]]
"""Gives the same pages on every call: randoms, and the number of each one's region."""

_PAGE = 2**19
_POINTS_STREAM, _DONORS_STREAM = range(2)


def drawn_points(maps: Sequence[SkyMap], sizes: Sequence[int], seed: int) -> Iterator[tuple[Objects, Ints]]:
    """Pages of points without redshifts inside each region's coverage map."""
    rng = np.random.default_rng([_POINTS_STREAM, seed])
    for region, (coverage, size) in enumerate(zip(maps, sizes, strict=True)):
        for start in range(0, size, _PAGE):
            points = Objects(*uniform_points(coverage, min(_PAGE, size - start), rng))
            yield points, np.full(len(points), region, dtype=np.int16)


class WeightedRandoms:
    """Randoms that follow `objects` under the imaging `weight`, in redshift and between regions.

    The angular selection never reaches them. Iterating yields pages for the power spectrum, in which
    randoms that had no redshift have copied one, with its weight and n(z), from an object of their region.
    """

    def __init__(
        self,
        pages: RandomPages,
        objects: Objects,
        regions: Ints,
        weight: Floats,
        *,
        breaks: tuple[float, ...],
        seed: tuple[int, ...],
    ) -> None:
        self._pages, self._objects, self._seed = pages, objects, seed
        self._members = [np.flatnonzero(regions == region) for region in range(regions.max() + 1)]
        old, new = objects.weight * objects.imaging_weight, objects.weight * weight
        totals = np.bincount(regions, new)
        self._relative = new / (totals / np.bincount(regions))[regions]
        self._by_redshift = [
            random_weights(objects.redshift[rows], old[rows], new[rows], breaks=breaks)
            for rows in self._members
            if objects.redshift is not None
        ]
        self._scales = np.ones(len(totals))
        if len(totals) > 1:
            sums = np.sum([self._sums(page, numbers) for page, numbers in pages()], axis=0)
            self._scales = totals / totals.sum() * sums.sum() / sums

    def imaging_weight(self, page: Objects, regions: Ints) -> Floats:
        """What takes the place of the randoms' own imaging weight."""
        weight = page.imaging_weight * self._scales[regions]
        if page.redshift is not None:
            for region, factor in enumerate(self._by_redshift):
                rows = self._rows(regions, region)
                weight[rows] *= factor.at(page.redshift[rows])
        return weight

    def __iter__(self) -> Iterator[Objects]:
        rng = np.random.default_rng([_DONORS_STREAM, *self._seed])
        for page, regions in self._pages():
            weight = self.imaging_weight(page, regions)
            if page.redshift is not None:
                yield replace(page, imaging_weight=weight)
                continue
            donors = np.empty(len(page), dtype=np.intp)
            for region, members in enumerate(self._members):
                rows = self._rows(regions, region)
                donors[rows] = rng.choice(members, len(regions[rows]))
            columns = {name: getattr(self._objects, name) for name in ("redshift", "fkp", "nbar")}
            copied = {name: values[donors] for name, values in columns.items() if values is not None}
            yield replace(page, imaging_weight=weight * self._relative[donors], **copied)

    def _rows(self, regions: Ints, region: int) -> Ints | slice:
        return np.flatnonzero(regions == region) if len(self._members) > 1 else slice(None)

    def _sums(self, page: Objects, regions: Ints) -> Floats:
        total = page.weight * self.imaging_weight(page, regions)
        return np.bincount(regions, total, len(self._members)).astype(np.float64)
