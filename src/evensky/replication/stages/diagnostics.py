"""The vectors of both null tests, for the data and for mocks. `Results` scores them."""

from dataclasses import dataclass

import numpy as np

from evensky import nulltests
from evensky.arrays import Floats
from evensky.nulltests import CrossTest, DensityTest
from evensky.replication.inputs import ALL_TEMPLATES, TEMPLATES, WITH_SDSS_STARS, Cap, Sample
from evensky.replication.runs import PRESET, Run
from evensky.replication.stages.samples import treated_sample
from evensky.replication.steps import Job
from evensky.sky import Footprint

SETTINGS = nulltests.PRESETS[PRESET]
_JACKKNIFE_ROWS = [ALL_TEMPLATES.index(name) for name in WITH_SDSS_STARS]


@dataclass(frozen=True, eq=False)
class NullTests:
    """Both tests, on `ALL_TEMPLATES`. The paper's 17 come first."""

    density: DensityTest
    cross: CrossTest

    @staticmethod
    def on(templates: Footprint, randoms: Floats) -> "NullTests":
        return NullTests(
            nulltests.density_test(templates.templates, randoms, SETTINGS),
            nulltests.cross_test(templates.nside, templates.pixels, templates.templates, randoms, SETTINGS),
        )

    def with_randoms(self, randoms: Floats) -> "NullTests":
        return NullTests(self.density.with_exposure(randoms), self.cross.with_exposure(randoms))

    def vectors(self, quasars: Floats) -> dict[str, Floats]:
        """The density contrast and C_qx, as (template, bin) for the 17 templates."""
        cross = self.cross.signed(quasars) * np.sqrt(self.cross.auto)
        return {"density": by_template(self.density.measure(quasars)), "cross": by_template(cross)}

    def jackknife_chi2(self, quasars: Floats) -> float:
        """The sum of (contrast / jackknife error)^2, with SDSS stars in place of Gaia's."""
        pulls = self.density.measure(quasars) / self.density.sorted_jackknife_errors(quasars)
        return float(np.sum(pulls.reshape(len(ALL_TEMPLATES), -1)[_JACKKNIFE_ROWS] ** 2))


def by_template(vector: Floats) -> Floats:
    return vector.reshape(len(ALL_TEMPLATES), -1)[: len(TEMPLATES)]


def diagnose(sample: Sample, templates: Footprint, *, mitigated: bool = True) -> dict[str, Floats]:
    """Everything that the tests say of one catalogue on its own, with the maps that they were given."""
    quasars, randoms = sample.maps(templates, mitigated=mitigated)
    seen = randoms > 0
    quasars, randoms = quasars[seen], randoms[seen]
    tests = NullTests.on(templates.take(seen), randoms)
    return tests.vectors(quasars) | {
        "centres": by_template(tests.density.centres),
        "auto": by_template(tests.cross.auto),
        "jackknife": np.array(tests.jackknife_chi2(quasars)),
        "pixels": np.asarray(templates.pixels[seen]),
        "quasars": quasars,
        "randoms": randoms,
    }


def store_diagnostics(cap: Cap, run: Run, job: Job) -> None:
    job.write(
        diagnose(treated_sample(job, cap, run), job.inputs.templates(cap), mitigated=run.mitigated),
        "As (template, bin): the density contrast at the bins' centres, C_qx (cross) and C_xx (auto). "
        "The diagonal jackknife chi-squared. The weighted quasars and randoms in RING pixels.",
    )
