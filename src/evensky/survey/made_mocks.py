"""Mocks made in the likeness of a survey: its coverage, n(z), shot noise and clustering."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.mocks.angular import BROAD_REDSHIFTS, AngularMocks, limber_spectrum
from evensky.mocks.generator import MockGenerator
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.matching import bias_matching_angles, bias_matching_power
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.sky import Objects, PixelSums, SkyMap, pixel_coverage
from evensky.survey.analysis import AFTER, Analysis, Method, Observation, SampleSky
from evensky.survey.inputs import Inputs
from evensky.survey.samples import Sample
from evensky.theory.distances import Cosmology

NULL, CONTAMINATED = "null", "contaminated"
"""The versions of a mock."""

STRONG_SELECTION = 0.15
"""Weights that scatter by more than this change the shot noise enough that the mocks must share them."""

_BINS_PER_SLICE, _FEWEST_PER_BIN = 28, 100
_RANDOMS_NOISE_STREAM = 1000


@dataclass(frozen=True, eq=False)
class MockRegion:
    """One region's coverage, its number of objects of unit weight, and their n(z) if they have one."""

    coverage: SkyMap
    total: float
    redshifts: RedshiftCounts | None

    def generator(self, settings: MockSettings, cosmology: Cosmology) -> MockGenerator:
        if self.redshifts:
            return LightconeMocks(self.coverage, self.redshifts, settings, cosmology)
        spectrum = limber_spectrum(BROAD_REDSHIFTS, settings, cosmology)
        return AngularMocks(self.coverage, self.total, spectrum, settings)


def mock_regions(inputs: Inputs) -> tuple[MockRegion, ...]:
    """The survey's regions. Each has the number of unweighted objects that gives the data's shot noise."""
    numbers = range(len(inputs.regions.names))
    return tuple(_region([s for s in inputs.samples if s.part.region_number == n]) for n in numbers)


def _region(samples: list[Sample]) -> MockRegion:
    totals = [sample.objects.weight.sum() ** 2 / np.sum(sample.objects.weight**2) for sample in samples]
    coverage = samples[0].coverage_map or _mean_map(
        samples[0].observed.nside, [(s.observed.pixels, s.observed.coverage) for s in samples], totals
    )
    if coverage.frame != "equatorial":
        coverage = pixel_coverage(coverage, coverage.nside)
    # On this scale, n(z) where the coverage is 1 is the mean density around an object.
    level = np.sum(coverage.values**2) / coverage.values.sum()
    coverage = replace(coverage, values=coverage.values / level)
    return MockRegion(coverage, float(sum(totals)), _redshift_counts(samples, totals))


def _mean_map(nside: int, maps: list[tuple[Ints, Floats]], shares: Sequence[float]) -> SkyMap:
    total = PixelSums(1)
    for (pixels, values), share in zip(maps, shares, strict=True):
        total.add(pixels, values * share / values.sum())
    return SkyMap(nside, total.pixels, total.sums[0])


def _redshift_counts(samples: list[Sample], totals: list[float]) -> RedshiftCounts | None:
    """Slices end to end, with an empty bin across any gap between the objects of one and the next."""
    edges, counts = [], []
    for sample, total in zip(samples, totals, strict=True):
        if sample.objects.redshift is None:
            return None
        bins = int(np.clip(total // _FEWEST_PER_BIN, 1, _BINS_PER_SLICE))
        own = RedshiftCounts.of(sample.objects.redshift, sample.objects.weight, bins=bins).scaled(total)
        edges.append(own.edges)
        counts.append(np.append(own.counts, 0))
    return RedshiftCounts(np.concatenate(edges), np.concatenate(counts)[:-1])


@dataclass(frozen=True, eq=False)
class MadeMocks:
    """All that a worker needs to make a survey's mocks. Build it with `made_mocks`."""

    regions: tuple[MockRegion, ...]
    settings: MockSettings
    cosmology: Cosmology
    selections: tuple[SkyMap, ...] | None
    """For each region, the selection of its mocks' contaminated twins."""
    n_randoms: tuple[float, ...] | None
    """For each sample, the number of its randoms, whose own shot noise is in the data's null tests."""

    @property
    def fingerprint(self) -> "MadeMocks":
        """What the results depend on."""
        return self

    def prepare(
        self, skies: tuple[SampleSky, ...], method: Method, threads: int
    ) -> Callable[[str], dict[str, Observation]]:
        """The function from a mock's name, which is its number, to its versions."""
        generators = [region.generator(self.settings, self.cosmology) for region in self.regions]
        coverages = [self._coverage(sky) for sky in skies] if self.n_randoms else []

        def versions(name: str) -> dict[str, Observation]:
            # Each region has a density field of its own.
            numbers = [int(name) * len(generators) + region for region in range(len(generators))]
            selections = self.selections or [None] * len(generators)
            rows = list(zip(generators, numbers, selections, strict=True))
            pairs = [mocks.pair(number, selection, threads=threads) for mocks, number, selection in rows]
            own = self._with_noisy_randoms(skies, coverages, method, int(name)) if coverages else skies

            drawn = cache(lambda region: generators[region].random_pages(numbers[region]))

            def randoms() -> Iterator[tuple[Objects, Ints]]:
                # Any shuffling of redshifts is left to the analysis, as for the data.
                for region in range(len(generators)):
                    for page in drawn(region):
                        yield Objects(**page), np.full(len(page["ra"]), region, dtype=np.int16)

            (nulls, twins), seed = zip(*pairs, strict=True), (self.settings.seed, int(name))
            found = {NULL: Observation(*_joined(nulls), own, randoms, seed)}
            if self.selections:
                given = [
                    s.at(twin.ra, twin.dec, fill=1.0) for s, twin in zip(self.selections, twins, strict=True)
                ]
                found[CONTAMINATED] = Observation(
                    *_joined(twins), own, randoms, seed, 1 / np.concatenate(given)
                )
            return found

        return versions

    def _coverage(self, sky: SampleSky) -> Floats:
        coverage = self.regions[sky.part.region_number].coverage
        return coverage.resampled(sky.footprint.nside, sky.footprint.pixels)

    def _with_noisy_randoms(
        self, skies: tuple[SampleSky, ...], coverages: list[Floats], method: Method, number: int
    ) -> tuple[SampleSky, ...]:
        rng = np.random.default_rng([_RANDOMS_NOISE_STREAM, self.settings.seed, number])
        own = []
        for sky, coverage, n_randoms in zip(skies, coverages, self.n_randoms or (), strict=True):
            drawn = rng.poisson(coverage * n_randoms / coverage.sum())
            own.append(sky.with_coverage(drawn * sky.footprint.coverage.sum() / n_randoms, None, method))
        return tuple(own)


def _joined(parts: Sequence[Objects]) -> tuple[Objects, Ints]:
    return Objects.concatenate(parts), np.repeat(np.arange(len(parts)), [len(part) for part in parts])


def made_mocks(inputs: Inputs, analysis: Analysis) -> MadeMocks:
    """Mocks for a survey whose data gave `analysis`. A bias left unset is matched to the clean data."""
    section, cosmology = inputs.survey.mocks, inputs.survey.power.cosmology
    settings, regions = section.settings, mock_regions(inputs)
    if settings.bias is None:
        settings = settings.model_copy(update={"bias": _matching_bias(inputs, analysis, settings, cosmology)})
    contaminate = section.contaminate
    if contaminate is None:
        # The additive model fits only the trends that it finds, so it would hardly touch a null mock.
        adaptive = inputs.survey.fit.method == "additive"
        contaminate = adaptive or bool(np.std(analysis.weight) > STRONG_SELECTION)
    n_randoms = tuple(float(s.n_randoms.sum()) for s in inputs.samples if s.n_randoms is not None)
    selections = tuple(_selection(analysis, n, region) for n, region in enumerate(regions) if contaminate)
    return MadeMocks(regions, settings, cosmology, selections or None, n_randoms or None)


def _matching_bias(inputs: Inputs, analysis: Analysis, settings: MockSettings, cosmology: Cosmology) -> float:
    if (spectrum := analysis.spectra.get(AFTER)) and 0 in spectrum.poles:
        assert inputs.objects.redshift is not None
        redshifts = RedshiftCounts.of(inputs.objects.redshift, inputs.objects.weight)
        return bias_matching_power(spectrum.k, spectrum.poles[0], redshifts, settings, cosmology)
    sample = max(inputs.samples, key=lambda sample: len(sample.objects))
    redshifts = _redshift_counts([sample], [len(sample.objects)]) or BROAD_REDSHIFTS
    weight = sample.objects.weight * analysis.weight[sample.index]
    return bias_matching_angles(sample.objects, weight, sample.observed, redshifts, settings, cosmology)


def _selection(analysis: Analysis, number: int, region: MockRegion) -> SkyMap:
    """One over the weights, averaged over the region's slices, with a mean of 1 over its coverage."""
    samples = [sample for sample in analysis.samples if sample.sky.part.region_number == number]
    nside, sums = samples[0].weights.nside, PixelSums(2)
    for sample in samples:
        sums.add(sample.weights.pixels, len(sample.index) / sample.weights.weight, float(len(sample.index)))
    selection = sums.sums[0] / sums.sums[1]
    coverage = region.coverage.integrals(nside, sums.pixels, min_samples_per_side=1)[0]
    return SkyMap(nside, sums.pixels, selection / np.average(selection, weights=coverage))
