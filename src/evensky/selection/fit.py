"""From counts and templates to a selection function."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.progress import Progress, silent
from evensky.resources import thread_count
from evensky.selection.additive.fit import additive_model
from evensky.selection.additive.neighbours import neighbour_keys
from evensky.selection.binned import binned_model
from evensky.selection.data import FitData, SelectionFit, checked_data
from evensky.selection.ensemble import fit_ensemble, output_scale
from evensky.selection.linear import linear_model
from evensky.selection.model import SelectionModel
from evensky.selection.rate_finder import RateCurve, rate_curve
from evensky.selection.settings import FitSettings

_DEFAULTS = FitSettings()


def fit_selection(
    templates: Floats,
    count: Floats,
    exposure: Floats,
    settings: FitSettings = _DEFAULTS,
    *,
    names: Sequence[str] | None = None,
    pixels: Ints | None = None,
    nside: int | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> SelectionFit:
    """Fit count ~ exposure x selection(templates), with `templates` of shape (pixel, template).

    The additive method measures the clustering with the `pixels`, which are RING if `nside` is given.
    Pixels with no exposure take no part, and get the model's prediction. On the CPU, the same seed gives
    the same result for any number of threads.
    """
    data = checked_data(templates, count, exposure, names)
    exposed = np.asarray(exposure) > 0
    pixels = np.flatnonzero(exposed) if pixels is None else np.asarray(pixels, np.int64)[exposed]
    fit = _fit(data, pixels, nside, settings, thread_count(threads), progress)
    if exposed.all():
        return fit
    members = np.empty((len(exposed), fit.members.shape[1]), fit.members.dtype)
    members[exposed] = fit.members
    members[~exposed] = fit.model.predict(np.asarray(templates)[~exposed], threads=threads)[:, None]
    return replace(fit, members=members)


def find_learning_rate(
    templates: Floats, count: Floats, exposure: Floats, settings: FitSettings = _DEFAULTS
) -> RateCurve:
    """The loss of the network in `settings` against a rising learning rate, and the rate that it suggests."""
    return rate_curve(checked_data(templates, count, exposure, None), settings)


def _fit(
    data: FitData, pixels: Ints, nside: int | None, settings: FitSettings, threads: int, progress: Progress
) -> SelectionFit:
    if settings.method == "network":
        rate = (
            rate_curve(data, settings).suggested
            if settings.learning_rate == "find"
            else settings.learning_rate
        )
        return fit_ensemble(data, settings, rate, threads, progress)
    model: SelectionModel
    if settings.method == "additive":
        model = additive_model(data, neighbour_keys(pixels, nside, data.templates), threads, progress)
    elif settings.method == "binned":
        model = binned_model(data)
    else:
        model = linear_model(data, poisson=settings.loss == "poisson", scale=output_scale(data, settings))
    return SelectionFit(model, model.predict(data.templates, threads=threads)[:, None])
