"""The functions of the templates that the additive model combines."""

from dataclasses import dataclass
from math import comb
from typing import NamedTuple

import numpy as np

from evensky.arrays import Floats
from evensky.kernels import kernel

KNOTS = 33
CURVES = ((0.5, 3), (0.17, 6), (0.05, 14))
"""Each family of curves: its correlation length as a share of the template's range, and its components."""
_MOST_PAIR_COLUMNS = 620
_MOST_MARGINS = 4


class Term(NamedTuple):
    """Columns that share one prior amplitude. At amplitude 1 a term has an rms of about 1."""

    family: int
    columns: slice


@dataclass(frozen=True)
class Basis:
    """Functions of single templates, linear between knots and constant beyond them, and their products."""

    knots: Floats
    """Of shape (template, knot)."""
    curves: Floats
    """Functions that enter alone: (template, knot, function). The first is the template itself."""
    margins: Floats
    """Functions that enter as products for each pair of templates: (template, knot, function)."""

    @property
    def size(self) -> int:
        templates = len(self.knots)
        return (
            templates * self.curves.shape[2] + templates * (templates - 1) // 2 * self.margins.shape[2] ** 2
        )

    def design(self, templates: Floats, spare_columns: int = 0) -> Floats:
        """Every function at every pixel: (pixel, column)."""
        result = np.empty((len(templates), self.size + spare_columns))
        _fill_design(np.ascontiguousarray(templates), self.knots, self.curves, self.margins, result)
        return result

    def combination(self, coefficients: Floats, templates: Floats) -> Floats:
        """The sum of the functions at each pixel, weighted by the coefficients."""
        return self.design(templates) @ coefficients

    def terms(self) -> list[Term]:
        """For each template a slope and its curves, then for each pair a plain product and the rest."""
        templates, products = len(self.knots), self.margins.shape[2] ** 2
        single = list(enumerate([1, *(components for _, components in CURVES)]))
        paired = [(len(single), min(products, 1)), (len(single) + 1, products - 1)]
        sizes = [
            term for term in single * templates + paired * (templates * (templates - 1) // 2) if term[1] > 0
        ]
        ends = np.cumsum([size for _, size in sizes])
        return [Term(family, slice(end - size, end)) for (family, size), end in zip(sizes, ends, strict=True)]


@kernel()
def _fill_design(templates: Floats, knots: Floats, curves: Floats, margins: Floats, design: Floats) -> None:
    count, singles, factors = knots.shape[0], curves.shape[2], margins.shape[2]
    margin = np.empty((count, factors))
    for pixel in range(len(templates)):
        row = design[pixel]
        for j in range(count):
            value, below = templates[pixel, j], 0
            for knot in range(1, knots.shape[1] - 1):
                below += knots[j, knot] <= value
            width = knots[j, below + 1] - knots[j, below]
            up = min(max((value - knots[j, below]) / width, 0.0), 1.0) if width > 0 else 0.0
            for k in range(singles):
                row[j * singles + k] = (1 - up) * curves[j, below, k] + up * curves[j, below + 1, k]
            for k in range(factors):
                margin[j, k] = (1 - up) * margins[j, below, k] + up * margins[j, below + 1, k]
        column = count * singles
        for i in range(count):
            for j in range(i + 1, count):
                for a in range(factors):
                    for b in range(factors):
                        row[np.uint32(column + a * factors + b)] = margin[i, a] * margin[j, b]
                column += factors * factors


def _knots(quantiles: Floats) -> Floats:
    """Knots spaced partly by share of the pixels and partly by value, so that tails get some of them."""
    share = np.linspace(0, 1, len(quantiles))
    low, high = quantiles[[1, -2]] if quantiles[-2] > quantiles[1] else quantiles[[0, -1]]
    position = 0.6 * share + 0.4 * np.clip((quantiles - low) / (high - low), 0, 1)
    return np.interp(np.linspace(0, 1, KNOTS), position, quantiles)


def _unit(values: Floats, mass: Floats) -> Floats:
    centred = values - mass @ values
    return centred / max(float(mass @ centred**2) ** 0.5, 1e-300)


def _components(length: float, count: int, line: Floats, mass: Floats) -> Floats:
    """The leading modes of a Gaussian process along the knots, less its mean and its straight part."""
    position = np.linspace(0, 1, KNOTS)
    kernel = np.exp(-0.5 * (np.subtract.outer(position, position) / length) ** 2)
    curved = np.eye(KNOTS) - np.outer(np.ones(KNOTS), mass) - np.outer(line, line * mass)
    variances, modes = np.linalg.eigh(curved @ kernel @ curved.T)
    modes = (modes * np.sqrt(np.abs(variances)))[:, : -count - 1 : -1]
    return modes / max(float(np.sum(mass @ modes**2)) ** 0.5, 1e-3)


def _margins(templates: int) -> int:
    """The more templates, the simpler the term of each pair."""
    return min(_MOST_MARGINS, int(np.sqrt(_MOST_PAIR_COLUMNS / max(comb(templates, 2), 1))))


def basis_size(templates: int) -> int:
    """The number of functions that `basis_for` gives for so many templates."""
    singles = 1 + sum(components for _, components in CURVES)
    return templates * singles + comb(templates, 2) * _margins(templates) ** 2


def basis_for(templates: Floats) -> Basis:
    """The basis suited to these pixels."""
    factors = _margins(templates.shape[1])
    knots, curves, margins = [], [], []
    for values in templates.T:
        # One sort is several times quicker than `np.quantile`, and speeds the interpolation too.
        ordered, ranks = np.sort(values), np.arange(len(values))
        knots.append(_knots(np.interp(np.linspace(0, ranks[-1], 1001), ranks, ordered)))
        nearest = np.rint(np.interp(ordered, knots[-1], np.arange(KNOTS))).astype(int)
        mass = np.bincount(nearest, minlength=KNOTS) / len(values)
        line = _unit(knots[-1], mass)
        curves.append(np.column_stack([line, *(_components(*family, line, mass) for family in CURVES)]))
        tamed = _unit(np.clip(line, -4, 4), mass)
        margins.append(
            np.column_stack([tamed, 0.6 * _components(0.3, _MOST_MARGINS - 1, tamed, mass)])[:, :factors]
        )
    return Basis(np.array(knots), np.array(curves), np.array(margins))
