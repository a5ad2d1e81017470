"""A user's own mocks, read as the survey's catalogue is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from evensky.arrays import Ints
from evensky.errors import InputError
from evensky.io.catalogues import Catalogue, ColumnNames, open_catalogue
from evensky.io.tables import open_table
from evensky.selection.weights import WeightMap
from evensky.sky import Objects, SkyMap
from evensky.survey.analysis import Analysis, Method, Observation, SampleSky
from evensky.survey.data import coverage_maps
from evensky.survey.inputs import Inputs, open_catalogues
from evensky.survey.made_mocks import CONTAMINATED, NULL
from evensky.survey.mock_files import MockFiles, find_mocks
from evensky.survey.random_pages import drawn_points
from evensky.survey.regions import Regions
from evensky.survey.settings import Survey

_MOST_OFF_FOOTPRINT = 0.1


@dataclass(frozen=True, eq=False)
class OwnMocks:
    """All that a worker needs to read the mocks. Build it with `own_mocks`."""

    survey: Survey
    files: dict[str, MockFiles]
    has_redshifts: bool
    coverage_maps: tuple[SkyMap, ...]
    """For each region, if the survey has a coverage map in place of randoms."""
    selections: tuple[WeightMap, ...] | None = None
    """For each sample, the weights whose inverse is given to the mocks' contaminated twins."""

    def like(self, analysis: Analysis) -> "OwnMocks":
        """These mocks, with twins that have the data's selection if the fit adapts to what it finds.

        A twin's objects are weighted by the selection, which the paper's exposure would cancel.
        """
        fit, wanted = self.survey.fit, self.survey.mocks.contaminate
        if fit.exposure != "coverage" or not (fit.method == "additive" if wanted is None else wanted):
            return self
        return replace(self, selections=tuple(sample.weights for sample in analysis.samples))

    @property
    def fingerprint(self) -> dict[str, object]:
        """What the results depend on, beside each mock's own files."""
        survey = self.survey
        reading: dict[str, object] = {"weights": survey.mocks.weights, "columns": survey.mocks.columns}
        reading |= {"selections": self.selections}
        return reading | {"catalogue": survey.catalogue, "regions": survey.regions, "power": survey.power}

    def open(self, path: Path, *, randoms: bool = False) -> Catalogue:
        """A mock's table, with those of the survey's column names and cuts that apply to it."""
        settings, section, table = self.survey.catalogue, self.survey.mocks, open_table(path)
        named = (section.columns or settings.columns).model_dump(exclude_none=True)
        if randoms or not section.columns:
            weight = tuple(filter(table.find, named.pop("weight", ()))) or None
            named = {role: name for role, name in named.items() if table.find(name)} | {"weight": weight}
        catalogue = open_catalogue(
            path,
            randoms=randoms,
            weights=section.weights,
            columns=ColumnNames(**named),
            redshift=settings.redshift_range,
            cuts={name: cut for name, cut in settings.cuts.items() if table.find(name)},
            use_redshift=self.has_redshifts,
        )
        if self.has_redshifts and not randoms and not catalogue.has("redshift"):
            raise InputError(
                f"{path} has no redshifts, and the data have. Name the column in [mocks] columns."
            )
        return catalogue

    def prepare(
        self, skies: tuple[SampleSky, ...], method: Method, threads: int
    ) -> Callable[[str], dict[str, Observation]]:
        """The function from a mock's name to its versions."""
        regions = Regions(self.survey.regions)
        survey_randoms = open_catalogues(self.survey.catalogue)[1]

        @lru_cache(maxsize=1)  # One file of randoms often serves every mock.
        def with_randoms(path: Path) -> tuple[SampleSky, ...]:
            return _skies_under(self._pages(self.open(path, randoms=True), regions), skies, method)

        def versions(name: str) -> dict[str, Observation]:
            files, power = self.files[name], self.survey.power
            pages = list(self._pages(self.open(files.data), regions))
            objects = Objects.concatenate(page for page, _ in pages)
            numbers = np.concatenate([numbers for _, numbers in pages])
            _check_footprint(files.data, objects, numbers, skies)
            if catalogue := self.open(files.randoms, randoms=True) if files.randoms else survey_randoms:
                randoms = partial(self._pages, catalogue, regions)
            else:
                sizes = np.ceil(power.randoms_per_object * np.bincount(numbers)).astype(int).tolist()
                randoms = partial(drawn_points, self.coverage_maps, sizes, power.seed)
            own = with_randoms(files.randoms) if files.randoms else skies
            null = Observation(objects, numbers, own, randoms, (power.seed,))
            return {NULL: null} | ({CONTAMINATED: _twin(null, self.selections)} if self.selections else {})

        return versions

    def _pages(self, catalogue: Catalogue, regions: Regions) -> Iterator[tuple[Objects, Ints]]:
        for page in catalogue.pages(regions.columns):
            objects, numbers = page.objects, regions.of_page(catalogue, page)
            if self.coverage_maps:
                numbers[:] = -1
            for region, coverage in enumerate(self.coverage_maps):
                numbers[coverage.at(objects.ra, objects.dec) > 0] = region
            yield objects.take(numbers >= 0), numbers[numbers >= 0]


def _twin(null: Observation, maps: tuple[WeightMap, ...]) -> Observation:
    objects, true = null.objects, np.ones(len(null.objects))
    for sky, weights in zip(null.skies, maps, strict=True):
        inside = sky.part.holds(objects, null.regions)
        true[inside] = weights.at(objects.take(inside).pixels(weights.nside))
    return replace(null, objects=replace(objects, weight=objects.weight / true), true_weight=true)


def _skies_under(
    pages: Iterator[tuple[Objects, Ints]], skies: tuple[SampleSky, ...], method: Method
) -> tuple[SampleSky, ...]:
    """The samples with the coverage of other randoms, on the scale of their own."""
    sums = [np.zeros((2, len(sky.footprint.pixels))) for sky in skies]
    for page, numbers in pages:
        for sky, total in zip(skies, sums, strict=True):
            inside = page.take(sky.part.holds(page, numbers))
            rows = sky.footprint.rows(inside)
            total += [sky.footprint.sums(rows, weight) for weight in (inside.weight, inside.fkp_weight)]
    own = []
    for sky, total in zip(skies, sums, strict=True):
        if not total.any():
            raise InputError(f"Its randoms miss the footprint of {sky.part.name!r}. Check that they belong.")
        coverage, fkp_coverage = total * sky.footprint.coverage.sum() / total.sum(axis=1, keepdims=True)
        own.append(sky.with_coverage(coverage, fkp_coverage, method))
    return tuple(own)


def _check_footprint(path: Path, objects: Objects, numbers: Ints, skies: tuple[SampleSky, ...]) -> None:
    for sky in skies:
        rows = sky.observed.rows(objects.take(sky.part.holds(objects, numbers)))
        if len(rows) == 0 or np.mean(rows < 0) > _MOST_OFF_FOOTPRINT:
            share = f"{np.mean(rows < 0):.0%} of its objects off" if len(rows) else "no object on"
            raise InputError(
                f"{path} has {share} the footprint of {sky.part.name!r}. Use this survey's mocks."
            )


def own_mocks(inputs: Inputs) -> OwnMocks:
    """Find the mocks that `[mocks] files` names, and check the columns of the first."""
    section = inputs.survey.mocks
    assert section.files is not None
    files = find_mocks(section.files.absolute(), section.random_files and section.random_files.absolute())
    if section.count and section.count > len(files):
        raise InputError(f"{section.files} has {len(files)} mocks, not {section.count}. Ask for fewer.")
    files = dict(list(files.items())[: section.count])
    mocks = OwnMocks(inputs.survey, files, inputs.objects.redshift is not None, coverage_maps(inputs))
    mocks.open(next(iter(files.values())).data)
    return mocks
