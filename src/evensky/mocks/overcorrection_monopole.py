"""A cleaned monopole with all that is needed to correct it, and to compare a model with it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.mocks.overcorrection import Response, mixing_matrix
from evensky.mocks.overcorrection_modes import RemovedModes, Tracers, removed_modes
from evensky.power import Spectrum, Window, window_matrix
from evensky.theory.distances import redshift_at
from evensky.theory.few_modes import FewModesRegion
from evensky.theory.linear import LinearPower
from evensky.theory.model import tracer_multipoles

FITTED_PARAMETERS = 4
HIGHEST_FITTED_K = 0.08
_MOCKS_PER_BIN, _FITTED_BINS = 5, (8, 24)
_TRIAL_F_NL = (0, -100, -50, 50, 100)


class TooFewBinsError(InputError):
    """A range of k holds no more bins than the model has parameters."""


@dataclass(frozen=True, eq=False)
class SeenModel:
    """How an uncleaned survey sees a model: T = `window` . model + `noise_kept` N, with N its objects'.

    `window` (bin, model ell, band) includes both integral constraints, which also remove shot noise.
    """

    window: Floats
    model_k: Floats
    noise_kept: Floats
    redshift: float
    linear: LinearPower

    def multipoles(self, bias: float, f_nl: float = 0.0) -> Floats:
        return tracer_multipoles(self.model_k, self.linear, self.redshift, bias=bias, f_nl=f_nl)

    def total(self, multipoles: Floats, noise: float) -> Floats:
        return np.tensordot(self.window, multipoles) + self.noise_kept * noise

    def with_radial_constraint(self, removed: RemovedModes, k: Floats) -> "SeenModel":
        """Beyond the bins that are resolved, the radial modes' share falls as 1 / k^2."""
        share, last = np.zeros(len(k)), removed.bins - 1
        if removed.bins:
            share[removed.bins :] = removed.radial.noise[last] * (k[last] / k[removed.bins :]) ** 2
        return replace(
            self,
            window=self.window * (1 - share[:, None, None]) - removed.radial.signal,
            noise_kept=self.noise_kept - share - removed.radial.noise,
        )

    def mixing(self, removed: RemovedModes, bias: float, noise: float) -> Floats:
        """What deprojection does to T, exactly so for shot noise and for the models of any f_NL."""
        models = [self.multipoles(bias, f_nl) for f_nl in _TRIAL_F_NL]
        models.append(0 * models[0])
        totals = np.array([self.total(model, noise) for model in models])
        losses = np.array([np.tensordot(removed.angular.signal, model) for model in models])
        result, own = np.eye(len(self.window)), slice(removed.bins)
        result[own, own] = mixing_matrix(totals[:, own], (losses + noise * removed.angular.noise)[:, own])
        return result


@dataclass(frozen=True, eq=False)
class CalibratedMonopole:
    """`power` is the cleaned and deprojected P_0, less the shot noise, in bins whose `edges` are (bin, 2)."""

    edges: Floats
    power: Floats
    object_noise: float
    random_noise: float
    global_share: Floats
    """Of shot noise, which the global integral constraint removes."""
    response: Response
    mock_total: Floats
    """The mean power of the cleaned mocks, with all of their shot noise."""
    covariance: Floats
    """Of `power`, from so many `mocks`, with no Hartlap factor."""
    mocks: int
    seen: SeenModel
    kmax: float
    """The highest wavenumber to fit, unless another is asked for."""

    @property
    def noise(self) -> Floats:
        return total_noise(self.object_noise, self.random_noise, self.global_share)

    @property
    def corrected(self) -> Floats:
        """The monopole that the survey would have had without systematics, and so without cleaning."""
        return self.response.corrected(self.power + self.noise) - self.noise

    @property
    def corrected_covariance(self) -> Floats:
        return self.response.corrected_covariance(self.covariance)

    def region(self, kmin: float = 0.0, kmax: float | None = None) -> FewModesRegion:
        """The likelihood of the bins between two wavenumbers. The model is cleaned, not the data corrected.

        Bins are merged towards high k until the mocks can measure their covariance.
        """
        merge = self.merging(kmin, kmax)
        response, shot_noise = merge @ self.response.matrix, self.object_noise + self.random_noise
        return FewModesRegion(
            merge @ self.power,
            merge @ self.covariance @ merge.T * percival_factor(self.mocks, len(merge)),
            np.tensordot(response, self.seen.window, axes=1),
            self.seen.model_k,
            self.seen.redshift,
            self.seen.linear,
            offset=response @ self.seen.noise_kept * self.object_noise
            + merge @ (self.response.offset - self.noise),
            mock_power=merge @ self.mock_total - shot_noise,
            shot_noise=shot_noise,
        )

    def merging(self, kmin: float = 0.0, kmax: float | None = None) -> Floats:
        """The share (merged bin, bin) of each bin, by its volume in k."""
        kmax = self.kmax if kmax is None else kmax
        used = np.flatnonzero((self.edges[:, 0] > kmin - 1e-9) & (self.edges[:, 1] < kmax + 1e-9))
        most = int(np.clip(self.mocks // _MOCKS_PER_BIN, *_FITTED_BINS))
        starts: Ints = np.unique(np.rint(np.geomspace(1, len(used) + 1, most + 1)).astype(int))[:-1] - 1
        groups = np.split(used, starts[1:] if len(used) > most else np.arange(1, len(used)))
        if len(groups) <= FITTED_PARAMETERS:
            raise TooFewBinsError(
                f"There are {len(used)} bins from k = {kmin:g} to {kmax:g}: too few to fit. Widen the range."
            )
        shares = np.array([np.isin(np.arange(len(self.edges)), group) for group in groups])
        volumes = shares * np.diff(self.edges**3)[:, 0]
        return volumes / volumes.sum(axis=1, keepdims=True)


def seen_model(
    window: Window,
    spectrum: Spectrum,
    samples: Sequence[Tracers],
    linear: LinearPower,
    *,
    radial: bool = True,
) -> tuple[SeenModel, RemovedModes]:
    """The model as a survey sees it under the global constraint alone, and the modes that it then loses."""
    matrix = window_matrix(window, spectrum)
    removed = removed_modes(samples, spectrum, matrix.model_edges, radial=radial)
    distance = np.linalg.norm(np.concatenate([each.positions for each in samples]), axis=1)
    sums, edges = np.histogram(distance, 30, weights=np.concatenate([each.weight for each in samples]))
    shells = redshift_at((edges[1:] + edges[:-1]) / 2, spectrum.settings.cosmology)
    redshift = float(np.average(shells, weights=sums**2 / np.diff(edges**3)))  # That of close pairs.
    return SeenModel(matrix.values[0], matrix.model_k, 1 - removed.global_noise, redshift, linear), removed


def noise_parts(spectrum: Spectrum) -> tuple[float, float]:
    """The shot noise of the objects and that of the randoms."""
    share = spectrum.data_count / (spectrum.data_count + spectrum.randoms_count)
    return (1 - share) * spectrum.shot_noise, share * spectrum.shot_noise


def total_noise(objects: ArrayLike, randoms: ArrayLike, global_share: Floats) -> Floats:
    """What to add to P_0 (..., bin) to get the T on which cleaning acts.

    It has the objects' shot noise. The randoms' was subtracted in full, though the global constraint had
    removed some of it already.
    """
    return np.asarray(objects)[..., None] + np.multiply.outer(randoms, global_share)


def percival_factor(mocks: int, bins: int) -> float:
    """On a sample covariance, so that intervals allow for its noise (Percival et al. 2022)."""
    spare, unfitted = mocks - bins, bins - FITTED_PARAMETERS
    return (
        (mocks - 1)
        * (1 + (spare - 2) * unfitted / ((spare - 1) * (spare - 4)))
        / (spare + FITTED_PARAMETERS - 1)
    )
