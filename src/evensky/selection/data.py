"""The checked input of a fit, and its result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.selection.model import SelectionModel

MAX_PIXELS = 200_000_000
MAX_TEMPLATES = 200


@dataclass(frozen=True)
class FitData:
    """Finite float64 rows with positive exposure, and templates that vary."""

    templates: Floats
    count: Floats
    exposure: Floats
    names: tuple[str, ...]
    limits: Floats

    @property
    def density(self) -> float:
        """The mean count at unit exposure."""
        return float(self.count.sum() / self.exposure.sum())


@dataclass(frozen=True)
class History:
    """The losses per pixel as the networks trained, each of shape (fold, member, epoch)."""

    training_loss: Floats
    validation_loss: Floats
    learning_rate: float
    engine: str


@dataclass(frozen=True)
class SelectionFit:
    """A model, and the selection (the expected count at unit exposure) in the pixels of its fit."""

    model: SelectionModel
    members: Floats
    """Of shape (pixel, member). A network's value for a pixel comes from the fold that held it out."""
    history: History | None = None

    @property
    def selection(self) -> Floats:
        """The mean of the members."""
        return self.members.mean(axis=1, dtype=np.float64)


def _refuse(bad: np.ndarray, what: str) -> None:
    if bad.any():
        raise InputError(
            f"{what} in {bad.sum():,} of {len(bad):,} pixels, first in row {bad.argmax() + 1}. "
            "Correct or remove them."
        )


def checked_data(templates: Floats, count: Floats, exposure: Floats, names: Sequence[str] | None) -> FitData:
    """The rows with some exposure, or an error that names what is wrong with the table."""
    templates, count, exposure = (np.asarray(values, np.float64) for values in (templates, count, exposure))
    if templates.ndim != 2 or not count.shape == exposure.shape == templates.shape[:1]:
        shapes = f"{templates.shape}, {count.shape} and {exposure.shape}"
        raise InputError(
            f"Templates (pixel, template), count (pixel,) and exposure (pixel,) cannot have shapes {shapes}."
        )
    if len(count) > MAX_PIXELS or not 1 <= templates.shape[1] <= MAX_TEMPLATES:
        raise InputError(
            f"A fit takes up to {MAX_PIXELS:,} pixels and 1 to {MAX_TEMPLATES} templates. "
            f"This has {len(count):,} and {templates.shape[1]}."
        )
    names = tuple(names) if names is not None else tuple(str(i) for i in range(templates.shape[1]))
    if len(names) != templates.shape[1]:
        raise InputError(f"There are {len(names)} names for {templates.shape[1]} templates.")
    _refuse(~np.isfinite(count), "The count is NaN or infinite")
    _refuse(~np.isfinite(exposure), "The exposure is NaN or infinite")
    _refuse(count < 0, "The count is negative")
    _refuse(exposure < 0, "The exposure is negative")
    _refuse((exposure == 0) & (count > 0), "There are objects but no exposure")
    exposed = exposure > 0
    for name, values in zip(names, templates.T, strict=True):
        _refuse(~(np.abs(values) < 1e30) & exposed, f"Template {name} is NaN, infinite or blank")
    if not count.any():
        raise InputError("There are no objects in any pixel, so there is nothing to fit.")
    if not exposed.all():
        templates, count, exposure = templates[exposed], count[exposed], exposure[exposed]
    if len(count) < (needed := 10 * (len(names) + 1)):
        raise InputError(
            f"{len(count)} pixels are too few: {len(names)} templates need {needed}. Use a higher nside."
        )
    limits = np.array([templates.min(axis=0), templates.max(axis=0)])
    for name, (low, high) in zip(names, limits.T, strict=True):
        if high - low <= 1e-12 * abs(high):
            raise InputError(
                f"Template {name} is constant ({low:g}) over the pixels. Leave it out of the fit."
            )
    return FitData(templates, count, exposure, names, limits)
