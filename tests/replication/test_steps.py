import json
import os
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from evensky.errors import InputError
from evensky.io.stages import Stage
from evensky.replication.config import Config, Simulation, Sources
from evensky.replication.makefile import make_rules
from evensky.replication.steps import NotBuiltError, Step, Workflow


def add(job):
    total = job.step.settings["term"] + sum(Stage(job.path(need))["total"] for need in job.step.needs)
    job.write({"total": total}, "A sum.")


def chain(folder, left=1, right=10, simulated=True):
    """Two sums that share a root, and the sum of both."""
    origin = {"simulation": Simulation()}
    if not simulated:
        origin = {"sources": Sources(manifest=folder / "manifest.txt", downloads=folder)}
    rows = {
        "root": ((), 100),
        "left": (("root",), left),
        "right": (("root",), right),
        "checks": (("left", "right"), 0),
    }
    steps = {
        name: Step(name, folder / f"{name}.npz", add, needs, {"term": term})
        for name, (needs, term) in rows.items()
    }
    return Workflow(Config(name="toy", work=folder, **origin), steps, {"paper": ("checks",)})


def make_would_run(flow, folder, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "Makefile").write_text("STEP = step\nFORCE:\n" + make_rules(flow, ["paper"]))
    run = subprocess.run(["make", "-n", "paper"], capture_output=True, text=True, env={"PATH": os.defpath})
    assert run.returncode == 0, run.stderr
    return [name for line in run.stdout.splitlines() if line.startswith("step ") for name in line.split()[1:]]


def test_a_goal_builds_only_what_it_needs_and_only_once(tmp_path):
    flow = chain(tmp_path)
    assert flow.build(["left"]) == ["root", "left"]
    assert flow.build(["paper"]) == ["right", "checks"]
    assert flow.build(["paper"]) == []
    assert Stage(tmp_path / "checks.npz")["total"] == 211


def test_make_and_python_agree_on_what_is_out_of_date(tmp_path, monkeypatch):
    def pending(flow):
        expected = [step.name for step in flow.pending(["paper"])]
        assert make_would_run(flow, tmp_path, monkeypatch) == expected
        return expected

    flow = chain(tmp_path)
    assert pending(flow) == ["root", "left", "right", "checks"]
    flow.build(["paper"])
    assert pending(flow) == []
    assert pending(chain(tmp_path, left=2)) == ["left", "checks"]
    assert pending(flow) == [], "asking about other settings must not spoil what was built"
    later = (tmp_path / "checks.npz").stat().st_mtime + 1
    os.utime(tmp_path / "right.npz", (later, later))
    assert pending(flow) == ["checks"]


def test_a_step_that_dies_after_writing_is_not_taken_for_the_old_result(tmp_path):
    def dies(job):
        add(job)
        sys.exit()

    chain(tmp_path).build(["left"])
    changed = chain(tmp_path, left=2)
    with pytest.raises(SystemExit):
        changed.run(replace(changed.steps["left"], action=dies))
    assert chain(tmp_path).build(["left"]) == ["left"]
    assert Stage(tmp_path / "left.npz")["total"] == 101


def test_a_simulation_never_overwrites_a_real_result(tmp_path):
    chain(tmp_path, simulated=False).build(["root"])
    before = (tmp_path / "root.npz").read_bytes()
    with pytest.raises(InputError, match="comes from real data"):
        chain(tmp_path).build(["root"])
    assert (tmp_path / "root.npz").read_bytes() == before


def test_a_step_cannot_read_what_it_did_not_declare(tmp_path):
    flow = chain(tmp_path)
    flow.build(["paper"])
    with pytest.raises(NotBuiltError):
        flow.run(replace(flow.steps["left"], action=lambda job: job.path("right")))


def test_a_stage_describes_itself_and_a_newer_or_damaged_one_is_refused(tmp_path):
    chain(tmp_path).build(["left"])
    about = Stage(tmp_path / "left.npz").about
    assert (about["settings"], about["needs"], about["simulated"]) == ({"term": 1}, ["root"], True)
    np.savez(tmp_path / "new.npz", about=json.dumps(about | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade evensky"):
        Stage(tmp_path / "new.npz")
    (tmp_path / "cut.npz").write_bytes((tmp_path / "left.npz").read_bytes()[:100])
    with pytest.raises(InputError, match="Delete it"):
        Stage(tmp_path / "cut.npz")


def test_a_folder_that_make_cannot_name_is_refused(tmp_path):
    with pytest.raises(InputError, match="replicate build"):
        make_rules(chain(tmp_path / "my $(results)"))
