"""From objects and a footprint to the table of counts, exposures and templates that a fit takes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError, suggestion
from evensky.sky.objects import Objects
from evensky.sky.pixels import pixel_rows

Exposure = Literal["coverage", "rezaie2021"]


@dataclass(frozen=True, eq=False)
class Footprint:
    """The observed pixels (equatorial, RING, sorted) and the templates on them: (pixel, template).

    `coverage` is positive, and near 1 in a fully observed pixel. From randoms it is their summed weight
    over that of a full pixel, and `fkp_coverage` is the same with each weight multiplied by its FKP weight.
    """

    nside: int
    pixels: Ints
    coverage: Floats
    templates: Floats
    names: tuple[str, ...]
    fkp_coverage: Floats | None = None

    @property
    def complete(self) -> Bools:
        """The pixels in which every template has a value."""
        return np.asarray(np.isfinite(self.templates).all(axis=1))

    def rows(self, objects: Objects) -> Ints:
        """The row of each object's pixel, or -1 outside the footprint."""
        return pixel_rows(self.pixels, objects.pixels(self.nside))

    def sums(self, rows: Ints, weight: Floats | None = None) -> Floats:
        """The summed weight, or else the number, in each pixel of the objects whose `rows` are given."""
        return np.bincount(rows + 1, weight, len(self.pixels) + 1)[1:].astype(np.float64)

    def take(self, rows: Ints | Bools) -> "Footprint":
        """The footprint cut to some of its pixels."""
        return replace(
            self,
            pixels=self.pixels[rows],
            coverage=self.coverage[rows],
            templates=self.templates[rows],
            fkp_coverage=None if self.fkp_coverage is None else self.fkp_coverage[rows],
        )

    def with_templates(self, names: Sequence[str]) -> "Footprint":
        """The same pixels with only the named templates, in the order given."""
        for name in names:
            if name not in self.names:
                raise InputError(f"There is no template {name!r}. {suggestion(name, self.names)}")
        columns = [self.names.index(name) for name in names]
        return replace(self, templates=self.templates[:, columns], names=tuple(names))


@dataclass(frozen=True, eq=False)
class PixelTable:
    """One row for each pixel (RING, sorted). A fit models count = exposure x selection(templates)."""

    nside: int
    pixels: Ints
    count: Floats
    exposure: Floats
    templates: Floats
    names: tuple[str, ...]


def pixel_table(objects: Objects, footprint: Footprint, *, exposure: Exposure = "coverage") -> PixelTable:
    """Count the objects in the footprint's pixels, ignoring their imaging weights and any object outside.

    "coverage": count = sum of weights in the pixel / mean weight of all objects; exposure = coverage.
    "rezaie2021": count = number of objects; exposure = FKP coverage / u, where u is the mean of
    weight x FKP in the pixel, and 1 in an empty one. That exposure depends on the count being fitted.
    """
    rows = footprint.rows(objects)
    number = footprint.sums(rows)
    per_pixel: Floats
    if exposure == "rezaie2021":
        weighted = footprint.sums(rows, objects.fkp_weight)
        mean_weight = np.divide(weighted, number, out=np.ones_like(number), where=weighted > 0)
        coverage = footprint.coverage if footprint.fkp_coverage is None else footprint.fkp_coverage
        count, per_pixel = number, coverage / mean_weight
    else:
        count, per_pixel = footprint.sums(rows, objects.weight), footprint.coverage
        if count.any():
            count *= number.sum() / count.sum()
    return PixelTable(
        footprint.nside, footprint.pixels, count, per_pixel, footprint.templates, footprint.names
    )
