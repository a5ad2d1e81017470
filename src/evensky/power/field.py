"""Painted catalogues, and the field of data less randoms."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.box import Box, Region
from evensky.power.painting import Painter, flush
from evensky.power.points import CHUNK, Points, Source
from evensky.power.weighting import Sums, Weighting
from evensky.power.workers import in_threads
from evensky.progress import Progress

_MOST_NORM_CELLS = 2**26
_MOST_STAGED_CHUNKS = 32
_MESH_BYTES_PER_CHUNK = 20e6


def norm_region(box: Box, randoms: Source, cell: float) -> Region:
    """The cloud-in-cell mesh of the "mesh" normalisation. Its cells grow if there would be too many."""
    cell = max(cell, float(np.prod(randoms.high[:3] - randoms.low[:3]) / _MOST_NORM_CELLS) ** (1 / 3))
    while True:
        lattice = Box((2 * cell,) * 3, box.center, (2, 2, 2), box.axes)
        region = Region.around(lattice, 2, 1, randoms.low, randoms.high)
        if region.nodes <= 1.1 * _MOST_NORM_CELLS:
            return region
        cell *= 1.1


@dataclass(frozen=True, eq=False)
class Mesh:
    """Summed weights at the nodes of a region."""

    region: Region
    values: Floats

    def density_at(self, positions: Floats) -> Floats:
        """The weight per (Mpc/h)^3 of a cloud-in-cell mesh."""
        from scipy.ndimage import map_coordinates

        scale, offset = self.region.place()
        places = (positions[:, self.region.box.axes] * scale + offset).T
        return map_coordinates(self.values[0], places, float, order=1, mode="grid-constant") * scale.prod()


def paint(
    source: Source, weighting: Weighting, targets: list[tuple[Region, Any]], progress: Progress
) -> tuple[list[Mesh], Sums]:
    """Paint a catalogue on each (region, dtype) in one reading."""
    weighting.require_columns(source)
    # A large mesh is swept once for each batch, so it pays to stage more points at a time.
    mesh_bytes = sum(region.nodes * np.dtype(dtype).itemsize for region, dtype in targets)
    batch = int(min(4 + mesh_bytes / _MESH_BYTES_PER_CHUNK, _MOST_STAGED_CHUNKS))
    painters = [Painter(region, dtype, batch, min(CHUNK, source.count)) for region, dtype in targets]

    def stage(slot: int, points: Points) -> Sums:
        weight, sums = weighting.apply(points)
        for painter in painters:
            painter.stage(slot, points.positions, weight)
        return sums

    total = Sums()
    for sums in source.map(stage, batch):
        flush(painters, source.threads)
        total = sum(sums, total)
        progress(f"Painting the {source.name}", total.count, source.count)
    if total.count != source.count:
        raise InputError(f"The {source.name} changed between two readings. Give the same pages each time.")
    if not (total.signed > -total.total * (1 - 1e-9) and total.norm > 0):
        raise InputError(
            f"The {source.name} have no positive FKP weight or no positive nbar. Correct the column."
        )
    return [Mesh(region, painter.mesh) for (region, _), painter in zip(targets, painters, strict=True)], total


def overlap(data: Source, weighting: Weighting, randoms: Mesh) -> float:
    """The integral of the data's weighted density times the randoms', in (h/Mpc)^3."""

    def chunk_sum(_: int, points: Points) -> float:
        return float((weighting.apply(points)[0] * randoms.density_at(points.positions)).sum())

    return sum(part for batch in data.map(chunk_sum, 8) for part in batch)


def difference(data: Mesh, randoms: Mesh, alpha: float, unit: float, dtype: Any, threads: int) -> Mesh:
    """(data - alpha randoms) / unit, subtracted in double. The data's mesh, the larger, is used up."""
    values = data.values if data.values.dtype == dtype else np.empty(data.values.shape, dtype)
    low, high = randoms.region.start - data.region.start, randoms.region.stop - data.region.start
    step = max(1, CHUNK // data.values[0, 0].size)

    def subtract(start: int) -> None:
        first, last = max(start, low[0]), min(start + step, high[0])
        if first < last:
            inside = data.values[:, first:last, low[1] : high[1], low[2] : high[2]]
            inside -= alpha * randoms.values[:, first - low[0] : last - low[0]]
        planes = np.s_[:, start : start + step]
        np.multiply(data.values[planes], 1 / unit, out=values[planes], casting="same_kind")

    in_threads(subtract, range(0, values.shape[1], step), threads)
    return Mesh(data.region, values)
