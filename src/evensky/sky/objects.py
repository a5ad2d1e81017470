"""A catalogue, or one page of it, in memory."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.sky.pixels import pixels_at


@dataclass(frozen=True, eq=False)
class Objects:
    """Galaxies, quasars or randoms. Arrays become native float64, and weights left out become 1.

    `ra` and `dec` are equatorial, in degrees. `weight` corrects for completeness and holds neither the
    imaging nor the FKP weight. `imaging_weight` is the one delivered with the catalogue. `nbar` is the
    mean density in (h/Mpc)^3.
    """

    ra: Floats
    dec: Floats
    redshift: Floats | None = None
    weight: Floats = None  # type: ignore[assignment]
    imaging_weight: Floats = None  # type: ignore[assignment]
    fkp: Floats | None = None
    nbar: Floats | None = None

    def __post_init__(self) -> None:
        for name, values in self._arrays().items():
            if np.shape(values) != (len(self.ra),):
                raise ValueError(f"{name} has shape {np.shape(values)}, but there are {len(self.ra)} objects")
            object.__setattr__(self, name, np.asarray(values, dtype=np.float64))
        for name in ("weight", "imaging_weight"):
            if getattr(self, name) is None:
                object.__setattr__(self, name, np.ones(len(self.ra)))

    def _arrays(self) -> dict[str, Any]:
        arrays = {field.name: getattr(self, field.name) for field in fields(self)}
        return {name: values for name, values in arrays.items() if values is not None}

    def __len__(self) -> int:
        return len(self.ra)

    @property
    def fkp_weight(self) -> Floats:
        """weight x FKP, or the weight alone where there is no FKP weight."""
        return self.weight if self.fkp is None else self.weight * self.fkp

    def pixels(self, nside: int) -> Ints:
        """The RING pixel of each object."""
        return pixels_at(nside, self.ra, self.dec)

    def take(self, rows: Ints | Bools | slice) -> "Objects":
        """The chosen objects, with every column cut alike."""
        return Objects(**{name: values[rows] for name, values in self._arrays().items()})

    @staticmethod
    def concatenate(pages: Iterable["Objects"]) -> "Objects":
        """Pages with the same columns, joined in order."""
        arrays = [page._arrays() for page in pages]
        if not arrays:
            return Objects(np.empty(0), np.empty(0))
        return Objects(**{name: np.concatenate([page[name] for page in arrays]) for name in arrays[0]})
