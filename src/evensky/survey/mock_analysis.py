"""A survey's mocks, each put through the analysis that its data went through."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.io.provenance import digest
from evensky.mocks.overcorrection_monopole import noise_parts
from evensky.nulltests import mocks_needed
from evensky.power import PowerSettings
from evensky.progress import Progress
from evensky.sky import Footprint, Objects
from evensky.survey.analysis import (
    AFTER,
    BEFORE,
    DEPROJECTED,
    TRUE,
    Analysis,
    Method,
    SampleSky,
    analyse,
    untreated_count,
)
from evensky.survey.campaign import Campaign, run_campaign
from evensky.survey.inputs import Inputs
from evensky.survey.made_mocks import CONTAMINATED, NULL, MadeMocks
from evensky.survey.own_mocks import OwnMocks
from evensky.survey.samples import Part

USUAL_MOCKS = 100
FEWEST_MOCKS = 20
"""With fewer, no p-value can fall below 0.05."""
POWER, NOISE = "power", "noise"


def result_key(version: str, stage: str, quantity: str, sample: int | None = None) -> str:
    """The name of one of a mock's arrays, such as NULL_AFTER_DENSITY_1. `sample` counts from 0."""
    return "_".join([version, stage, quantity, *([] if sample is None else [str(sample + 1)])]).upper()


@dataclass(frozen=True, eq=False)
class SurveyTask:
    """The campaign's task: from a mock's name to its null-test vectors and spectra, before and after."""

    method: Method
    samples: tuple[tuple[Part, Footprint], ...]
    source: MadeMocks | OwnMocks

    def prepare(self, threads: int) -> Callable[[str], dict[str, Any]]:
        skies = tuple(SampleSky.of(part, observed, self.method) for part, observed in self.samples)
        versions = self.source.prepare(skies, self.method, threads)
        checksum = cache(digest)  # One file of randoms often serves every mock.

        def results(name: str) -> dict[str, Any]:
            found = versions(name)
            version = CONTAMINATED if CONTAMINATED in found else NULL
            arrays = _small_results(version, analyse(found[version], self.method, threads=threads))
            # A contaminated mock's null twin is needed only as it is, for the tests before weighting.
            for number, sky in enumerate(found[NULL].skies if version == CONTAMINATED else ()):
                count = untreated_count(found[NULL], sky, self.method)
                arrays |= {
                    result_key(NULL, BEFORE, key, number): t.measure(count) for key, t in sky.tests.items()
                }
            if isinstance(self.source, OwnMocks):
                files = self.source.files[name]
                arrays["CHECKSUMS"] = " ".join(map(checksum, filter(None, [files.data, files.randoms])))
            return arrays

        return results


def _small_results(version: str, analysis: Analysis) -> dict[str, Any]:
    arrays = {
        result_key(version, stage, test, number): sample.vector(test, stage)
        for number, sample in enumerate(analysis.samples)
        for test in sample.sky.tests
        for stage in (BEFORE, AFTER)
    }
    for stage, spectrum in (analysis.spectra | analysis.monopoles).items():
        arrays[result_key(version, stage, POWER)] = np.concatenate(list(spectrum.poles.values()))
        arrays[result_key(version, stage, NOISE)] = np.array(noise_parts(spectrum))
    return arrays


@dataclass(frozen=True, eq=False)
class MockResults:
    """A finished campaign, and the mocks that it was run on."""

    campaign: Campaign
    source: MadeMocks | OwnMocks

    def __len__(self) -> int:
        return len(self.campaign.names)

    @property
    def contaminated(self) -> bool:
        return self.source.selections is not None

    def like(self, stage: str, quantity: str, sample: int | None = None) -> Floats:
        """What the data at this stage would give were nothing wrong: (mock, entry).

        Our weights are matched by cleaned mocks, and any others by untreated null mocks. Where mocks are
        contaminated, their monopole under the true weights stands for the null mocks' spectrum.
        """
        if stage in (AFTER, DEPROJECTED):
            version = CONTAMINATED if self.contaminated else NULL
        elif self.contaminated and quantity in (POWER, NOISE):
            version, stage = CONTAMINATED, TRUE
        else:
            version, stage = NULL, BEFORE
        return self.campaign.stack(result_key(version, stage, quantity, sample))

    def monopoles(self, stage: str) -> tuple[Floats, Floats]:
        """P_0 (mock, bin) at a stage, and the shot noise (mock, 2) of the objects and of the randoms."""
        return self.like(stage, POWER)[:, : self.like(DEPROJECTED, POWER).shape[1]], self.like(stage, NOISE)


def scored_bins(skies: tuple[SampleSky, ...]) -> int:
    """The size of the largest covariance that the null tests invert."""
    return max(
        int(test.independent.sum()) if test.settings.redundant == "drop" else len(test.template)
        for sky in skies
        for test in sky.tests.values()
    )


def require_enough_mocks(count: int, bins: int, notes: list[str] | None = None) -> None:
    """Refuse a number of mocks with which the null tests cannot be scored."""
    if count < (needed := max(mocks_needed(bins), FEWEST_MOCKS)):
        raise InputError(
            f"Null tests with {bins} bins need at least {needed} mocks, and there are {count}. "
            + "".join(f"{note} " for note in notes or [])
            + f"Use more ({max(2 * bins, USUAL_MOCKS)} would be good), or --mocks 0 for jackknife errors."
        )


def analyse_mocks(
    inputs: Inputs,
    method: Method,
    analysis: Analysis,
    source: MadeMocks | OwnMocks,
    count: int,
    folder: Path,
    worker_bytes: float,
    progress: Progress,
) -> MockResults:
    """Analyse the mocks that have no result in `folder` yet, on the mesh and bins that the data had."""
    names = {f"{number:04d}": "" for number in range(count)}
    if isinstance(source, OwnMocks):
        names = {name: files.stamp for name, files in source.files.items()}
    if analysis.spectra:
        method = replace(method, power=_mock_power(analysis.spectra[AFTER].settings, inputs.objects))
    task = SurveyTask(method, tuple((sample.part, sample.observed) for sample in inputs.samples), source)
    samples = {part.name: {"part": part, "footprint": footprint} for part, footprint in task.samples}
    fingerprint = {"method": method, "samples": samples, "mocks": source.fingerprint}
    section = inputs.survey.mocks
    campaign = run_campaign(
        task, names, folder, fingerprint, section.execution, progress, worker_bytes=worker_bytes
    )
    return MockResults(campaign, source)


def _mock_power(settings: PowerSettings, data: Objects) -> PowerSettings:
    """The data's settings, with FKP weights like theirs, and without the cross-check of the normalisation."""
    changes: dict[str, float] = {} if settings.normalisation == "mesh" else {"norm_cell": 0.0}
    if settings.fkp_power is None and data.fkp is not None and data.nbar is not None:
        usable = (data.fkp > 0) & (data.nbar > 0)
        power = np.median((1 / data.fkp[usable] - 1) / data.nbar[usable]) if usable.any() else 0.0
        changes["fkp_power"] = float(f"{max(power, 0):.3g}")
    return settings.model_copy(update=changes)
