"""Pairing two catalogues by position."""

import numpy as np
from scipy.spatial import KDTree

from evensky.arrays import Floats, Ints


def directions(ra: Floats, dec: Floats) -> Floats:
    """Unit vectors (object, 3) from degrees."""
    longitude, latitude = np.radians(ra, dtype=np.float64), np.radians(dec, dtype=np.float64)
    in_plane = np.cos(latitude)
    return np.column_stack([in_plane * np.cos(longitude), in_plane * np.sin(longitude), np.sin(latitude)])


def match(objects: Floats, targets: Floats, radius: float) -> tuple[Ints, Ints, Floats]:
    """Rows of `objects`, increasing, with the rows of their `targets` and the separations in arcseconds.

    Both are unit vectors. Each object takes its nearest target within `radius` arcseconds, and a target that
    several take keeps the nearest, so that no spectrum is used twice.
    """
    chord, target = KDTree(targets).query(objects, distance_upper_bound=2 * np.sin(np.radians(radius / 7200)))
    found = np.flatnonzero(np.isfinite(chord))
    found = found[np.argsort(chord[found], kind="stable")]
    rows = np.sort(found[np.unique(target[found], return_index=True)[1]])
    return rows, target[rows], 7200 * np.degrees(np.arcsin(chord[rows] / 2))
