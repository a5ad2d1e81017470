"""`evensky run` and `evensky campaign`: from a survey file to a folder of results."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.results import SUMMARY, earlier_outputs, write_summary
from evensky.mocks.overcorrection_monopole import TooFewBinsError
from evensky.progress import Progress, silent
from evensky.survey.analysis import Analysis, Method, Observation, analyse
from evensky.survey.assessment import assess
from evensky.survey.calibration import calibrate
from evensky.survey.comparison import review_models
from evensky.survey.data import data_observation, survey_method
from evensky.survey.fnl import USUAL_P, fit_regions
from evensky.survey.inputs import Inputs, load_inputs
from evensky.survey.made_mocks import made_mocks, mock_regions
from evensky.survey.mock_analysis import (
    USUAL_MOCKS,
    MockResults,
    analyse_mocks,
    require_enough_mocks,
    scored_bins,
)
from evensky.survey.outputs import MOCK_FOLDER, MOCK_TABLE, output_names, write_mock_table, write_outputs
from evensky.survey.own_mocks import OwnMocks, own_mocks
from evensky.survey.report import REPORT, report_page
from evensky.survey.results import Run
from evensky.survey.settings import Survey, read_survey
from evensky.survey.summary import input_records, run_summary


def run_survey(
    path: StrPath,
    out: StrPath,
    changes: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Run:
    """Weight a survey, test the weights, measure P(k) and write the results and a report into `out`.

    `changes` replace values of the survey file, as in {"mocks": {"count": 0}}. The results appear together
    at the end. Only the mocks' own small results are kept as they finish, so that a new run resumes.
    """
    path, out = Path(path), Path(out)
    survey = read_survey(path.absolute(), changes)
    sources = [path, *survey.files]
    check_outputs([out / name for name in (*output_names(survey), REPORT, SUMMARY)], sources)
    stale = earlier_outputs(out, sources)
    plan = _plan(survey, out, progress)
    if plan.mocks:
        require_enough_mocks(plan.mocks, plan.bins)
    records = input_records(path, survey, progress)
    analysis = plan.analyse_data(threads, progress)
    mocks = plan.analyse_mocks(analysis, out, progress) if plan.mocks else None
    if mocks is not None:
        require_enough_mocks(len(mocks), plan.bins, mocks.campaign.notes)
    with threadpool_limits(1, "blas"):
        run = plan.conclude(analysis, mocks, threads, progress)
    with atomic_files(out, marker=SUMMARY, stale=stale) as draft:
        write_outputs(draft, run, progress)
        summary = run_summary(run, records, path, [REPORT, *(file.name for file in draft.iterdir())])
        (draft / REPORT).write_text(report_page(run, summary, progress), encoding="utf-8")
        write_summary(draft / SUMMARY, summary)
    return run


def run_survey_campaign(
    path: StrPath,
    out: StrPath,
    changes: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> MockResults:
    """Analyse any number of a survey's mocks, and gather their results in `out`/mocks.fits.

    The data are analysed first, since they set the mesh and the mocks' bias. `run_survey` with the same
    `out` then finds these mocks done.
    """
    path, out = Path(path), Path(out)
    survey = read_survey(path.absolute(), changes)
    if survey.mocks.count == 0:
        raise InputError("A campaign needs at least one mock, and the count is 0. Give --mocks N.")
    check_outputs([out / MOCK_TABLE], [path, *survey.files])
    plan = _plan(survey, out, progress)
    analysis = plan.analyse_data(threads, progress)
    mocks = plan.analyse_mocks(analysis, out, progress)
    write_mock_table(out / MOCK_TABLE, mocks, analysis)
    return mocks


@dataclass(frozen=True, eq=False)
class _Plan:
    """A survey that has been read and checked, and the number of its mocks."""

    inputs: Inputs
    method: Method
    data: Observation
    own: OwnMocks | None
    mocks: int
    bins: int

    def analyse_data(self, threads: int | None, progress: Progress) -> Analysis:
        # BLAS rounds its sums differently for each number of threads, and results must not vary so.
        with threadpool_limits(1, "blas"):
            return analyse(self.data, self.method, threads=threads, progress=progress)

    def analyse_mocks(self, analysis: Analysis, out: Path, progress: Progress) -> MockResults:
        with threadpool_limits(1, "blas"):
            source = self.own.like(analysis) if self.own else made_mocks(self.inputs, analysis)
        return analyse_mocks(
            self.inputs, self.method, analysis, source, self.mocks, out / MOCK_FOLDER, progress
        )

    def conclude(
        self, analysis: Analysis, mocks: MockResults | None, threads: int | None, progress: Progress
    ) -> Run:
        reviews = review_models(self.data, self.method, analysis, threads, progress)
        calibration, fits = None, []
        if mocks and analysis.monopoles:
            calibration = calibrate(self.inputs, self.method, analysis, mocks, threads, progress)
            with suppress(TooFewBinsError):
                regions = {self.inputs.survey.name: calibration.monopole.region()}
                fits = [fit_regions(regions, p) for p in USUAL_P]
        return Run(
            self.inputs,
            self.method,
            analysis,
            mocks,
            assess(analysis, mocks),
            reviews,
            calibration,
            tuple(fits),
        )


def _plan(survey: Survey, out: Path, progress: Progress) -> _Plan:
    section = survey.mocks
    if section.count != 0:
        check_outputs([out / MOCK_FOLDER / "result"])
    inputs = load_inputs(survey, progress)
    method = survey_method(inputs)
    data = data_observation(inputs, method)
    if section.count == 0:
        return _Plan(inputs, method, data, None, 0, 0)
    bins = scored_bins(data.skies)
    if section.files:
        own = own_mocks(inputs)
        return _Plan(inputs, method, data, own, len(own.files), bins)
    mock_regions(inputs)  # Refuses an n(z) that no mock can have.
    return _Plan(inputs, method, data, None, section.count or max(USUAL_MOCKS, 2 * bins), bins)
