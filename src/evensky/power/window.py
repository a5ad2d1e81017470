"""The survey window's multipoles, from pairs of randoms.

Q_ell(s) = (2 ell + 1) / A times the mean over directions of the integral of n(r) n(r + s) L_ell(rhat . shat),
where n is alpha times the weighted density of the randoms and A is the spectrum's normalisation.

Pairs see the mask at every scale, which no mesh does. Each octave of separation pairs two independent halves
of the randoms, thinned along a space-filling order so that few points still trace the survey evenly.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.workers import in_threads
from evensky.progress import Progress

WINDOW_ELLS = (0, 2, 4, 6, 8)

_BINS_PER_OCTAVE = 12
_PAIRS_PER_OCTAVE = 2e6
_LEAST_PAIRS = 3e4
_BLOCKS = 16


@dataclass(frozen=True, eq=False)
class Window:
    """`poles[ell]` at `separation` in Mpc/h, from 0 to beyond the survey's diameter.

    Q_0(0) is 1 where the normalisation is the integral of n^2.
    """

    separation: Floats
    poles: dict[int, Floats]

    def at(self, ell: int, separation: Floats) -> Floats:
        """Q_ell, interpolated linearly. A multipole that the window lacks is zero."""
        if ell not in self.poles:
            return np.zeros(np.shape(separation))
        return np.interp(separation, self.separation, self.poles[ell], right=0)


class _Half:
    """Half of the randoms, in the order of a k-d tree."""

    def __init__(self, positions: Floats, weight: Floats) -> None:
        order = _tree(positions).indices
        self.positions, self.weight = positions[order], weight[order]

    def thinned(self, fraction: float) -> tuple[Floats, Floats]:
        """One point from each run of about 1 / fraction, with the run's summed weight."""
        edges = np.linspace(0, len(self.weight), max(1, round(fraction * len(self.weight))) + 1).astype(int)
        chosen = np.random.default_rng(len(edges)).integers(edges[:-1], edges[1:])
        return self.positions[chosen], np.add.reduceat(self.weight, edges[:-1])


def _tree(positions: Floats) -> Any:
    from scipy.spatial import KDTree

    return KDTree(positions)


def _pair_sums(
    first: tuple[Floats, Floats], second: tuple[Floats, Floats], edges: Floats, threads: int
) -> Floats:
    """The sum of w1 w2 L_ell(mu) in each bin (ell, bin), with the line of sight to the first point."""
    tree = _tree(second[0])

    def block_sums(rows: Any) -> Floats:
        here, weight = first[0][rows], first[1][rows]
        pairs = _tree(here).sparse_distance_matrix(tree, edges[-1], output_type="ndarray")
        pairs = pairs[(pairs["v"] > edges[0]) & (pairs["v"] < edges[-1])]
        i, j, separation = pairs["i"], pairs["j"], pairs["v"]
        distance = np.maximum(np.linalg.norm(here, axis=1), 1e-30)[i]
        mu = (np.einsum("ij,ij->i", here.take(i, 0), second[0].take(j, 0)) / distance - distance) / separation
        legendre = np.polynomial.legendre.legvander(mu, max(WINDOW_ELLS))
        shell, product = np.digitize(separation, edges) - 1, weight[i] * second[1][j]
        return np.array(
            [np.bincount(shell, product * legendre[:, ell], len(edges) - 1) for ell in WINDOW_ELLS]
        )

    rows = np.array_split(np.arange(len(first[1])), min(_BLOCKS, len(first[1])))
    return np.sum(in_threads(block_sums, rows, threads), axis=0)


def _pairs_within(halves: list[_Half], reach: float, fraction: float) -> float:
    """About how many pairs of the whole halves are closer than `reach`, from a few of the first's points."""
    probes = halves[0].thinned(min(1, 2000 / len(halves[0].weight)))[0]
    others = halves[1].thinned(fraction)[0]
    found = _tree(probes).count_neighbors(_tree(others), reach)
    return found * len(halves[0].weight) / len(probes) * len(halves[1].weight) / len(others)


def measure_window(positions: Floats, weight: Floats, threads: int, progress: Progress) -> Window:
    """The window of points whose weights already hold alpha / sqrt(A)."""
    if len(weight) < 1000:
        raise InputError(f"{len(weight):,} randoms are too few for a window. Give at least 1,000.")
    parts = np.array_split(np.random.default_rng(0).permutation(len(weight)), 2)
    halves = in_threads(lambda rows: _Half(positions[rows], 2 * weight[rows]), parts, threads)
    diameter = reach = float(np.linalg.norm(np.ptp(positions, axis=0)))
    pairs, bins = float(len(parts[0])) * len(parts[1]), list[Floats]()
    least = np.clip(pairs / 1e4, 300, _LEAST_PAIRS)
    while pairs and reach > 1e-6 * diameter:
        fraction = min(1, np.sqrt(_PAIRS_PER_OCTAVE / pairs))
        inner = _pairs_within(halves, reach / 2, fraction)
        count = int(np.clip((pairs - inner) * fraction**2 / least, 1, _BINS_PER_OCTAVE))
        edges = np.geomspace(reach / 2, reach, count + 1)
        if inner < least / 2:
            edges, inner = np.array([0, reach]), 0
        elif reach > diameter / 4:
            edges = np.linspace(reach / 2, reach, 2 * _BINS_PER_OCTAVE + 1)
        sums = _pair_sums(halves[0].thinned(fraction), halves[1].thinned(fraction), edges, threads)
        middle = 0.75 * np.diff(edges**4) / np.diff(edges**3)
        bins.insert(0, np.vstack([middle, sums / (4 * np.pi / 3 * np.diff(edges**3))]))
        pairs, reach = inner, reach / 2
        progress("Measuring the window", len(bins), len(bins) + np.ceil(np.log2(max(pairs / 1e4, 1)) / 3))
    separation, *means = np.hstack(bins)
    return _closed(separation, means, diameter)


def _closed(separation: Floats, means: list[Floats], diameter: float) -> Window:
    """Add both ends. Edges make the monopole fall linearly from zero separation, so it is extrapolated."""
    near = max(2, np.count_nonzero(separation < 2.5 * separation[0]))
    at_zero = np.polynomial.polynomial.polyfit(separation[:near], means[0][:near], 1)[0]
    poles = {
        ell: np.concatenate([[0 if ell else at_zero], (2 * ell + 1) * values, [0]])
        for ell, values in zip(WINDOW_ELLS, means, strict=True)
    }
    return Window(np.concatenate([[0], separation, [diameter]]), poles)
