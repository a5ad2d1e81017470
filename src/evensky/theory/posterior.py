"""The posterior of local f_NL from independent regions, each with its own b, sigma and N.

Nothing is sampled: N is integrated exactly, and the rest on grids that close in on the posterior.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from pydantic import BaseModel, ConfigDict, model_validator
from scipy.integrate import cumulative_trapezoid
from scipy.interpolate import PchipInterpolator
from scipy.optimize import least_squares
from scipy.special import logsumexp

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.theory.likelihood import Region

Range = tuple[float, float]

_SEARCH_POINTS, _FINAL_POINTS = (41, 31, 15), (161, 61, 31)
_NEGLIGIBLE = 12.0  # in ln of the posterior, below its peak
_MOST_ROUNDS = 40


class Priors(BaseModel):
    """Flat priors, by default those of Cagliari et al. 2023. `sigma` is in Mpc/h and `noise` in (Mpc/h)^3."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    f_nl: Range = (-500.0, 500.0)
    bias: Range = (0.1, 6.0)
    sigma: Range = (0.0, 20.0)
    noise: Range = (-5000.0, 5000.0)

    @model_validator(mode="after")
    def _increasing(self) -> Self:
        for name, (low, high) in self:
            if not low < high:
                raise ValueError(f"the range of {name} is empty. Give [lower, upper]")
        return self


@dataclass(frozen=True, eq=False)
class Posterior:
    """The probability `density` at values of `f_nl`. It is negligible, or outside the prior, elsewhere."""

    f_nl: Floats
    density: Floats

    def quantile(self, share: float) -> float:
        return float(np.interp(share, cumulative_trapezoid(self.density, self.f_nl, initial=0), self.f_nl))

    @property
    def median(self) -> float:
        return self.quantile(0.5)

    @property
    def mean(self) -> float:
        return float(np.trapezoid(self.f_nl * self.density, self.f_nl))

    @property
    def mode(self) -> float:
        return float(self.f_nl[self.density.argmax()])

    def interval(self, level: float = 0.68) -> Range:
        """The interval that leaves equal probability in each tail."""
        return self.quantile((1 - level) / 2), self.quantile((1 + level) / 2)

    def shortest_interval(self, level: float = 0.68) -> Range:
        """The shortest interval that holds `level` of the probability."""
        cumulative = cumulative_trapezoid(self.density, self.f_nl, initial=0)
        tails = np.linspace(0, 1 - level, 2001)
        low, high = np.interp([tails, tails + level], cumulative, self.f_nl)
        return float(low[np.argmin(high - low)]), float(high[np.argmin(high - low)])


@dataclass(frozen=True, eq=False)
class BestFit:
    """One region's most likely parameters at a fixed f_NL, and the `model` that they give in its bins."""

    bias: float
    sigma: float
    noise: float
    chi2: float
    model: Floats


def fnl_posterior(
    regions: Sequence[Region],
    *,
    p: float = 1.0,
    priors: Priors | None = None,
    points: tuple[int, int, int] = _FINAL_POINTS,
) -> Posterior:
    """The joint posterior. p is 1 for a typical halo and 1.6 for a recent merger.

    `points` is the size of the final grid in f_NL, b and sigma.
    """
    if not regions:
        raise InputError("A posterior needs at least one region.")
    priors = priors or Priors()
    limits = [priors.f_nl, *[priors.bias, priors.sigma] * len(regions)]
    ranges = limits
    for _ in range(_MOST_ROUNDS):
        axes, matters, _ = _explore(regions, ranges, _SEARCH_POINTS, p, priors.noise)
        before, ranges = ranges, list(map(_narrowed, axes, matters, limits))
        if (np.abs(np.subtract(ranges, before)) < 0.15 * np.diff(before)).all():
            break
    axes, _, log_density = _explore(regions, ranges, points, p, priors.noise)
    f_nl = np.linspace(*ranges[0], 2001)
    density = np.exp(PchipInterpolator(axes[0], log_density - log_density.max())(f_nl))
    return Posterior(f_nl, density / np.trapezoid(density, f_nl))


def _explore(
    regions: Sequence[Region], ranges: list[Range], points: tuple[int, int, int], p: float, noise: Range
) -> tuple[list[Floats], list[Bools], Floats]:
    """The axes (f_NL, then each region's b and sigma), where each one matters, and f_NL's ln posterior."""
    sizes = [points[0], *points[1:] * len(regions)]
    axes: list[Floats] = [
        np.linspace(low, high, size) for (low, high), size in zip(ranges, sizes, strict=True)
    ]
    grids = [
        region.log_likelihood(axes[0], bias, sigma, p, noise)
        for region, bias, sigma in zip(regions, axes[1::2], axes[2::2], strict=True)
    ]
    trapezoid = np.outer(*(np.pad(np.ones(size - 2), 1, constant_values=0.5) for size in points[1:]))
    marginals = [logsumexp(grid, axis=(1, 2), b=trapezoid) for grid in grids]
    total = np.sum(marginals, axis=0)
    profiles = [total]
    for grid, marginal in zip(grids, marginals, strict=True):
        joint = (grid + (total - marginal)[:, None, None]).max(axis=0)
        profiles += [joint.max(axis=1), joint.max(axis=0)]
    depth = _NEGLIGIBLE + sum(map(_coarseness, grids))
    return axes, [profile > profile.max() - depth for profile in profiles], total


def _coarseness(grid: Floats) -> float:
    """A bound on how far the grid's points can fall below a narrow ridge that runs between them."""
    corner = np.clip(np.unravel_index(grid.argmax(), grid.shape), 1, np.subtract(grid.shape, 2)) - 1
    around = grid[tuple(slice(start, start + 3) for start in corner)]
    return sum(np.abs(np.diff(around, 2, axis)).max() for axis in range(3)) / 4


def _narrowed(axis: Floats, matters: Bools, limits: Range) -> Range:
    """The part of an axis that matters. It shrinks slowly, and grows where the posterior reaches an end."""
    used = np.flatnonzero(matters)
    low, high, span = axis[used[0]], axis[used[-1]], axis[-1] - axis[0]
    margin = max(axis[1] - axis[0], (span / 2 - (high - low)) / 2)
    low -= span / 3 if used[0] == 0 else margin
    high += span / 3 if used[-1] == len(axis) - 1 else margin
    return max(low, limits[0]), min(high, limits[1])


def best_fit(region: Region, *, f_nl: float = 0.0, p: float = 1.0, priors: Priors | None = None) -> BestFit:
    """The most likely b, sigma and N within the priors. `region.model` gives the curve at any other f_NL."""
    priors = priors or Priors()
    bias, sigma = np.linspace(*priors.bias, 200), np.linspace(*priors.sigma, 22)[1:-1]
    grid = region.log_likelihood(np.array([f_nl]), bias, sigma, p, priors.noise)[0]
    row, column = np.unravel_index(grid.argmax(), grid.shape)

    def model(values: Floats) -> Floats:
        return region.model(bias=values[0], sigma=values[1], noise=values[2], f_nl=f_nl, p=p)

    bounds = np.transpose([priors.bias, priors.sigma, priors.noise])
    best = least_squares(
        lambda values: region.whitened(region.residual(model(values))),
        [bias[row], sigma[column], np.mean(priors.noise)],
        bounds=bounds,
        x_scale=bounds[1] - bounds[0],
    )
    return BestFit(float(best.x[0]), float(best.x[1]), float(best.x[2]), 2 * float(best.cost), model(best.x))
