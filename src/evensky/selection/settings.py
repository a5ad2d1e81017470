"""What to fit and how."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from evensky.errors import InputError, suggestion

_Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FitSettings(BaseModel):
    """The selection model and its training. docs/selection.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Literal["network", "linear", "binned"] = "network"
    loss: Literal["poisson", "squared"] = "poisson"
    folds: int = Field(5, ge=3, le=100)
    seed: int = Field(85, ge=0, lt=2**32)

    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field((20, 20, 20), max_length=16)
    members: int = Field(8, ge=1, le=1000)
    epochs: int = Field(70, ge=1, le=100_000)
    batch_size: int = Field(1024, ge=2)
    learning_rate: _Rate | Literal["find"] = 0.002
    minimum_rate: _Rate = 1e-5
    schedule: Literal["restarts", "constant"] = "restarts"
    weight_decay: float = Field(0.0, ge=0, allow_inf_nan=False)
    start: Literal["flat", "random"] = "flat"
    engine: Literal["auto", "cpu", "keras"] = "auto"


PRESETS = {
    "rezaie2021": FitSettings(
        method="network", members=20, epochs=150, batch_size=4098, learning_rate=0.01, start="random"
    ),
}


def fit_settings(preset: str | None = None, **changes: Any) -> FitSettings:
    """The defaults, or a preset, with every change that is not None applied."""
    if preset is not None and preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. {suggestion(preset, PRESETS)}")
    base = PRESETS[preset].model_dump(exclude_unset=True) if preset else {}
    try:
        return FitSettings(**base | {name: value for name, value in changes.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The setting {first['loc'][0]} cannot be {first['input']!r}. {first['msg']}."
        ) from None
