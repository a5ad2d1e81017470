"""Transforms of template values, and the checks that a template must pass on a footprint."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError

Transform = Literal["log10", "ln", "sqrt", "magnitude", "depth"]

_TRANSFORMS: dict[Transform, Callable[[Floats], Floats]] = {
    "log10": np.log10,
    "ln": np.log,
    "sqrt": np.sqrt,
    "magnitude": lambda flux: 22.5 - 2.5 * np.log10(flux),
    "depth": lambda inverse_variance: 22.5 - 2.5 * np.log10(5 / np.sqrt(inverse_variance)),
}


def transformed(values: Floats, transform: Transform) -> Floats:
    """The transformed values, NaN where undefined.

    "magnitude" takes a flux in nanomaggies. "depth" takes an inverse variance in 1 / nanomaggy^2 and
    gives the 5 sigma limiting magnitude.
    """
    with np.errstate(all="ignore"):
        result = _TRANSFORMS[transform](values)
    return np.where(np.isfinite(result), result, np.nan)


def asinh_magnitude(flux: Floats, softening: float) -> Floats:
    """SDSS's m = -(2.5 / ln 10) [asinh(1e-9 f / 2b) + ln b], for a flux f in nanomaggies and softening b."""
    return -2.5 / np.log(10) * (np.arcsinh(1e-9 * flux / (2 * softening)) + np.log(softening))


def check_template(label: str, values: Floats, coverage: Floats, *, max_missing: float) -> None:
    """Refuse a template that lacks a value on more than `max_missing` of the area, or that never varies."""
    known = np.isfinite(values)
    if not known.any():
        raise InputError(
            f"{label} misses the footprint: it has no value in any of its {len(values):,} pixels. "
            "Check its file, ordering, frame and transform."
        )
    if (missing := coverage[~known].sum() / coverage.sum()) > max_missing:
        raise InputError(
            f"{label} misses {missing:.0%} of the footprint: "
            f"{np.count_nonzero(~known):,} pixels have no value. "
            "Check its file, ordering, frame and transform, or raise max_missing to fit without those pixels."
        )
    low, high = values[known].min(), values[known].max()
    if high - low <= 1e-9 * max(abs(low), abs(high)):
        raise InputError(
            f"{label} is constant ({low:.6g}) on the footprint, so it can explain nothing. "
            "Remove it, or check "
            "its column, ordering and frame if it should vary there."
        )
