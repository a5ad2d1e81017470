"""From a selection function to weights for the objects and for their randoms."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, field_validator
from scipy.optimize import brentq

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.libraries import hp
from evensky.sky.pixels import distinct, pixel_rows

_OBJECTS_PER_REDSHIFT_BIN = 2000
_MOST_REDSHIFT_BINS = 50


class WeightSettings(BaseModel):
    """How a selection function becomes weights: the `[weights]` table of a survey file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    clip: tuple[float, float] = (0.2, 5.0)
    """The least and the greatest weight."""
    keep_total: bool = True
    """Keep the weighted number of objects after clipping, and not only before it."""
    fill: Literal["valid", "rezaie2021"] = "valid"
    """Where there is no positive selection: the mean of the neighbours that have one, or else weight 1.
    The paper averages all eight, with zero for those that have none, or else takes a selection of 1."""

    @field_validator("clip")
    @classmethod
    def _around_one(cls, clip: tuple[float, float]) -> tuple[float, float]:
        if not 0 < clip[0] < 1 < clip[1] < np.inf:
            raise ValueError("give a positive limit below 1 and a finite limit above 1")
        return clip


WEIGHT_PRESETS = {"rezaie2021": WeightSettings(clip=(0.5, 2.0), keep_total=False, fill="rezaie2021")}


@dataclass(frozen=True, eq=False)
class WeightMap:
    """The imaging weight in sorted RING pixels, and where it is less than a plain inverse of the fit."""

    nside: int
    pixels: Ints = field(repr=False)
    weight: Floats = field(repr=False)
    count: Floats = field(repr=False)
    """The weighted count that set the scale."""
    clipped: Bools = field(repr=False)
    filled: Bools = field(repr=False)
    extrapolated: Bools = field(repr=False)

    def at(self, pixels: Ints) -> Floats:
        """The weight in any RING pixels, and 1 off the map."""
        return _look_up(self.pixels, self.weight, pixels, missing=1.0)

    def tally(self) -> dict[str, int]:
        """How many pixels the map has, and how many were clipped, filled and extrapolated."""
        flags = {"clipped": self.clipped, "filled": self.filled, "extrapolated": self.extrapolated}
        return {"pixels": len(self.pixels)} | {name: int(flag.sum()) for name, flag in flags.items()}


def weight_map(
    nside: int,
    pixels: Ints,
    selection: Floats,
    object_pixels: Ints,
    object_weights: Floats,
    settings: WeightSettings | None = None,
    *,
    extrapolated: Bools | None = None,
) -> WeightMap:
    """weight = clip(s / selection), where s keeps the sum of `object_weights`.

    `selection` and `extrapolated` belong to the sorted RING `pixels`; a selection may be NaN. The map covers
    those pixels and the objects' own. In place of objects, give their pixels once each with weighted counts.
    """
    settings = settings or WeightSettings()
    selection = np.where(np.isfinite(selection), selection, 0.0).astype(np.float64)
    if not (selection > 0).any():
        raise InputError("The selection function is positive nowhere, so it gives no weights.")
    covered = distinct(np.concatenate([pixels, object_pixels]))
    rows = pixel_rows(covered, object_pixels)
    count = np.bincount(rows, object_weights, minlength=len(covered)).astype(np.float64)
    values = _look_up(pixels, selection, covered, missing=0.0)
    filled = values <= 0
    around = _look_up(pixels, selection, hp.get_all_neighbours(nside, covered[filled]), missing=0.0)
    if settings.fill == "valid":
        values[filled] = around.clip(min=0).sum(axis=0) / np.maximum((around > 0).sum(axis=0), 1)
    else:
        values[filled] = np.where(around.mean(axis=0) > 0, around.mean(axis=0), 1.0)
    known = values > 0
    unclipped = np.ones(len(covered))
    unclipped[known] = _scaled(1 / values[known], count[known], settings)
    weight = unclipped.clip(*settings.clip)
    outside = np.isin(covered, pixels[extrapolated] if extrapolated is not None else [])
    return WeightMap(nside, covered, weight, count, weight != unclipped, filled, outside)


def _scaled(inverse: Floats, count: Floats, settings: WeightSettings) -> Floats:
    if not (total := count.sum()) > 0:
        raise InputError("No object with a positive weight lies where the selection function is known.")
    weight = inverse * (total / (inverse @ count))
    low, high = settings.clip
    if not settings.keep_total or (low <= weight.min() and weight.max() <= high):
        return weight

    def excess(log_scale: float) -> float:
        return float((weight * np.exp(log_scale)).clip(low, high) @ count - total)

    return weight * np.exp(brentq(excess, np.log(low / weight.max()), np.log(high / weight.min())))


def _look_up(pixels: Ints, values: Floats, wanted: Ints, *, missing: float) -> Floats:
    rows = pixel_rows(pixels, wanted)
    return np.where(rows >= 0, values[rows], missing)


@dataclass(frozen=True, eq=False)
class RandomWeights:
    """A factor on the weights of the randoms, in bins of redshift. It never depends on position."""

    inner_edges: Floats
    factor: Floats

    def at(self, redshift: Floats) -> Floats:
        """The factor for randoms at these redshifts."""
        return self.factor[np.searchsorted(self.inner_edges, redshift, side="right")]


def random_weights(
    redshift: Floats, old: Floats, new: Floats, *, breaks: tuple[float, ...] = ()
) -> RandomWeights:
    """sum(new) / sum(old) over the objects in each bin, where these are their whole weights.

    Randoms that followed the objects' redshifts under the `old` weights then follow them under the `new`,
    and keep their own redshifts and completeness. No bin straddles one of the `breaks` between slices.
    """
    bins = int(np.clip(len(redshift) // _OBJECTS_PER_REDSHIFT_BIN, 1, _MOST_REDSHIFT_BINS))
    edges = np.union1d(np.quantile(redshift, np.arange(1, bins) / bins), breaks)
    index = np.searchsorted(edges, redshift, side="right")
    before, after = (np.bincount(index, weights, minlength=len(edges) + 1) for weights in (old, new))
    return RandomWeights(edges, np.divide(after, before, out=np.ones(len(before)), where=before > 0))


def random_donors(objects: int, randoms: int, *, seed: int = 42) -> Ints:
    """The paper's way: the object from which each random copies its redshift, n(z) and weights."""
    return np.random.RandomState(seed).randint(objects, size=randoms)
