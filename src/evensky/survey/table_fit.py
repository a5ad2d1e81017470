"""`evensky fit`: from a pixel table in SYSNet's format to SYSNet's output."""

from collections.abc import Sequence
from pathlib import Path

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.models import export_keras, save_model
from evensky.io.provenance import provenance
from evensky.io.sysnet import read_sysnet_table, write_sysnet_predictions
from evensky.progress import Progress, silent
from evensky.selection import FitSettings, SelectionFit, fit_selection

PREDICTIONS, MODEL, KERAS_MODEL = "nn-weights.fits", "model.fits", "model.keras"


def fit_table(
    table: StrPath,
    out: StrPath,
    settings: FitSettings | None = None,
    *,
    axes: Sequence[int] | None = None,
    keras: bool = False,
    threads: int | None = None,
    progress: Progress = silent,
) -> SelectionFit:
    """Fit the table and write `nn-weights.fits`, `model.fits` and, if `keras`, `model.keras` into `out`.

    `axes` picks features by position, from 0. The output's rows are in the input's order.
    """
    settings = settings or FitSettings()
    if keras and settings.method != "network":
        raise InputError("Only a network can be exported to Keras. Add --method network.")
    check_outputs([Path(out) / name for name in (PREDICTIONS, MODEL, KERAS_MODEL)], [table])
    rows = read_sysnet_table(table)
    available = range(rows.templates.shape[1])
    axes = list(axes or available)
    if not set(axes) <= set(available):
        raise InputError(f"{table} has features 0 to {available[-1]}, so the axes cannot be {axes}.")
    names = [rows.names[axis] for axis in axes]
    origin = provenance([table], dict(settings) | {"axes": axes}, simulated=rows.simulated)
    try:
        fit = fit_selection(
            rows.templates[:, axes],
            rows.count,
            rows.exposure,
            settings,
            names=names,
            pixels=rows.pixels,
            nside=rows.ring_nside,
            threads=threads,
            progress=progress,
        )
    except InputError as error:
        raise InputError(f"{table}: {error}") from None
    # DESI averages over the second axis, which fitsio drops at length 1, so a lone estimate stands twice.
    members = fit.members if fit.history else fit.members.repeat(2, axis=1)
    with atomic_files(out, marker=PREDICTIONS, stale=[KERAS_MODEL]) as draft:
        write_sysnet_predictions(draft / PREDICTIONS, rows.pixels, members, rows.geometry | origin.cards)
        save_model(draft / MODEL, fit.model, origin.cards)
        if keras:
            export_keras(draft / KERAS_MODEL, fit.model)
    return fit
