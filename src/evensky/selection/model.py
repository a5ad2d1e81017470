"""A fitted selection function, which predicts on any pixels."""

from abc import ABC, abstractmethod
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.resources import thread_count
from evensky.selection.fused.engine import predictions
from evensky.selection.network import Architecture

_PAGE_ROWS = 1 << 15


@dataclass(frozen=True)
class SelectionModel(ABC):
    """The expected count at unit exposure as a function of the templates."""

    names: tuple[str, ...]
    limits: Floats
    """The lowest and highest value of each template in the fit: (2, template)."""

    def predict(self, templates: Floats, *, threads: int | None = None) -> Floats:
        """The selection for templates of shape (pixel, template). It is NaN where a template is not finite."""
        templates = self._checked(templates)
        usable = np.flatnonzero(np.isfinite(templates).all(axis=1))
        selection = np.full(len(templates), np.nan)

        def fill(start: int) -> None:
            rows = usable[start : start + _PAGE_ROWS]
            selection[rows] = self._selection(templates[rows])

        with ThreadPoolExecutor(thread_count(threads)) as pool:
            list(pool.map(fill, range(0, len(usable), _PAGE_ROWS)))
        return selection

    def extrapolated(self, templates: Floats) -> Bools:
        """Which pixels have a template outside the range that the fit saw."""
        templates = self._checked(templates)
        return np.any((templates < self.limits[0]) | (templates > self.limits[1]), axis=1)

    def _checked(self, templates: Floats) -> Floats:
        templates = np.asarray(templates, np.float64)
        if templates.shape[1:] != (len(self.names),):
            raise InputError(
                f"The model takes one column for each of {', '.join(self.names)}, in that order, "
                f"but the templates have shape {templates.shape}."
            )
        return templates

    @abstractmethod
    def _selection(self, templates: Floats) -> Floats: ...


def network_table(
    templates: Floats, standard: Floats, count: Floats | float = 0, exposure: Floats | float = 0
) -> Floats:
    """The rows that an engine reads, given the templates' means and deviations as `standard`."""
    table = np.empty((len(templates), templates.shape[1] + 2), np.float32)
    table[:, :-2], table[:, -2], table[:, -1] = (templates - standard[0]) / standard[1], count, exposure
    return table


@dataclass(frozen=True)
class NetworkModel(SelectionModel):
    """The mean of an ensemble of networks."""

    widths: tuple[int, ...]
    poisson: bool
    standards: Floats
    """The mean and deviation that standardise each template: (fold, 2, template)."""
    parameters: Floats
    """Of shape (fold, member, parameter)."""
    statistics: Floats
    """The batch norms' running means and variances: (fold, member, hidden layer, 2, unit)."""
    scale: float
    """The selection where a network's output is 1."""

    @property
    def architecture(self) -> Architecture:
        return Architecture(self.widths, self.poisson)

    def members(self, fold: int, templates: Floats) -> Floats:
        """The selection by each network of one fold: (member, pixel)."""
        table = network_table(templates, self.standards[fold])
        return self.scale * predictions(
            self.architecture, self.parameters[fold], self.statistics[fold], table
        )

    def _selection(self, templates: Floats) -> Floats:
        return np.mean(
            [self.members(fold, templates).mean(axis=0) for fold in range(len(self.standards))], axis=0
        )


@dataclass(frozen=True)
class LinearModel(SelectionModel):
    """scale f(c_0 + sum_j c_j u_j), where u_j runs from 0 to 1 over the limits and f is a softplus or nothing."""

    coefficients: Floats
    softplus: bool
    scale: float

    def _selection(self, templates: Floats) -> Floats:
        linear = design_matrix(templates, self.limits) @ self.coefficients
        return self.scale * (np.logaddexp(0, linear) if self.softplus else linear)


def design_matrix(templates: Floats, limits: Floats) -> Floats:
    """A column of ones, then each template scaled to run from 0 to 1 between its limits."""
    return np.column_stack([np.ones(len(templates)), (templates - limits[0]) / (limits[1] - limits[0])])
