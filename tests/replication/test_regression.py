from pathlib import Path

import numpy as np
import pytest

from evensky.io.stages import write_stage
from evensky.nulltests import covariance
from evensky.replication import regression
from evensky.replication.config import Pixels, Simulation, Training, read_config
from evensky.replication.published import checks
from evensky.replication.results import Results
from evensky.replication.simulator import simulated_cap
from evensky.replication.stages.offline import poisson_scores
from evensky.replication.workflow import workflow

ROOT = Path(__file__).resolve().parents[2]
DR16, DEMO = ROOT / "configs/dr16.toml", ROOT / "configs/demo.toml"


def results_with(path, folder, stages, **changes):
    """Results of which only these stages exist."""
    flow = workflow(read_config(path).model_copy(update={"work": folder, **changes}))
    for name, arrays in stages.items():
        write_stage(flow.steps[name].target, arrays, {})
    return Results(flow, set(stages))


def status(results, key):
    return regression.outcome(checks()[key], results).status


def test_with_nothing_built_every_check_is_not_run(evensky, tmp_path):
    found = regression.outcomes(results_with(path, tmp_path, {}) for path in (DR16, DEMO))
    assert {one.status for one in found} == {"not run"}
    assert "passed" not in regression.report(found)
    config = tmp_path / "demo.toml"
    config.write_text(DEMO.read_text().replace("../build/demo", "work"))
    assert evensky("replicate", "regression", config).status == 0
    required = evensky("replicate", "regression", config, "--require", "offline")
    assert required.status == 1
    assert "is not run" in required.err


@pytest.mark.parametrize(
    ("area", "expected"), [(2860.44, "passed"), (2900, "passed"), (2950, "failed"), (np.nan, "failed")]
)
def test_a_value_is_judged_by_its_tolerance(tmp_path, area, expected):
    assert status(results_with(DR16, tmp_path, {"redshifts/NGC": {"area": area}}), "area NGC") == expected


def test_a_tier_that_ran_in_part_has_not_passed(tmp_path):
    results = results_with(DR16, tmp_path, {"redshifts/NGC": {"area": 2860.44}})
    found = [regression.outcome(checks()[key], results) for key in ("area NGC", "area SGC")]
    assert regression.verdict(found, "data") == "partly run"
    with pytest.raises(regression.RegressionError, match="partly run"):
        regression.require_passed(found, ["data"])


def test_only_dr16_with_the_papers_settings_and_public_files_is_gated(tmp_path):
    stages = {"redshifts/NGC": {"area": 2860.44}, "diagnostics/NGC-high-z-standard": {"jackknife": 999.0}}
    assert status(results_with(DEMO, tmp_path, stages), "area NGC") == "not run"
    assert status(results_with(DR16, tmp_path, stages, fit=Training(members=2)), "area NGC") == "reported"
    assert status(results_with(DR16, tmp_path, stages, fit=Training(engine="keras")), "area NGC") == "passed"
    assert status(results_with(DR16, tmp_path, stages), "jackknife NGC high-z-standard") == "reported"


def test_dropping_the_hartlap_factor_fails_the_offline_tier(tmp_path, monkeypatch):
    footprint = simulated_cap(Simulation(area=0.2), Pixels(nside=64, coarse_nside=32), "NGC").footprint

    def outcome():
        results = results_with(DEMO, tmp_path, {"offline/NGC": poisson_scores(footprint)})
        return status(results, "poisson-mocks density mean")

    assert outcome() == "passed"
    monkeypatch.setattr(covariance, "hartlap_factor", lambda mocks, entries: 1.0)
    assert outcome() == "failed"
