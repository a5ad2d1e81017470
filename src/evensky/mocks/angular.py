"""Lognormal catalogues on the sphere, for surveys without redshifts."""

from functools import partial

import numpy as np
from scipy.special import roots_legendre

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.libraries import hp
from evensky.mocks.generator import MockGenerator, Sampler
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts, bias_at, linear_spectrum
from evensky.sky import Objects, SkyMap, pixel_coverage, uniform_points
from evensky.sky.pixels import parents
from evensky.theory.distances import Cosmology, comoving_distance

FIELD_NSIDE = 256
HIGHEST_MULTIPOLE = 2 * FIELD_NSIDE

BROAD_REDSHIFTS = RedshiftCounts(np.linspace(0.5, 2.5, 21), np.hanning(22)[1:-1])
"""A stand-in for an unknown n(z), like that of photometric quasars. It sets only the shape of C_ell."""


def limber_spectrum(
    redshifts: RedshiftCounts, settings: MockSettings, cosmology: Cosmology, lmax: int = HIGHEST_MULTIPOLE
) -> Floats:
    """C_ell = integral of dr [p(r) b(k, z) / r]^2 P_lin(k, z), with k = (ell + 1/2) / r and p = dN/dr / N.

    b includes the f_NL term. Limber's approximation has no redshift-space term, and is rough below ell = 10.
    """
    linear = linear_spectrum(settings, cosmology)
    edges = comoving_distance(redshifts.edges, cosmology)
    redshift, distance = ((values[1:] + values[:-1]) / 2 for values in (redshifts.edges, edges))
    k = (np.arange(lmax + 1)[:, None] + 0.5) / distance
    bias = bias_at(redshift, settings)
    bias = bias + settings.f_nl * (bias - settings.p) * linear.fnl_response(k, redshift)
    kernel = (redshifts.counts / redshifts.total / distance) ** 2 / np.diff(edges)
    return (bias**2 * linear.power(k, redshift)) @ kernel


def pixel_window(ell: Ints, nside: int) -> Floats:
    """The share of power left in pixels, taken as squares. healpy would download the exact window."""
    return np.sinc(ell * hp.nside2resol(nside) / (2 * np.pi)) ** 2


class AngularMocks(MockGenerator):
    """Objects without redshifts, `total` on average, with the angular power `spectrum` from ell = 0.

    The density is even within pixels of `nside`, and the spectrum is followed up to ell = 2 nside.
    """

    def __init__(
        self,
        coverage: SkyMap,
        total: float,
        spectrum: Floats,
        settings: MockSettings,
        nside: int = FIELD_NSIDE,
    ) -> None:
        super().__init__(coverage, total, settings)
        if not (np.isfinite(spectrum).all() and (np.asarray(spectrum) >= 0).all()):
            raise InputError("An angular power spectrum must be finite and nowhere negative.")
        self.nside, self._lmax = nside, min(len(spectrum) - 1, 2 * nside)
        ell = np.arange(self._lmax + 1)
        gaussian = _gaussian_spectrum(np.asarray(spectrum)[ell] / pixel_window(ell, nside))
        self._variance = (2 * ell + 1) @ gaussian / (4 * np.pi)
        ells, orders = hp.Alm.getlm(self._lmax)
        self._deviation = np.sqrt(gaussian[ells] / np.where(orders == 0, 1, 2))
        self._mean = self.coverage if coverage.nside >= nside else pixel_coverage(self.coverage, nside)
        self._parents = parents(self._mean.nside, self._mean.pixels, nside)

    def _sampler(self, rng: np.random.Generator, threads: int) -> Sampler:
        alm = self._deviation * rng.standard_normal(2 * len(self._deviation)).view(np.complex128)
        alm[: self._lmax + 1] = alm[: self._lmax + 1].real
        gaussian = hp.alm2map(alm, self.nside, lmax=self._lmax)[self._parents]
        mean = self._mean.values * self.total / self._mean.values.sum()
        expected = mean * np.exp(gaussian - self._variance / 2)
        return partial(_sample, SkyMap(self._mean.nside, self._mean.pixels, expected))


def _sample(expected: SkyMap, multiple: float, rng: np.random.Generator) -> Objects:
    return Objects(*uniform_points(expected, rng.poisson(multiple * expected.values.sum()), rng))


def _gaussian_spectrum(spectrum: Floats) -> Floats:
    """The spectrum of ln(1 + w), where w(theta) is the correlation function of `spectrum`."""
    cosines, weights = roots_legendre(2 * len(spectrum))
    legendre = np.polynomial.legendre.legvander(cosines, len(spectrum) - 1)
    correlation = legendre @ (spectrum * (2 * np.arange(len(spectrum)) + 1)) / (4 * np.pi)
    if correlation.min() <= -1:
        raise InputError("Angular clustering is too strong for a lognormal field. Lower the mocks' `bias`.")
    return np.maximum(2 * np.pi * (weights * np.log1p(correlation)) @ legendre, 0)
