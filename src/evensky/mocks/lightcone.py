"""Lognormal light-cone catalogues in redshift space."""

from functools import partial

import numpy as np
from scipy.ndimage import maximum_filter1d

from evensky.arrays import Floats, Ints
from evensky.mocks.field import DensityField
from evensky.mocks.generator import MockGenerator, Sampler
from evensky.mocks.grid import survey_grid
from evensky.mocks.lognormal import gaussian_amplitudes
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts, bias_at, linear_spectrum
from evensky.sky import Objects, SkyMap, pixel_area
from evensky.theory.distances import (
    Cosmology,
    comoving_distance,
    redshift_at,
    shell_volumes,
    sky_coordinates,
)
from evensky.theory.linear import growth_factor, growth_rate
from evensky.theory.model import dispersion_length, tracer_multipoles

_SHELLS_PER_CELL = 16
# Random velocities are cut at this many dispersions, which touches 2 objects in 10,000.
_VELOCITY_CUT = 6
_TYPICAL_FKP_POWER = 1e4
_CANDIDATES_AT_ONCE = 2**20


class LightconeMocks(MockGenerator):
    """Objects with redshifts whose spectrum at each redshift is that of `theory.model.tracer_multipoles`.

    `coverage` is the relative density on the sky, and `redshifts` holds the mean number of objects.
    Each object's `nbar` is n(z) where the coverage is 1.
    """

    def __init__(
        self, coverage: SkyMap, redshifts: RedshiftCounts, settings: MockSettings, cosmology: Cosmology
    ) -> None:
        super().__init__(coverage, redshifts.total, settings)
        self.redshifts, self.cosmology = redshifts, cosmology
        self.linear = linear_spectrum(settings, cosmology)
        self._edges = comoving_distance(redshifts.edges, cosmology)
        area = self.coverage.values.sum() * pixel_area(coverage.nside)
        self._density = np.pad(redshifts.counts / shell_volumes(redshifts.edges, area, cosmology), 1)

        cell = settings.cell
        dispersion = dispersion_length(settings.velocity_dispersion, redshifts.edges, cosmology)
        self._longest_move = _VELOCITY_CUT * float(dispersion.max())
        near, far = max(self._edges[0] - self._longest_move, 0.0), self._edges[-1] + self._longest_move
        grid = survey_grid(self.coverage.nside, self.coverage.pixels, near, far, cell)

        width = cell / _SHELLS_PER_CELL
        shell_edges = width * np.arange(int((far + cell) / width) + 2)
        redshift = redshift_at(shell_edges + width / 2, cosmology)
        self._dispersion = dispersion_length(settings.velocity_dispersion, redshift, cosmology)
        self._ceiling = self._highest_density(shell_edges, int((self._longest_move + cell) / width) + 1)
        self._shell_redshift = redshift
        density = self._density_at(shell_edges + width / 2)
        self._pair_weight = (shell_edges * density / (1 + density * _TYPICAL_FKP_POWER)) ** 2
        self._pair_weight[int(self._edges.mean() / width)] += 1e-30  # For a survey thinner than one shell.

        bias, growth = bias_at(redshift, settings), growth_factor(redshift, cosmology)
        rate = growth_rate(redshift, cosmology)
        factors = np.array([(bias + rate / 3) * growth, settings.f_nl * (bias - settings.p), rate * growth])
        amplitudes = gaussian_amplitudes(self.linear, cell, factors, self._pair_weight)
        self._field = DensityField(grid, amplitudes, np.ascontiguousarray(factors.T), width)

    @property
    def effective_redshift(self) -> float:
        """The mean redshift of close pairs, under FKP weights with P0 = 10,000 (Mpc/h)^3."""
        return float(np.average(self._shell_redshift, weights=self._pair_weight))

    def model_multipoles(self, k: Floats, ells: tuple[int, ...] = (0, 2, 4)) -> Floats:
        """The multipoles (ell, k) aimed at, before any window: the model's mean over the light cone."""
        settings = self.settings
        # Equal shares of the pairs, so that the mean needs no weights.
        shares = (np.arange(32) + 0.5) / 32 * self._pair_weight.sum()
        shells = np.searchsorted(np.cumsum(self._pair_weight), shares)
        model = partial(tracer_multipoles, k, self.linear, f_nl=settings.f_nl, p=settings.p, ells=ells)
        rows = zip(self._shell_redshift[shells], self._dispersion[shells], strict=True)
        return np.mean([model(z, bias=float(bias_at(z, settings)), sigma=sigma) for z, sigma in rows], axis=0)

    def _density_at(self, distance: Floats) -> Floats:
        return self._density[np.searchsorted(self._edges, distance, side="right")]

    def _highest_density(self, shell_edges: Floats, reach: int) -> Floats:
        """The highest mean density that an object starting in each shell can land in."""
        highest = self._density_at(shell_edges)
        np.maximum.at(highest, np.searchsorted(shell_edges, self._edges[:-1]), self._density[1:-1])
        return maximum_filter1d(highest, 2 * reach + 1) * self.coverage.values.max()

    def _sampler(self, rng: np.random.Generator, threads: int) -> Sampler:
        mean_count = self._ceiling * self.settings.cell**3
        return partial(self._sample, self._field.cumulative_count(mean_count, rng, threads))

    def _sample(self, cumulative: Floats, multiple: float, rng: np.random.Generator) -> Objects:
        """Candidates are a Poisson process along the running sum, thinned to the coverage and n(z)."""
        batches = int(multiple * cumulative[-1] // _CANDIDATES_AT_ONCE) + 1
        step, pages = cumulative[-1] / batches, []
        for batch in range(batches):
            places = step * (batch + np.sort(rng.random(rng.poisson(multiple * step))))
            rows = np.searchsorted(cumulative, places).clip(max=len(cumulative) - 1)
            pages.append(self._observe(self._field.grid.cells[rows], rng))
        return Objects.concatenate(pages)

    def _observe(self, cells: Ints, rng: np.random.Generator) -> Objects:
        grid = self._field.grid
        centres = grid.positions(cells)
        shell = (np.sqrt(np.einsum("ij,ij->i", centres, centres)) / self._field.shell_width).astype(np.intp)
        positions = centres + grid.cell * (rng.random(centres.shape) - 0.5)
        distance = np.sqrt(np.einsum("ij,ij->i", positions, positions))
        # The transform of a Laplace distribution is the model's 1 / [1 + (k mu sigma)^2 / 2].
        move = rng.laplace(0, np.sqrt(0.5), len(cells)) * self._dispersion[shell]
        observed = distance + move.clip(-self._longest_move, self._longest_move)
        density = self._density_at(observed)
        threshold = rng.random(len(cells)) * self._ceiling[shell]
        kept = np.flatnonzero(threshold < density * self.coverage.values.max())

        positions = positions[kept] * (observed[kept] / distance[kept])[:, None]
        ra, dec, redshift = sky_coordinates(np.einsum("ij,jk->ik", positions, grid.axes), self.cosmology)
        objects = Objects(ra, dec, redshift, nbar=density[kept])
        return objects.take(threshold[kept] < density[kept] * self.coverage.at(ra, dec, fill=0.0))

    def _points(self, size: int, rng: np.random.Generator) -> dict[str, Floats]:
        points = super()._points(size, rng)
        if self.settings.shuffle:
            return points
        redshift = self.redshifts.draw(size, self.cosmology, rng)
        bins = np.searchsorted(self.redshifts.edges[1:-1], redshift, side="right")
        return points | {"redshift": redshift, "nbar": self._density[bins + 1]}
