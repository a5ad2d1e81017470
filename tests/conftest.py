import tomllib
from dataclasses import dataclass
from pathlib import Path

import pytest
from hypothesis import settings

from evensky.cli import main

SHARED_DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PEER_FAULTS = tomllib.loads((Path(__file__).parent / "peer_faults.toml").read_text())

settings.register_profile("quick", max_examples=25, deadline=None, derandomize=True, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real and reference data, which is not part of the project."""
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real and reference data in ../shared/data, which is absent")
    return SHARED_DATA


def pytest_itemcollected(item):
    if any(item.originalname in tests for tests in PEER_FAULTS.values()):
        item.add_marker("peer_fault")


@pytest.fixture
def peer_faults():
    return PEER_FAULTS


@dataclass
class Outcome:
    status: int
    out: str
    err: str


@pytest.fixture
def evensky(capsys):
    """Run the command line in this process: `evensky("fit", path, "--out", folder).status`."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Outcome(stop.value.code or 0, *capsys.readouterr())

    return run
