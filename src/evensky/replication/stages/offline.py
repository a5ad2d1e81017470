"""The offline tier's own work: a check of the statistics on the simulated survey, and two sabotages."""

import numpy as np

from evensky.arrays import Floats
from evensky.nulltests import mock_covariance
from evensky.replication.config import Simulation
from evensky.replication.inputs import MAIN, Cap
from evensky.replication.results import Results
from evensky.replication.simulator import simulated_cap
from evensky.replication.stages.diagnostics import NullTests, diagnose
from evensky.replication.stages.samples import learned_weight, load_sample
from evensky.replication.steps import Job
from evensky.sky import Footprint

POISSON_MOCKS = 1000
_SEED = 2021
# As in the EZmocks of the northern cap.
_QUASARS, _RANDOMS = 232_000, 3_560_000


def poisson_scores(footprint: Footprint, mocks: int = POISSON_MOCKS) -> dict[str, Floats]:
    """Each test's chi-squared in unclustered mocks that have random counts of their own, and so own bins."""
    tests, share = NullTests.on(footprint, footprint.coverage), footprint.coverage / footprint.coverage.sum()
    rng = np.random.default_rng(_SEED)
    measured = [
        tests.with_randoms(rng.poisson(_RANDOMS * share)).vectors(rng.poisson(_QUASARS * share))
        for _ in range(mocks)
    ]
    density, cross = (np.array([one[test].ravel() for one in measured]) for test in ("density", "cross"))
    cross = cross**2 / tests.cross.auto[: cross.shape[1]]
    covariance = mock_covariance(density, centred=False)
    return {
        "density": covariance.scores,
        "without_hartlap": covariance.scores * covariance.hartlap,
        "cross": mock_covariance(cross, centred=False).scores,
    }


def store_offline(cap: Cap, job: Job) -> None:
    sample, templates = load_sample(job, cap), job.inputs.templates(cap)
    # The tail of the cross-spectrum's statistic depends on the footprint, so this one has the real area.
    arrays = poisson_scores(simulated_cap(Simulation(), job.config.pixels, cap).footprint)
    inverted = diagnose(sample.reweighted(1 / learned_weight(job, cap, "network")).between(MAIN), templates)
    results = Results(job.workflow, job.available)
    arrays["inverted/density"], arrays["inverted/cross"] = (
        covariance.p_value(covariance.chi2(vector.ravel()))
        for covariance, vector in (
            (results.covariance("density", cap), inverted["density"]),
            (results.covariance("cross", cap), inverted["cross"] ** 2 / inverted["auto"]),
        )
    )
    job.write(
        arrays, "Chi-squared of Poisson mocks, and the data's p-values with the network's weights inverted."
    )
