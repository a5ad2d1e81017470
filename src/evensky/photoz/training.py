"""From photometry and spectroscopic redshifts to a calibrated model."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

import numpy as np
from threadpoolctl import threadpool_limits

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.photoz.coverage import training_coverage
from evensky.photoz.density_network import fit_density_network
from evensky.photoz.mixture import ONE_SIGMA, Mixture
from evensky.photoz.model import Estimator, PhotozModel, Prediction, densities, summarised
from evensky.photoz.photometry import Measurements
from evensky.photoz.regressors import fit_point_network, fit_trees
from evensky.photoz.settings import PhotozSettings
from evensky.progress import Progress, silent
from evensky.resources import thread_count

MIN_ROWS = 200
MAX_REDSHIFT = 9.0
_HELD_OUT = {"mixture": 0.2, "network": 0.1, "xgboost": 0.1}


@dataclass(frozen=True)
class Training:
    """A model, the rows that it could use, and an unbiased prediction of the `held_out` ones among them."""

    model: PhotozModel
    rows: Ints
    held_out: Ints
    prediction: Prediction


def valid_redshifts(redshift: Floats) -> Floats:
    """Redshifts, with NaN for the zeros, negative numbers and nines that mark a failure."""
    return np.where((redshift > 0) & (redshift < MAX_REDSHIFT), redshift, np.nan)


def train(
    data: Measurements,
    redshift: Floats,
    settings: PhotozSettings | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Training:
    """Train on the rows with a valid redshift and, for the paper's models, with every colour.

    A random share is held out, to calibrate the 68% intervals and to score the result. The mixture network
    is cheap enough to be trained a second time, on every row, and that is the one returned.
    """
    settings, threads = settings or PhotozSettings(), thread_count(threads)
    mixture = settings.method == "mixture"
    known = np.isfinite(valid_redshifts(redshift))
    _check_enough(data, known)
    rows = np.flatnonzero(known & (np.isfinite(data.colours).any(axis=1) if mixture else data.missing == 0))
    data, redshift = data[rows], redshift[rows]
    progress("Finding neighbours", 0, 1)
    coverage, near = training_coverage(
        data,
        redshift,
        neighbours=settings.neighbours,
        percentile=settings.coverage_percentile,
        limit_brightness=mixture,
        threads=threads,
    )
    progress("Finding neighbours", 1, 1)
    order = np.random.default_rng(settings.seed).permutation(len(rows))
    held, kept = map(np.sort, np.split(order, [round(_HELD_OUT[settings.method] * len(rows))]))
    trial, final = _estimators(data, redshift, kept, settings, threads, progress)
    pz = densities(trial, data[held], near[held], threads)
    widening = calibration(pz, redshift[held])
    model = PhotozModel(settings, data.photometry, final, widening, coverage)
    return Training(
        model, rows, rows[held], summarised(pz.widened(widening), data[held], near[held], threads)
    )


def _check_enough(data: Measurements, known: np.ndarray) -> None:
    if known.sum() < MIN_ROWS:
        raise InputError(
            f"Training needs at least {MIN_ROWS} rows with a redshift between 0 and {MAX_REDSHIFT:g}, and "
            f"{known.sum()} of the {len(known):,} have one. Check the redshift column, or supply more rows."
        )
    complete = data[known & (data.missing == 0)]
    if len(complete) < MIN_ROWS:
        gaps = np.isnan(data.values[known]).sum(axis=0)
        raise InputError(
            f"Training needs at least {MIN_ROWS} rows with every measurement, and there are {len(complete)}. "
            f"{data.photometry.measured[gaps.argmax()]}, its error or its extinction is missing or out of "
            f"range in {gaps.max():,} rows. Leave it out, or check that it is not a flux."
        )
    for name, spread in zip(data.photometry.colour_names, np.ptp(complete.colours, axis=0), strict=True):
        if spread < 1e-4:
            raise InputError(f"The colour {name} is the same in every row. Leave it out.")


def _estimators(
    data: Measurements,
    redshift: Floats,
    kept: Ints,
    settings: PhotozSettings,
    threads: int,
    progress: Progress,
) -> tuple[Estimator, Estimator]:
    """The estimator that has seen only the `kept` rows, and the one to keep."""
    if settings.method == "xgboost":
        return (fit_trees(data[kept], redshift[kept], threads=threads),) * 2
    subsets = [kept, np.arange(len(data))] if settings.method == "mixture" else [kept]
    fit = fit_density_network if settings.method == "mixture" else fit_point_network
    done, stop = [0.0] * len(subsets), Event()

    progress("Training", 0, len(done))

    def fit_subset(place: int) -> Estimator:
        def report(share: float) -> None:
            if stop.is_set():
                raise InterruptedError
            done[place] = share
            progress("Training", sum(done), len(done))

        rows = subsets[place]
        return fit(data[rows], redshift[rows], epochs=settings.epochs, seed=settings.seed, report=report)

    with threadpool_limits(1, "blas"), ThreadPoolExecutor(threads) as pool:
        try:
            fitted = list(pool.map(fit_subset, range(len(subsets))))
        finally:
            stop.set()  # or Ctrl-C would wait for the training to end
    return fitted[0], fitted[-1]


def calibration(pz: Mixture, redshift: Floats) -> float:
    """The factor on the widths, from 1/4 to 4, at which central 68% intervals hold 68% of the redshifts."""
    low, high = 0.25, 4.0
    for _ in range(12):
        factor = (low * high) ** 0.5
        pit = pz.widened(factor).cdf(redshift)
        too_narrow = np.mean((pit > ONE_SIGMA[0]) & (pit < ONE_SIGMA[1])) < ONE_SIGMA[1] - ONE_SIGMA[0]
        low, high = (factor, high) if too_narrow else (low, factor)
    return factor
