"""What to measure and on which mesh: the `[power]` table of a survey file."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from evensky.errors import InputError, named_preset
from evensky.theory.distances import REZAIE2021, Cosmology

Cells = Annotated[int, Field(ge=8, le=2**16)]
Length = Annotated[float, Field(gt=0, lt=1e7)]

ASSIGNMENT_ORDERS = {"cic": 2, "tsc": 3, "pcs": 4}
DEFAULT_FKP_POWER = 6000.0


class PowerSettings(BaseModel):
    """Lengths are in Mpc/h and wavenumbers in h/Mpc. Axes are equatorial, with the observer at 0."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    ells: tuple[int, ...] = (0, 2, 4)
    nmesh: Cells | tuple[Cells, Cells, Cells] = 256
    boxsize: Length | tuple[Length, Length, Length] | None = None
    """Left out, the box encloses the survey with `boxpad` to spare, and its cells are cubes."""
    boxcenter: tuple[float, float, float] | None = None
    """Left out, the middle of the randoms' bounding box."""
    boxpad: float = Field(default=1.1, ge=1, le=100)
    cellsize: Length | None = None
    """If given it takes the place of `nmesh`, and an automatic box is oblong."""
    assignment: Literal["cic", "tsc", "pcs"] = "tsc"
    interlacing: bool = True
    compensation: bool = True
    precision: Literal["single", "double"] = "single"
    """Of the transforms. Painting and every sum are in double."""
    kmin: float = Field(default=0.0, ge=0)
    kmax: float | None = Field(default=None, gt=0)
    """Left out, the Nyquist frequency. Modes above it are not computed."""
    dk: float | None = Field(default=None, gt=0)
    """Left out, twice the fundamental of the box's longest side."""
    closed: Literal["left", "right"] = "left"
    """The side of a bin that owns the modes exactly on its edge."""
    zero_mode: bool = False
    """Whether k = 0 counts in the first bin."""
    alpha_weights: Literal["total", "completeness"] = "total"
    """Whether the ratio of data to randoms includes the FKP weights ("total") or not."""
    fkp_power: float | None = Field(default=None, ge=0)
    """P0 of 1 / (1 + nbar P0). Left out, the catalogue's own FKP weights, or 6000 if it has none."""
    area: float | None = Field(default=None, gt=0, le=41253)
    """In square degrees, for a catalogue without nbar. Left out, it is measured from the randoms."""
    normalisation: Literal["nbar", "mesh"] = "nbar"
    norm_cell: float = Field(default=10.0, ge=0)
    """The cell of the "mesh" normalisation. 0 skips it, which saves most of the time on a small mesh."""
    cosmology: Cosmology = Cosmology()

    @field_validator("ells")
    @classmethod
    def _even_and_sorted(cls, ells: tuple[int, ...]) -> tuple[int, ...]:
        if not ells or not set(ells) <= {0, 2, 4}:
            raise ValueError("choose from the multipoles 0, 2 and 4; odd and higher ones are not measured")
        return tuple(sorted(set(ells)))

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.kmax is not None and self.kmax <= self.kmin:
            raise ValueError("kmax must be above kmin")
        if self.normalisation == "mesh" and not self.norm_cell:
            raise ValueError('the "mesh" normalisation needs a norm_cell above 0')
        return self


PRESETS = {
    "rezaie2021": PowerSettings(
        nmesh=512, boxsize=6600.0, zero_mode=True, alpha_weights="completeness", cosmology=REZAIE2021
    )
}


def power_settings(preset: str | None = None, **changes: Any) -> PowerSettings:
    """The defaults, or a preset, with every change that is not None.

    `omega_m` is short for a flat LCDM cosmology without radiation.
    """
    base = {} if preset is None else named_preset(preset, PRESETS).model_dump()
    changes = {name: value for name, value in changes.items() if value is not None}
    if "nmesh" in changes and "cellsize" in changes:
        raise InputError("nmesh and cellsize both set the mesh. Give only one of them.")
    if "omega_m" in changes:
        changes["cosmology"] = {"omega_m": changes.pop("omega_m")}
    try:
        return PowerSettings(**base | changes)
    except ValidationError as error:
        fault = error.errors()[0]
        names = [part for part in fault["loc"] if part in PowerSettings.model_fields | Cosmology.model_fields]
        what = f"{(names or fault['loc'])[-1]} = {fault['input']!r}" if fault["loc"] else "These settings"
        raise InputError(f"{what} cannot be used: {fault['msg'].removeprefix('Value error, ')}.") from None
