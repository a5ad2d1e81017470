import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from evensky.replication.config import read_config
from evensky.replication.makefile import make_rules
from evensky.replication.plan import Cost, plan
from evensky.replication.workflow import open_workflow, workflow

ROOT = Path(__file__).resolve().parents[2]
DR16, DEMO = ROOT / "configs/dr16.toml", ROOT / "configs/demo.toml"


@pytest.fixture
def fresh(tmp_path):
    """DR16's config in a checkout where nothing has been built."""
    (tmp_path / "configs").mkdir()
    (tmp_path / "data_manifest.txt").symlink_to(ROOT / "data_manifest.txt")
    (tmp_path / "configs/dr16.toml").write_text(DR16.read_text())
    return tmp_path / "configs/dr16.toml"


def behind(flow, goal):
    return {step.name for step in flow.required([goal])}


def affected(**sections):
    """The steps of the demo whose own settings change with these."""
    config = read_config(DEMO)
    changes = {name: getattr(config, name).model_copy(update=keys) for name, keys in sections.items()}
    old, new = workflow(config), workflow(config.model_copy(update=changes))
    return {name for name, step in old.steps.items() if old.about(step) != new.about(new.steps[name])}


def test_a_figure_needs_no_more_than_it_shows():
    flow = open_workflow(DR16)
    eighth = behind(flow, "figures/fig08")
    assert {name for name in eighth if name.startswith(("fits", "mocks", "spectra"))} == {
        "fits/NGC-network",
        "fits/SGC-network",
        "mocks/NGC-null",
        "mocks/SGC-null",
    }
    assert not any("random" in name or ".ran." in name for name in behind(flow, "figures/fig01"))
    assert not any(name.startswith("mocks") for name in behind(flow, "tier-data"))


def test_all_reaches_every_step_and_never_the_simulator():
    flow = open_workflow(DR16)
    assert flow.steps.keys() - behind(flow, "all") <= {"paper/pdf"}
    assert "data/simulated" not in flow.steps
    assert (len(flow.groups["figures"]), len(flow.groups["tables"])) == (13, 2)


def test_the_demo_writes_only_under_its_own_folder():
    demo, real = ({step.target for step in open_workflow(path).steps.values()} for path in (DEMO, DR16))
    assert all(ROOT / "build/demo" in path.parents for path in demo)
    assert not any(ROOT / "build/demo" in path.parents for path in real)


def test_without_tex_the_page_is_still_made_and_says_how_to_get_the_pdf(monkeypatch):
    monkeypatch.setenv("PATH", "")
    monkeypatch.chdir(ROOT)
    flow = open_workflow(DEMO)
    assert behind(flow, "all") & {"paper/html", "paper/pdf"} == {"paper/html"}
    assert "install latexmk" in make_rules(flow)


def test_a_setting_changes_only_the_steps_that_use_it():
    assert {name.split("/")[0] for name in affected(power={"nmesh": 96})} == {"spectra", "mocks"}
    assert affected(mocks={"members": 3}) == {"mocks/NGC-treated", "mocks/SGC-treated"}
    assert affected(execution={"workers": 7}) == set()
    trained = affected(fit={"epochs": 11})
    assert "fits/NGC-network" in trained
    assert not trained & {"fits/NGC-linear-mse", "mocks/NGC-null", "samples/NGC", "data/simulated"}
    assert not affected(mocks={"contaminated": 7}) & {"data/simulated", "mocks/NGC-null"}


def test_fewer_mocks_cost_less_and_still_give_a_covariance(fresh):
    cheap = open_workflow(fresh, mocks=20)
    assert (cheap.config.mocks.null, cheap.config.mocks.contaminated) == (200, 20)
    full, few = (sum(plan(flow).values(), Cost()) for flow in (open_workflow(fresh), cheap))
    # 4,000 pairs of files, with the null ones fetched twice.
    assert full.download == pytest.approx(2000 * (2 * 53e6 + 71.9e6) + 7.6e9, rel=0.01)
    assert full.disk < 30e9
    assert few.core_seconds < full.core_seconds / 10


@pytest.mark.parametrize(
    ("edit", "options", "words"),
    [
        (("", ""), ["--mocks", 2], "between 5 and 1000"),
        (("", ""), ["--engine", "gpu"], "auto, cpu or keras"),
        (("", ""), ["figures/fig8"], "Did you mean 'figures/fig08'"),
        (("null = 1000", "null = 100"), [], "at least 141"),
        (("null = 1000", 'null = 1000\ntemplates = ["depth_G"]'), [], "Did you mean 'depth_g'"),
    ],
)
def test_a_mistake_is_refused_before_any_work(evensky, fresh, edit, options, words):
    fresh.write_text(fresh.read_text().replace(*edit))
    outcome = evensky("replicate", "plan", fresh, *options)
    assert outcome.status == 2
    assert words in outcome.err


def test_make_all_stops_at_the_first_file_when_the_server_cannot_be_reached(fresh):
    folder = fresh.parents[1]
    (folder / "Makefile").write_text(
        f"BIN := {Path(sys.executable).parent}\ninclude {ROOT}/make/replication.mk\n"
    )
    # The mirror replaces every address, and a port that is bound but not listening refuses connections.
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        mirror = f"http://127.0.0.1:{closed.getsockname()[1]}"
        environment = {"PATH": os.defpath, "HOME": str(Path.home()), "EVENSKY_MIRROR": mirror}
        run = subprocess.run(["make", "all"], cwd=folder, env=environment, capture_output=True, text=True)
    assert run.returncode != 0
    assert run.stdout.count("Making") == 1
    assert Path(run.stdout.split()[-1]).name in run.stderr
    assert "make demo" in run.stderr
    assert "Traceback" not in run.stderr
    assert not (folder / "build/demo").exists()
