"""Whether the corrected monopole and f_NL are unbiased under an unknown contamination. All is simulated.

python benchmarks/overcorrection_fnl.py DATA WORK [--mocks 200] [--calibration 200]

`evensky run` calibrates itself on the real quasars of DATA/sdss_quasars/ngc.toml, so its mocks have f_NL = 0
and the selection that was fitted to those quasars. Fresh mocks, with other seeds, other values of f_NL and
another, non-linear selection, then take the place of the data. "Uncleaned" is the same mock under its true
weights, which is an uncontaminated one but for 0.3% more shot noise.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import expit
from threadpoolctl import threadpool_limits

from evensky.cli.common import progress_bars
from evensky.io.calibrations import CALIBRATION, read_calibration
from evensky.mocks.contamination import contamination
from evensky.mocks.overcorrection import Response
from evensky.mocks.overcorrection_monopole import total_noise
from evensky.survey.analysis import AFTER, DEPROJECTED, TRUE
from evensky.survey.campaign import Execution, run_campaign
from evensky.survey.made_mocks import CONTAMINATED
from evensky.survey.mock_analysis import NOISE, POWER, SurveyTask, result_key
from evensky.survey.run import run_survey
from evensky.theory.posterior import fnl_posterior

F_NL = (-50, 0, 50)
HIGHEST_K = 0.02
# Every mock has randoms of its own, so that no one draw of them is common to all.
CHEAP = {
    "power": {"ells": [0], "nmesh": 96, "kmax": 0.04, "norm_cell": 0, "randoms_per_object": 5},
    "mocks": {"bias": 2.3, "cell": 60, "randoms": "own", "randoms_per_object": 5, "seed": 3},
}


def unseen_selection(footprint):
    """5% rms, of a saturating trend, a bump, a threshold and an interaction."""
    x = footprint.with_templates(["gaia", "ebv", "loghi"]).templates
    stars, dust, gas = np.clip((x - x.mean(axis=0)) / x.std(axis=0), -3, 3).T
    shape = np.tanh(1 - stars) + 0.7 * np.exp(-2 * (gas + 0.5) ** 2) - 1.2 * expit(4 * (dust - 1))
    shape += 0.5 * np.tanh(stars) * np.tanh(gas)
    return contamination(footprint, np.exp(0.05 * shape / shape.std()))


def fresh_mocks(run, f_nl, options, progress):
    """By stage: each mock's monopole, and its objects' and randoms' shot noise."""
    settings = run.mocks.source.settings.model_copy(update={"f_nl": f_nl, "seed": 1000 + f_nl})
    (sample,), power = run.inputs.samples, run.analysis.spectra[AFTER].settings
    source = replace(run.mocks.source, settings=settings, selections=(unseen_selection(sample.footprint),))
    task = SurveyTask(replace(run.method, power=power), ((sample.part, sample.observed),), source)
    names, folder = map(str, range(options.mocks)), options.work / f"fresh{f_nl:+d}"
    fingerprint, execution = {"mocks": source, "power": power}, Execution(workers=options.workers)
    campaign = run_campaign(task, names, folder, fingerprint, execution, progress, step=f"f_NL = {f_nl}")
    return {stage: stacked(campaign, stage) for stage in (TRUE, AFTER, DEPROJECTED)}


def stacked(campaign, stage):
    return [campaign.stack(result_key(CONTAMINATED, stage, quantity)) for quantity in (POWER, NOISE)]


def as_data(calibration, power, noise):
    rows = zip(power, noise, strict=True)
    return [replace(calibration, power=p, object_noise=n[0], random_noise=n[1]) for p, n in rows]


def without_cleaning(calibration, mocks):
    """The same likelihood for a survey that needed no cleaning."""
    power, noise = mocks.monopoles(TRUE)
    return replace(
        calibration,
        response=Response(np.eye(power.shape[1]), np.zeros(power.shape[1])),
        mock_total=power.mean(axis=0) + noise.mean(axis=0).sum(),
        covariance=np.cov((power + total_noise(*noise.T, calibration.global_share)).T),
    )


def row(label, values):
    print(f"  {label:34}" + "".join(f"{value:7.2f}" for value in values))


def monopole_bias(calibration, mocks, k):
    truth = mocks[TRUE][0]
    sigma, shown = truth.std(axis=0, ddof=1), k < HIGHEST_K
    corrected = np.array([each.corrected for each in as_data(calibration, *mocks[DEPROJECTED])])
    row("1000 k", 1000 * k[shown])
    for label, values in (("weights alone", mocks[AFTER][0]), ("deprojected", mocks[DEPROJECTED][0])):
        row(f"{label}: bias / sigma", (np.mean(values - truth, axis=0) / sigma)[shown])
    row("corrected: bias / sigma", (np.mean(corrected - truth, axis=0) / sigma)[shown])
    row("  its standard error", (np.std(corrected - truth, axis=0) / sigma / np.sqrt(len(truth)))[shown])
    row("corrected: scatter / sigma", (corrected.std(axis=0, ddof=1) / sigma)[shown])


def fitted(calibration, power, noise):
    """The median and the 68% interval of each mock: (3, mock). The grid is coarser than usual, for speed."""
    regions = (each.region() for each in as_data(calibration, power, noise))
    posteriors = (fnl_posterior([region], points=(81, 31, 11)) for region in regions)
    return np.transpose([(posterior.median, *posterior.interval()) for posterior in posteriors])


def fnl_bias(cases, mocks, f_nl):
    """Print each case's bias, and give whether each interval covers the truth, and its width."""
    fits = {stage: fitted(case, *mocks[stage]) for stage, case in cases.items()}
    sigma, found = fits[TRUE][0].std(ddof=1), {}
    print(f"  f_NL: sigma = {sigma:.1f}. Means are uncertain by {len(fits[TRUE][0]) ** -0.5:.2f} sigma")
    for stage, (median, low, high) in fits.items():
        (mean,) = as_data(cases[stage], *(values.mean(axis=0, keepdims=True) for values in mocks[stage]))
        estimates = {
            "best fit to the mean spectrum": fnl_posterior([mean.region()]).mode,
            "median of medians": np.median(median),
            "mean of medians": median.mean(),
        }
        found[stage] = np.array([(low < f_nl) & (f_nl < high), high - low])
        covered, width = found[stage].mean(axis=1)
        label = "uncleaned" if stage == TRUE else "cleaned"
        print(f"  {label}: scatter {median.std(ddof=1):.1f}, covered {covered:.1%}, mean width {width:.1f}")
        for name, value in estimates.items():
            print(f"    {name:30} {value:6.1f}, bias {(value - f_nl) / sigma:+.2f} sigma")
    shifts = (fits[DEPROJECTED][0] - fits[TRUE][0]) / sigma
    print(
        f"  cleaned less uncleaned: {shifts.mean():+.2f} +- {shifts.std() / len(shifts) ** 0.5:.2f} sigma",
        flush=True,
    )
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="where each mock's spectra are kept")
    parser.add_argument("--mocks", type=int, default=200, help="for each f_NL")
    parser.add_argument("--calibration", type=int, default=200)
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    changes = CHEAP | {"mocks": CHEAP["mocks"] | {"count": options.calibration, "workers": options.workers}}
    with progress_bars() as progress:
        survey = options.data / "sdss_quasars" / "ngc.toml"
        run = run_survey(survey, options.work / "run", changes, threads=options.workers, progress=progress)
    calibration = read_calibration(options.work / "run" / CALIBRATION)
    cases = {TRUE: without_cleaning(calibration, run.mocks), DEPROJECTED: calibration}
    found = []
    for f_nl in F_NL:
        with progress_bars() as progress:
            mocks = fresh_mocks(run, f_nl, options, progress)
        print(f"\nf_NL = {f_nl}, {len(mocks[TRUE][0])} simulated mocks")
        monopole_bias(calibration, mocks, run.analysis.spectra[AFTER].k)
        found.append(fnl_bias(cases, mocks, f_nl))
    uncleaned, cleaned = (np.hstack([each[stage] for each in found]).mean(axis=1) for stage in cases)
    print(f"\n68% intervals cover the truth in {cleaned[0]:.1%} of all ({uncleaned[0]:.1%} uncleaned).")
    print(f"Cleaning widens the mean interval by {cleaned[1] / uncleaned[1] - 1:.1%}.")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
