"""A survey that has been read and checked, before any of the long work."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from evensky.errors import InputError
from evensky.io.atomic import StrPath, check_outputs
from evensky.io.results import SUMMARY, earlier_outputs
from evensky.mocks.grid import OUTLINE_NSIDE, GridBox
from evensky.power import Estimator
from evensky.progress import Progress, silent
from evensky.resources import memory_limit, require_disk
from evensky.sky import Objects, pixel_area
from evensky.sky.pixels import distinct
from evensky.survey.analysis import Method, Observation
from evensky.survey.cost import Cost, run_cost
from evensky.survey.data import data_observation, survey_method
from evensky.survey.inputs import Inputs, load_inputs
from evensky.survey.mock_analysis import USUAL_MOCKS, require_enough_mocks, scored_bins
from evensky.survey.outputs import MOCK_FOLDER, REPORT, output_names
from evensky.survey.own_mocks import OwnMocks, own_mocks
from evensky.survey.settings import Survey, read_survey
from evensky.theory.distances import comoving_distance


@dataclass(frozen=True, eq=False)
class Plan:
    """The inputs, how they will be analysed, the number of `mocks`, and the `bins` that those must score."""

    inputs: Inputs
    method: Method
    data: Observation
    own: OwnMocks | None
    mocks: int
    bins: int
    cost: Cost


def check_survey(
    path: StrPath,
    out: StrPath | None = None,
    changes: Mapping[str, Any] | None = None,
    *,
    threads: int | None = None,
    progress: Progress = silent,
) -> Plan:
    """Make every check that `run_survey` makes before its fit, and estimate its cost. Nothing is written."""
    survey = read_survey(Path(path).absolute(), changes)
    if out is not None:
        names = (*output_names(survey), REPORT, SUMMARY)
        check_outputs([Path(out) / name for name in names], [path, *survey.files])
        earlier_outputs(Path(out), [])  # Refuses a summary.json that is not ours.
    plan = plan_survey(survey, out, threads, progress)
    if plan.mocks:
        require_enough_mocks(plan.mocks, plan.bins)
    if out is not None:
        require_disk(Path(out), plan.cost.disk, "The results", "Free some space, or choose another --out.")
    return plan


def plan_survey(survey: Survey, out: StrPath | None, threads: int | None, progress: Progress) -> Plan:
    """Read a survey's inputs and settle its method and mocks."""
    section = survey.mocks
    if out is not None and section.count != 0:
        check_outputs([Path(out) / MOCK_FOLDER / "result"])
    inputs = load_inputs(survey, progress, check=partial(_require_meshes, survey))
    method = survey_method(inputs)
    data = data_observation(inputs, method)
    own, mocks, bins = None, 0, 0
    if section.count != 0:
        own, bins = own_mocks(inputs) if section.files else None, scored_bins(data.skies)
        mocks = len(own.files) if own else section.count or max(USUAL_MOCKS, 2 * bins)
    return Plan(inputs, method, data, own, mocks, bins, run_cost(inputs, method, own, mocks, threads))


def _require_meshes(survey: Survey, objects: Objects) -> None:
    """Refuse settings with which the spectrum could not be measured, or the mocks made."""
    if objects.redshift is None:
        return
    if survey.power.enabled:
        light = {"norm_cell": 0.0, "normalisation": "nbar", "area": 1000.0}
        try:
            Estimator(objects, survey.power.settings.model_copy(update=light), reference=objects)
        except InputError as error:
            raise InputError(f"[power] does not suit {survey.catalogue.data}. {error}") from None
    if survey.mocks.count != 0 and not survey.mocks.files and not survey.regions:
        limits = np.clip([objects.redshift.min(), objects.redshift.max()], 0, None)
        near, far = comoving_distance(limits, survey.power.cosmology)
        GridBox(OUTLINE_NSIDE, distinct(objects.pixels(OUTLINE_NSIDE)), near, far, survey.mocks.cell)


def describe_plan(plan: Plan) -> str:
    """What was read and what a run will take, for people."""
    inputs, cost = plan.inputs, plan.cost
    lines = [inputs.survey.name + " (simulated)" * inputs.simulated, f"Data: {inputs.data.rule}"]
    lines += [f"Randoms: {inputs.randoms.rule}"] if inputs.randoms else []
    for sample in inputs.samples:
        footprint = sample.footprint
        area = footprint.coverage.sum() * pixel_area(footprint.nside)
        randoms = "" if sample.n_randoms is None else f" and {sample.n_randoms.sum():,.0f} randoms"
        lines.append(
            f"Sample {sample.name!r}: {len(sample.objects):,} objects{randoms} in "
            f"{len(footprint.pixels):,} pixels of nside {footprint.nside}, over {area:,.0f} square degrees"
        )
    lines += [f"Note: {note}" for note in inputs.notes]
    lines.append(f"Fit: {plan.method.fit.method}, of {', '.join(plan.method.fitted)}")
    if held_back := [name for name in inputs.survey.templates if name not in plan.method.fitted]:
        lines.append(f"Only tested: {', '.join(held_back)}")
    lines += ["", "The inputs are usable. Estimates for `evensky run` on this machine's CPU:"]
    rows = {stage: _duration(seconds) for stage, seconds in cost.seconds.items()}
    rows["total"] = _duration(sum(cost.seconds.values()))
    rows["memory"] = f"{cost.memory / 1e9:.1f} GB, of {memory_limit() / 1e9:.1f}"
    rows["disk"] = f"{cost.disk / 1e9:.2f} GB"
    return "\n".join([*lines, *(f"  {name:30}{amount}" for name, amount in rows.items())])


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
