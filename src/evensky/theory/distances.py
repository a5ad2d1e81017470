"""Distances in a flat universe with a cosmological constant. All lengths are comoving, in Mpc/h."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel, ConfigDict, Field

from evensky.arrays import Floats
from evensky.errors import InputError

HUBBLE_DISTANCE = 2997.92458
"""c / H0 in Mpc/h."""

MAX_REDSHIFT = 1e4

_PHOTON_DENSITY = 4.48162e-7  # Omega_gamma h^2 / (T / K)^4
_NEUTRINO_SPECIES = 3.046
_NEUTRINO_EV_PER_KELVIN = 8.617333e-5 * (4 / 11) ** (1 / 3)
_TABLE_STEPS = 2**16


class Cosmology(BaseModel):
    """Flat LCDM. With `t_cmb = 0`, the default, there is no radiation and only `omega_m` sets distances."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    omega_m: float = Field(default=0.31, gt=0, le=1)
    """Matter today, massive neutrinos included."""
    h: float = Field(default=0.676, gt=0.1, lt=2)
    t_cmb: float = Field(default=0.0, ge=0, lt=10)
    """In kelvin."""
    neutrino_mass: float = Field(default=0.0, ge=0, lt=2)
    """Of the one massive species, in eV."""


REZAIE2021 = Cosmology(omega_m=0.31, h=0.676, t_cmb=2.7255, neutrino_mass=0.06)


def expansion_rate(redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """E(z) = H(z) / H0. The massive neutrino follows the fit of Komatsu et al. 2011, as in astropy."""
    stretch = 1 + np.asarray(redshift, dtype=np.float64)
    if cosmology.t_cmb == 0:
        return np.sqrt(cosmology.omega_m * stretch**3 + 1 - cosmology.omega_m)
    photons = _PHOTON_DENSITY * cosmology.t_cmb**4 / cosmology.h**2
    one_species = photons * 7 / 8 * (4 / 11) ** (4 / 3) * _NEUTRINO_SPECIES / 3
    mass_over_temperature = cosmology.neutrino_mass / (_NEUTRINO_EV_PER_KELVIN * cosmology.t_cmb)

    def radiation(stretch: Floats | float) -> Floats | float:
        massive = (1 + (0.3173 * mass_over_temperature / stretch) ** 1.83) ** (1 / 1.83)
        return photons + one_species * (2 + massive)

    cold = cosmology.omega_m - (radiation(1.0) - photons - 3 * one_species)
    return np.sqrt(cold * stretch**3 + radiation(stretch) * stretch**4 + 1 - cold - radiation(1.0))


@lru_cache(maxsize=8)
def _distance_table(cosmology: Cosmology) -> tuple[Floats, Floats]:
    """Distances at even steps of s = 1 - (1 + z)^(-1/2), in which they are nearly linear, and their steps."""
    root = 1 - (np.arange(_TABLE_STEPS) + 0.5) / _TABLE_STEPS
    steps = 2 * HUBBLE_DISTANCE / (root**3 * expansion_rate(root**-2 - 1, cosmology) * _TABLE_STEPS)
    return np.concatenate([[0.0], np.cumsum(steps)]), steps


def comoving_distance(redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """r(z) = (c / H0) times the integral of dz / E(z), in Mpc/h, good to 1e-5 Mpc/h."""
    redshift = np.asarray(redshift, dtype=np.float64)
    if redshift.size and not (redshift.min() >= 0 and redshift.max() <= MAX_REDSHIFT):
        bad = np.count_nonzero(~((redshift >= 0) & (redshift <= MAX_REDSHIFT)))
        raise InputError(
            f"{bad:,} redshifts are negative, missing or above {MAX_REDSHIFT:,.0f}, so they have no "
            "distance. Remove those rows or give a redshift range."
        )
    distances, steps = _distance_table(cosmology)
    place = _TABLE_STEPS - _TABLE_STEPS / np.sqrt(1 + redshift)
    row = place.astype(np.intp)
    return distances[row] + (place - row) * steps[row]


def redshift_at(distance: ArrayLike, cosmology: Cosmology) -> Floats:
    """The redshift at a comoving distance in Mpc/h: the inverse of `comoving_distance`."""
    distances, _ = _distance_table(cosmology)
    place = np.interp(np.asarray(distance, dtype=np.float64), distances[:-1], np.arange(_TABLE_STEPS))
    return (1 - place / _TABLE_STEPS) ** -2 - 1


def shell_volumes(redshift_edges: ArrayLike, area: float, cosmology: Cosmology) -> Floats:
    """The volumes in (Mpc/h)^3 between successive redshifts, over `area` square degrees."""
    return np.diff(comoving_distance(redshift_edges, cosmology) ** 3) / 3 * area * np.radians(1) ** 2


def cartesian(ra: ArrayLike, dec: ArrayLike, redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """Positions (object, 3) in Mpc/h from degrees: x points to RA = 0 and z to the pole."""
    from evensky.theory.directions import fill_positions

    columns = np.broadcast_arrays(ra, dec, comoving_distance(redshift, cosmology))
    positions = np.empty((*columns[0].shape, 3))
    fill_positions(*(np.require(column, float, ["C", "W"]).ravel() for column in columns), positions.ravel())
    return positions


def sky_coordinates(positions: Floats, cosmology: Cosmology) -> tuple[Floats, Floats, Floats]:
    """RA and declination in degrees, and redshift, of positions (object, 3): the inverse of `cartesian`."""
    x, y, z = np.asarray(positions, dtype=np.float64).T
    in_plane = np.hypot(x, y)
    redshift = redshift_at(np.hypot(in_plane, z), cosmology)
    return np.degrees(np.arctan2(y, x)) % 360, np.degrees(np.arctan2(z, in_plane)), redshift
