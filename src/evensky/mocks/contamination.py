"""Selection functions to imprint on mocks."""

from collections.abc import Mapping

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.sky import Footprint, SkyMap


def contamination(footprint: Footprint, selection: Floats) -> SkyMap:
    """Any selection function, given for each pixel, scaled so that it keeps the mean number of objects."""
    selection = np.asarray(selection, dtype=np.float64)
    if not (np.isfinite(selection).all() and (selection >= 0).all() and selection.any()):
        raise InputError("A selection function must be finite, nowhere negative and somewhere positive.")
    mean = np.average(selection, weights=footprint.coverage)
    return SkyMap(footprint.nside, footprint.pixels, selection / mean)


def linear_contamination(footprint: Footprint, slopes: Mapping[str, float]) -> SkyMap:
    """1 + sum_j slope_j (x_j - mean) / deviation, cut off at zero: a slope of 0.03 is 3% rms in density."""
    templates = footprint.with_templates(list(slopes)).templates.astype(np.float64)
    templates -= np.average(templates, axis=0, weights=footprint.coverage)
    deviation = np.sqrt(np.average(templates**2, axis=0, weights=footprint.coverage))
    for name, spread in zip(slopes, np.ptp(templates, axis=0), strict=True):
        if spread == 0:
            raise InputError(f"The template {name!r} is constant on the footprint, so it cannot set a trend.")
    return contamination(footprint, np.maximum(1 + (templates / deviation) @ list(slopes.values()), 0))
