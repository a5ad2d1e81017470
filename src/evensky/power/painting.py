"""Weighted points onto a mesh.

Each chunk is sorted into tiles that fit the processor's cache. Threads then take alternate slabs of tiles,
which share no node, so every node is summed in the same order whatever the number of threads.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.kernels import kernel
from evensky.power.box import Region, support
from evensky.power.workers import in_threads

_SLAB = 4  # the least at which the widest kernel, interlaced, stops short of the next slab but one
_TILE = 8


@intrinsic
def _add_row(typing: Any, nodes: Any, index: Any, factor: Any, shares: Any, unrolled: Any) -> Any:
    """nodes[index + k] += factor * shares[k], as one vector of 2 or 4. LLVM does not find this by itself."""
    lanes = len(unrolled) + len(unrolled) % 2

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        array, index, factor, shares, _ = arguments
        factors = terms = ir.Constant(ir.VectorType(ir.DoubleType(), lanes), ir.Undefined)
        for lane in range(lanes):
            factors = builder.insert_element(factors, factor, ir.IntType(32)(lane))
            terms = builder.insert_element(terms, builder.extract_value(shares, lane), ir.IntType(32)(lane))
        terms = builder.fmul(factors, terms)
        row = ir.VectorType(context.get_value_type(nodes.dtype), lanes)
        if row != terms.type:
            terms = builder.fptrunc(terms, row)
        start = builder.gep(context.make_array(nodes)(context, builder, array).data, [index])
        address = builder.bitcast(start, row.as_pointer())
        builder.store(builder.fadd(builder.load(address, align=4), terms), address, align=4)

    return types.void(nodes, index, factor, shares, unrolled), emit


@kernel()
def _sort(
    positions: Floats, weight: Floats, axes: Ints, place: Floats, tiles: int, starts: Ints, out: Floats
) -> bool:
    """Counting sort by tile. `place` holds the scale, offset and limit of each stored axis."""
    keys = np.empty(len(weight), np.uint32)
    a, b, c = axes[0], axes[1], axes[2]
    for row in range(len(weight)):
        u = positions[row, a] * place[0, 0] + place[1, 0]
        v = positions[row, b] * place[0, 1] + place[1, 1]
        w = positions[row, c] * place[0, 2] + place[1, 2]
        if not (0 <= u < place[2, 0] and 0 <= v < place[2, 1] and 0 <= w < place[2, 2]):
            return False
        keys[row] = int(u) // _SLAB * tiles + int(v) // _TILE
        starts[keys[row] + 2] += 1
    for key in range(2, len(starts)):
        starts[key] += starts[key - 1]
    for row in range(len(weight)):
        slot = starts[keys[row] + 1]
        starts[keys[row] + 1] += 1
        out[slot, 0] = positions[row, a] * place[0, 0] + place[1, 0]
        out[slot, 1] = positions[row, b] * place[0, 1] + place[1, 1]
        out[slot, 2] = positions[row, c] * place[0, 2] + place[1, 2]
        out[slot, 3] = weight[row]
    return True


@kernel()
def _spline(place: float, order: int) -> tuple[int, tuple[float, float, float, float]]:
    """The first node and the B-spline's share for it and the next ones."""
    node = int(place)
    t = place - node
    s = 1 - t
    if order == 2:
        return node, (s, t, 0.0, 0.0)
    if order == 3:
        return node, (0.5 * s * s, 0.5 + s * t, 0.5 * t * t, 0.0)
    return node, (s * s * s / 6, 2 / 3 - t * t * (1 - t / 2), 2 / 3 - s * s * (1 - s / 2), t * t * t / 6)


@kernel(fastmath={"contract"})
def _paint(
    mesh: Floats, points: Floats, starts: Ints, first: int, last: int, unrolled: tuple[int, ...]
) -> None:
    """Paint tiles `first` to `last`. The order is the length of `unrolled`, so that the loops unroll."""
    order = len(unrolled)
    grids, planes, rows, length = mesh.shape
    nodes = mesh.reshape(-1)
    for tile in range(first, last):
        for grid in range(grids):
            for chunk in range(len(points)):
                for row in range(starts[chunk, tile], starts[chunk, tile + 1]):
                    u, v, w, weight = points[chunk, row]
                    a, share_a = _spline(u + grid / 2, order)
                    b, share_b = _spline(v + grid / 2, order)
                    c, share_c = _spline(w + grid / 2, order)
                    corner = ((grid * planes + a) * rows + b) * length + c
                    for i in range(order):
                        for j in range(order):
                            share = weight * share_a[i] * share_b[j]
                            _add_row(nodes, corner + (i * rows + j) * length, share, share_c, unrolled)


class Painter:
    """Fills `mesh`: `stage` up to `chunks` chunks of at most `rows` points, from any thread, then `flush`."""

    def __init__(self, region: Region, dtype: Any, chunks: int, rows: int) -> None:
        self.mesh = np.zeros(region.shape, dtype)
        self._order, self._axes = region.order, np.array(region.box.axes)
        limit = region.stop - region.start - support(region.order) + 1 - (region.grids - 1) / 2
        self._place = np.stack([*region.place(), limit])
        self._slabs, self._tiles = region.shape[1] // _SLAB + 1, region.shape[2] // _TILE + 1
        self._points = np.empty((chunks, rows, 4))
        self._starts = np.zeros((chunks, self._slabs * self._tiles + 2), np.int32)

    def stage(self, slot: int, positions: Floats, weight: Floats) -> None:
        """Sort one chunk into its slot."""
        starts, out = self._starts[slot], self._points[slot]
        if len(weight) > len(out) or not _sort(
            positions, weight, self._axes, self._place, self._tiles, starts, out
        ):
            raise InputError("A catalogue changed between two readings. Give the same pages each time.")

    def _paint_slab(self, slab: int) -> None:
        first = slab * self._tiles
        _paint(self.mesh, self._points, self._starts, first, first + self._tiles, (0,) * self._order)


def flush(painters: list[Painter], threads: int) -> None:
    """Add each painter's staged chunks to its mesh."""
    for parity in (0, 1):
        slabs = [(painter, slab) for painter in painters for slab in range(parity, painter._slabs, 2)]
        in_threads(lambda job: job[0]._paint_slab(job[1]), slabs, threads)
    for painter in painters:
        painter._starts[:] = 0
