"""The periodic box, and the part of its mesh that a catalogue touches."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.power.settings import PowerSettings

_ROUNDING = 1e-6  # in cells


@dataclass(frozen=True)
class Box:
    """Nodes lie at center - size / 2 + i size / nmesh, in Mpc/h along x, y and z.

    Meshes are stored with their axes in the order `axes`, from the one that the survey fills least to the one
    that it fills most, which lets the transforms skip the most zeros.
    """

    size: tuple[float, float, float]
    center: tuple[float, float, float]
    nmesh: tuple[int, int, int]
    axes: tuple[int, int, int] = (0, 1, 2)

    @property
    def cell(self) -> Floats:
        return np.divide(self.size, self.nmesh)

    @property
    def corner(self) -> Floats:
        return np.array(self.center) - np.array(self.size) / 2

    @property
    def nyquist(self) -> float:
        """Of the coarsest axis, in h/Mpc."""
        return float(np.pi / self.cell.max())

    def stored(self, values: Any) -> Any:
        """Values for x, y and z, in the order of the stored axes."""
        return np.asarray(values)[list(self.axes)]

    def require_inside(self, low: Floats, high: Floats, name: str) -> None:
        """Refuse points that would wrap around the box."""
        needed = 2 * np.maximum(high[:3] - self.center, self.center - low[:3])
        if (needed > np.array(self.size) * (1 + 1e-12)).any():
            raise InputError(
                f"The box of {_sides(self.size)} Mpc/h is too small: the {name} span "
                f"{_sides(high[:3] - low[:3])} Mpc/h, and about its centre need {_sides(needed)}. "
                f"Give a boxsize of at least {np.ceil(needed.max()):.0f}."
            )


def _sides(lengths: Any) -> str:
    return " x ".join(f"{length:.1f}".removesuffix(".0") for length in lengths)


def _triple(values: Any) -> Any:
    return tuple(np.broadcast_to(values, 3).tolist())


def _fast_length(at_least: float) -> int:
    """The next length made of twos and at most one 3 or 5, which FFTW's unmeasured plans handle well."""
    return min(odd * 2 ** max(int(np.ceil(np.log2(max(at_least, 8) / odd))), 1) for odd in (1, 3, 5))


def choose_box(settings: PowerSettings, low: Floats, high: Floats) -> Box:
    """The box that the settings ask for, completed from the survey's bounds in Mpc/h."""
    low, high = low[:3], high[:3]
    center = (low + high) / 2 if settings.boxcenter is None else np.array(settings.boxcenter)
    needed = settings.boxpad * 2 * np.maximum(high - center, center - low)
    nmesh, size = np.broadcast_to(settings.nmesh, 3), settings.boxsize
    if settings.cellsize is not None:
        lengths = np.broadcast_to(needed if size is None else size, 3)
        nmesh = np.array([_fast_length(length / settings.cellsize) for length in lengths])
        size = size or _triple(nmesh * settings.cellsize)
    if size is None:
        if not needed.any():
            raise InputError("All the randoms are at one point, so they fill no box. Check their columns.")
        size = _triple((needed / nmesh).max() * nmesh)
    axes = np.argsort(np.round((high - low) / size, 6), kind="stable")
    return Box(_triple(size), _triple(center), _triple(nmesh), _triple(axes))


def support(order: int) -> Ints:
    """The nodes that painting a point writes on each stored axis. The last rounds up to a whole vector."""
    return np.array([order, order, order + order % 2])


@dataclass(frozen=True, eq=False)
class Region:
    """Nodes `start` to `stop` of the stored axes. They may overhang the box: the transforms wrap them.

    A point is shared among `order` nodes on each axis. With `grids = 2` a second, interlaced grid has its
    nodes half a cell lower on every axis.
    """

    box: Box
    order: int
    grids: int
    start: Ints
    stop: Ints

    @staticmethod
    def around(box: Box, order: int, grids: int, low: Floats, high: Floats) -> "Region":
        """The nodes that points between `low` and `high`, in Mpc/h, can touch."""
        first, last = (
            box.stored((bound[:3] - box.corner) / box.cell) + 1 - order / 2 for bound in (low, high)
        )
        start, stop = (
            np.floor(first - _ROUNDING),
            np.floor(last + (grids - 1) / 2 + _ROUNDING) + support(order),
        )
        return Region(box, order, grids, start.astype(np.int64), stop.astype(np.int64))

    def joined(self, other: "Region") -> "Region":
        """The smallest region that holds both."""
        start, stop = np.minimum(self.start, other.start), np.maximum(self.stop, other.stop)
        return Region(self.box, self.order, self.grids, start, stop)

    @property
    def shape(self) -> tuple[int, ...]:
        """Of a mesh: the grids, then the stored axes."""
        return (self.grids, *(self.stop - self.start).tolist())

    @property
    def nodes(self) -> float:
        """How many values a mesh holds."""
        return float(np.prod(self.shape, dtype=float))

    def coordinates(self, grid: int, axis: int) -> Floats:
        """Of the nodes along a stored axis, in Mpc/h from the observer."""
        steps = np.arange(self.start[axis], self.stop[axis]) - grid / 2
        return self.box.stored(self.box.corner)[axis] + steps * self.box.stored(self.box.cell)[axis]

    def place(self) -> tuple[Floats, Floats]:
        """Scale and offset that take a position to the first node that it touches, plus a fraction."""
        scale = 1 / self.box.stored(self.box.cell)
        return scale, 1 - self.order / 2 - self.box.stored(self.box.corner) * scale - self.start
