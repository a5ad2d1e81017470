"""Which columns of a table are photometry, and the colours that they give."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from evensky.arrays import Floats, Ints

Columns = Mapping[str, NDArray[Any]]

# Open ranges of real values. Catalogues mark gaps with 0, -1, -9, 9.999, 99, -999 and the like.
MAGNITUDE_RANGE = (0.0, 40.0)
ERROR_RANGE = (0.0, 9.9)
COLOUR_RANGE = (-9.0, 9.9)
_DUST_RANGE = (-0.99, 9.9)
_PILE = 30


class Band(BaseModel):
    """The columns of one magnitude."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    magnitude: str
    error: str | None = None
    dust: str | None = None
    """The column of E(B-V), or of this band's extinction."""
    coefficient: float = 1.0
    """Magnitudes of extinction for each unit of `dust`."""


class Photometry(BaseModel):
    """The columns that a model may read. No other column is ever a feature."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    chains: tuple[tuple[Band, ...], ...] = ()
    """Bands in order of wavelength; neighbours in a chain make a colour."""
    colours: tuple[str, ...] = ()
    """Columns that are colours already."""
    sentinels: tuple[float, ...] = ()
    """Values that mean "missing" although they could be real."""

    @property
    def bands(self) -> list[Band]:
        return [band for chain in self.chains for band in chain]

    @property
    def columns(self) -> list[str]:
        """Every column that is read."""
        names = [name for band in self.bands for name in (band.magnitude, band.error, band.dust)]
        return list(dict.fromkeys(name for name in (*names, *self.colours) if name is not None))

    @property
    def measured(self) -> list[str]:
        """The names of the columns of `Measurements.values`."""
        return [*(band.magnitude for band in self.bands), *self.colours]

    @property
    def colour_names(self) -> list[str]:
        pairs = [pair for chain in self.chains for pair in pairwise(chain)]
        return [*(f"{blue.magnitude} - {red.magnitude}" for blue, red in pairs), *self.colours]


_PS1_EXTINCTION = {"g": 3.172, "r": 2.271, "i": 1.682, "z": 1.322, "y": 1.087}


def _strm_chain(ps1: str, wise: str, wise_error: str) -> tuple[Band, ...]:
    optical = [
        Band(magnitude=f"{name}{ps1}", error=f"{name}{ps1}Err", dust="EBV_PS1", coefficient=coefficient)
        for name, coefficient in _PS1_EXTINCTION.items()
    ]
    return (*optical, *(Band(magnitude=name + wise, error=name + wise_error) for name in ("w1", "w2")))


WISE_PS1_STRM = Photometry(
    chains=(_strm_chain("FPSFMag", "mpro", "sigmpro"), _strm_chain("FKronMag", "mag", "sigm")),
)
"""The 12 colours of Kunsagi-Mate et al. 2022: PSF with profile-fit magnitudes, Kron with 8.25 arcsec ones."""


@dataclass(frozen=True)
class Measurements:
    """Dereddened photometry, with NaN for whatever is missing."""

    photometry: Photometry
    values: Floats
    """(object, quantity): the magnitudes, then the given colours."""
    errors: Floats
    """Their errors; 0 where the table has none."""

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, rows: slice | NDArray[Any]) -> "Measurements":
        return Measurements(self.photometry, self.values[rows], self.errors[rows])

    @property
    def colours(self) -> Floats:
        """(object, colour), in the order of `Photometry.colour_names`."""
        ends = np.cumsum([len(chain) for chain in self.photometry.chains], dtype=int)
        *chains, given = np.split(self.values, ends, axis=1)
        return np.hstack([*(-np.diff(chain, axis=1) for chain in chains), given])

    @property
    def brightness(self) -> Floats:
        """The mean of each object's magnitudes; 0 if the table has only colours."""
        count = len(self.photometry.bands)
        return self.values[:, :count].sum(axis=1) / max(count, 1)

    @property
    def missing(self) -> Ints:
        """How many magnitudes or given colours each object lacks."""
        return np.isnan(self.values).sum(axis=1)


def piled_up(columns: Columns, photometry: Photometry) -> list[float]:
    """Values within the real range that are sentinels all the same, such as a colour of -1 or a magnitude 30.

    They fill 30 times as many rows as the values next to them do. A column with many such is only rounded.
    """
    found = set()
    for name in photometry.measured:
        low, high = COLOUR_RANGE if name in photometry.colours else MAGNITUDE_RANGE
        column = columns[name]
        values, counts = np.unique(column[(column > low) & (column < high)], return_counts=True)
        common, padded = np.flatnonzero(counts >= _PILE), np.pad(counts, 5)
        piles = [at for at in common if counts[at] >= _PILE * np.median(padded[at : at + 11])]
        found |= {float(str(values[at])) for at in piles if len(piles) <= 3}
    return sorted(found)


def measurements(columns: Columns, photometry: Photometry) -> Measurements:
    """Magnitudes m - coefficient * dust and colours from a table's columns.

    A magnitude without a valid error is an upper limit or a failed fit, so it counts as missing.
    """

    def valid(
        name: str, limits: tuple[float, float], sentinels: tuple[float, ...] = photometry.sentinels
    ) -> Floats:
        with np.errstate(over="ignore"):
            column = np.asarray(columns[name], dtype=np.float32)
        real = (column > limits[0]) & (column < limits[1])
        return np.where(real & ~np.isin(column, np.array(sentinels, np.float32)), column, np.nan)

    shape = (len(columns[photometry.measured[0]]), len(photometry.measured))
    values, errors = np.empty(shape, np.float32, order="F"), np.zeros(shape, np.float32, order="F")
    for place, band in enumerate(photometry.bands):
        values[:, place] = valid(band.magnitude, MAGNITUDE_RANGE)
        if band.dust:
            values[:, place] -= band.coefficient * valid(band.dust, _DUST_RANGE, ())
        if band.error:
            errors[:, place] = valid(band.error, ERROR_RANGE)
    for place, name in enumerate(photometry.colours, len(photometry.bands)):
        values[:, place] = valid(name, COLOUR_RANGE)
    missing = np.isnan(values) | np.isnan(errors)
    values[missing] = errors[missing] = np.nan
    return Measurements(photometry, values, errors)
