"""The quasars' mean density n(z), rebuilt from the catalogues because the tables of it are not public."""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.io.tables import Page
from evensky.replication.inputs.sample import BOTH, MAIN, within
from evensky.sky import Objects
from evensky.theory.distances import REZAIE2021, shell_volumes

TARGET_COLUMNS = ("Z", "IMATCH", "COMP_BOSS", "sector_SSR", "WEIGHT_CP")
_EDGES = np.arange(401) / 100


@dataclass(frozen=True, eq=False)
class RedshiftTable:
    """Weighted counts between redshift `edges`, over an effective `area` in square degrees."""

    edges: Floats
    count: Floats
    area: float

    @property
    def volume(self) -> Floats:
        """Of each shell, in (Mpc/h)^3."""
        return shell_volumes(self.edges, self.area, REZAIE2021)

    @property
    def nbar(self) -> Floats:
        """In (h/Mpc)^3."""
        return self.count / self.volume


def effective_area(quasars: Objects) -> float:
    """The area that the main sample's NZ implies: sum(weight / NZ) over the volume of one square degree."""
    main = quasars.take(within(quasars, MAIN))
    assert main.nbar is not None
    volume = np.sum(main.weight * main.imaging_weight / main.nbar)
    return float(volume / shell_volumes(MAIN, 1.0, REZAIE2021)[0])


def redshift_table(quasars: Objects, targets: Page) -> RedshiftTable:
    """n(z) in steps of 0.01 up to z = 4: from the quasars, and outside 0.8-3.5 from the file of all targets.

    That file has no NOZ or SYSTOT, so its quasars count CP / sector_SSR.
    """
    assert quasars.redshift is not None
    count = np.histogram(quasars.redshift, _EDGES, weights=quasars.weight * quasars.imaging_weight)[0]
    rows = np.isin(targets["IMATCH"], (1, 2)) & (targets["COMP_BOSS"] > 0.5) & (targets["sector_SSR"] > 0.5)
    rows &= (targets["Z"] < BOTH[0]) | (targets["Z"] > BOTH[1])
    weight = targets["WEIGHT_CP"][rows] / targets["sector_SSR"][rows]
    count += np.histogram(targets["Z"][rows], _EDGES, weights=weight)[0]
    return RedshiftTable(_EDGES, count, effective_area(quasars))
