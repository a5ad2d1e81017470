"""A regression's sums of squares, split by angular scale, so that clustering can count as noise.

Pixels are merged four at a time, level by level, until one patch is left. What is lost at each merger is
that level's share of the sums. Shot noise puts the same variance in every degree of freedom; clustering
puts more into the coarse levels, which is where smooth templates live.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import sparse

from evensky.arrays import Floats, Ints

_PAGE_LEVELS = 4
_PAGE_ROWS = 2048
_BORROWED_FREEDOM = 8


class Patches(NamedTuple):
    """Weighted means of some columns in patches, whose sorted keys lose two bits at each merger."""

    keys: Ints
    weights: Floats
    means: Floats

    def merged(self) -> "Patches":
        keys, first, parent = np.unique(self.keys >> 2, return_index=True, return_inverse=True)
        weights = np.add.reduceat(self.weights, first)
        shares = (self.weights / weights[parent], np.arange(len(parent)), np.append(first, len(parent)))
        return Patches(keys, weights, sparse.csr_array(shares) @ self.means)

    def products(self) -> Floats:
        scaled = self.means * np.sqrt(self.weights)[:, None]
        return scaled.T @ scaled


class ScaleSums(NamedTuple):
    """The weighted products of the columns, the last of which is the response, level by level."""

    products: Floats
    """Of shape (level, column, column). Their sum is the products about the overall mean."""
    freedom: Ints
    means: Floats

    def residual_variances(self, coefficients: Floats, leverage: Floats) -> Floats:
        """Each level's residual variance per degree of freedom, never below that of the level before.

        The fit's own degrees of freedom at a level are sum(leverage x products). A coarse level has few
        left, so it leans on the level before.
        """
        residual = np.append(-coefficients, 1)
        squares = self.products @ residual @ residual
        used = np.einsum("lij,ij->l", self.products[:, :-1, :-1], leverage)
        freedom = np.maximum(self.freedom - used, 0.1 * self.freedom)
        variances = [max(squares.sum(), 1e-6 * self.products[:, -1, -1].sum(), 1e-12) / freedom.sum()]
        variances[0] = min(variances[0], max(squares[0] / max(freedom[0], 1), 0.01 * variances[0]))
        for level in range(1, len(squares)):
            pooled = (squares[level] + _BORROWED_FREEDOM * variances[-1]) / (
                freedom[level] + _BORROWED_FREEDOM
            )
            variances.append(max(pooled, variances[-1]))
        return np.array(variances)


def _climb(patches: Patches, levels: int) -> tuple[Floats, Ints, Patches]:
    """The products and the number of patches before each of some mergers, and the patches after them."""
    products, counts = [], []
    for _ in range(levels):
        products.append(patches.products())
        counts.append(len(patches.keys))
        patches = patches.merged()
    return np.array(products), np.array(counts), patches


def scale_sums(keys: Ints, page: Callable[[slice], tuple[Floats, Floats]], threads: int) -> ScaleSums:
    """The sums of pixels with sorted `keys`, for which `page` gives the weights and columns of some rows."""
    coarse = keys >> 2 * _PAGE_LEVELS
    starts = np.unique(np.searchsorted(coarse, coarse[::_PAGE_ROWS]))
    pages = [slice(*ends) for ends in pairwise([*starts, len(keys)])]
    products, counts, tops = np.array(0.0), np.array(0), []
    with ThreadPoolExecutor(threads) as pool:
        for first in range(0, len(pages), 2 * threads):  # a few at a time, so results do not pile up
            some = pages[first : first + 2 * threads]
            for part in pool.map(lambda rows: _climb(Patches(keys[rows], *page(rows)), _PAGE_LEVELS), some):
                products, counts = products + part[0], counts + part[1]
                tops.append(part[2])
    top = Patches(*map(np.concatenate, zip(*tops, strict=True)))
    upper_products, upper_counts, whole = _climb(
        top, (int(top.keys[0] ^ top.keys[-1]).bit_length() + 1) // 2 + 1
    )
    products, freedom = -np.diff([*products, *upper_products], axis=0), -np.diff([*counts, *upper_counts])
    return ScaleSums(products[freedom > 0], freedom[freedom > 0], whole.means[0])
