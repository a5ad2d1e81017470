"""What a run found, in plain words."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from evensky.survey.analysis import AFTER, BEFORE, DELIVERED
from evensky.survey.results import Run

Level = Literal["clean", "hint", "trend"]

_FOUND, _HINT = 0.01, 0.05
_HEADLINES: dict[Level, str] = {
    "clean": "No trend is detected after weighting.",
    "hint": "There is a hint of a trend after weighting.",
    "trend": "Trends remain after weighting.",
}


@dataclass(frozen=True)
class Verdict:
    """A `level` for programs, and sentences for people."""

    level: Level
    headline: str
    reasons: tuple[str, ...]


def level(p_value: float, mocks: int) -> Level:
    """To lie beyond every mock counts as a trend, however few they are."""
    if p_value <= max(_FOUND, 1 / (mocks + 1) if mocks else 0):
        return "trend"
    return "hint" if p_value <= _HINT else "clean"


def p_text(p_value: float, mocks: int) -> str:
    """A p-value, as an upper limit where the mocks or the jackknife can resolve no more."""
    if mocks and p_value <= 1 / (mocks + 1):
        return f"\N{LESS-THAN OR EQUAL TO} {1 / (mocks + 1):.2g}"
    return "< 0.0001" if p_value < 1e-4 else f"{p_value:.2g}"


def verdict(run: Run) -> Verdict:
    """Judge the weights by both null tests on every sample."""
    found = level(run.assessment.p_values[AFTER], run.assessment.mocks)
    reasons = [_before(run), _after(run), *_delivered(run), _fitted_in(run), _limits(run)]
    return Verdict(found, _HEADLINES[found], tuple(reasons))


def _p(run: Run, stage: str) -> str:
    text = p_text(run.assessment.p_values[stage], run.assessment.mocks)
    return f"p = {text}" if text[0].isdigit() else f"p {text}"


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _worst_templates(run: Run, stage: str) -> str:
    """The templates with a trend of their own, worst first, or else the worst one."""
    names = list(run.inputs.survey.templates)
    results = [result for sample in run.assessment.samples for result in sample.results[stage].values()]
    scores = [[result.by_template[index] for result in results] for index in range(len(names))]
    worst = [min((score.p_value, -score.chi2 / max(score.dof, 1)) for score in own) for own in scores]
    order = sorted(range(len(names)), key=worst.__getitem__)
    failing = [index for index in order if level(worst[index][0], run.assessment.mocks) == "trend"]
    return _listed([names[index] for index in failing[:5] or order[:1]])


def _before(run: Run) -> str:
    found = level(run.assessment.p_values[BEFORE], run.assessment.mocks)
    if found == "clean":
        return (
            f"Before weighting, the tests found no trend either ({_p(run, BEFORE)}). Weights that are not "
            "needed only add noise and remove some real clustering."
        )
    verb = "follows" if found == "trend" else "may follow"
    return f"Before weighting, the density {verb} {_worst_templates(run, BEFORE)} ({_p(run, BEFORE)})."


def _after(run: Run) -> str:
    mocks = run.assessment.mocks
    against = f"against {mocks} mocks that were cleaned in the same way" if mocks else "with jackknife errors"
    scored = f"After weighting, the two null tests together give {_p(run, AFTER)} {against}."
    if level(run.assessment.p_values[AFTER], mocks) == "clean":
        return scored
    remedy = (
        "Fit any of these that is not yet fitted, try a more flexible model, or mask their extreme values."
    )
    return f"{scored} What is left is strongest in {_worst_templates(run, AFTER)}. {remedy}"


def _delivered(run: Run) -> list[str]:
    if DELIVERED not in run.assessment.p_values:
        return []
    caveat = " against untreated mocks, which is the easier test" if run.mocks else ""
    source = run.inputs.survey.catalogue.delivered
    which = f"in {source.file.name}" if source else "that came with the catalogue"
    return [f"The imaging weights {which} give {_p(run, DELIVERED)}{caveat}."]


def _fitted_in(run: Run) -> str:
    fitted = list(run.method.fitted)
    others = [name for name in run.inputs.survey.templates if name not in fitted]
    which = _listed(fitted) if len(fitted) <= 5 else f"{len(fitted)} of the templates"
    sentence = f"The weights were fitted to {which}, so flat trends there are partly built in"
    sentence += "; the mocks allow for that. " if run.mocks else ", and without mocks a pass says little. "
    if not others:
        return sentence + "No template was held back as a check."
    held = _listed(others) if len(others) <= 5 else f"{len(others)} others"
    return sentence + f"Held back as a check, though perhaps correlated with them: {held}."


def _limits(run: Run) -> str:
    sentence = "The tests cannot see a systematic that none of the templates traces."
    if not run.calibration:
        return sentence + (
            " The spectrum is not corrected for what cleaning removes." if run.analysis.spectra else ""
        )
    loss = run.calibration.weights_loss
    return sentence + (
        f" The weights change the mocks' power in the first bin, shot noise included, by "
        f"{-loss.share[0]:+.0%} \N{PLUS-MINUS SIGN} {loss.error[0]:.0%}. For large scales, use the corrected "
        "monopole in power-corrected.txt."
    )


def notes(run: Run) -> list[str]:
    """Whatever was left out, patched or doubtful."""
    found = run.inputs.notes
    for sample, cleaned in zip(run.inputs.samples, run.analysis.samples, strict=True):
        where = f" in {sample.name}" if len(run.inputs.samples) > 1 else ""
        if clipped := np.count_nonzero(cleaned.weights.clipped):
            low, high = run.method.weights.clip
            found.append(f"The weights of {clipped:,} pixels{where} are clipped to {low:g} or {high:g}.")
    if run.mocks and run.method.tests != run.inputs.survey.tests:
        found.append(
            "Redundant bins are dropped, because mocks without randoms of their own cannot score them."
        )
    if spectrum := run.analysis.spectra.get(AFTER):
        found += spectrum.warnings
        if run.mocks and not run.calibration:
            found.append("Over-correction and f_NL need the monopole, which [power] ells leaves out.")
        elif run.calibration and not run.fnl:
            found.append("The spectrum has too few bins on large scales for a fit of f_NL.")
    elif run.inputs.objects.redshift is None:
        found.append("The objects have no redshifts, so there is no power spectrum.")
    return found + (run.mocks.campaign.notes if run.mocks else [])
