"""A loaded survey in the form that the analysis takes."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from evensky.arrays import Ints
from evensky.power import PowerSettings
from evensky.sky import Objects, SkyMap, pixel_area
from evensky.survey.analysis import Method, Observation, SampleSky
from evensky.survey.inputs import Inputs
from evensky.survey.mock_files import find_mocks
from evensky.survey.random_pages import RandomPages, drawn_points


def coverage_maps(inputs: Inputs) -> tuple[SkyMap, ...]:
    """Each region's coverage map, or nothing if the survey has randoms."""
    by_region = {sample.part.region_number: sample.coverage_map for sample in inputs.samples}
    return tuple(filter(None, by_region.values()))


def survey_method(inputs: Inputs) -> Method:
    """The survey file's choices."""
    survey, tests = inputs.survey, inputs.survey.tests
    if tests.redundant == "keep" and survey.mocks.count != 0 and _mocks_share_exposure(inputs):
        # The covariance of all the bins would be exactly singular.
        tests = tests.model_copy(update={"redundant": "drop"})
    return Method(
        survey.fitted, survey.fit.settings, survey.fit.exposure, survey.weights, tests, _power(inputs)
    )


def _mocks_share_exposure(inputs: Inputs) -> bool:
    section = inputs.survey.mocks
    if section.files is None:
        return inputs.randoms is None
    return len({mock.randoms for mock in find_mocks(section.files, section.random_files).values()}) == 1


def _power(inputs: Inputs) -> PowerSettings | None:
    if inputs.objects.redshift is None or not inputs.survey.power.enabled:
        return None
    settings, maps = inputs.survey.power.settings, coverage_maps(inputs)
    if maps and settings.area is None:
        area = sum(each.values.sum() ** 2 / np.sum(each.values**2) * pixel_area(each.nside) for each in maps)
        settings = settings.model_copy(update={"area": float(area)})
    return settings


def data_observation(inputs: Inputs, method: Method) -> Observation:
    """The data, with their own randoms or with points drawn from the coverage map."""
    regions = np.zeros(len(inputs.objects), dtype=np.int16)
    for sample in inputs.samples:
        regions[sample.index] = sample.part.region_number
    section = inputs.survey.power
    sizes = np.ceil(section.randoms_per_object * np.bincount(regions)).astype(int).tolist()

    def own_randoms() -> Iterator[tuple[Objects, Ints]]:
        return ((page.objects, numbers) for page, numbers in inputs.random_pages())

    drawn: RandomPages = partial(drawn_points, coverage_maps(inputs), sizes, section.seed)
    skies = tuple(SampleSky.of(sample.part, sample.observed, method) for sample in inputs.samples)
    randoms = own_randoms if inputs.randoms else drawn
    return Observation(inputs.objects, regions, skies, randoms, (section.seed,), delivered=inputs.delivered)
