"""`evensky mock`: catalogues on disk, from a survey file or from a footprint and n(z)."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from evensky.errors import InputError
from evensky.io import mock_sets
from evensky.io.atomic import StrPath, atomic_files
from evensky.io.maps import read_map
from evensky.io.provenance import Provenance, provenance
from evensky.io.redshift_counts import read_redshift_counts
from evensky.mocks.angular import BROAD_REDSHIFTS, AngularMocks, limber_spectrum
from evensky.mocks.contamination import linear_contamination
from evensky.mocks.generator import MockGenerator
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.settings import MockSettings
from evensky.progress import Progress, silent
from evensky.resources import require_disk, thread_count
from evensky.sky import Objects, SkyMap, pixel_area, pixel_coverage
from evensky.survey.analysis import analyse
from evensky.survey.data import data_observation, survey_method
from evensky.survey.inputs import Inputs, load_inputs
from evensky.survey.made_mocks import made_mocks, mock_regions
from evensky.survey.settings import read_survey
from evensky.theory.distances import Cosmology

_FEWEST_OBJECTS = 100


@dataclass(frozen=True, eq=False)
class _Region:
    mocks: MockGenerator
    selection: SkyMap | None = None
    labels: Mapping[str, Any] = field(default_factory=dict)
    """The columns by which the survey file knows this region's rows."""

    def labelled(self, objects: Objects) -> tuple[Objects, dict[str, Any]]:
        return objects, {name: np.full(len(objects), value) for name, value in self.labels.items()}


def write_survey_mocks(
    path: StrPath,
    out: StrPath,
    count: int = 1,
    changes: Mapping[str, Any] | None = None,
    *,
    trends: Mapping[str, float] | None = None,
    randoms: bool = True,
    threads: int | None = None,
    progress: Progress = silent,
) -> MockSettings:
    """Write the mocks that `evensky run` makes for a survey file, and return their settings.

    Contaminated twins go in `out`/contaminated: with linear `trends` {template: slope}, or with the fitted
    selection if `[mocks] contaminate` is true. `changes` replace values of the survey file.
    """
    survey = read_survey(Path(path).absolute(), changes)
    if trends and survey.mocks.contaminate:
        raise InputError("Mocks are contaminated with trends or with the fitted selection. Choose one.")
    stale = mock_sets.earlier_set(Path(out), [Path(path), *survey.files])
    inputs = load_inputs(survey, progress)
    settings, cosmology = survey.mocks.settings, survey.power.cosmology
    footprints = {sample.part.region_number: sample.footprint for sample in inputs.samples}.values()
    selections: Sequence[SkyMap | None]
    selections = [linear_contamination(each, trends) if trends else None for each in footprints]
    if settings.bias is None or survey.mocks.contaminate:
        method = survey_method(inputs)
        if method.power and 0 in method.power.ells:  # The bias is matched to the monopole alone.
            power = method.power.model_copy(update={"ells": (0,)})
            method = replace(method, power=power if settings.bias is None else None)
        with threadpool_limits(1, "blas"):
            analysis = analyse(data_observation(inputs, method), method, threads=threads, progress=progress)
            made = made_mocks(inputs, analysis)
        settings = made.settings
        selections = made.selections if survey.mocks.contaminate and made.selections else selections
    generators = [region.generator(settings, cosmology) for region in mock_regions(inputs)]
    regions = list(map(_Region, generators, selections, _labels(inputs)))
    origin = inputs.provenance(Path(path).absolute(), progress, mocks=settings, trends=trends)
    _write(regions, cosmology, origin, Path(out), stale, count, randoms, threads, progress)
    return settings


def _labels(inputs: Inputs) -> list[dict[str, Any]]:
    """For each region, a value of every column that defines a region, in one type for all regions."""
    regions = list(inputs.survey.regions.values())
    labels: list[dict[str, Any]] = [{} for _ in inputs.regions.names]
    for column in {region.column for region in regions if region.column}:
        own = [region.values[0] if region.column == column and region.values else -1 for region in regions]
        for label, value in zip(labels, np.array(own), strict=True):
            label[column] = np.array(value, dtype=np.array(own).dtype)
    return labels


def write_footprint_mocks(
    footprint: StrPath,
    nz: StrPath | None,
    out: StrPath,
    count: int = 1,
    settings: MockSettings | None = None,
    cosmology: Cosmology | None = None,
    *,
    objects: float | None = None,
    redshift: tuple[float, float] | None = None,
    angular: bool = False,
    map_keys: Mapping[str, Any] | None = None,
    randoms: bool = True,
    threads: int | None = None,
    progress: Progress = silent,
) -> MockSettings:
    """Write mocks for a coverage map and the n(z) of `io.redshift_counts`, and return their settings.

    `objects` replaces the mean count that n(z) gives. `map_keys` are those of `io.maps.open_map`.
    `angular` mocks have no redshifts, and need no n(z).
    """
    settings, cosmology = settings or MockSettings(), cosmology or Cosmology()
    if nz is None and not (angular and objects):
        raise InputError("Give n(z) with --nz, or ask for --angular mocks with a number of --objects.")
    sources = [Path(source) for source in (footprint, nz) if source]
    stale = mock_sets.earlier_set(Path(out), sources)
    coverage = _coverage(footprint, map_keys or {})
    area = coverage.values.sum() * pixel_area(coverage.nside)
    redshifts = BROAD_REDSHIFTS if nz is None else read_redshift_counts(nz, area, cosmology, redshift)
    if objects:
        redshifts = redshifts.scaled(objects)
    elif redshifts.total < _FEWEST_OBJECTS:
        raise InputError(
            f"{nz} adds up to only {redshifts.total:.3g} objects. Give their number with --objects."
        )
    mocks = (
        AngularMocks(coverage, redshifts.total, limber_spectrum(redshifts, settings, cosmology), settings)
        if angular
        else LightconeMocks(coverage, redshifts, settings, cosmology)
    )
    asked = {"objects": objects, "redshift": redshift, "angular": angular, "footprint": map_keys}
    origin = provenance(sources, {"mocks": settings, "cosmology": cosmology} | asked)
    _write([_Region(mocks)], cosmology, origin, Path(out), stale, count, randoms, threads, progress)
    return settings


def _coverage(path: StrPath, map_keys: Mapping[str, Any]) -> SkyMap:
    """The map, equatorial and at most 1: a map of counts of randoms serves too."""
    coverage = read_map(path, **map_keys)
    if (coverage.values < 0).any() or not coverage.values.any():
        raise InputError(f"{path} is no coverage map: it is negative somewhere, or empty. Check the column.")
    coverage = coverage.take(coverage.values > 0)
    if coverage.frame != "equatorial":
        coverage = pixel_coverage(coverage, coverage.nside)
    return SkyMap(coverage.nside, coverage.pixels, coverage.values / max(coverage.values.max(), 1))


def _write(
    regions: list[_Region],
    cosmology: Cosmology,
    origin: Provenance,
    out: Path,
    stale: list[str],
    count: int,
    randoms: bool,
    threads: int | None,
    progress: Progress,
) -> None:
    if count < 1:
        raise InputError(f"The number of mocks must be at least 1, not {count}.")
    settings = regions[0].mocks.settings
    folders = ["", mock_sets.CONTAMINATED] if regions[0].selection else [""]
    shuffled = settings.shuffle and isinstance(regions[0].mocks, LightconeMocks)
    shared = settings.randoms == "shared" and not shuffled
    rows = count + randoms * settings.randoms_per_object * (1 if shared else count)
    rows *= len(folders) * sum(region.mocks.total for region in regions)
    require_disk(
        out, mock_sets.BYTES_PER_ROW * rows, "These mocks", "Ask for fewer mocks, or fewer or no randoms."
    )
    origin = replace(origin, simulated=True)
    header = {"SEED": settings.seed, "FNL": settings.f_nl, "OMEGA_M": cosmology.omega_m} | origin.cards
    with atomic_files(out, marker=mock_sets.INDEX, stale=stale) as draft:
        for number in range(count):
            progress("Mocks", number, count)
            # As in a campaign, each region has a density field of its own.
            own = [(region, number * len(regions) + index) for index, region in enumerate(regions)]
            pairs = [
                region.mocks.pair(n, region.selection, threads=thread_count(threads)) for region, n in own
            ]
            for folder, parts in zip(folders, zip(*pairs, strict=True), strict=False):
                name = mock_sets.file_name(number, randoms=False)
                mock_sets.write_mock(draft / folder / name, map(_Region.labelled, regions, parts), header)
                if randoms and not (shared and number):
                    name = mock_sets.file_name(None if shared else number, randoms=True)
                    mock_sets.write_mock(draft / folder / name, _randoms(own, parts), header)
        mock_sets.write_index(draft, origin)
    progress("Mocks", count, count)


def _randoms(
    own: list[tuple[_Region, int]], parts: Sequence[Objects]
) -> Iterator[tuple[Objects, dict[str, Any]]]:
    for (region, number), data in zip(own, parts, strict=True):
        yield region.labelled(region.mocks.randoms(number, data))
