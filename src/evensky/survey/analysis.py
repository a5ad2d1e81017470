"""The analysis that data and mocks both go through: fit, weights, null tests and P(k). It opens no file."""

from dataclasses import dataclass, replace

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.nulltests import CrossTest, DensityTest, NullTest, NullTestSettings, cross_test, density_test
from evensky.power import Estimator, PowerSettings, Spectrum
from evensky.progress import Progress, silent
from evensky.selection import FitSettings, SelectionFit, fit_selection
from evensky.selection.weights import WeightMap, WeightSettings, weight_map
from evensky.sky import Exposure, Footprint, Objects, pixel_rows, pixel_table
from evensky.survey.random_pages import RandomPages, WeightedRandoms
from evensky.survey.samples import Part

BEFORE, AFTER, DELIVERED = "before", "after", "delivered"
"""The stages: with no imaging weights, with ours, and with those that came with the catalogue."""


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
        complete = np.isfinite(observed.templates).all(axis=1)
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


def analyse(
    observation: Observation, method: Method, *, threads: int | None = None, progress: Progress = silent
) -> Analysis:
    """Clean each sample by itself, then measure the spectrum of the whole catalogue before and after."""
    objects = observation.objects
    samples = tuple(_cleaned(observation, sky, method, threads, progress) for sky in observation.skies)
    weight = np.ones(len(objects))
    for sample in samples:
        weight[sample.index] = sample.object_weights
    breaks = tuple({edge for sky in observation.skies for edge in sky.part.redshift or ()})
    randoms = WeightedRandoms(
        observation.randoms, objects, observation.regions, weight, breaks=breaks, seed=observation.seed
    )
    spectra = {}
    if method.power:
        stages = {BEFORE: np.ones(len(objects)), AFTER: weight}
        weighted = {stage: replace(objects, imaging_weight=values) for stage, values in stages.items()}
        progress("Power spectrum", 0, 3)
        estimator = Estimator(randoms, method.power, reference=weighted[AFTER], threads=threads)
        for done, (stage, catalogue) in enumerate(weighted.items(), start=1):
            progress("Power spectrum", done, 3)
            spectra[stage] = estimator.measure(catalogue)
        progress("Power spectrum", 3, 3)
    return Analysis(samples, weight, randoms, spectra)


def _cleaned(
    observation: Observation, sky: SampleSky, method: Method, threads: int | None, progress: Progress
) -> CleanedSample:
    index = np.flatnonzero(sky.part.holds(observation.objects, observation.regions))
    objects = observation.objects.take(index)
    label = f" ({sky.part.name})" if len(observation.skies) > 1 else ""
    exposed = sky.footprint.with_templates(method.fitted).take(sky.footprint.coverage > 0)
    table = pixel_table(objects, exposed, exposure=method.exposure)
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
    if np.any(objects.imaging_weight != 1):
        stages[DELIVERED] = weight * objects.imaging_weight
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
