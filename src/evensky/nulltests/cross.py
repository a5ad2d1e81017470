"""The cross-spectrum test: the angular cross-power of the density and each template, on large scales."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.libraries import hp
from evensky.nulltests.covariance import independent_entries
from evensky.nulltests.harmonics import LowMultipoles
from evensky.nulltests.maps import checked_map, checked_templates, observed_count
from evensky.nulltests.settings import NullTestSettings

_SAMPLED_VALUES = 8_000_000  # size of the sampled basis from which the redundant bands are found


@dataclass(frozen=True, eq=False)
class CrossTest:
    """C_qx / sqrt(C_xx), or its square, in bands of multipole, template by template.

    With W = exposure / mean exposure, the fields are q = W (count / expected count - 1) and
    x = W (template - its weighted mean). Spectra are divided by f_sky and averaged over the modes of a
    band. The square is the power, in steradians, that the template would add to the density's spectrum.
    Build it with `cross_test`.
    """

    settings: NullTestSettings
    nside: int
    pixels: Ints = field(repr=False)
    exposure: Floats = field(repr=False)
    _templates: Floats = field(repr=False)  # (template, pixel)
    _harmonics: LowMultipoles = field(repr=False)
    _given_auto: Floats | None = field(default=None, repr=False)

    def measure(self, count: Floats) -> Floats:
        """The statistic for every template and band, given the weighted count in each pixel."""
        return self.signed(count) ** (2 if self.settings.cross == "squared" else 1)

    def signed(self, count: Floats) -> Floats:
        """C_qx / sqrt(C_xx), whichever form the settings ask for."""
        count = observed_count(count, self.exposure)
        density = (count / count.sum() - self.exposure / self.exposure.sum()) * self._observed
        return self._project(self._harmonics.transform(density[None]))[0]

    def with_exposure(self, exposure: Floats) -> "CrossTest":
        """The test for a catalogue with randoms of its own. C_xx stays that of this test."""
        exposure = checked_map(exposure, len(self.exposure), "exposure")
        return replace(self, exposure=exposure, _given_auto=self.auto)

    @cached_property
    def template(self) -> Ints:
        """The template to which each entry of the vector belongs."""
        return np.repeat(np.arange(len(self._templates)), len(self._bands))

    @cached_property
    def centres(self) -> Floats:
        """The mean multipole of each entry's modes."""
        ell = np.arange(self._bands.shape[1])
        return np.tile(self._bands @ (ell * (2 * ell + 1)), len(self._templates))

    @cached_property
    def auto(self) -> Floats:
        """C_xx for every template and band."""
        if self._given_auto is not None:
            return self._given_auto
        power = np.sum(self._template_modes**2 * self._mode_weights, axis=(2, 3))
        return (power @ self._bands.T).ravel()

    @cached_property
    def noise_covariance(self) -> Floats:
        """The signed vector's shot-noise covariance times the number of objects, from sampled pixels."""
        sampled = min(len(self.pixels), _SAMPLED_VALUES // self._template_modes[0].size)
        rows = np.sort(np.random.default_rng(0).choice(len(self.pixels), sampled, replace=False))
        response = self._project(self._harmonics.basis(rows)) * self._observed
        return np.atleast_2d(np.cov(response.T, aweights=self.exposure[rows], bias=True))

    @cached_property
    def independent(self) -> Bools:
        """False for the bands that earlier ones all but determine.

        There are only 8 modes with l = 1 or 2, and a small footprint can tell fewer still apart.
        """
        return independent_entries(self.noise_covariance)

    def jackknife(self, count: Floats, patch: Ints) -> Floats:
        """The signed statistic with the density in each patch left out in turn, as (patch, entry)."""
        maps = np.stack([observed_count(count, self.exposure), self.exposure])
        lmax = self._bands.shape[1] - 1
        projected, totals = [], []
        for index in range(patch.max() + 1):
            rows = np.flatnonzero(patch == index)
            modes = LowMultipoles(self.nside, self.pixels[rows], lmax).transform(maps[:, rows])
            projected.append(self._project(modes))
            totals.append(maps[:, rows].sum(axis=1, keepdims=True))
        remaining = (np.sum(projected, axis=0) - projected) / (np.sum(totals, axis=0) - totals)
        return (remaining[:, 0] - remaining[:, 1]) * self._observed

    def _project(self, modes: Floats) -> Floats:
        """C_qx / sqrt(C_xx) as (map, entry), from the coefficients (map, l, m, part) of some maps q."""
        weighted = (self._template_modes * self._mode_weights).reshape(*self._template_modes.shape[:2], -1)
        by_multipole = modes.reshape(*modes.shape[:2], -1).transpose(1, 0, 2) @ weighted.transpose(1, 2, 0)
        cross = (by_multipole.transpose(1, 2, 0) @ self._bands.T).reshape(len(modes), -1)
        return np.divide(cross, np.sqrt(self.auto), out=np.zeros_like(cross), where=self.auto > 0)

    @cached_property
    def _observed(self) -> int:
        return int(np.count_nonzero(self.exposure))

    @cached_property
    def _template_modes(self) -> Floats:
        share = self.exposure / self.exposure.sum()
        fields = self._templates - (self._templates @ share)[:, None]
        fields *= share * self._observed
        return np.ascontiguousarray(self._harmonics.transform(fields))

    @cached_property
    def _mode_weights(self) -> Floats:
        """1 / f_sky as (m, part), doubled where m > 0 stands for -m too."""
        weights = np.full((self._bands.shape[1], 1), 2 * hp.nside2npix(self.nside) / self._observed)
        weights[0] /= 2
        return weights

    @cached_property
    def _bands(self) -> Floats:
        """(band, l): one over the band's number of modes, for the multipoles in it."""
        edges = np.array(self.settings.multipoles)[:, None]
        ell = np.arange(edges[-1, 0])
        return ((edges[:-1] <= ell) & (ell < edges[1:])) / np.diff(edges**2, axis=0)


def cross_test(
    nside: int, pixels: Ints, templates: Floats, exposure: Floats, settings: NullTestSettings | None = None
) -> CrossTest:
    """Prepare the test for sorted RING `pixels`, with `templates` as (pixel, template)."""
    settings = settings or NullTestSettings()
    rows = checked_templates(templates)
    pixels = np.asarray(pixels, dtype=np.int64)
    if pixels.shape != rows.shape[1:] or np.any(np.diff(pixels) <= 0):
        raise InputError("Give one RING pixel number for each row of the templates, in rising order.")
    harmonics = LowMultipoles(nside, pixels, settings.multipoles[-1] - 1)
    return CrossTest(settings, nside, pixels, checked_map(exposure, len(pixels), "exposure"), rows, harmonics)
