"""Exact distances to nearest neighbours, for a dozen dimensions and millions of queries.

In that many dimensions a binary tree spends its time on branches. This tree has two wide levels, groups and
their leaves, and stores boxes and points axis by axis, so that nearly all the work is vector arithmetic.
"""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel
from evensky.resources import thread_count

_LEAF = 64  # points in a leaf
_GROUP = 64  # leaves in a group
_UNROLL = 4  # axes handled in one pass over a leaf
_TASK = 256  # queries that search together, in one thread
_NOWHERE = np.float32(1e17)  # fills the last leaf and group; its square still fits in single precision
_FARTHEST = _NOWHERE * _NOWHERE
_FAST = {"contract", "nsz", "nnan", "ninf", "reassoc"}


class NeighbourIndex:
    """Finite points (point, axis), arranged for searching. Distances have single precision."""

    def __init__(self, points: Floats) -> None:
        self.size, axes = points.shape
        self._centre = points.mean(axis=0, dtype=np.float64)
        # Boxes along the principal axes fit correlated points more tightly; a rotation keeps distances.
        centred = points - self._centre
        self._rotation = np.pad(np.linalg.eigh(centred.T @ centred)[1], [(0, 0), (0, -axes % _UNROLL)])
        rotated = self._rotated(points)
        leaves = np.full((-(-self.size // (_LEAF * _GROUP)) * _GROUP * _LEAF, rotated.shape[1]), np.nan, "f4")
        self._order = _tree_order(rotated)
        leaves[: self.size] = rotated[self._order]
        leaves = leaves.reshape(-1, _GROUP, _LEAF, rotated.shape[1])
        low, high = np.fmin.reduce(leaves, axis=2), np.fmax.reduce(leaves, axis=2)
        self._group_boxes = _axis_by_axis(np.stack([np.fmin.reduce(low, 1), np.fmax.reduce(high, 1)]))
        self._leaf_boxes = _axis_by_axis(np.stack([low, high], axis=1))
        self._leaves = _axis_by_axis(leaves)

    def _rotated(self, points: Floats) -> Floats:
        return ((points - self._centre) @ self._rotation).astype(np.float32)

    def nearest(self, queries: Floats, count: int, *, threads: int | None = None) -> tuple[Floats, Ints]:
        """The ascending Euclidean distances and the rows, (query, count), of the points nearest to each."""
        if not 1 <= count <= self.size:
            raise ValueError(f"Cannot find {count} neighbours among {self.size} points.")
        rotated = self._rotated(queries)
        squares = np.full((len(queries), count), _FARTHEST)
        slots = np.zeros((len(queries), count), np.int32)
        # Queries that are near each other need the same leaves, which then stay in the cache.
        order = _tree_order(rotated, leaf=_TASK)

        def search(start: int) -> None:
            rows = order[start : start + _TASK]
            _search(self._group_boxes, self._leaf_boxes, self._leaves, rotated, rows, squares, slots)

        with ThreadPoolExecutor(thread_count(threads)) as pool:
            list(pool.map(search, range(0, len(queries), _TASK)))
        return np.sqrt(squares, out=squares), self._order[slots]


def _axis_by_axis(values: Floats) -> Floats:
    return np.ascontiguousarray(np.where(np.isnan(values), _NOWHERE, values).swapaxes(-1, -2))


def _tree_order(points: Floats, leaf: int = _LEAF) -> Ints:
    """An order in which every leaf, and every group of leaves, is a cell of a k-d tree."""
    order = np.arange(len(points), dtype=np.int32)
    cells = [order]
    while cells:
        rows = cells.pop()
        if len(rows) > leaf:
            unit = leaf * _GROUP if len(rows) > leaf * _GROUP else leaf
            middle = -(-len(rows) // unit) // 2 * unit
            sample = points[rows[:: max(1, len(rows) // 512)]]
            rows[:] = rows[np.argpartition(points[rows, sample.var(axis=0).argmax()], middle)]
            cells += [rows[:middle], rows[middle:]]
    return order


@kernel(fastmath=_FAST, inline="always")
def _box_squares(boxes: Floats, query: Floats, out: Floats) -> None:
    """Squared distances from the query to boxes (low or high, axis, box)."""
    for box in range(len(out)):
        out[box] = 0
    for axis in range(len(query)):
        at = query[axis]
        for box in range(len(out)):
            gap = at - min(max(at, boxes[0, axis, box]), boxes[1, axis, box])
            out[box] += gap * gap


@kernel(fastmath=_FAST, inline="always")
def _scan_leaf(
    leaves: Floats, group: int, leaf: int, query: Floats, squares: Floats, best: Floats, slots: Ints
) -> None:
    """Merge the squared distances to a leaf's points into `best`, which stays in ascending order."""
    for point in range(_LEAF):
        squares[point] = 0
    for axis in range(0, len(query), _UNROLL):
        a, b, c, d = query[axis], query[axis + 1], query[axis + 2], query[axis + 3]
        for point in range(_LEAF):
            squares[point] += (
                (leaves[group, leaf, axis, point] - a) ** 2
                + (leaves[group, leaf, axis + 1, point] - b) ** 2
                + (leaves[group, leaf, axis + 2, point] - c) ** 2
                + (leaves[group, leaf, axis + 3, point] - d) ** 2
            )
    last = len(best) - 1
    worst, any_nearer = best[last], False
    for point in range(_LEAF):
        any_nearer |= squares[point] < worst
    if any_nearer:
        for point in range(_LEAF):
            square = squares[point]
            if square < best[last]:
                place = last
                while place > 0 and best[place - 1] > square:
                    best[place], slots[place] = best[place - 1], slots[place - 1]
                    place -= 1
                best[place], slots[place] = square, (group * _GROUP + leaf) * _LEAF + point


@kernel(fastmath=_FAST, inline="always")
def _smallest(values: Floats) -> int:
    place = 0
    for other in range(1, len(values)):
        if values[other] < values[place]:
            place = other
    return place


@kernel(fastmath=_FAST)
def _search(
    group_boxes: Floats,
    leaf_boxes: Floats,
    leaves: Floats,
    queries: Floats,
    rows: Ints,
    out: Floats,
    out_slots: Ints,
) -> None:
    to_groups = np.empty((len(rows), len(leaves)), np.float32)
    first_groups = np.empty(len(rows), np.int64)
    to_leaves = np.empty(_GROUP, np.float32)
    squares = np.empty(_LEAF, np.float32)
    for number, row in enumerate(rows):
        _box_squares(group_boxes, queries[row], to_groups[number])
        first_groups[number] = _smallest(to_groups[number])
    # Each query starts in its nearest group, which shrinks its search radius early. Then all the queries
    # visit the other groups together, near ones first, so that a group is fetched from memory only once.
    for step in range(-1, 2 * len(leaves)):
        for number, row in enumerate(rows):
            group = first_groups[number] if step < 0 else first_groups[len(rows) // 2] ^ step
            if group < len(leaves) and to_groups[number, group] < out[row, -1]:
                to_groups[number, group] = _FARTHEST
                query, best, slots = queries[row], out[row], out_slots[row]
                _box_squares(leaf_boxes[group], query, to_leaves)
                first_leaf = _smallest(to_leaves)
                for leaf_step in range(_GROUP):
                    leaf = first_leaf ^ leaf_step
                    if to_leaves[leaf] < best[-1]:
                        _scan_leaf(leaves, group, leaf, query, squares, best, slots)
