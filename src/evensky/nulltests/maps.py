"""Checks on the maps that both null tests take."""

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError


def checked_map(values: Floats, rows: int, name: str) -> Floats:
    """One finite, non-negative value for each pixel, as native float64."""
    values = np.asarray(values, dtype=np.float64)
    if values.shape != (rows,):
        raise InputError(f"The {name} has shape {values.shape}, and the test has {rows:,} pixels.")
    if not (np.isfinite(total := values.sum()) and total > 0 and values.min() >= 0):
        raise InputError(f"The {name} must be finite, never negative, and positive somewhere.")
    return values


def observed_count(count: Floats, exposure: Floats) -> Floats:
    """The count, less the objects in pixels with no exposure."""
    return checked_map(checked_map(count, len(exposure), "count") * (exposure > 0), len(exposure), "count")


def checked_templates(templates: Floats) -> Floats:
    """Templates given as (pixel, template), as finite and varying float64 rows of (template, pixel)."""
    if np.ndim(templates) != 2 or 0 in np.shape(templates):
        raise InputError(f"Templates must have the shape (pixel, template), not {np.shape(templates)}.")
    rows = np.ascontiguousarray(np.transpose(templates), dtype=np.float64)
    for index, row in enumerate(rows):
        if not np.isfinite(row).all():
            raise InputError(f"Template {index} is not finite in every pixel. Leave those pixels out.")
        if row.min() == row.max():
            raise InputError(f"Template {index} is constant, so it can show no trend. Leave it out.")
    return rows
