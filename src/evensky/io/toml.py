"""Settings files: TOML checked against a pydantic model, with mistakes explained in the file's own terms."""

import io
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, TypeVar, get_args, get_origin

from pydantic import AfterValidator, BaseModel, ValidationError, ValidationInfo

from evensky.errors import InputError, suggestion
from evensky.io.atomic import StrPath
from evensky.io.tables.base import open_bytes

Model = TypeVar("Model", bound=BaseModel)


def _beside_file(path: Path, info: ValidationInfo) -> Path:
    return (info.context or {}).get("folder", Path()) / path.expanduser()


RelativePath = Annotated[Path, AfterValidator(_beside_file)]
"""A path that `read_toml` takes as relative to the settings file."""


def read_toml(path: StrPath, model: type[Model], changes: Mapping[str, Any] | None = None) -> Model:
    """Read and check a settings file, after replacing its values by any `changes` that are not None."""
    path = Path(path)
    with open_bytes(path) as file:
        try:
            values = tomllib.loads(io.TextIOWrapper(file, encoding="utf-8-sig").read())
        except UnicodeDecodeError:
            raise InputError(
                f"{path} is not UTF-8 text. Give the TOML settings file, saved as UTF-8."
            ) from None
        except tomllib.TOMLDecodeError as error:
            raise InputError(
                f"{path} is not valid TOML: {error}. Each line is a [section], a # comment or key = value, "
                'with text in straight quotes ("...") and paths written with forward slashes.'
            ) from None
    return _checked(model, _changed(values, changes or {}), path)


def checked_settings(model: type[Model], changes: Mapping[str, Any]) -> Model:
    """A model's defaults, with any `changes` that are not None."""
    return _checked(model, _changed({}, changes), None)


def _checked(model: type[Model], values: Any, path: Path | None) -> Model:
    try:
        return model.model_validate(values, context={"folder": path.parent if path else Path()})
    except ValidationError as error:
        # A misspelt key also makes the right one missing, so it is the mistake to report.
        problems = [p for p in error.errors() if p["type"] == "extra_forbidden"] or error.errors()
        sentences = " ".join(dict.fromkeys(_explained(problem, model, values) for problem in problems[:4]))
        raise InputError(f"{path}: {sentences}" if path else sentences) from None


def _changed(values: Any, changes: Mapping[str, Any]) -> Any:
    if not isinstance(values, dict):
        return values
    return values | {
        key: _changed(values.get(key, {}), change) if isinstance(change, Mapping) else change
        for key, change in changes.items()
        if change is not None
    }


def _explained(problem: Mapping[str, Any], model: type[BaseModel], values: Any) -> str:
    location = problem["loc"]
    if problem["type"] == "extra_forbidden":
        return f"{_dotted(location)} is not a setting. {_hint(model, location)}"
    if problem["type"] == "missing":
        return f"{_dotted(location)} is missing. Add it."
    where = _dotted(tuple(_as_written(location, values)))
    if problem["type"] == "value_error":
        return f"{where}{': ' * bool(where)}{str(problem['ctx']['error']).rstrip('.')}."
    return f"{where} cannot be {problem['input']!r}. {problem['msg']}."


def _dotted(location: tuple[Any, ...]) -> str:
    return ".".join(part for part in location if isinstance(part, str))


def _as_written(location: tuple[Any, ...], values: Any) -> Iterator[str]:
    """The part of an error's location that is in the file, without pydantic's names for types."""
    for part in location:
        if not isinstance(values, dict) or part not in values:
            return
        yield part
        values = values[part]


def _models(annotation: Any) -> Iterator[type[BaseModel]]:
    if get_origin(annotation) is None and isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in get_args(annotation):
        yield from _models(argument)


def _hint(model: type[BaseModel], location: tuple[Any, ...]) -> str:
    """The section that a misplaced key belongs in, or the nearest key of the section that it is in."""
    key, section, keyed = location[-1], model, False
    for part in location[:-1]:
        if not keyed and (field := section.model_fields.get(part)):
            section, keyed = next(_models(field.annotation), section), get_origin(field.annotation) is dict
        else:
            keyed = False
    if len(location) == 2 and key in model.model_fields:
        return "It belongs at the top of the file, above the first [section]."
    for name, field in model.model_fields.items():
        inner = next(_models(field.annotation), None)
        if (
            len(location) <= 2
            and inner
            and get_origin(field.annotation) is not dict
            and key in inner.model_fields
        ):
            return f"It belongs under [{name}]."
    return suggestion(key, section.model_fields)
