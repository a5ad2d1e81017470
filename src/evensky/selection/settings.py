"""What to fit and how."""

from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from evensky.errors import InputError, named_preset

_Rate = Annotated[float, Field(gt=0, allow_inf_nan=False)]


class FitSettings(BaseModel):
    """The selection model and its training. docs/selection.md explains each field."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    method: Literal["additive", "network", "linear", "binned"] = "additive"
    loss: Literal["poisson", "squared"] = "poisson"
    folds: int = Field(default=5, ge=3, le=100)
    seed: int = Field(default=85, ge=0, lt=2**32)

    hidden: tuple[Annotated[int, Field(ge=1, le=1024)], ...] = Field(default=(20, 20, 20), max_length=16)
    members: int = Field(default=8, ge=1, le=1000)
    epochs: int = Field(default=70, ge=1, le=100_000)
    batch_size: int = Field(default=1024, ge=2)
    learning_rate: _Rate | Literal["find"] = 0.002
    minimum_rate: _Rate = 1e-5
    schedule: Literal["restarts", "constant"] = "restarts"
    weight_decay: float = Field(default=0.0, ge=0, allow_inf_nan=False)
    start: Literal["flat", "random"] = "flat"
    engine: Literal["auto", "cpu", "keras"] = "auto"

    @model_validator(mode="before")
    @classmethod
    def _network_if_implied(cls, given: Any) -> Any:
        """Whoever sets an option of the network, and names no method, wants the network."""
        if isinstance(given, dict) and "method" not in given:
            asked = {name for name, value in given.items() if value not in ("auto", "poisson")}
            if asked & FitSettings.model_fields.keys() - {"seed"}:
                return {"method": "network", **given}
        return given

    @field_validator("loss")
    @classmethod
    def _loss_suits_method(cls, loss: str, info: ValidationInfo) -> str:
        if loss == "squared" and info.data.get("method") not in ("network", "linear"):
            raise ValueError("only the network and linear methods have a squared loss")
        return loss


PRESETS = {
    "rezaie2021": FitSettings(
        method="network", members=20, epochs=150, batch_size=4098, learning_rate=0.01, start="random"
    ),
}


def fit_settings(preset: str | None = None, **changes: Any) -> FitSettings:
    """The defaults, or a preset, with every change that is not None applied."""
    base = {} if preset is None else named_preset(preset, PRESETS).model_dump(exclude_unset=True)
    try:
        return FitSettings(**base | {name: value for name, value in changes.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        raise InputError(
            f"The setting {first['loc'][0]} cannot be {first['input']!r}. {first['msg']}."
        ) from None
