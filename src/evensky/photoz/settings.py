"""Which estimator to train, and how."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Method = Literal["mixture", "network", "xgboost"]


class PhotozSettings(BaseModel):
    """docs/photoz.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Method = "mixture"
    epochs: int | None = Field(default=None, ge=1, le=10_000)
    """By default set from the number of rows."""
    seed: int = Field(default=0, ge=0, lt=2**31)
    neighbours: int = Field(default=20, ge=1, le=100)
    coverage_percentile: float = Field(default=95.0, gt=0, le=100)


PRESETS = {"kunsagi2022": PhotozSettings(method="network", neighbours=20, coverage_percentile=95.0)}
