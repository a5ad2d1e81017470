"""`evensky run` and `evensky campaign`: from a survey file to a folder of results."""

from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from threadpoolctl import threadpool_limits

from evensky.errors import InputError
from evensky.io.atomic import StrPath, atomic_files, check_outputs
from evensky.io.results import SUMMARY, earlier_outputs, write_summary
from evensky.mocks.overcorrection_monopole import TooFewBinsError
from evensky.progress import Progress, silent
from evensky.survey.analysis import Analysis, analyse
from evensky.survey.assessment import assess
from evensky.survey.calibration import calibrate
from evensky.survey.comparison import review_models
from evensky.survey.fnl import USUAL_P, fit_regions
from evensky.survey.made_mocks import made_mocks
from evensky.survey.mock_analysis import (
    MockResults,
    analyse_mocks,
    require_enough_mocks,
)
from evensky.survey.outputs import (
    MOCK_FOLDER,
    MOCK_TABLE,
    REPORT,
    write_mock_table,
    write_outputs,
)
from evensky.survey.plan import Plan, check_survey, plan_survey
from evensky.survey.report import report_page
from evensky.survey.results import Run
from evensky.survey.settings import read_survey
from evensky.survey.summary import run_summary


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
    path, out = Path(path).absolute(), Path(out)
    plan = check_survey(path, out, changes, threads=threads, progress=progress)
    stale = earlier_outputs(out, [path, *plan.inputs.survey.files])
    origin = plan.inputs.provenance(path, progress)
    analysis = _analyse_data(plan, threads, progress)
    mocks = _analyse_mocks(plan, analysis, out, progress) if plan.mocks else None
    if mocks is not None:
        require_enough_mocks(len(mocks), plan.bins, mocks.campaign.notes)
    with threadpool_limits(1, "blas"):
        run = _conclude(plan, analysis, mocks, threads, progress)
    with atomic_files(out, marker=SUMMARY, stale=stale) as draft:
        write_outputs(draft, run, origin, progress)
        summary = run_summary(run, origin, [REPORT, *(file.name for file in draft.iterdir())])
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
    path, out = Path(path).absolute(), Path(out)
    survey = read_survey(path, changes)
    if survey.mocks.count == 0:
        raise InputError("A campaign needs at least one mock, and the count is 0. Give --mocks N.")
    check_outputs([out / MOCK_TABLE], [path, *survey.files])
    plan = plan_survey(survey, out, threads, progress)
    origin = plan.inputs.provenance(path, progress)
    analysis = _analyse_data(plan, threads, progress)
    mocks = _analyse_mocks(plan, analysis, out, progress)
    write_mock_table(out / MOCK_TABLE, mocks, analysis, origin)
    return mocks


def _analyse_data(plan: Plan, threads: int | None, progress: Progress) -> Analysis:
    # BLAS rounds its sums differently for each number of threads, and results must not vary so.
    with threadpool_limits(1, "blas"):
        return analyse(plan.data, plan.method, threads=threads, progress=progress)


def _analyse_mocks(plan: Plan, analysis: Analysis, out: Path, progress: Progress) -> MockResults:
    with threadpool_limits(1, "blas"):
        source = plan.own.like(analysis) if plan.own else made_mocks(plan.inputs, analysis)
    folder, memory = out / MOCK_FOLDER, plan.cost.worker_memory
    return analyse_mocks(plan.inputs, plan.method, analysis, source, plan.mocks, folder, memory, progress)


def _conclude(
    plan: Plan, analysis: Analysis, mocks: MockResults | None, threads: int | None, progress: Progress
) -> Run:
    reviews = review_models(plan.data, plan.method, analysis, threads, progress)
    calibration, fits = None, []
    if mocks and analysis.monopoles:
        calibration = calibrate(plan.inputs, plan.method, analysis, mocks, threads, progress)
        with suppress(TooFewBinsError):
            regions = {plan.inputs.survey.name: calibration.monopole.region()}
            fits = [fit_regions(regions, p) for p in USUAL_P]
    assessment = assess(analysis, mocks)
    return Run(plan.inputs, plan.method, analysis, mocks, assessment, reviews, calibration, tuple(fits))
