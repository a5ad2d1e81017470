"""Keys whose leading bits are shared by neighbouring pixels."""

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.libraries import hp

_PATCH_BITS = 6
_LARGEST_ORDER = 29


def _scatter_within_patches(keys: Ints, values: Floats) -> float:
    _, patch, sizes = np.unique(keys >> _PATCH_BITS, return_inverse=True, return_counts=True)
    between = sum(np.sum(np.bincount(patch, column) ** 2 / sizes) for column in values.T)
    freedom = len(keys) - len(sizes)
    return float(np.sum(values**2) - between) / freedom if freedom > len(keys) / 2 else np.inf


def neighbour_keys(pixels: Ints, nside: int | None, templates: Floats) -> Ints:
    """NESTED numbers for RING pixels, or with no `nside` the grouping in which the templates are smoothest.

    SYSNet's tables state no geometry. The keys only group pixels to measure the noise, so any grouping is
    valid and none puts a pixel anywhere on the sky; the smoothest shows the most clustering.
    """
    if nside is not None:
        return hp.ring2nest(nside, pixels)
    candidates: list[Ints] = [np.argsort(np.argsort(pixels))]
    if pixels.min() >= 0:
        smallest = max(int(np.ceil(np.log2((pixels.max() + 1.0) / 12) / 2)), 0)
        # Above these three, the pixels are all in the polar cap, whose rings are the same at any nside.
        orders = range(smallest, min(smallest + 2, _LARGEST_ORDER) + 1)
        candidates += [pixels, *(hp.ring2nest(2**order, pixels) for order in orders)]
    values = np.tanh((templates - templates.mean(axis=0)) / templates.std(axis=0))
    return min(candidates, key=lambda keys: _scatter_within_patches(keys, values))
