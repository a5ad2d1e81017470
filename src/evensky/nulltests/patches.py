"""Compact patches of sky with equal exposure, for the jackknife."""

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.libraries import hp


def sky_patches(nside: int, pixels: Ints, exposure: Floats, patches: int) -> Ints:
    """The patch of each RING pixel, from cutting the footprint again and again across its longest axis.

    Every patch has a pixel with exposure, so a footprint with fewer such pixels gets fewer patches.
    """
    observed = np.flatnonzero(exposure > 0)
    directions = np.column_stack(hp.pix2vec(nside, pixels))
    patch = np.zeros(len(pixels), dtype=np.int32)
    pending = [(observed, 0, min(patches, len(observed)))]
    while pending:
        rows, first, pieces = pending.pop()
        if pieces == 1:
            patch[rows] = first
            continue
        points = directions[rows]
        longest = np.linalg.eigh(np.cov(points.T))[1][:, -1]
        rows = rows[np.argsort(points @ longest, kind="stable")]
        share = np.cumsum(exposure[rows])
        half = pieces // 2
        cut = np.clip(np.searchsorted(share, share[-1] * half / pieces), half, len(rows) - (pieces - half))
        pending += [(rows[:cut], first, half), (rows[cut:], first + half, pieces - half)]
    return patch
