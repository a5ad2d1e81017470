"""Quasars with their randoms, and the paper's products of their weights."""

from dataclasses import dataclass, field, replace

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.io.tables import Page
from evensky.selection.weights import random_donors
from evensky.sky import Footprint, Objects, pixel_area

MAIN = (0.8, 2.2)
HIGH_Z = (2.2, 3.5)
BOTH = (MAIN[0], HIGH_Z[1])
FKP_POWER = 6000.0


def fkp_weight(nbar: Floats) -> Floats:
    """1 / (1 + nbar P), with the paper's P = 6000 (Mpc/h)^3."""
    return 1 / (1 + FKP_POWER * nbar)


def within(objects: Objects, limits: tuple[float, float]) -> Bools:
    """Which objects lie strictly between two redshifts."""
    assert objects.redshift is not None
    return (objects.redshift > limits[0]) & (objects.redshift < limits[1])


@dataclass(frozen=True, eq=False)
class Sample:
    """The quasars of one cap, real or mock, and their randoms. All have redshift, `nbar` and `fkp`.

    Quasars: `weight` = CP x NOZ and `imaging_weight` = SYSTOT. Randoms: `weight` = CP x NOZ x SYSTOT, where
    SYSTOT includes the sector's `completeness`. The columns are further ones of the files, row for row.
    """

    data: Objects
    randoms: Objects
    completeness: Floats
    data_columns: Page = field(default_factory=dict)
    random_columns: Page = field(default_factory=dict)

    def between(self, limits: tuple[float, float]) -> "Sample":
        """The quasars and the randoms in a range of redshift, each cut on its own redshifts."""
        data, randoms = (np.flatnonzero(within(objects, limits)) for objects in (self.data, self.randoms))
        return Sample(
            self.data.take(data),
            self.randoms.take(randoms),
            self.completeness[randoms],
            {name: values[data] for name, values in self.data_columns.items()},
            {name: values[randoms] for name, values in self.random_columns.items()},
        )

    def footprint(self, templates: Footprint, random_density: float) -> Footprint:
        """The pixels that have templates and randoms. `fkp_coverage` is the paper's f = R / (density x area).

        R is the sum of FKP x completeness, and `random_density` is per square degree.
        """
        rows, full = templates.rows(self.randoms), random_density * pixel_area(templates.nside)
        coverage = templates.sums(rows, self.completeness) / full
        fkp_coverage = templates.sums(rows, self._exposure_weight) / full
        return replace(templates, coverage=coverage, fkp_coverage=fkp_coverage).take(fkp_coverage > 0)

    def maps(self, footprint: Footprint, *, mitigated: bool) -> tuple[Floats, Floats]:
        """The weighted quasars G and randoms R in each pixel, which the null tests take.

        Before mitigation they sum FKP x CP x NOZ and FKP x completeness. After it both sum all four weights.
        """
        data = self.data.fkp_weight * (self.data.imaging_weight if mitigated else 1)
        randoms = self.randoms.fkp_weight if mitigated else self._exposure_weight
        return (
            footprint.sums(footprint.rows(self.data), data),
            footprint.sums(footprint.rows(self.randoms), randoms),
        )

    def reweighted(self, imaging_weight: Floats) -> "Sample":
        """The sample with a new SYSTOT, and randoms that copy their redshifts and weights from the quasars.

        Random i copies quasar `random_donors(quasars, randoms)[i]` and keeps its position and completeness.
        The paper does this to the whole of 0.8 < z < 3.5, and cuts on the new redshifts afterwards.
        """
        data = replace(self.data, imaging_weight=imaging_weight)
        donors = random_donors(len(data), len(self.randoms))
        assert data.redshift is not None and data.fkp is not None and data.nbar is not None
        randoms = replace(
            self.randoms,
            redshift=data.redshift[donors],
            weight=(data.weight * data.imaging_weight)[donors] * self.completeness,
            fkp=data.fkp[donors],
            nbar=data.nbar[donors],
        )
        return replace(self, data=data, randoms=randoms)

    @property
    def _exposure_weight(self) -> Floats:
        assert self.randoms.fkp is not None
        return self.randoms.fkp * self.completeness
