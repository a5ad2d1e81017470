from types import SimpleNamespace

import pytest

from evensky.survey.analysis import analyse
from evensky.survey.data import data_observation, survey_method
from evensky.survey.example import write_example_survey
from evensky.survey.inputs import load_inputs
from evensky.survey.settings import read_survey


@pytest.fixture(scope="session")
def example(tmp_path_factory):
    """The simulated example survey's file, with settings that make a run quick. Do not change its folder."""
    path = write_example_survey(tmp_path_factory.mktemp("example"), objects=30_000)
    text = path.read_text().replace("[fit]", '[fit]\nmethod = "linear"').replace("nmesh = 64", "nmesh = 48")
    text = text.replace("count = 60", 'count = 20\ncluster = "serial"').replace("cell = 40", "cell = 80")
    path.write_text(text.replace("per_object = 8", "per_object = 2") + "\n[tests]\nbins = 4\n")
    return path


@pytest.fixture
def example_copy(example, tmp_path):
    """`example_copy((old, new), ...)`: the example's survey file, edited, beside links to its other files."""

    def copy(*edits):
        text = example.read_text()
        for old, new in edits:
            assert old in text
            text = text.replace(old, new)
        for file in example.parent.glob("*.fits"):
            if not (tmp_path / file.name).exists():
                (tmp_path / file.name).symlink_to(file)
        (tmp_path / example.name).write_text(text, encoding="utf-8")
        return tmp_path / example.name

    return copy


@pytest.fixture(scope="session")
def analysed():
    """`analysed(path, **changes)`: a survey's data, analysed in memory."""

    def run(path, **changes):
        inputs = load_inputs(read_survey(path, changes))
        method = survey_method(inputs)
        observation = data_observation(inputs, method)
        analysis = analyse(observation, method, threads=1)
        return SimpleNamespace(inputs=inputs, method=method, observation=observation, analysis=analysis)

    return run


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr("evensky.survey.run.report_page", lambda *arguments: "")
