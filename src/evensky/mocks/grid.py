"""A box turned to fit a survey closely, and those of its cells that can hold objects."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len
from scipy.spatial import KDTree

from evensky.arrays import Floats, Ints
from evensky.libraries import hp
from evensky.resources import require_memory

# Mpc/h between opposite faces of the survey, across the periodic boundary. Correlations of longer range
# come from modes that are drawn apart from the box.
_PADDING = 400.0
OUTLINE_NSIDE = 128
BYTES_PER_CELL = 45


@dataclass(frozen=True, eq=False)
class Grid:
    """Cell (i, j, k) has its centre at the equatorial position (origin + cell * (i, j, k)) @ axes."""

    shape: tuple[int, int, int]
    cell: float
    origin: Floats
    axes: Floats
    cells: Ints
    """(cell, 3): the cells that touch the survey. None lies on a face of the box."""

    def positions(self, cells: Floats | Ints) -> Floats:
        """Positions in Mpc/h along the box's axes, with the observer at zero."""
        return self.origin + self.cell * cells


class GridBox:
    """The box for the RING `pixels` between the distances `near` and `far`, in Mpc/h. It is quick to find."""

    def __init__(self, nside: int, pixels: Ints, near: float, far: float, cell: float) -> None:
        outline, self.slack = _outline(nside, pixels)
        # Longest axis first: the last axis has the real transform.
        self.axes = np.linalg.eigh(np.cov(outline.T, bias=True))[1].T[::-1]
        self.outline = outline @ self.axes.T
        ends = np.concatenate([near * self.outline, far * self.outline])
        margin = far * self.slack + cell * np.sqrt(3) / 2 + cell
        self.low, high = ends.min(axis=0) - margin, ends.max(axis=0) + margin
        self.spans = np.ceil((high - self.low) / cell).astype(int) + 1
        self.padded = self.spans + max(int(np.ceil((_PADDING - 2 * margin) / cell)), 0) + 2
        self.cells = float(np.prod(self.padded, dtype=float))
        remedy = "Raise the mocks' `cell`, or narrow the redshift range."
        require_memory(BYTES_PER_CELL * self.cells, f"A mock on cells of {cell:g} Mpc/h", remedy)


def survey_grid(nside: int, pixels: Ints, near: float, far: float, cell: float) -> Grid:
    """The grid for the RING `pixels` between the distances `near` and `far`, in Mpc/h."""
    box, half_diagonal = GridBox(nside, pixels, near, far, cell), cell * np.sqrt(3) / 2
    nx, ny, nz = (next_fast_len(int(length), real=True) for length in box.padded)

    # The angle from each direction to the footprint, less what coarse pixels may have added to it.
    sky = np.transpose(hp.pix2vec(OUTLINE_NSIDE // 2, np.arange(hp.nside2npix(OUTLINE_NSIDE // 2))))
    reach = min(half_diagonal / max(near - half_diagonal, 1e-3), 2.0)
    blur = box.slack + hp.max_pixrad(OUTLINE_NSIDE // 2)
    gap = KDTree(box.outline).query(sky, distance_upper_bound=2 * reach + blur)[0] - blur
    cells = _touching(box.spans, box.low, cell, gap, near, far)
    return Grid((nx, ny, nz), cell, box.low - cell, box.axes, cells + np.int16(1))


def _outline(nside: int, pixels: Ints) -> tuple[Floats, float]:
    """Unit vectors (point, 3), and an angle within which every part of the footprint has one of them."""
    if nside > OUTLINE_NSIDE:
        pixels = np.unique(hp.vec2pix(OUTLINE_NSIDE, *hp.pix2vec(nside, pixels)))
        nside = OUTLINE_NSIDE
    return np.transpose(hp.pix2vec(nside, pixels)), float(hp.max_pixrad(nside))


def _touching(spans: Ints, low: Floats, cell: float, gap: Floats, near: float, far: float) -> Ints:
    half_diagonal = cell * np.sqrt(3) / 2
    x, y, z = (start + cell * np.arange(span) for start, span in zip(low, spans, strict=True))
    across = y[:, None] ** 2 + z**2
    slabs = []
    for i, along in enumerate(x):
        distance = np.sqrt(along**2 + across)
        j, k = np.nonzero((distance > near - half_diagonal) & (distance < far + half_diagonal))
        # A cell that may hold the observer subtends any angle.
        ratio = half_diagonal / np.maximum(distance[j, k], 1e-9)
        angle = np.where(ratio < 1, np.arcsin(np.minimum(ratio, 1)), np.inf)
        keep = gap[hp.vec2pix(hp.npix2nside(len(gap)), along, y[j], z[k])] <= angle
        slabs.append(np.column_stack([np.full(keep.sum(), i), j[keep], k[keep]]).astype(np.int16))
    return np.concatenate(slabs)
