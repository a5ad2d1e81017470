"""The file that `evensky fnl` reads. docs/fnl.md explains each key."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from evensky.io.toml import RelativePath
from evensky.theory.distances import Cosmology
from evensky.theory.linear import PLANCK2018
from evensky.theory.posterior import Priors

_Losses = tuple[Annotated[float, Field(gt=-1, lt=1)], ...]


class FnlRegion(BaseModel):
    """One region's measurements."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    spectrum: RelativePath
    dk: float | None = Field(default=None, gt=0)
    shot_noise: float | None = Field(default=None, ge=0)
    window: RelativePath
    window_norm: float | None = Field(default=None, gt=0)
    mock_spectra: RelativePath | None = None
    covariance: RelativePath | None = None
    covariance_mocks: int | None = Field(default=None, ge=0)
    redshift: float = Field(ge=0, le=20)
    kmin: float = Field(default=0.0, ge=0)
    kmax: float | None = Field(default=None, gt=0)
    radial_loss: _Losses = ()
    cleaning_loss: _Losses = ()

    @model_validator(mode="after")
    def _one_covariance(self) -> Self:
        if bool(self.mock_spectra) == bool(self.covariance):
            raise ValueError("give either mock_spectra or a covariance")
        if bool(self.covariance) == (self.covariance_mocks is None):
            raise ValueError(
                "a covariance, and only that, needs covariance_mocks: the number of mocks behind it, or 0 if "
                "it is analytic or already has its Hartlap factor"
            )
        return self

    @property
    def files(self) -> list[Path]:
        return [path for path in (self.spectrum, self.window, self.mock_spectra, self.covariance) if path]


class FnlSettings(BaseModel):
    """A whole fit."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    p: float = Field(default=1.0, ge=-10, le=10)
    cosmology: Cosmology = PLANCK2018
    priors: Priors = Priors()
    regions: dict[str, FnlRegion] = Field(min_length=1)


class RunFit(BaseModel):
    """A fit of run folders, which hold all the rest."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    p: float = Field(default=1.0, ge=-10, le=10)
    priors: Priors = Priors()
    kmin: float = Field(default=0.0, ge=0)
    kmax: float | None = Field(default=None, gt=0)
