"""Clustering redshifts: a sample's n(z) from its angular correlation with a spectroscopic reference.

No photometry enters, so this checks photometric redshifts independently.
"""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.spatial import KDTree

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.nulltests.patches import sky_patches
from evensky.photoz.matching import directions
from evensky.progress import Progress, silent
from evensky.resources import thread_count
from evensky.sky import Objects
from evensky.theory.distances import Cosmology, comoving_distance

Bias = Literal["reference", "constant"]
SCALES = (0.2, 2.0)
_PATCH_NSIDE = 256


@dataclass(frozen=True)
class ClusteringRedshifts:
    """n(z) with unit integral over the bins, its jackknife covariance, and the correlations behind it.

    A bin is NaN if the reference has too few objects in it to show its own clustering.
    """

    edges: Floats
    density: Floats
    covariance: Floats
    cross: Floats
    auto: Floats

    @property
    def error(self) -> Floats:
        return np.sqrt(np.diag(self.covariance))


@dataclass(frozen=True)
class _Points:
    tree: KDTree
    weight: Floats

    @staticmethod
    def of(objects: Objects) -> "_Points":
        tree = KDTree(directions(objects.ra, objects.dec), balanced_tree=False)
        return _Points(tree, objects.weight * objects.imaging_weight)

    def pairs(self, other: "_Points", chords: Floats) -> float:
        """The weighted number of pairs whose separation lies between the two chords."""
        if not (self.tree.n and other.tree.n):
            return 0.0
        return self.tree.count_neighbors(
            other.tree, chords, weights=(self.weight, other.weight), cumulative=False
        )[1]


def _patches(reference: Objects, randoms: Objects, count: int) -> list[Ints]:
    """The sky patch of each reference object and of each random."""
    pixels, place = np.unique(
        np.concatenate([part.pixels(_PATCH_NSIDE) for part in (reference, randoms)]), return_inverse=True
    )
    exposure = np.bincount(place[len(reference) :], minlength=len(pixels)).astype(float)
    return np.split(sky_patches(_PATCH_NSIDE, pixels, exposure, count)[place], [len(reference)])


def _sums(centres: Objects, patch: Ints, patches: int, targets: list[_Points], chords: Floats) -> Floats:
    """For each patch, the centres' weight and then their pairs with each target."""
    parts = (_Points.of(centres.take(patch == number)) for number in range(patches))
    return np.array(
        [[part.weight.sum(), *(part.pairs(other, chords) for other in targets)] for part in parts]
    )


def clustering_redshifts(
    unknown: Objects,
    reference: Objects,
    randoms: Objects,
    edges: Floats,
    *,
    scales: tuple[float, float] = SCALES,
    bias: Bias = "reference",
    patches: int = 32,
    cosmology: Cosmology | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> ClusteringRedshifts:
    """n(z) of the `unknown` sample, in bins (low, high] of the `reference` and its `randoms`.

    w = DD / RD - 1 (Davis and Peebles) counts pairs between two `scales`, in proper Mpc/h at the bin's
    centre, around the reference objects and around their randoms. With w_ur against the unknown sample and
    w_rr against the bin itself, n(z) is proportional to w_ur / (dz w_rr) if the unknown sample clusters like
    the `reference`, and to w_ur / sqrt(dz w_rr) if its clustering is `constant` in redshift.
    """
    centres, widths = (edges[1:] + edges[:-1]) / 2, np.diff(edges)
    angles = np.outer((1 + centres) / comoving_distance(centres, cosmology or Cosmology()), scales)
    chords = 2 * np.sin(np.minimum(angles, np.pi) / 2)
    labels, sample = _patches(reference, randoms, patches), _Points.of(unknown)
    patches = int(labels[1].max()) + 1
    bins = [np.digitize(np.asarray(part.redshift), edges, right=True) - 1 for part in (reference, randoms)]

    def count(number: int) -> Floats:
        targets = [sample, _Points.of(reference.take(bins[0] == number))]
        return np.array(
            [
                _sums(part.take(place == number), patch[place == number], patches, targets, chords[number])
                for part, patch, place in zip((reference, randoms), labels, bins, strict=True)
            ]
        )

    counts = []
    with ThreadPoolExecutor(thread_count(threads)) as pool:
        for sums in pool.map(count, range(len(centres))):
            counts.append(sums)
            progress("Counting pairs", len(counts), len(centres))
    return _estimate(np.array(counts), edges, widths, bias)


def _estimate(counts: Floats, edges: Floats, widths: Floats, bias: Bias) -> ClusteringRedshifts:
    """From sums (bin, data or randoms, patch, quantity). Sample 0 is the whole; the others omit a patch."""
    total = counts.sum(axis=2, keepdims=True)
    samples = np.concatenate([total, total - counts], axis=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        per_centre = samples[..., 1:] / samples[..., :1]
        cross, auto = (per_centre[:, 0] / per_centre[:, 1] - 1).T
        density = cross / (widths * auto) ** (1 if bias == "reference" else 0.5)
    density[:, ~((auto > 0) & np.isfinite(density)).all(axis=0)] = np.nan
    integral = np.nansum(density * widths, axis=1, keepdims=True)
    if len(integral) < 3 or not (integral > 0).all():
        raise InputError(
            "The two samples show no clustering together. Check that they overlap on the sky and in "
            "redshift, or use wider bins or scales."
        )
    density /= integral
    scatter = density[1:] - density[1:].mean(axis=0)
    covariance = scatter.T @ scatter * (1 - 1 / len(scatter))
    return ClusteringRedshifts(edges, density[0], covariance, cross[0], auto[0])
