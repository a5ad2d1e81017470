"""Clustered quasars on a simulated cap, observed as eBOSS would: the data, and both kinds of mock."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from evensky.io.tables import Page
from evensky.mocks.contamination import linear_contamination
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.replication.config import Simulation
from evensky.replication.inputs import CAPS, MAIN, MOCK_FIT, Cap, Sample, fit_standard_weights
from evensky.replication.inputs.sample import fkp_weight
from evensky.replication.simulator.survey import SimulatedCap, stream
from evensky.sky import Objects, uniform_points
from evensky.theory.distances import REZAIE2021, shell_volumes

# Redshift, and a density in 1e-5 (h/Mpc)^3 that resembles eBOSS's.
_REDSHIFTS = (0.3, 0.5, 0.8, 1.0, 1.2, 1.5, 1.7, 2.0, 2.2, 2.4, 2.6, 2.8, 3.0, 3.2, 3.5, 3.8)
_DENSITY = (0.25, 0.6, 1.3, 1.65, 1.85, 1.95, 1.9, 1.55, 1.25, 0.85, 0.45, 0.22, 0.14, 0.09, 0.025, 0.01)
_MAIN_PER_SQUARE_DEGREE = {"NGC": 218_209 / 2860.44, "SGC": 125_499 / 1838.87}
_COLLIDED = 0.035
# The complete EZmocks have this many times the quasars of the data.
_COMPLETE_EXCESS = 1.1
_MOCK_SLOPES = {"sdss_stars": -0.015, "depth_g": 0.03}


class Quasars:
    """Makes the catalogues of one cap. Each depends on the settings and its number alone."""

    def __init__(self, simulation: Simulation, cap: Cap, sky: SimulatedCap) -> None:
        self.simulation, self.sky, self._cap = simulation, sky, CAPS.index(cap)
        self._unvetoed = sky.sky_map(sky.unvetoed)
        self._main_count = _MAIN_PER_SQUARE_DEGREE[cap] * simulation.density * sky.area
        # Of the complete sample's quasars, the share that is observed in a perfect sector, and in each pixel.
        self._best_share = (
            1 / np.average(sky.completeness * sky.success, weights=sky.unvetoed) / _COMPLETE_EXCESS
        )
        self._observed_share = self._best_share * sky.completeness * sky.success

    def data(self) -> tuple[Objects, Page]:
        """The observed quasars of 0.3 < z < 3.8 under the true selection, and their weights' columns."""
        generator = self._generator((_REDSHIFTS[0], _REDSHIFTS[-1]))
        quasars = generator.catalogue(0, self.sky.sky_map(self._observed_share * self.sky.selection))
        return self._observed(quasars, stream(self.simulation, 4, self._cap))

    def with_randoms(self, quasars: Objects, columns: Page, *, each: float, number: int = 0) -> Sample:
        """The quasars beside `each` times as many randoms, which take their redshifts and weights."""
        rng = stream(self.simulation, 5, self._cap, number)
        points = Objects(*uniform_points(self._unvetoed, round(each * len(quasars)), rng))
        rows = self.sky.footprint.rows(points)
        sectors = {"COMP_BOSS": self.sky.completeness[rows], "sector_SSR": self.sky.success[rows]}
        sample = Sample(quasars, points, sectors["COMP_BOSS"], columns, sectors)
        return sample.reweighted(quasars.imaging_weight)

    def null(self, number: int) -> tuple[Objects, Objects]:
        """A mock with no incompleteness and no weights, and its shuffled randoms."""
        quasars = self._mocks.catalogue(number)
        return quasars, self._mocks.randoms(number, quasars)

    def contaminated(self, number: int) -> Sample:
        """The null mock's twin, with a linear trend in two templates and standard weights fitted to it."""
        slopes = {name: slope * self.simulation.contamination for name, slope in _MOCK_SLOPES.items()}
        trend = linear_contamination(self.sky.footprint, slopes).values
        quasars = self._mocks.catalogue(number, self.sky.sky_map(self._observed_share * trend))
        quasars, columns = self._observed(quasars, stream(self.simulation, 6, self._cap, number))
        sample = self.with_randoms(quasars, columns, each=self.simulation.mock_randoms, number=number)
        return sample.reweighted(fit_standard_weights(sample, self.sky.footprint, MOCK_FIT))

    @cached_property
    def _mocks(self) -> LightconeMocks:
        # The real mocks, too, reach beyond the sample's redshifts.
        return self._generator((MAIN[0] - 0.04, MAIN[1] + 0.04))

    def _generator(self, limits: tuple[float, float]) -> LightconeMocks:
        total = _COMPLETE_EXCESS * self._main_count * _shape(limits).total / _shape(MAIN).total
        settings = MockSettings(
            seed=len(CAPS) * self.simulation.seed + self._cap,
            bias=self.simulation.bias,
            cell=self.simulation.cell,
            randoms="own",
            randoms_per_object=self.simulation.mock_randoms,
        )
        return LightconeMocks(self._unvetoed, _shape(limits).scaled(total), settings, REZAIE2021)

    def _observed(self, quasars: Objects, rng: np.random.Generator) -> tuple[Objects, Page]:
        """Shuffle the quasars, and give them the weights and the n(z) that undo the losses."""
        quasars = quasars.take(rng.permutation(len(quasars)))
        rows = self.sky.footprint.rows(quasars)
        columns = {
            "WEIGHT_CP": 1.0 + (rng.random(len(quasars)) < _COLLIDED),
            "WEIGHT_NOZ": 1 / self.sky.success[rows],
            "COMP_BOSS": self.sky.completeness[rows],
            "sector_SSR": self.sky.success[rows],
        }
        assert quasars.nbar is not None
        recovered = self._best_share * (1 + _COLLIDED)
        nbar, weight = quasars.nbar * recovered, columns["WEIGHT_CP"] * columns["WEIGHT_NOZ"]
        return replace(quasars, weight=weight, nbar=nbar, fkp=fkp_weight(nbar)), columns


def _shape(limits: tuple[float, float]) -> RedshiftCounts:
    """The counts in steps of 0.02, up to a factor."""
    edges = np.linspace(*limits, round((limits[1] - limits[0]) / 0.02) + 1)
    density = np.interp((edges[1:] + edges[:-1]) / 2, _REDSHIFTS, _DENSITY)
    return RedshiftCounts(edges, density * shell_volumes(edges, 1.0, REZAIE2021))
