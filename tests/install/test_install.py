"""The package as a stranger gets it. These tests download its dependencies."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.install

ROOT = Path(__file__).resolve().parents[2]
# Root may write anywhere unless it gives that up.
AS_A_USER = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def commands_in(page):
    return "".join(re.findall(r"^```sh\n(.*?)^```", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL))


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A git repository of what is packaged."""
    folder = tmp_path_factory.mktemp("source")
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "--message", "All"]):
        run(*git, *step)
    return folder


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("an environment")
    run(sys.executable, "-m", "venv", folder)
    yield folder
    run("chmod", "-R", "u+w", folder)
    shutil.rmtree(folder)


@pytest.fixture(scope="module")
def install(environment):
    """`install(what)` installs from wheels alone, and returns a shell that cannot write there."""

    def installed(what):
        pip = [environment / "bin/python", "-m", "pip"]
        run("chmod", "-R", "u+w", environment)
        run(*pip, "uninstall", "--yes", "evensky")
        run(*pip, "install", "--only-binary", ":all:", "--constraint", ROOT / "requirements.txt", what)
        run("chmod", "-R", "a-w", environment)
        # No compiler is on this path, and there is no home to write to either.
        variables = {"PATH": str(environment / "bin"), "HOME": str(environment), "LANG": "C.UTF-8"}
        shell = [*map(shutil.which, AS_A_USER[:1]), *AS_A_USER[1:], shutil.which("bash"), "-euc"]
        run(*shell, '! echo > "$HOME/written"', env=variables)
        return lambda script, folder: run(*shell, script, cwd=folder, env=variables)

    return installed


@pytest.fixture(scope="module")
def shell(request, install, source, tmp_path_factory):
    if request.param == "git":
        return install(f"git+{source.as_uri()}")
    wheels = tmp_path_factory.mktemp("wheels")
    run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", wheels, source)
    return install(*wheels.glob("evensky-*.whl"))


@pytest.mark.parametrize("shell", ["wheel"], indirect=True)
def test_the_tutorial_works_from_a_read_only_wheel_with_no_compiler(shell, tmp_path):
    assert "No trend is detected after weighting" in shell(commands_in("docs/tutorial.md"), tmp_path)


@pytest.mark.parametrize("shell", ["git"], indirect=True)
def test_the_example_runs_from_a_git_address(shell, tmp_path):
    assert "Simulated data" in shell(
        "evensky example a; evensky run a/survey.toml --out b --mocks 0", tmp_path
    )


@pytest.mark.parametrize("shell", ["wheel", "git"], indirect=True)
def test_the_real_quasars_are_cleaned(shared_data, shell, tmp_path):
    (tmp_path / "data").symlink_to(shared_data)
    shell("evensky run data/sdss_quasars/ngc.toml --out results --mocks 0", tmp_path)
    chi2 = json.loads((tmp_path / "results/summary.json").read_text())["samples"][0]["poisson_chi2"]
    assert chi2["before"]["ebv"] > 100 > 20 > chi2["after"]["ebv"]


def test_the_readmes_commands_work(tmp_path):
    """In a folder that borrows this checkout's environment. CI runs the other Make targets itself."""
    for name in (".venv", "Makefile", "make", "pyproject.toml", "requirements.txt"):
        (tmp_path / name).symlink_to(ROOT / name)
    script, checked = commands_in("README.md"), (ROOT / ".ci/run").read_text().splitlines()
    lines = [line for line in script.splitlines() if line.partition("#")[0].strip() not in checked]
    run("bash", "-ec", "\n".join(lines), cwd=tmp_path)
    assert "No trend is detected" in (tmp_path / "results/report.html").read_text(encoding="utf-8")
