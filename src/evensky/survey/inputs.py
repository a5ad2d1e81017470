"""Loading and checking everything that a survey file names, with one pass over the randoms."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.catalogues import Catalogue, CataloguePage, ColumnNames, open_catalogue
from evensky.io.maps import open_map
from evensky.io.provenance import Provenance, provenance
from evensky.io.tables import open_table
from evensky.progress import Progress, silent
from evensky.reading_ahead import ahead
from evensky.resources import require_memory
from evensky.sky import Footprint, Objects, PixelSums, SkyMap, pixel_area, pixel_coverage, pixel_rows
from evensky.sky.coverage import full_pixel_level, occupied_area
from evensky.sky.pixels import distinct
from evensky.survey.delivered import delivered_weights
from evensky.survey.regions import Regions
from evensky.survey.samples import Part, Sample, checked_sample
from evensky.survey.settings import CatalogueSettings, Survey
from evensky.survey.templates import RegionTemplates

_FAIR_SAMPLE = 100_000


@dataclass(frozen=True, eq=False)
class Inputs:
    """A survey in memory, but for its randoms.

    `objects` are the selected rows, `rows` (from 0, increasing) of the file `data.tables[0]`. Each is in
    exactly one of `samples`. `dropped` counts, by cause, the objects in the redshift range that are in none.
    `delivered` is each object's weight in the survey file's map of other imaging weights, if it names one.
    """

    survey: Survey
    data: Catalogue
    objects: Objects
    rows: Ints
    samples: tuple[Sample, ...]
    dropped: dict[str, int]
    randoms: Catalogue | None
    regions: Regions
    delivered: Floats | None

    @property
    def simulated(self) -> bool:
        """Whether the survey file or the catalogue's header says so."""
        return self.survey.simulated or self.data.tables[0].simulated

    @property
    def notes(self) -> list[str]:
        """Sentences about the objects that are left out of the catalogue, or of the fit."""
        found = [f"{count:,} objects lie {cause}, and are left out." for cause, count in self.dropped.items()]
        for sample in self.samples:
            where = f" in {sample.name}" if len(self.samples) > 1 else ""
            if lacking := sample.objects_without_coverage + sample.objects_without_templates:
                found.append(
                    f"{lacking:,} objects{where} lie in pixels without randoms or without some template. "
                    "They have weights, and take no part in the fit or the null tests."
                )
        return found

    def provenance(self, path: Path, progress: Progress, **more: Any) -> Provenance:
        """For the survey file at `path` and every file that it names. `more` are further settings."""
        # Where the mocks ran changes no result, and a scheduler's address is nobody else's business.
        mocks = {key: value for key, value in self.survey.mocks if key not in ("cluster", "workers")}
        settings, files = dict(self.survey) | {"mocks": mocks} | more, [path, *self.survey.files]
        return provenance(files, settings, simulated=self.simulated, folder=path.parent, progress=progress)

    def random_pages(self) -> Iterator[tuple[CataloguePage, Ints]]:
        """The selected randoms again, with their regions' numbers: `sample.part.holds` takes the two."""
        if self.randoms:
            yield from _pages_in_regions(self.randoms, self.regions, [])


@dataclass(frozen=True, eq=False)
class _Observed:
    """Where one part of the survey was observed."""

    pixels: Ints
    coverage: Floats
    fkp_coverage: Floats | None = None
    n_randoms: Floats | None = None
    coverage_map: SkyMap | None = None


def open_catalogues(settings: CatalogueSettings) -> tuple[Catalogue, Catalogue | None]:
    """Open the data and any randoms. Randoms share the data's column names and cuts where they have them."""
    data = open_catalogue(
        settings.data,
        weights=settings.weights,
        columns=settings.columns,
        redshift=settings.redshift_range,
        cuts=settings.cuts,
        use_redshift=settings.use_redshift,
    )
    for name in data.tables[0].columns:
        # Every column is copied to the output, so a repeated name must be refused now and not then.
        data.tables[0].require(name)
    if not settings.randoms:
        return data, None
    table = open_table(settings.randoms[0])
    named = settings.columns.model_dump(exclude_none=True)
    shared = {role: name for role, name in named.items() if role != "weight" and table.find(name)}
    shared["weight"] = tuple(filter(table.find, named.get("weight", ()))) or None
    return data, open_catalogue(
        settings.randoms,
        randoms=True,
        weights=settings.weights,
        columns=settings.random_columns or ColumnNames(**shared),
        redshift=settings.redshift_range,
        cuts={name: cut for name, cut in settings.cuts.items() if table.find(name)},
        use_redshift=data.has("redshift"),
    )


def load_inputs(
    survey: Survey, progress: Progress = silent, *, check: Callable[[Objects], None] | None = None
) -> Inputs:
    """Read a survey's catalogue, randoms or coverage, and templates. Headers are checked before any rows.

    `check` may refuse the objects before the long pass over the randoms.
    """
    data, randoms = open_catalogues(survey.catalogue)
    regions = Regions(survey.regions)
    templates = [RegionTemplates(survey, name, randoms) for name in regions.names]
    parts = _parts(survey, regions)
    coverage_maps = _coverage_maps(survey, regions)
    objects, rows, numbers, dropped = _selected_objects(data, regions, coverage_maps)
    indices = [_members(survey, part, objects, numbers, dropped) for part in parts]
    if check:
        check(objects)
    source = survey.catalogue.delivered
    delivered = delivered_weights(source, regions.names, objects, numbers) if source else None
    if randoms:
        observed = _from_randoms(survey, randoms, regions, parts, templates, progress)
    else:
        by_region = [_from_coverage(coverage, survey.nside) for coverage in coverage_maps]
        observed = [by_region[part.region_number] for part in parts]
    samples = []
    for number, region_templates in enumerate(templates):
        progress("Reading templates", number, len(templates))
        own = [i for i, part in enumerate(parts) if part.region_number == number]
        pixels = distinct(np.concatenate([observed[i].pixels for i in own]))
        _require_memory(survey, len(pixels))
        values = region_templates.values(pixels)
        for part, index, seen in ((parts[i], indices[i], observed[i]) for i in own):
            on_part = values if len(seen.pixels) == len(pixels) else values[pixel_rows(pixels, seen.pixels)]
            names = tuple(survey.templates)
            footprint = Footprint(survey.nside, seen.pixels, seen.coverage, on_part, names, seen.fkp_coverage)
            members = objects.take(index)
            samples.append(
                checked_sample(survey, part, members, index, footprint, seen.n_randoms, seen.coverage_map)
            )
    progress("Reading templates", len(templates), len(templates))
    return Inputs(survey, data, objects, rows, tuple(samples), dropped, randoms, regions, delivered)


def _parts(survey: Survey, regions: Regions) -> list[Part]:
    slices, parts = survey.catalogue.slices, []
    for number, region in enumerate(regions.names):
        for limits in slices:
            labels = [region, f"{limits[0]:g} < z < {limits[1]:g}" if limits and len(slices) > 1 else None]
            parts.append(Part(", ".join(filter(None, labels)) or "all", region, number, limits))
    return parts


def _require_memory(survey: Survey, pixels: float) -> None:
    job = f"A footprint of {pixels:,.0f} pixels at nside {survey.nside}"
    require_memory(footprint_bytes(pixels, len(survey.templates)), job, "Lower nside.")


def footprint_bytes(pixels: float, templates: int) -> float:
    """The memory that a run needs for its maps."""
    return pixels * (200 + 100 * templates)


def _require_resolution(survey: Survey, randoms: Catalogue, sample: Objects) -> None:
    """Refuse, from a sample of many randoms, an nside that reading them all would take minutes to refuse."""
    pixels = occupied_area(sample) / pixel_area(survey.nside)
    if randoms.n_rows and randoms.n_rows < pixels:
        raise InputError(
            f"{survey.catalogue.randoms[0]}: {randoms.n_rows:,} randoms are too sparse for about "
            f"{pixels:,.0f} pixels. Lower nside from {survey.nside}."
        )
    _require_memory(survey, pixels)


def _coverage_maps(survey: Survey, regions: Regions) -> list[SkyMap]:
    """Each region's part of the coverage map, at the map's resolution or the survey's if that is finer."""
    if (source := survey.catalogue.coverage) is None:
        return []
    coverage = open_map(source.file, **source.map_keys).read(zeros=False)
    if negative := np.count_nonzero(coverage.values < 0):
        raise InputError(
            f"{source.file}: the coverage is negative in {negative:,} pixels. If a value such as "
            f"{coverage.values.min():g} marks unobserved sky, give it as blank."
        )
    if len(coverage.pixels) == 0:
        raise InputError(
            f"{source.file}: the coverage is zero or blank everywhere. Check the file and column."
        )
    if coverage.nside < survey.nside:
        _require_memory(survey, len(coverage.pixels) * (survey.nside / coverage.nside) ** 2)
        coverage = coverage.refined(survey.nside)
    numbers = regions.of_map(coverage)
    return [coverage.take(numbers == number) for number in range(len(regions.names))]


def _from_coverage(coverage: SkyMap, nside: int) -> _Observed:
    fraction = pixel_coverage(coverage, nside)
    return _Observed(fraction.pixels, fraction.values, coverage_map=coverage)


def _selected_objects(
    data: Catalogue, regions: Regions, coverage_maps: list[SkyMap]
) -> tuple[Objects, Ints, Ints, dict[str, int]]:
    """The objects that lie in a region and its coverage, their rows and regions, and a count of the rest."""
    pages, numbers, dropped = [], [], Counter[str]()
    for page in data.pages(regions.columns):
        number = regions.of_page(data, page)
        cause = "outside the coverage map" if coverage_maps else "outside every region"
        if coverage_maps:
            # The map's pixels decide the region, so that the objects and their coverage share one border.
            number[:] = -1
            for region, coverage in enumerate(coverage_maps):
                number[coverage.at(page.objects.ra, page.objects.dec) > 0] = region
            cause += " or every region" * (regions.names != [None])
        dropped[cause] += int(np.count_nonzero(number < 0))
        pages.append(page.take(number >= 0))
        numbers.append(number[number >= 0])
    objects = Objects.concatenate(page.objects for page in pages)
    return objects, np.concatenate([page.rows for page in pages]), np.concatenate(numbers), dict(+dropped)


def _members(survey: Survey, part: Part, objects: Objects, numbers: Ints, dropped: dict[str, int]) -> Ints:
    index = np.flatnonzero(part.holds(objects, numbers))
    if not objects.weight[index].any():
        counts = "".join(f"; {count:,} lie {cause}" for cause, count in dropped.items())
        where = "on the footprint" if part.name == "all" else f"in {part.name!r}"
        coverage = ", and the coverage map's ordering and frame" * bool(survey.catalogue.coverage)
        raise InputError(
            f"{survey.catalogue.data} has no object {where}{counts}. "
            f"Check the regions and redshift slices{coverage}."
        )
    return index


def _pages_in_regions(
    randoms: Catalogue, regions: Regions, extra: list[str]
) -> Iterator[tuple[CataloguePage, Ints]]:
    for page in randoms.pages([*regions.columns, *extra]):
        numbers = regions.of_page(randoms, page)
        if (inside := numbers >= 0).any():
            yield (page, numbers) if inside.all() else (page.take(inside), numbers[inside])


def _from_randoms(
    survey: Survey,
    randoms: Catalogue,
    regions: Regions,
    parts: list[Part],
    templates: list[RegionTemplates],
    progress: Progress,
) -> list[_Observed]:
    sums = [PixelSums(3) for _ in parts]
    averages = [
        region.from_randoms for region in templates if region.from_randoms and region.from_randoms.columns
    ]
    lengths = [table.n_rows or 0 for table in randoms.tables]
    progress("Reading randoms", 0, len(lengths))
    for page, numbers in ahead(_pages_in_regions(randoms, regions, averages[0].columns if averages else [])):
        objects = page.objects
        if not len(sums[0].pixels) and len(objects) > _FAIR_SAMPLE:
            _require_resolution(survey, randoms, objects)
        pixels, fkp_weight = objects.pixels(survey.nside), objects.fkp_weight
        for part, total in zip(parts, sums, strict=True):
            inside = np.flatnonzero(part.holds(objects, numbers)) if len(parts) > 1 else slice(None)
            total.add(pixels[inside], 1.0, objects.weight[inside], fkp_weight[inside])
        for number, region in enumerate(averages):
            if (here := numbers == number).any():
                region.add(page if here.all() else page.take(here), pixels[here])
        progress("Reading randoms", page.file + page.rows[-1] / (lengths[page.file] or np.inf), len(lengths))
    progress("Reading randoms", len(lengths), len(lengths))
    return [_normalised(survey, part, total) for part, total in zip(parts, sums, strict=True)]


def _normalised(survey: Survey, part: Part, total: PixelSums) -> _Observed:
    seen = total.sums.min(axis=0) > 0
    if not seen.any():
        raise InputError(
            f"{survey.catalogue.randoms[0]} has no random with a weight in {part.name!r}, where there are "
            "objects. "
            "Check that the randoms belong to this catalogue."
        )
    number, weight, fkp_weight = total.sums[:, seen]
    stated = (survey.catalogue.random_density or 0) * pixel_area(survey.nside)
    coverage, fkp_coverage = (sums / (stated or full_pixel_level(sums)) for sums in (weight, fkp_weight))
    return _Observed(total.pixels[seen], coverage, fkp_coverage, number)
