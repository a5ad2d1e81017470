"""Predictions against spectroscopic redshifts: a file of scores and a page of plots."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.photoz_tables import prediction_pages, read_numbers
from evensky.io.provenance import Provenance, provenance
from evensky.io.results import write_json
from evensky.io.tables import open_table
from evensky.photoz.metrics import Validation, validate
from evensky.photoz.model import Prediction
from evensky.photoz.training import valid_redshifts

FORMAT = 1
SCORES, PLOTS = OUTPUTS = ("validation.json", "validation.png")


def write_validation(
    folder: Path, validation: Validation, title: str, origin: Provenance, about: dict[str, Any]
) -> dict[str, Any]:
    """Write the scores, after whatever is known `about` them, and the plots. Return what the JSON holds."""
    from evensky.survey.photoz.plots import draw_validation

    groups = {"overall": validation.overall, "inside": validation.inside, "outside": validation.outside}
    summary = {"format": FORMAT, "title": title, **about, **origin.record}
    summary |= {name: scores and asdict(scores) for name, scores in groups.items()}
    for name in ("by_true_redshift", "by_estimate"):
        summary[name] = [
            {"low": row.low, "high": row.high, **asdict(row.scores)} for row in getattr(validation, name)
        ]
    write_json(folder / SCORES, summary)
    draw_validation(
        folder / PLOTS, validation, title + " (simulated)" * origin.simulated, about.get("importances")
    )
    return summary


def validate_table(path: StrPath, out: StrPath, *, redshift: str) -> dict[str, Any]:
    """Score the rows of a table of predictions that have a spectroscopic redshift, into the folder `out`."""
    table = open_table(path)
    check_outputs([Path(out) / name for name in OUTPUTS], [path])
    pages = prediction_pages(table)
    truth = valid_redshifts(read_numbers(table, [redshift])[redshift])
    known, start, parts = np.isfinite(truth), 0, []
    for page in pages:
        parts.append(page[known[start : start + len(page.pz)]])
        start += len(page.pz)
    if not any(np.isfinite(part.redshift).any() for part in parts):
        raise InputError(
            f"{path}: no row has both a valid {redshift} and a Z_PHOT. Name the column of true redshifts."
        )
    validation = validate(Prediction.concatenate(parts), truth[known])
    origin = provenance([path], {"redshift": redshift}, simulated=table.simulated)
    with atomic_files(out, marker=SCORES) as folder:
        return write_validation(folder, validation, Path(path).name, origin, {"rows": len(truth)})
