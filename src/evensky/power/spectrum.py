"""A measured power spectrum, with everything needed to interpret it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.power.settings import PowerSettings


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Multipoles `poles[ell]` in (Mpc/h)^3, with `shot_noise` already subtracted from the monopole.

    Bins without modes are left out: `edges` is (bin, 2) in h/Mpc, `k` the mean over each bin's `modes`.
    `norm` divided the spectrum. `norms` holds every estimate of it: "nbar", summed over the randoms;
    "nbar_data", the same over the data; and "mesh", the product of the painted data and randoms.
    `settings` has the box, mesh and bins that were used filled in, so it repeats the measurement.
    """

    k: Floats
    edges: Floats
    modes: Ints
    poles: dict[int, Floats]
    shot_noise: float
    norm: float
    norms: dict[str, float]
    alpha: float
    data_count: int
    data_weight: float
    randoms_count: int
    randoms_weight: float
    weighting: str
    settings: PowerSettings

    @property
    def ells(self) -> tuple[int, ...]:
        return tuple(self.poles)

    @property
    def warnings(self) -> list[str]:
        """Signs that the data and randoms do not belong together."""
        found = []
        if self.randoms_count < self.data_count:
            found.append("There are fewer randoms than data. Were the two given in the right order?")
        if (
            "nbar_data" in self.norms
            and abs(ratio := self.norms["nbar_data"] / self.norms["nbar"] - 1) > 0.05
        ):
            found.append(
                f"The normalisation from the data differs from the randoms' by {ratio:+.0%}. Check that both "
                "have the same redshift distribution, nbar and FKP weights."
            )
        if self.norms.keys() >= {"nbar", "mesh"}:
            ratio = self.norms["mesh"] / self.norms["nbar"]
            if not 2 / 3 < ratio < 3 / 2:
                found.append(
                    f"The mesh normalisation is {ratio:.2g} times that from nbar. Unless the catalogues are "
                    "very sparse or masked, nbar is not this sample's density in (h/Mpc)^3."
                )
        return found

    def rebinned(self, edges: ArrayLike) -> "Spectrum":
        """Merge the bins whose mean k lies between the same two `edges`, weighting them by their modes."""
        edges = np.asarray(edges, dtype=float)
        if edges.ndim != 1 or len(edges) < 2 or not (np.diff(edges) > 0).all():
            raise InputError("Give at least two bin edges, in increasing order.")
        target = np.digitize(self.k, edges)
        groups = [np.flatnonzero(target == i) for i in np.unique(target) if 0 < i < len(edges)]

        def mean(values: Floats) -> Floats:
            return np.array([np.average(values[rows], weights=self.modes[rows]) for rows in groups])

        return replace(
            self,
            k=mean(self.k),
            edges=np.array([[self.edges[rows[0], 0], self.edges[rows[-1], 1]] for rows in groups]),
            modes=np.array([self.modes[rows].sum() for rows in groups]),
            poles={ell: mean(values) for ell, values in self.poles.items()},
        )
