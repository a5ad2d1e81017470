"""`evensky fnl`: the posterior of local f_NL from spectra, windows and covariances on disk."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.io.atomic import StrPath, check_outputs
from evensky.io.foreign_spectra import Monopole, read_any_window, read_matrix, read_monopole
from evensky.io.results import write_summary
from evensky.io.toml import read_toml
from evensky.nulltests import mock_covariance
from evensky.nulltests.covariance import hartlap_factor
from evensky.power import window_matrix
from evensky.survey.fnl_settings import FnlRegion, FnlSettings
from evensky.theory.distances import Cosmology
from evensky.theory.likelihood import Region
from evensky.theory.linear import linear_power
from evensky.theory.posterior import BestFit, Posterior, best_fit, fnl_posterior

_FITTED_PARAMETERS = 4
_POOR_FIT = 1e-3


@dataclass(frozen=True, eq=False)
class FnlFit:
    """The `joint` posterior, each region's own, and each region's best fit at the joint posterior's mode."""

    settings: FnlSettings
    regions: dict[str, Region]
    joint: Posterior
    posteriors: dict[str, Posterior]
    best: dict[str, BestFit]

    @property
    def warnings(self) -> list[str]:
        """Signs that the intervals cannot be trusted."""
        from scipy.stats import chi2

        found = []
        for name, fit in self.best.items():
            if chi2.sf(fit.chi2, max(len(fit.model) - _FITTED_PARAMETERS, 1)) < _POOR_FIT:
                found.append(
                    f"The model fits {name} badly: chi-squared is {fit.chi2:.0f} for {len(fit.model)} bins. "
                    "Check the shot noise, the units, the covariance and kmax."
                )
        if self.joint.density[[0, -1]].max() > 0.01 * self.joint.density.max():
            found.append(
                "The posterior reaches the edge of the prior on f_NL, so the prior sets the interval."
            )
        return found


def fit_fnl(path: StrPath, out: StrPath | None = None, changes: Mapping[str, Any] | None = None) -> FnlFit:
    """Fit the monopoles that a TOML file names, and write the result as JSON to any `out`."""
    settings = read_toml(path, FnlSettings, changes)
    sources = [path, *(file for region in settings.regions.values() for file in region.files)]
    check_outputs([out] if out else [], sources)
    regions = {name: load_region(region, settings.cosmology) for name, region in settings.regions.items()}
    model: dict[str, Any] = {"p": settings.p, "priors": settings.priors}
    posteriors = {name: fnl_posterior([region], **model) for name, region in regions.items()}
    joint = fnl_posterior([*regions.values()], **model) if len(regions) > 1 else posteriors[min(regions)]
    best = {name: best_fit(region, f_nl=joint.mode, **model) for name, region in regions.items()}
    fit = FnlFit(settings, regions, joint, posteriors, best)
    if out:
        write_summary(out, _summary(fit))
    return fit


def load_region(settings: FnlRegion, cosmology: Cosmology) -> Region:
    """Read one region's files, and keep the bins that lie wholly between kmin and kmax."""
    monopole = read_monopole(settings.spectrum, settings.dk, settings.shot_noise)
    window = read_any_window(settings.window, settings.window_norm)
    low, high = monopole.edges.T
    used = (low > settings.kmin - 1e-9) & (high < (settings.kmax or np.inf) + 1e-9)
    if used.sum() <= _FITTED_PARAMETERS:
        raise InputError(f"{settings.spectrum} has {used.sum()} bins from kmin to kmax: too few. Widen them.")
    covariance, kept = _covariance(settings, monopole, used), np.ones(len(used))
    for losses in (settings.radial_loss, settings.cleaning_loss):
        if len(losses) > len(used):
            raise InputError(
                f"{settings.spectrum} has {len(used)} bins, but a loss is given for {len(losses)}."
            )
        kept[: len(losses)] *= 1 - np.array(losses)
    matrix = window_matrix(window, monopole.spectrum or monopole.edges)
    seen = (matrix.values[0][used], matrix.model_k, settings.redshift, linear_power(cosmology), kept[used])
    try:
        return Region(monopole.power[used], covariance, *seen)
    except InputError as error:
        raise InputError(
            f"{settings.spectrum} with {settings.covariance or settings.mock_spectra}: {error}"
        ) from None


def _covariance(settings: FnlRegion, monopole: Monopole, used: Bools) -> Floats:
    """The covariance of the bins in use, with the Hartlap factor for that many bins."""
    path = settings.covariance or settings.mock_spectra
    assert path is not None
    matrix, bins, columns = read_matrix(path), len(used), np.flatnonzero(used)
    # evensky keeps its multipoles end to end, with the monopole first.
    whole = {bins, bins * len(monopole.spectrum.ells)} if monopole.spectrum else {bins}
    shaped = matrix.ndim == 2 and (settings.mock_spectra or len(matrix) == matrix.shape[1])
    if not shaped or matrix.shape[1] not in {*whole, len(columns)}:
        rows = "a row" if settings.covariance else "a row for each mock"
        raise InputError(
            f"{path} has shape {matrix.shape}. It needs {rows} and a column for each of the {bins} bins of "
            f"{settings.spectrum}, or for each of those from kmin to kmax."
        )
    if matrix.shape[1] not in whole:
        columns = np.arange(len(columns))
    try:
        if settings.mock_spectra:
            return mock_covariance(matrix[:, columns]).matrix
        factor = hartlap_factor(settings.covariance_mocks, len(columns)) if settings.covariance_mocks else 1
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return factor * matrix[np.ix_(columns, columns)]


def _summary(fit: FnlFit) -> dict[str, Any]:
    def described(posterior: Posterior) -> dict[str, Any]:
        intervals = {"interval_68": posterior.interval(), "interval_95": posterior.interval(0.95)}
        curve = {"f_nl": posterior.f_nl[::10], "density": posterior.density[::10]}
        return {
            "median": posterior.median,
            "mean": posterior.mean,
            "mode": posterior.mode,
            **intervals,
            **curve,
        }

    regions = {
        name: described(fit.posteriors[name])
        | {
            "best_fit": vars(fit.best[name]),
            "power": region.power,
            "error": np.sqrt(region.covariance.diagonal()),
        }
        for name, region in fit.regions.items()
    }
    results = {"joint": described(fit.joint), "regions": regions, "warnings": fit.warnings}
    return {"format": "evensky fnl", "settings": fit.settings.model_dump(mode="json"), **results}
