"""Training on a table, predicting for a table, and exporting p(z)."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.photoz_models import ARRAYS, DESCRIPTION, read_model, write_model
from evensky.io.photoz_tables import (
    ADDED_COLUMNS,
    KeepingNamesakes,
    number_pages,
    prediction_columns,
    prediction_pages,
    read_numbers,
    single_columns,
)
from evensky.io.provenance import provenance
from evensky.io.tables import open_table, table_writer
from evensky.photoz.metrics import validate
from evensky.photoz.photometry import Measurements, Photometry, measurements, piled_up
from evensky.photoz.regressors import Trees, fit_trees
from evensky.photoz.settings import PhotozSettings
from evensky.photoz.training import Training, train
from evensky.progress import Progress, silent
from evensky.resources import thread_count
from evensky.survey.photoz.columns import NamedColumns
from evensky.survey.photoz.validation import OUTPUTS, write_validation


def train_table(
    path: StrPath,
    out: StrPath,
    *,
    redshift: str,
    columns: NamedColumns | Photometry,
    sentinels: Sequence[float] = (),
    settings: PhotozSettings | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> dict[str, Any]:
    """Train a model and write it, with its scores on held-out rows, to the folder `out`. Return the scores.

    `sentinels` are values that mean "missing", besides the usual ones and any that pile up in a column.
    """
    table = open_table(path)
    check_outputs([Path(out) / name for name in (DESCRIPTION, ARRAYS, *OUTPUTS)], [path])
    photometry = columns if isinstance(columns, Photometry) else columns.photometry(table)
    label = single_columns(table, [redshift])[0]
    if label in photometry.columns:
        raise InputError(f"{path}: column {label} is the redshift, so it cannot be photometry. Leave it out.")
    values = read_numbers(table, [redshift, *photometry.columns])
    sentinels = [value for value in sentinels if np.isfinite(value)]
    marks = dict.fromkeys([*photometry.sentinels, *sentinels, *piled_up(values, photometry)])
    data = measurements(values, photometry.model_copy(update={"sentinels": tuple(marks)}))
    truth = np.where(
        np.isin(values[redshift].astype("f4"), np.array(sentinels, "f4")), np.nan, values[redshift]
    )
    try:
        training = train(data, truth, settings, threads=threads, progress=progress)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    about = _about(training, data) | _importances(training, data, truth, threads)
    used = {"redshift": label, "photometry": data.photometry, **dict(training.model.settings)}
    origin = provenance([path], used, simulated=table.simulated)
    with atomic_files(out, marker=DESCRIPTION) as folder:
        write_model(folder, training.model, origin)
        title = f"{Path(path).name}: rows held out of training"
        validation = validate(training.prediction, truth[training.held_out])
        return write_validation(folder, validation, title, origin, about)


def _about(training: Training, data: Measurements) -> dict[str, Any]:
    gaps = zip(data.photometry.measured, np.isnan(data.values).sum(axis=0).tolist(), strict=True)
    return {
        "method": training.model.settings.method,
        "rows": len(data),
        "rows_used": len(training.rows),
        "sentinels": data.photometry.sentinels,
        "missing": {name: count for name, count in gaps if count},
    }


def _importances(
    training: Training, data: Measurements, truth: np.ndarray, threads: int | None
) -> dict[str, Any]:
    """The paper ranks the colours with XGBoost, whichever of its two models makes the catalogue."""
    trees, rows = training.model.estimator, training.rows
    if training.model.settings.method == "mixture":
        return {}
    if not isinstance(trees, Trees):
        trees = fit_trees(data[rows], truth[rows], threads=thread_count(threads))
    return {"importances": dict(zip(data.photometry.colour_names, trees.importances.tolist(), strict=True))}


@dataclass(frozen=True)
class Predicted:
    """Counts of rows."""

    rows: int
    in_coverage: int
    incomplete: int
    without_estimate: int


def predict_table(
    model_folder: StrPath,
    path: StrPath,
    out: StrPath,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Predicted:
    """Write the table's rows in order, with their redshifts and flags. It streams, in constant memory."""
    model, table = read_model(model_folder), open_table(path)
    sources = [path, *(Path(model_folder) / name for name in (DESCRIPTION, ARRAYS))]
    check_outputs([out], sources)
    pages = number_pages(table, model.photometry.columns)
    # Counting a text table's rows also finds a bad cell before the long work.
    rows = table.n_rows or sum(len(page[model.photometry.columns[0]]) for page in pages)
    header: dict[str, Any] = {"PZMETHOD": model.settings.method, "PZMAXDIS": model.coverage.max_distance}
    header |= provenance(sources, model.settings, simulated=table.simulated).cards
    counts = np.zeros(4, int)
    with table_writer(out, source=KeepingNamesakes(table, ADDED_COLUMNS), header=header) as writer:
        for page in number_pages(table, model.photometry.columns):
            found = model.predict(measurements(page, model.photometry), threads=threads)
            writer.write(prediction_columns(found))
            counts += (
                len(found.pz),
                *map(np.sum, (found.in_coverage, found.missing > 0, np.isnan(found.redshift))),
            )
            progress("Predicting", counts[0], rows)
    return Predicted(*counts.tolist())


def export_qp(path: StrPath, out: StrPath) -> int:
    """Write the p(z) of a table of predictions as a qp file, row for row. Return the number of rows."""
    from evensky.io.photoz_qp import write_qp

    if Path(out).suffix != ".hdf5":
        raise InputError(f"qp tells a file's format from its name, so {out} must end in .hdf5. Rename it.")
    table = open_table(path)
    check_outputs([out], [path])
    pages = prediction_pages(table)
    if not table.n_rows:
        raise InputError(f"{path} has no rows of predictions. Give the FITS file that `predict` wrote.")
    write_qp(out, pages, table.n_rows, provenance([path], {}, simulated=table.simulated))
    return table.n_rows
