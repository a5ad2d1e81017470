"""The survey file. docs/survey-file.md explains each key."""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, field_validator, model_validator

from evensky.errors import named_preset, suggestion
from evensky.io.atomic import StrPath
from evensky.io.conventions import ColumnNames, Convention, Cut
from evensky.io.maps import Ordering
from evensky.io.toml import RelativePath, read_toml
from evensky.nulltests.settings import PRESETS as TEST_PRESETS
from evensky.nulltests.settings import NullTestSettings
from evensky.power.settings import PRESETS as POWER_PRESETS
from evensky.selection.settings import PRESETS, FitSettings
from evensky.selection.weights import WEIGHT_PRESETS, WeightSettings
from evensky.sky.footprint import Exposure
from evensky.sky.pixels import Frame, is_nside
from evensky.sky.templates import Transform
from evensky.survey.sections import MockSection, PowerSection

MAX_NSIDE = 8192
REGION_MARK = "{region}"


def _lower_case(value: Any) -> Any:
    return {"nest": "nested"}.get(value.lower(), value.lower()) if isinstance(value, str) else value


def _for_region(file: Path, region: str | None) -> Path:
    return Path(str(file).replace(REGION_MARK, region)) if region else file


_AnyCase = BeforeValidator(_lower_case)
_OneOrMany = BeforeValidator(lambda value: value if isinstance(value, list | tuple | None) else [value])


class Section(BaseModel):
    """A table of the survey file."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class MapKeys(Section):
    """What `io.maps.open_map` needs beside the file. A bare string stands for the file alone."""

    column: str | None = None
    ordering: Annotated[Ordering | None, _AnyCase] = None
    frame: Annotated[Frame | None, _AnyCase] = None
    nside: int | None = None
    blank: float | None = None

    @model_validator(mode="before")
    @classmethod
    def _file_alone(cls, value: Any) -> Any:
        return {"file": value} if isinstance(value, str | Path) else value

    @property
    def map_keys(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in MapKeys.model_fields}


class MapSettings(MapKeys):
    """A HEALPix map."""

    file: RelativePath


class Extinction(Section):
    """Subtracts `coefficient` times another template, usually E(B-V)."""

    template: str
    coefficient: float


class TemplateSettings(MapKeys):
    """A HEALPix map, or the `average` in each pixel of a column of the randoms or of the points in `file`."""

    file: RelativePath | None = None
    average: str | None = None
    element: int | None = Field(None, ge=0)
    sampling: Annotated[Literal["mean", "centre"], _AnyCase] = "mean"
    transform: Annotated[Transform | None, _AnyCase] = None
    softening: float | None = Field(None, gt=0)
    extinction: Extinction | None = None
    max_missing: float = Field(0.2, ge=0, le=1)

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if self.file is None and self.average is None:
            raise ValueError('give a map as file = "PATH", or a column of the randoms as average = "COLUMN"')
        for_maps = {"column", "ordering", "frame", "nside", "sampling"}
        for key in sorted({"element"} if self.average is None else for_maps):
            if getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(
                    f"{key} does not apply to {'an average' if self.average else 'a map'}. Remove it"
                )
        if self.softening and self.transform != "magnitude":
            raise ValueError('softening needs transform = "magnitude"')
        return self

    def file_for(self, region: str | None) -> Path | None:
        """The file, with any "{region}" in its name replaced."""
        return self.file and _for_region(self.file, region)


class DeliveredWeights(MapSettings):
    """Another code's imaging weights, to test beside ours: a map of them, or SYSNet's nn-weights.fits."""

    format: Annotated[Literal["map", "sysnet"], _AnyCase] = "map"

    def file_for(self, region: str | None) -> Path:
        """The file, with any "{region}" in its name replaced."""
        return _for_region(self.file, region)


class RegionSettings(Section):
    """The sky within `ra` and `dec` limits, where a `column` or `map` has one of `values`, or both."""

    column: str | None = None
    map: MapSettings | None = None
    values: Annotated[tuple[int | float | str, ...] | None, _OneOrMany] = None
    ra: tuple[float, float] | None = None
    dec: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _describes_a_region(self) -> Self:
        if not (self.column or self.map or self.ra or self.dec) or (self.column and self.map):
            raise ValueError("give either a column or a map, or ra and dec limits")
        if (self.column and not self.values) or (self.values and not (self.column or self.map)):
            raise ValueError('a column and its values go together, as in column = "PHOTSYS", values = ["N"]')
        if self.dec and not -90 <= self.dec[0] < self.dec[1] <= 90:
            raise ValueError("dec is [lower, upper], in degrees from -90 to 90")
        return self


class CatalogueSettings(Section):
    """The objects, and the randoms or coverage map that say where they could have been found."""

    data: RelativePath
    randoms: Annotated[tuple[RelativePath, ...], _OneOrMany] = ()
    coverage: MapSettings | None = None
    redshift: tuple[float, ...] | None = None
    weights: Annotated[Convention, _AnyCase] = "auto"
    columns: ColumnNames = ColumnNames()
    random_columns: ColumnNames | None = None
    cuts: dict[str, Cut] = Field(default_factory=dict)
    use_redshift: bool = True
    random_density: float | None = Field(None, gt=0)
    delivered: DeliveredWeights | None = None

    @field_validator("randoms")
    @classmethod
    def _wildcards(cls, paths: tuple[Path, ...]) -> tuple[Path, ...]:
        matches = [sorted(path.parent.glob(path.name)) if "*" in path.name else [] for path in paths]
        return tuple(match for path, found in zip(paths, matches, strict=True) for match in found or [path])

    @field_validator("redshift")
    @classmethod
    def _increasing(cls, edges: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if edges is not None and (len(edges) < 2 or any(low >= high for low, high in pairwise(edges))):
            raise ValueError(f"the redshift range {list(edges)} is empty. Give two or more increasing limits")
        return edges

    @model_validator(mode="after")
    def _one_footprint(self) -> Self:
        if bool(self.randoms) == bool(self.coverage):
            raise ValueError(
                "give either randoms or a coverage map, to say what part of the sky was observed"
            )
        if self.redshift and not self.use_redshift:
            raise ValueError("a redshift range contradicts use_redshift = false. Remove one of them")
        return self

    @property
    def redshift_range(self) -> tuple[float, float] | None:
        return (self.redshift[0], self.redshift[-1]) if self.redshift else None

    @property
    def slices(self) -> list[tuple[float, float] | None]:
        return list(pairwise(self.redshift)) if self.redshift else [None]


class FitSection(FitSettings):
    """The fit's settings over those of a preset, the templates to fit (by default all) and the exposure."""

    templates: Annotated[tuple[str, ...] | None, _OneOrMany] = None
    preset: str | None = None
    exposure: Exposure = "coverage"

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(preset := values.get("preset"), str):
            return values
        exposure = {"exposure": preset} if preset == "rezaie2021" else {}
        return named_preset(preset, PRESETS).model_dump(exclude_unset=True) | exposure | values

    @property
    def settings(self) -> FitSettings:
        """The part that `fit_selection` takes."""
        return FitSettings(**self.model_dump(include=set(FitSettings.model_fields), exclude_unset=True))


class Survey(Section):
    """A whole survey file."""

    name: str = "Survey"
    nside: int
    catalogue: CatalogueSettings
    templates: dict[str, TemplateSettings] = Field(min_length=1)
    regions: dict[str, RegionSettings] = Field(default_factory=dict)
    fit: FitSection = FitSection()
    weights: WeightSettings = WeightSettings()
    tests: NullTestSettings = NullTestSettings()
    power: PowerSection = PowerSection()
    mocks: MockSection = MockSection()
    preset: str | None = None
    simulated: bool = False

    @model_validator(mode="before")
    @classmethod
    def _over_preset(cls, values: Any) -> Any:
        if not isinstance(values, dict) or not isinstance(preset := values.get("preset"), str):
            return values
        rows: dict[str, Any] = {"weights": WEIGHT_PRESETS, "tests": TEST_PRESETS, "power": POWER_PRESETS}
        bases = {name: named_preset(preset, row).model_dump(exclude_unset=True) for name, row in rows.items()}
        return values | {
            name: base | given
            for name, base in (bases | {"fit": {"preset": preset}}).items()
            if isinstance(given := values.get(name, {}), dict)
        }

    @field_validator("nside")
    @classmethod
    def _power_of_two(cls, nside: int) -> int:
        if not is_nside(nside) or nside > MAX_NSIDE:
            raise ValueError(f"{nside} is not a power of two up to {MAX_NSIDE}")
        return nside

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for problem in (*self._template_problems(), *self._region_problems()):
            raise ValueError(problem)
        return self

    def _template_problems(self) -> Iterator[str]:
        if not self.fitted or len(set(self.fitted)) < len(self.fitted):
            yield "fit.templates must list one or more templates, each once"
        subtracted = [
            template.extinction.template for template in self.templates.values() if template.extinction
        ]
        for name in (*self.fitted, *subtracted):
            if name not in self.templates:
                yield f"there is no template {name!r} under [templates]. {suggestion(name, self.templates)}"
            elif name in subtracted and self.templates[name].extinction:
                yield f"templates.{name} is used as an extinction, so it cannot have one itself"
        for name, template in self.templates.items():
            if template.file is None and not self.catalogue.randoms:
                yield f"templates.{name} is an average, but there are no randoms. Give the points' file"

    def _region_problems(self) -> Iterator[str]:
        for name, region in self.regions.items():
            if region.column and self.catalogue.coverage:
                yield f"regions.{name} uses a column, which a coverage map lacks. Use a map, or ra and dec"

    @property
    def fitted(self) -> tuple[str, ...]:
        """The names of the templates to fit."""
        return tuple(self.templates) if self.fit.templates is None else self.fit.templates

    @property
    def samples(self) -> int:
        """The number of fits: one for each region and slice."""
        return max(len(self.regions), 1) * len(self.catalogue.slices)

    @property
    def files(self) -> list[Path]:
        """Every input file, once."""
        maps = [self.catalogue.coverage, *(region.map for region in self.regions.values())]
        paths: list[Path | None] = [
            self.catalogue.data,
            *self.catalogue.randoms,
            *(m.file for m in maps if m),
        ]
        for region in list(self.regions) or [""]:
            by_region = [*self.templates.values(), self.catalogue.delivered]
            paths += [source.file_for(region) for source in by_region if source]
        return list(dict.fromkeys(path for path in paths if path))


def read_survey(path: StrPath, changes: Mapping[str, Any] | None = None) -> Survey:
    """Read and check a survey file. The paths in it are relative to it.

    `changes` replace its values, as in {"preset": "rezaie2021", "fit": {"members": 4}}. None changes nothing.
    """
    return read_toml(path, Survey, changes)
