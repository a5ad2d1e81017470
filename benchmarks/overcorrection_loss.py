"""The power that each method removes from uncontaminated mocks. All of it is simulated.

python benchmarks/overcorrection_loss.py DATA WORK [--mocks 100] [--methods default rezaie2021]

Mocks have the footprint, n(z), three fitted templates and default bins of DATA/sdss_quasars/ngc.toml, at
nside 128. Every method cleans the same mocks.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from evensky.cli.common import progress_bars
from evensky.survey.analysis import AFTER, BEFORE, analyse
from evensky.survey.campaign import Execution, run_campaign
from evensky.survey.data import data_observation, survey_method
from evensky.survey.inputs import load_inputs
from evensky.survey.made_mocks import NULL, made_mocks
from evensky.survey.mock_analysis import POWER, SurveyTask, result_key
from evensky.survey.settings import read_survey

BINS = 3
CHEAP = {
    "power": {"ells": [0], "nmesh": 64, "kmax": 0.025, "norm_cell": 0},
    "mocks": {"bias": 2.3, "cell": 50, "randoms_per_object": 5, "contaminate": False, "seed": 2},
}
METHODS = {
    "default": {},
    "rezaie2021": {"fit": {"preset": "rezaie2021"}, "weights": {"clip": [0.5, 2], "keep_total": False}},
}


def spectra(options, name):
    """The bins, and each mock's monopole (mock, bin) before and after cleaning."""
    survey = options.data / "sdss_quasars" / "ngc.toml"
    inputs = load_inputs(read_survey(survey, CHEAP))
    method = survey_method(inputs)
    analysis = analyse(data_observation(inputs, method), method, threads=1)
    source, spectrum = made_mocks(inputs, analysis), analysis.spectra[AFTER]
    chosen = read_survey(survey, CHEAP | METHODS[name])
    fit = {"fit": chosen.fit.settings, "exposure": chosen.fit.exposure, "weights": chosen.weights}
    method = replace(method, power=spectrum.settings, **fit)
    task = SurveyTask(method, tuple((sample.part, sample.observed) for sample in inputs.samples), source)
    names, fingerprint = map(str, range(options.mocks)), {"settings": CHEAP | METHODS[name]}
    with progress_bars() as progress:
        execution = Execution(workers=options.workers)
        campaign = run_campaign(task, names, options.work / name, fingerprint, execution, progress, step=name)
    return spectrum.k, *(campaign.stack(result_key(NULL, stage, POWER)) for stage in (BEFORE, AFTER))


def mean(values):
    return f"{values.mean():.0f} +- {values.std(ddof=1) / len(values) ** 0.5:.0f}"


def ratio(above, below):
    """The ratio of two means over the same mocks, with its standard error."""
    value = above.mean() / below.mean()
    return (
        f"{value:.3f} +- {np.std(above - value * below, ddof=1) / abs(below.mean()) / len(above) ** 0.5:.3f}"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path, help="where each mock's spectra are kept")
    parser.add_argument("--mocks", type=int, default=100)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    removed, first = {}, None
    for name in options.methods:
        k, before, after = spectra(options, name)
        first = before if first is None else first
        # The randoms follow each method's weights in redshift, so the two differ a little.
        if np.corrcoef(first[:, 1], before[:, 1])[0, 1] < 0.99:
            parser.error("the methods' stored results are not of the same mocks; use a new WORK folder")
        removed[name] = (before - after)[:, :BINS].sum(axis=1)
        print(f"{name}: the power removed from {len(before)} simulated mocks, in (Mpc/h)^3")
        for index in range(2 * BINS):
            print(f"  k = {k[index]:.4f}  {mean((before - after)[:, index])}")
        print(f"  first {BINS} bins  {mean(removed[name])}")
    for name in removed.keys() - {"rezaie2021"} if "rezaie2021" in removed else ():
        print(f"{name} over rezaie2021, first {BINS} bins: {ratio(removed[name], removed['rezaie2021'])}")


if __name__ == "__main__":
    main()
