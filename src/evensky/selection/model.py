"""A fitted selection function, which predicts on any pixels."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.resources import thread_count
from evensky.selection.fused.engine import predictions
from evensky.selection.fused.strips import SQUARE, aligned_zeros
from evensky.selection.network import Architecture

_PAGE_ROWS = 4096
_IMPORTANCE_ROWS = 10_000


def by_page(function: Callable[[Floats], Floats], templates: Floats, threads: int) -> Floats:
    """A function of the pixels with finite templates, taken a page at a time, and NaN for the others."""
    usable = np.flatnonzero(np.isfinite(templates).all(axis=1))
    result = np.full(len(templates), np.nan)

    def fill(start: int) -> None:
        rows = usable[start : start + _PAGE_ROWS]
        result[rows] = function(templates[rows])

    with ThreadPoolExecutor(threads) as pool:
        list(pool.map(fill, range(0, len(usable), _PAGE_ROWS)))
    return result


@dataclass(frozen=True)
class SelectionModel(ABC):
    """The expected count at unit exposure as a function of the templates."""

    names: tuple[str, ...]
    limits: Floats
    """The lowest and highest value of each template in the fit: (2, template)."""

    def predict(self, templates: Floats, *, threads: int | None = None) -> Floats:
        """The selection for templates of shape (pixel, template), or NaN where one is not finite."""
        return self._by_page(self._selection, templates, threads)

    def uncertainty(self, templates: Floats, *, threads: int | None = None) -> Floats | None:
        """The one-sigma fractional error of the selection, and so of the weight, if the model knows it."""
        return None

    def importance(self, templates: Floats, *, threads: int | None = None) -> Floats:
        """For each template, the rms of the selection that is owed to it, as a fraction of the mean.

        It is the rms change when that template is shuffled among the pixels, over the square root of two.
        """
        generator = np.random.default_rng(0)
        sample = generator.permutation(self._checked(templates)[:: len(templates) // _IMPORTANCE_ROWS + 1])
        selection, changes = self.predict(sample, threads=threads), []
        for shuffled in np.eye(len(self.names), dtype=bool):
            other = self.predict(np.where(shuffled, np.roll(sample, 1, axis=0), sample), threads=threads)
            changes.append(np.sqrt(np.nanmean((other - selection) ** 2) / 2))
        return np.array(changes) / np.nanmean(selection)

    def extrapolated(self, templates: Floats) -> Bools:
        """Which pixels have a template outside the range that the fit saw."""
        templates = self._checked(templates)
        return np.any((templates < self.limits[0]) | (templates > self.limits[1]), axis=1)

    def _by_page(
        self, function: Callable[[Floats], Floats], templates: Floats, threads: int | None
    ) -> Floats:
        return by_page(function, self._checked(templates), thread_count(threads))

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
    rows, inputs = templates.shape
    table = aligned_zeros(rows, SQUARE * -(-(inputs + 2) // SQUARE))
    table[:, :inputs] = (templates - standard[0]) / standard[1]
    table[:, inputs], table[:, inputs + 1] = count, exposure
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
    """scale x f(c_0 + sum_j c_j u_j), with u_j from 0 to 1 over the limits and f a softplus or nothing."""

    coefficients: Floats
    softplus: bool
    scale: float

    def _selection(self, templates: Floats) -> Floats:
        linear = design_matrix(templates, self.limits) @ self.coefficients
        return self.scale * (np.logaddexp(0, linear) if self.softplus else linear)


def design_matrix(templates: Floats, limits: Floats) -> Floats:
    """A column of ones, then each template scaled to run from 0 to 1 between its limits."""
    return np.column_stack([np.ones(len(templates)), (templates - limits[0]) / (limits[1] - limits[0])])
