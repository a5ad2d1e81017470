"""Which of a survey's regions each object, random or piece of a coverage map lies in."""

from collections.abc import Mapping

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.io.catalogues import Catalogue, CataloguePage
from evensky.io.conventions import Cut
from evensky.io.maps import read_map
from evensky.sky import SkyMap, pixel_centres
from evensky.sky.pixels import rotate
from evensky.survey.settings import RegionSettings


class Regions:
    """The regions of a survey file, numbered in order. Without any, the whole sky is one with no name."""

    def __init__(self, settings: Mapping[str, RegionSettings]) -> None:
        self._settings = settings
        self.names: list[str | None] = [*settings] or [None]
        self.columns = [region.column for region in settings.values() if region.column]
        maps = {region.map for region in settings.values() if region.map}
        self._maps = {source: read_map(source.file, **source.map_keys) for source in maps}

    def of_page(self, catalogue: Catalogue, page: CataloguePage) -> Ints:
        """The region of each object in a page that was read with `columns`, or -1 if it is in none."""
        table = catalogue.tables[page.file]
        by_column = {
            name: Cut(values=region.values).keeps(table, region.column, page.extra[region.column])
            for name, region in self._settings.items()
            if region.column
        }
        return self._numbers(page.objects.ra, page.objects.dec, by_column)

    def of_map(self, coverage: SkyMap) -> Ints:
        """The region of the centre of each pixel, or -1."""
        if not self._settings:
            return np.zeros(len(coverage.pixels), dtype=np.int16)
        centres = pixel_centres(coverage.nside, coverage.pixels)
        return self._numbers(*rotate(*centres, coverage.frame, "equatorial"), {})

    def _numbers(self, ra: Floats, dec: Floats, by_column: Mapping[str, Bools]) -> Ints:
        numbers = np.full(len(ra), -1 if self._settings else 0, dtype=np.int16)
        for number, (name, region) in enumerate(self._settings.items()):
            inside = self._holds(region, ra, dec) & by_column.get(name, True)
            if (twice := inside & (numbers >= 0)).any():
                first = twice.argmax()
                raise InputError(
                    f"The regions {self.names[numbers[first]]!r} and {name!r} overlap, for one at "
                    f"RA {ra[first]:.3f}, Dec {dec[first]:.3f}. Change them so that no point is in two."
                )
            numbers[inside] = number
        return numbers

    def _holds(self, region: RegionSettings, ra: Floats, dec: Floats) -> Bools:
        inside = np.ones(len(ra), dtype=bool)
        if region.ra and region.ra[1] - region.ra[0] < 360:
            start, stop = region.ra[0] % 360, region.ra[1] % 360
            inside &= (ra >= start) & (ra < stop) if start <= stop else (ra >= start) | (ra < stop)
        if region.dec:
            inside &= (dec >= region.dec[0]) & ((dec < region.dec[1]) | (region.dec[1] == 90))
        if region.map:
            values = self._maps[region.map].at(ra, dec)
            inside &= np.isin(values, region.values) if region.values else values > 0
        return inside
