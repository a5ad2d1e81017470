"""`evensky fnl`: the posterior of local f_NL from run folders, or from spectra measured elsewhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from pathlib import Path
from typing import Any

import numpy as np
from scipy.special import chdtrc

from evensky.arrays import Bools, Floats
from evensky.errors import InputError
from evensky.io.atomic import StrPath, check_outputs
from evensky.io.calibrations import CALIBRATION, read_calibration
from evensky.io.foreign_spectra import Monopole, read_any_window, read_matrix, read_monopole
from evensky.io.maps import read_map
from evensky.io.provenance import Provenance, provenance
from evensky.io.results import SUMMARY, WEIGHTS, read_run_summary, read_summary, write_summary
from evensky.io.toml import checked_settings, read_toml
from evensky.mocks.overcorrection_monopole import FITTED_PARAMETERS, CalibratedMonopole
from evensky.nulltests import mock_covariance
from evensky.nulltests.covariance import hartlap_factor
from evensky.power import window_matrix
from evensky.sky import pixel_centres
from evensky.survey.fnl_settings import FnlRegion, FnlSettings, RunFit
from evensky.theory.distances import Cosmology
from evensky.theory.likelihood import Region
from evensky.theory.linear import linear_power
from evensky.theory.posterior import BestFit, Posterior, Priors, best_fit, fnl_posterior

USUAL_P = (1.0, 1.6)
_SHARED = 0.1
_POOR_FIT = 1e-3


@dataclass(frozen=True, eq=False)
class FnlFit:
    """The `joint` posterior, each region's own, and each region's best fit at the joint posterior's mode."""

    p: float
    regions: dict[str, Region]
    joint: Posterior
    posteriors: dict[str, Posterior]
    best: dict[str, BestFit]
    simulated: bool = False
    """Whether any of the runs says that its survey is simulated."""

    @property
    def warnings(self) -> list[str]:
        """Signs that the intervals cannot be trusted."""
        found = []
        for name, fit in self.best.items():
            if chdtrc(max(len(fit.model) - FITTED_PARAMETERS, 1), fit.chi2) < _POOR_FIT:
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
    fit = fit_regions(regions, settings.p, settings.priors)
    if out:
        write_summary(out, _summary(fit, provenance(sources, settings, folder=Path(path).parent)))
    return fit


def fit_runs(
    folders: Sequence[StrPath], out: StrPath | None = None, changes: Mapping[str, Any] | None = None
) -> FnlFit:
    """Fit the calibrated monopoles in folders of `evensky run`, which must be of separate volumes.

    `changes` are to the keys of `RunFit`, as in {"p": 1.6, "kmin": 0.003}.
    """
    settings, paths = checked_settings(RunFit, changes or {}), list(map(Path, folders))
    regions, simulated = {}, False
    for folder in paths:
        monopole, summary = _read_run(folder)
        simulated |= summary["simulated"]
        try:
            regions[str(folder)] = monopole.region(settings.kmin, settings.kmax)
        except InputError as error:
            raise InputError(f"{folder}: {error}") from None
    _require_separate(paths)
    check_outputs([out] if out else [], [folder / name for folder in paths for name in _run_files(folder)])
    fit = replace(fit_regions(regions, settings.p, settings.priors), simulated=simulated)
    if out:
        sources = [folder / name for folder in paths for name in (SUMMARY, CALIBRATION)]
        origin = provenance(sources, settings, simulated=simulated, folder=paths[0].absolute().parent)
        write_summary(out, _summary(fit, origin))
    return fit


def _read_run(folder: Path) -> tuple[CalibratedMonopole, dict[str, Any]]:
    summary = read_run_summary(folder)
    if CALIBRATION not in summary["outputs"] or not (folder / CALIBRATION).is_file():
        raise InputError(f"{folder} has no {CALIBRATION}. Run the survey again, with mocks and a monopole.")
    return read_calibration(folder / CALIBRATION), summary


def _run_files(folder: Path) -> list[str]:
    return [SUMMARY, *read_summary(folder / SUMMARY)["outputs"]]


def _require_separate(folders: list[Path]) -> None:
    """A joint posterior would count twice any volume that two runs share."""
    for first, second in combinations(folders, 2):
        ranges = np.array([read_summary(each / SUMMARY)["redshift_range"] for each in (first, second)])
        if ranges[:, 1].min() - ranges[:, 0].max() < _SHARED * np.ptp(ranges, axis=1).min():
            continue
        maps = [read_map(each / WEIGHTS, column="WEIGHT") for each in (first, second)]
        inside = (other.at(*pixel_centres(one.nside, one.pixels)) > 0 for one, other in (maps, maps[::-1]))
        if max(map(np.mean, inside)) > _SHARED:
            raise InputError(
                f"{first} and {second} overlap on the sky and in redshift, so they are not independent. "
                "Fit them one at a time."
            )


def fit_regions(regions: Mapping[str, Region], p: float = 1.0, priors: Priors | None = None) -> FnlFit:
    """Each region's posterior and the joint one."""
    model: dict[str, Any] = {"p": p, "priors": priors}
    posteriors = {name: fnl_posterior([region], **model) for name, region in regions.items()}
    joint = fnl_posterior([*regions.values()], **model) if len(regions) > 1 else posteriors[min(regions)]
    best = {name: best_fit(region, f_nl=joint.mode, **model) for name, region in regions.items()}
    return FnlFit(p, dict(regions), joint, posteriors, best)


def load_region(settings: FnlRegion, cosmology: Cosmology) -> Region:
    """Read one region's files, and keep the bins that lie wholly between kmin and kmax."""
    monopole = read_monopole(settings.spectrum, settings.dk, settings.shot_noise)
    window = read_any_window(settings.window, settings.window_norm)
    low, high = monopole.edges.T
    used = (low > settings.kmin - 1e-9) & (high < (settings.kmax or np.inf) + 1e-9)
    if used.sum() <= FITTED_PARAMETERS:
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


def described(posterior: Posterior) -> dict[str, Any]:
    """A posterior's centres, intervals and curve, for JSON."""
    centres = {"median": posterior.median, "mean": posterior.mean, "mode": posterior.mode}
    intervals = {"interval_68": posterior.interval(), "interval_95": posterior.interval(0.95)}
    return centres | intervals | {"f_nl": posterior.f_nl[::10], "density": posterior.density[::10]}


def _summary(fit: FnlFit, origin: Provenance) -> dict[str, Any]:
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
    return {"format": "evensky fnl", **results, **origin.record}
