"""Mocks, each fetched, reduced to a few vectors and dropped before the next."""

import fcntl
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from evensky import power
from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.replication.config import Config
from evensky.replication.inputs import Cap, Inputs, Sample
from evensky.replication.runs import WEIGHTS, mock_fit_settings, spectrum_settings
from evensky.replication.stages.diagnostics import SETTINGS, NullTests
from evensky.replication.stages.fits import learn_weights
from evensky.replication.steps import Job
from evensky.survey.campaign import run_campaign

Pass = Literal["null", "treated"]
"""The null mocks as they are, which is all that a covariance needs; or the four other sets."""

_WORKER_BYTES = 2.5e9  # with the EZmocks and the paper's mesh
_MOCKS_PER_MISSING = 500  # The authors, too, lacked one.


class _Reducer:
    def __init__(self, config: Config, cap: Cap, threads: int) -> None:
        self._config, self._cap, self._threads = config, cap, threads
        self._inputs = Inputs(config)
        self._templates = self._inputs.templates(cap)
        self._tests = NullTests.on(self._templates, self._templates.coverage)

    def null(self, name: str) -> dict[str, Floats]:
        return self._reduce("null", self._inputs.mock("null", self._cap, int(name)))

    def treated(self, name: str) -> dict[str, Floats]:
        result = self._reduce("null-network", self._cleaned(self._inputs.mock("null", self._cap, int(name))))
        sample = self._inputs.mock("contaminated", self._cap, int(name))
        result |= self._reduce("contaminated", sample) | self._reduce("contaminated-standard", sample)
        return result | self._reduce("contaminated-network", self._cleaned(sample))

    def _cleaned(self, sample: Sample) -> Sample:
        templates = self._templates.with_templates(self._config.mocks.templates)
        density, settings = self._config.pixels.random_density, mock_fit_settings(self._config)
        return sample.reweighted(
            learn_weights(sample, templates, density, settings, threads=self._threads).weight
        )

    def _reduce(self, label: str, sample: Sample) -> dict[str, Floats]:
        quasars, randoms = sample.maps(self._templates, mitigated=label != "contaminated")
        tests = self._tests.with_randoms(randoms)
        result = tests.vectors(quasars)
        if label == "null":
            result["jackknife"] = np.array(tests.jackknife_chi2(quasars))
        if label != "contaminated":
            settings = spectrum_settings(self._config)
            spectrum = power.measure_power(sample.data, sample.randoms, settings, threads=self._threads)
            result |= {"monopole": spectrum.poles[0], "k": spectrum.k}
        return {f"{label}/{key}": values for key, values in result.items()}


@dataclass(frozen=True)
class _Task:
    config: Config
    cap: Cap
    which: Pass

    def prepare(self, threads: int) -> Callable[[str], dict[str, Floats]]:
        return getattr(_Reducer(self.config, self.cap, threads), self.which)


def mock_count(config: Config, which: Pass) -> int:
    return config.mocks.null if which == "null" else config.mocks.contaminated


def mock_settings(config: Config, which: Pass) -> dict[str, Any]:
    """What one mock's result depends on, besides its files and the templates."""
    settings: dict[str, Any] = {
        "tests": SETTINGS,
        "power": spectrum_settings(config),
        "simulation": config.simulation,
    }
    if which == "treated":
        settings |= {"fit": mock_fit_settings(config), "weights": WEIGHTS}
        return settings | {"fitted": config.mocks.templates, "density": config.pixels.random_density}
    return settings


def store_mocks(cap: Cap, which: Pass, job: Job) -> None:
    config = job.config
    numbers = [str(number) for number in range(1, mock_count(config, which) + 1)]
    allowed = len(numbers) // _MOCKS_PER_MISSING
    fingerprint = mock_settings(config, which) | {"templates": job.path(f"templates/{cap}")}
    # A few go first, so that a fault that they all share stops the step at once.
    with _whole_machine(config):
        for label, some in (("First", numbers[: allowed + 1]), ("All", numbers)):
            campaign = run_campaign(
                _Task(config, cap, which),
                some,
                job.step.target.with_suffix(""),
                fingerprint,
                config.execution,
                job.progress,
                step=f"{label} {cap} {which} mocks",
                worker_bytes=_WORKER_BYTES,
            )
            if len(campaign.failed) > allowed:
                raise InputError("\n".join([*campaign.notes[:3], "The mocks that are done have been kept."]))
    job.write(
        {key: campaign.stack(key) for key in campaign.result(campaign.names[0])}
        | {"numbers": np.array(campaign.names, dtype=int)},
        "For each set and mock: the density contrast and C_qx as (template, bin), and the monopole.",
    )


@contextmanager
def _whole_machine(config: Config) -> Iterator[None]:
    """A local campaign sizes itself to the machine's memory, so under `make -j` they take turns."""
    with (config.work / ".campaign.lock").open("a") as file:
        if config.execution.cluster == "local":
            fcntl.flock(file, fcntl.LOCK_EX)
        yield
