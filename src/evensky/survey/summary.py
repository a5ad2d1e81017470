"""The contents of summary.json: what went in, how it was treated, and what came out."""

from dataclasses import asdict
from typing import Any

import numpy as np

from evensky.io.provenance import Provenance
from evensky.nulltests import NullResult
from evensky.sky import pixel_area
from evensky.survey.analysis import AFTER, BEFORE
from evensky.survey.fnl import described
from evensky.survey.made_mocks import MadeMocks
from evensky.survey.results import Run
from evensky.survey.verdict import notes, verdict


def run_summary(run: Run, origin: Provenance, outputs: list[str]) -> dict[str, Any]:
    """The summary of a run."""
    survey, randoms, redshift = run.inputs.survey, run.inputs.randoms, run.inputs.objects.redshift
    return {
        "name": survey.name,
        "verdict": asdict(verdict(run)),
        "p_values": run.assessment.p_values,
        "errors_from": "mocks" if run.mocks else "jackknife",
        "notes": notes(run),
        "objects": len(run.inputs.objects),
        "redshift_range": None if redshift is None else [redshift.min(), redshift.max()],
        "dropped": run.inputs.dropped,
        "weight_rules": {"data": run.inputs.data.rule, "randoms": randoms.rule if randoms else None},
        "samples": [_sample(run, number) for number in range(len(run.inputs.samples))],
        "power": _power(run),
        "overcorrection": _overcorrection(run),
        "f_nl": [{"p": fit.p, **described(fit.joint), "warnings": fit.warnings} for fit in run.fnl],
        "mocks": _mocks(run),
        "seeds": {"fit": survey.fit.seed, "randoms": survey.power.seed, "mocks": survey.mocks.seed},
        **origin.record,
        "outputs": sorted(outputs),
    }


def _sample(run: Run, number: int) -> dict[str, Any]:
    sample, cleaned = run.inputs.samples[number], run.analysis.samples[number]
    scores, names, weight = run.assessment.samples[number], sample.footprint.names, cleaned.object_weights
    review = run.reviews[number]
    error = (
        None
        if review.uncertainty is None
        else np.average(review.uncertainty**2, weights=cleaned.count[BEFORE]) ** 0.5
    )
    return {
        "name": sample.name,
        "objects": len(sample.objects),
        "area_deg2": sample.observed.coverage.sum() * pixel_area(sample.observed.nside),
        "objects_without_coverage": sample.objects_without_coverage,
        "objects_without_templates": sample.objects_without_templates,
        "pixels_without_template": sample.missing_pixels,
        "weights": cleaned.weights.tally()
        | {"min": weight.min(), "max": weight.max(), "std": np.std(weight), "uncertainty": error},
        "importance": dict(zip(run.method.fitted, review.importance, strict=True)),
        "methods": {
            name: asdict(score) | {"poisson_chi2": dict(zip(names, score.poisson_chi2, strict=True))}
            for name, score in review.methods.items()
        },
        "poisson_chi2": {
            stage: dict(zip(names, chi2, strict=True)) for stage, chi2 in scores.poisson_chi2.items()
        },
        "tests": {
            test: {stage: _test(results[test], names) for stage, results in scores.results.items()}
            for test in cleaned.sky.tests
        },
    }


def _test(result: NullResult, names: tuple[str, ...]) -> dict[str, Any]:
    templates = {}
    for index, (name, score) in enumerate(zip(names, result.by_template, strict=True)):
        arrays = {
            key: getattr(result, key)[result.template == index] for key in ("centres", "values", "errors")
        }
        templates[name] = asdict(score) | arrays
    return asdict(result.total) | {"templates": templates}


def _power(run: Run) -> dict[str, Any] | None:
    if not run.analysis.spectra:
        return None
    spectrum = run.analysis.spectra[AFTER]
    power: dict[str, Any] = {"k": spectrum.k, "weighting": spectrum.weighting}
    power["settings"] = spectrum.settings.model_dump()
    for stage, spectrum in run.analysis.spectra.items():
        power[stage] = {"shot_noise": spectrum.shot_noise, "norm": spectrum.norm, "alpha": spectrum.alpha}
        power[stage] |= {f"P{ell}": values for ell, values in spectrum.poles.items()}
        if scatter := run.assessment.power.get(stage):
            power[stage]["large_scales"] = asdict(scatter.large_scales)
            for key, values in (("mock_mean", scatter.mean), ("errors", scatter.errors)):
                rows = values.reshape(-1, len(spectrum.k))
                power[stage][key] = {f"P{ell}": row for ell, row in zip(spectrum.ells, rows, strict=False)}
    return power


def _overcorrection(run: Run) -> dict[str, Any] | None:
    if not run.calibration:
        return None
    monopole = run.calibration.monopole
    return {
        "object_noise": monopole.object_noise,
        "losses": run.calibration.losses,
        "corrected_P0": monopole.corrected,
        "errors": np.sqrt(monopole.corrected_covariance.diagonal()),
        "redshift": monopole.seen.redshift,
        "fitted_kmax": min(monopole.kmax, monopole.edges[-1, 1]),
    }


def _mocks(run: Run) -> dict[str, Any] | None:
    if not run.mocks:
        return None
    source = run.mocks.source
    made = {"bias": source.settings.bias} if isinstance(source, MadeMocks) else {}
    return made | {
        "count": len(run.mocks),
        "made": bool(made),
        "contaminated": run.mocks.contaminated,
        "failed": run.mocks.campaign.failed,
    }
