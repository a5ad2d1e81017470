"""A survey's templates, from their maps and columns to values on a footprint."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.catalogues import Catalogue, CataloguePage, open_catalogue
from evensky.io.maps import open_map
from evensky.io.tables import Table
from evensky.sky import PixelSums, SkyMap, pixel_centres
from evensky.sky.maps import has_value
from evensky.sky.templates import asinh_magnitude, transformed
from evensky.survey.settings import Survey, TemplateSettings


class Averages:
    """The plain mean in each pixel of some columns of a catalogue, leaving out cells without a value."""

    def __init__(self, catalogue: Catalogue, templates: Mapping[str, TemplateSettings], nside: int) -> None:
        self._catalogue, self._templates, self._nside = catalogue, templates, nside
        self.columns = [template.average for template in templates.values() if template.average]
        self._sums = PixelSums(2 * len(templates))
        for table in catalogue.tables:
            for column in self.columns:
                table.require(column)

    def add(self, page: CataloguePage, pixels: Ints) -> None:
        """Add a page that was read with `columns`, and whose objects lie in `pixels`."""
        quantities: list[Floats] = []
        for name, template in self._templates.items():
            values = _cells(self._catalogue.tables[page.file], page, name, template)
            known = has_value(values, *([] if template.blank is None else [template.blank]))
            quantities += [np.where(known, values, 0), known.astype(np.float32)]
        if quantities:
            self._sums.add(pixels, *quantities)

    def maps(self) -> dict[str, SkyMap]:
        """The means so far, by template."""
        pairs = zip(self._templates, self._sums.sums[::2], self._sums.sums[1::2], strict=True)
        return {
            name: SkyMap(self._nside, self._sums.pixels[number > 0], total[number > 0] / number[number > 0])
            for name, total, number in pairs
        }


def _cells(table: Table, page: CataloguePage, name: str, template: TemplateSettings) -> Floats:
    column = str(template.average)
    values = table.numbers(column, page.extra[column]).reshape(len(page.rows), -1)
    width = values.shape[1]
    if (template.element or 0) >= width or (template.element is None and width > 1):
        raise InputError(
            f"{table.path}: column {column} has {width} value{'s' * (width > 1)} in each row. "
            f"Give the template {name!r} an element from 0 to {width - 1}."
        )
    return values[:, template.element or 0]


class RegionTemplates:
    """The templates of one region. Making it opens their files; `values` reads them."""

    def __init__(self, survey: Survey, region: str | None, randoms: Catalogue | None) -> None:
        self._survey = survey
        self._maps = {}
        averaged: dict[Path | None, dict[str, TemplateSettings]] = {}
        for name, template in survey.templates.items():
            file = template.file_for(region)
            if file and not template.average:
                try:
                    self._maps[name] = open_map(file, **template.map_keys)
                except InputError as error:
                    raise InputError(f"Template {name!r}: {error}") from None
            else:
                averaged.setdefault(file, {})[name] = template
        self.from_randoms = Averages(randoms, averaged.pop(None, {}), survey.nside) if randoms else None
        self._from_points = []
        for file, templates in averaged.items():
            points = open_catalogue(str(file), randoms=True, weights="none", use_redshift=False)
            self._from_points.append((points, Averages(points, templates, survey.nside)))

    def values(self, pixels: Ints) -> Floats:
        """(pixel, template) at sorted pixels, NaN where there is none. Call it once, after the randoms."""
        nside, templates = self._survey.nside, self._survey.templates
        means = self.from_randoms.maps() if self.from_randoms else {}
        for points, averages in self._from_points:
            for page in points.pages(averages.columns):
                averages.add(page, page.objects.pixels(nside))
            means |= averages.maps()
        columns = {}
        for name, template in templates.items():
            sky_map = means[name] if name in means else self._maps[name].read(near=(nside, pixels))
            if template.sampling == "centre":
                columns[name] = _transformed(sky_map.at(*pixel_centres(nside, pixels)), template)
            else:
                columns[name] = _transformed(sky_map.resampled(nside, pixels), template)
        for name, template in templates.items():
            if template.extinction:
                columns[name] -= template.extinction.coefficient * columns[template.extinction.template]
        return np.column_stack(list(columns.values()))


def _transformed(values: Floats, template: TemplateSettings) -> Floats:
    if template.softening:
        return asinh_magnitude(values, template.softening)
    return transformed(values, template.transform) if template.transform else values
