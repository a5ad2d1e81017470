"""The analysis that data and mocks both go through: fit, weights, null tests and P(k). It opens no file."""

from dataclasses import dataclass, replace

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.nulltests import CrossTest, DensityTest, NullTest, NullTestSettings, cross_test, density_test
from evensky.power import Estimator, PowerSettings, Spectrum
from evensky.progress import Progress, silent
from evensky.selection import FitSettings, SelectionFit, fit_selection
from evensky.selection.deprojection import remaining_trend
from evensky.selection.weights import WeightMap, WeightSettings, weight_map
from evensky.sky import Exposure, Footprint, Objects, PixelTable, pixel_rows, pixel_table
from evensky.survey.random_pages import RandomPages, WeightedRandoms
from evensky.survey.samples import Part

BEFORE, AFTER, DELIVERED = "before", "after", "delivered"
"""The stages: with no imaging weights, with ours, and with those that came with the catalogue."""
TRUE, DEPROJECTED = "true", "deprojected"
"""Two more, for the monopole: with weights that undo a mock's contamination, and with ours deprojected."""


@dataclass(frozen=True)
class Method:
    """Every choice that shapes the results. Without `power` there is no spectrum."""

    fitted: tuple[str, ...]
    fit: FitSettings
    exposure: Exposure
    weights: WeightSettings
    tests: NullTestSettings
    power: PowerSettings | None

    def object_weight(self, objects: Objects) -> Floats:
        """The weight, less imaging, in the null tests and the weights' scale. The paper's includes FKP."""
        return objects.fkp_weight if self.exposure == "rezaie2021" else objects.weight

    def random_map(self, footprint: Footprint) -> Floats:
        """The coverage that goes with `object_weight`."""
        with_fkp = self.exposure == "rezaie2021"
        return (
            footprint.fkp_coverage if with_fkp and footprint.fkp_coverage is not None else footprint.coverage
        )


@dataclass(frozen=True, eq=False)
class SampleSky:
    """What one region and slice has before any object is counted.

    `footprint` is the part of `observed` where every template has a value. The fit and both tests take
    their templates from it, so they cannot be prepared differently.
    """

    part: Part
    observed: Footprint
    footprint: Footprint
    density: DensityTest
    cross: CrossTest

    @staticmethod
    def of(part: Part, observed: Footprint, method: Method) -> "SampleSky":
        complete = observed.complete
        footprint = observed if complete.all() else observed.take(complete)
        maps = (footprint.templates, method.random_map(footprint), method.tests)
        cross = cross_test(footprint.nside, footprint.pixels, *maps)
        return SampleSky(part, observed, footprint, density_test(*maps), cross)

    @property
    def tests(self) -> dict[str, NullTest]:
        return {"density": self.density, "cross": self.cross}

    def with_coverage(self, coverage: Floats, fkp_coverage: Floats | None, method: Method) -> "SampleSky":
        """The same pixels and templates, for a mock with randoms of its own."""
        footprint = replace(self.footprint, coverage=coverage, fkp_coverage=fkp_coverage)
        exposure = method.random_map(footprint)
        density, cross = self.density.with_exposure(exposure), self.cross.with_exposure(exposure)
        return replace(self, footprint=footprint, density=density, cross=cross)


@dataclass(frozen=True, eq=False)
class Observation:
    """One catalogue, real or mock, with the number of each object's region. `seed` shuffles its redshifts."""

    objects: Objects
    regions: Ints
    skies: tuple[SampleSky, ...]
    randoms: RandomPages
    seed: tuple[int, ...]
    true_weight: Floats | None = None
    """For a contaminated mock, one over the selection that it was given."""
    delivered: Floats | None = None
    """Imaging weights to test in place of the objects' own."""


@dataclass(frozen=True, eq=False)
class CleanedSample:
    """One fit and what follows from it. `count` and `squared_weights` are maps on the footprint, by stage."""

    sky: SampleSky
    index: Ints
    fit: SelectionFit
    weights: WeightMap
    object_weights: Floats
    count: dict[str, Floats]
    squared_weights: dict[str, Floats]

    def vector(self, test: str, stage: str) -> Floats:
        """The "density" or "cross" statistic."""
        return self.sky.tests[test].measure(self.count[stage])


@dataclass(frozen=True, eq=False)
class Analysis:
    """`weight` is the imaging weight of each object. `spectra` is by stage, and empty without redshifts."""

    samples: tuple[CleanedSample, ...]
    weight: Floats
    randoms: WeightedRandoms
    spectra: dict[str, Spectrum]
    monopoles: dict[str, Spectrum]
    """The stages of which only the monopole is measured."""


def analyse(
    observation: Observation, method: Method, *, threads: int | None = None, progress: Progress = silent
) -> Analysis:
    """Clean each sample by itself, then measure the spectrum of the whole catalogue before and after."""
    objects = observation.objects
    samples = tuple(clean_sample(observation, sky, method, threads, progress) for sky in observation.skies)
    weight = np.ones(len(objects))
    for sample in samples:
        weight[sample.index] = sample.object_weights
    breaks = tuple({edge for sky in observation.skies for edge in sky.part.redshift or ()})
    randoms = WeightedRandoms(
        observation.randoms, objects, observation.regions, weight, breaks=breaks, seed=observation.seed
    )
    if not method.power:
        return Analysis(samples, weight, randoms, {}, {})
    stages, brief = {BEFORE: np.ones(len(objects)), AFTER: weight}, {}
    if 0 in method.power.ells:
        brief[DEPROJECTED] = _deprojected(objects, samples, weight, method)
    if (true := observation.true_weight) is not None:
        del stages[BEFORE]
        (brief if brief else stages)[TRUE] = true * (objects.weight @ weight) / (objects.weight @ true)
    steps, spectra = len(stages) + len(brief) + 1, {}
    progress("Power spectrum", 0, steps)
    estimator = Estimator(
        randoms, method.power, reference=replace(objects, imaging_weight=weight), threads=threads
    )
    for done, (stage, values) in enumerate((stages | brief).items(), start=1):
        progress("Power spectrum", done, steps)
        spectra[stage] = estimator.measure(
            replace(objects, imaging_weight=values), monopole_only=stage in brief
        )
    progress("Power spectrum", steps, steps)
    return Analysis(
        samples, weight, randoms, *({stage: spectra[stage] for stage in each} for each in (stages, brief))
    )


def _deprojected(
    objects: Objects, samples: tuple[CleanedSample, ...], weight: Floats, method: Method
) -> Floats:
    """The weights over any smooth trend that they left. Each sample keeps its weighted number of objects."""
    result = weight.copy()
    for sample in samples:
        footprint = sample.sky.footprint.with_templates(method.fitted)
        exposure, trend = method.random_map(footprint), np.ones(len(footprint.pixels) + 1)
        seen = np.flatnonzero(exposure > 0)
        trend[seen] = remaining_trend(footprint.templates[seen], sample.count[AFTER][seen], exposure[seen])
        own = objects.take(sample.index)
        values = (
            sample.object_weights / trend[footprint.rows(own)]
        )  # Row -1, off the footprint, has no trend.
        result[sample.index] = values * (own.weight @ sample.object_weights) / (own.weight @ values)
    return result


def untreated_count(observation: Observation, sky: SampleSky, method: Method) -> Floats:
    """One sample's map for the null tests, with no imaging weights."""
    objects = observation.objects.take(sky.part.holds(observation.objects, observation.regions))
    return sky.footprint.sums(sky.footprint.rows(objects), method.object_weight(objects))


def fitted_table(
    objects: Objects, footprint: Footprint, fitted: tuple[str, ...], exposure: Exposure
) -> PixelTable:
    """What one sample's fit is given."""
    exposed = footprint.with_templates(fitted).take(footprint.coverage > 0)
    return pixel_table(objects, exposed, exposure=exposure)


def clean_sample(
    observation: Observation, sky: SampleSky, method: Method, threads: int | None, progress: Progress
) -> CleanedSample:
    """Fit one region and slice, and weight its objects."""
    index = np.flatnonzero(sky.part.holds(observation.objects, observation.regions))
    objects = observation.objects.take(index)
    label = f" ({sky.part.name})" if len(observation.skies) > 1 else ""
    table = fitted_table(objects, sky.footprint, method.fitted, method.exposure)
    try:
        fit = fit_selection(
            table.templates,
            table.count,
            table.exposure,
            method.fit,
            names=table.names,
            pixels=table.pixels,
            nside=table.nside,
            threads=threads,
            progress=lambda step, done, total: progress(step + label, done, total),
        )
    except InputError as error:
        raise InputError(f"The fit{label} cannot be made. {error}") from None
    pixels, weight = objects.pixels(table.nside), method.object_weight(objects)
    weights = _weights(sky.observed.with_templates(method.fitted), table.pixels, fit, pixels, weight, method)
    imaging = weights.at(pixels)
    stages = {BEFORE: weight, AFTER: weight * imaging}
    delivered = objects.imaging_weight if observation.delivered is None else observation.delivered[index]
    if np.any(delivered != 1):
        stages[DELIVERED] = weight * delivered
    rows = pixel_rows(sky.footprint.pixels, pixels)
    count = {stage: sky.footprint.sums(rows, values) for stage, values in stages.items()}
    squares = {stage: sky.footprint.sums(rows, values**2) for stage, values in stages.items()}
    return CleanedSample(sky, index, fit, weights, imaging, count, squares)


def _weights(
    observed: Footprint, fitted: Ints, fit: SelectionFit, pixels: Ints, weight: Floats, method: Method
) -> WeightMap:
    """Pixels that were left out of the fit take the model's prediction, if they have its templates."""
    rows = pixel_rows(fitted, observed.pixels)
    selection = fit.selection[rows]
    if (rows < 0).any():
        selection[rows < 0] = fit.model.predict(observed.templates[rows < 0], threads=1)
    extrapolated = fit.model.extrapolated(observed.templates) & np.isfinite(selection)
    return weight_map(
        observed.nside, observed.pixels, selection, pixels, weight, method.weights, extrapolated=extrapolated
    )
