"""Binned Legendre multipoles of two fields."""

import numpy as np

from evensky.arrays import Floats
from evensky.power.bins import Bins
from evensky.power.box import Region
from evensky.power.field import Mesh
from evensky.power.moments import Modes, Moment, stage_size
from evensky.progress import Progress

_SMALL_MESH = 2**20  # modes, below which threads only wait for the interpreter
_COST = {0: 1, 2: 4, 4: 9}


def transform_bytes(region: Region, bins: Bins, ells: tuple[int, ...], itemsize: int, threads: int) -> float:
    """The memory that `multipoles` needs beside its field."""
    stage = max(stage_size(region, bins, n, itemsize)[1] for n in range(0, max(ells) + 1, 2))
    plane = bins.stored_modes / bins.planes * 1.5 * (max(ells) + 3)
    return stage + 2 * itemsize * (threads * plane + (bins.stored_modes if max(ells) else 0))


def multipoles(
    first: Mesh, second: Mesh, bins: Bins, ells: tuple[int, ...], threads: int, progress: Progress
) -> dict[int, Floats]:
    """(2 ell + 1) times the sum over each bin of Re[F_0(k) conj(G_ell(k))].

    F_0 is the transform of `first`, and G_ell that of `second` times L_ell(khat . rhat).
    """
    threads = threads if bins.stored_modes > _SMALL_MESH else 1
    orders = range(0, max(ells) + 1, 2)
    plain: dict[int, Modes] = {}
    zero_mode: dict[int, complex] = {}
    if second is not first:
        Moment(first, bins, 0).map(plain.__setitem__, threads)
    means = np.zeros((max(ells) + 1, len(bins.edges) - 1))
    for n in orders:

        def bin_plane(plane: int, modes: Modes, n: int = n) -> Floats:
            if max(ells):
                plain.setdefault(plane, modes)
            if plane == 0:
                # k = 0 has no direction. The sphere's mean of mu^n keeps it out of all but the monopole.
                middle = len(modes) // 2, modes.shape[1] // 2
                modes[middle] = zero_mode.setdefault(0, modes[middle]) / (n + 1)
            return bins.sum(plane, plain.get(plane, modes), modes, n)

        means[n] = np.sum(Moment(second, bins, n).map(bin_plane, threads), axis=0) / first.region.grids**2
        progress("Transforming", sum(_COST[m] for m in orders if m <= n), sum(_COST[m] for m in orders))
    legendre = {ell: np.polynomial.legendre.leg2poly([0] * ell + [2 * ell + 1]) for ell in ells}
    return {ell: factors @ means[: ell + 1] for ell, factors in legendre.items()}
