"""What a set of mocks is made of."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator

_Bias = Annotated[float, Field(ge=0, le=20)]


class MockSettings(BaseModel):
    """The tracer, the linear spectrum and the randoms. docs/mocks.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    seed: int = Field(default=0, ge=0, lt=2**63)
    bias: _Bias | tuple[tuple[float, _Bias], ...] | None = None
    """One number, or rows of (redshift, bias) to interpolate. Left out, it is that of eBOSS quasars."""
    f_nl: float = Field(default=0.0, ge=-1000, le=1000)
    p: float = Field(default=1.0, ge=-10, le=10)
    velocity_dispersion: float = Field(default=400.0, ge=0, le=50_000)
    """In km/s: redshift errors of 300 and bulk flows of 260, in quadrature."""
    cell: float = Field(default=20.0, ge=1, le=500)
    """In Mpc/h. The spectrum follows the model up to about k = 2.5 / cell."""

    omega_b: float = Field(default=0.04897, gt=0.005, lt=0.2)
    n_s: float = Field(default=0.9665, gt=0.5, lt=1.5)
    sigma8: float = Field(default=0.8102, gt=0, lt=2)

    randoms: Literal["shared", "own"] = "shared"
    shuffle: bool = True
    """Whether randoms take their redshifts from the mock's objects, or else from n(z)."""
    randoms_per_object: float = Field(default=20.0, gt=0, le=1000)

    @field_validator("bias")
    @classmethod
    def _increasing_redshifts(cls, bias: Any) -> Any:
        if isinstance(bias, tuple) and not (bias and all(a[0] < b[0] for a, b in pairwise(bias))):
            raise ValueError("give rows of [redshift, bias] in order of increasing redshift")
        return bias
