"""Whether p-values of fresh null mocks are uniform, and whether a trend is detected. All of it is simulated.

python benchmarks/null_calibration.py DATA [--reference 400] [--fresh 200] [--method linear]

Mocks have the footprint, n(z), clustering and templates of DATA/sdss_quasars/ngc.toml, at nside 64.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.stats import kstest
from threadpoolctl import threadpool_limits

from evensky.mocks.contamination import linear_contamination
from evensky.nulltests import score_against_mocks, score_by_jackknife, sky_patches
from evensky.survey.analysis import AFTER, BEFORE, analyse
from evensky.survey.data import data_observation, survey_method
from evensky.survey.inputs import load_inputs
from evensky.survey.made_mocks import CONTAMINATED, NULL, made_mocks
from evensky.survey.settings import read_survey


def counts(mocks, skies, method, version, numbers):
    """Each mock's maps before and after cleaning."""
    versions = mocks.prepare(skies, method, 1)
    return [analyse(versions(str(n))[version], method, threads=1).samples[0].count for n in numbers]


def uniformity(p_values):
    p_values = np.array(p_values)
    below = f"{np.mean(p_values <= 0.05):.1%} <= 0.05, {np.mean(p_values <= 0.01):.1%} <= 0.01"
    return f"Kolmogorov-Smirnov p = {kstest(p_values, 'uniform').pvalue:.2g}; {below}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--reference", type=int, default=400)
    parser.add_argument("--fresh", type=int, default=200)
    parser.add_argument("--trends", type=int, default=20)
    parser.add_argument("--method")
    options = parser.parse_args()
    changes = {
        "nside": 64,
        "fit": {"method": options.method},
        "power": {"enabled": False},
        "mocks": {"cell": 40, "contaminate": False},
    }
    inputs = load_inputs(read_survey(options.data / "sdss_quasars" / "ngc.toml", changes))
    method = survey_method(inputs)
    data = data_observation(inputs, method)
    mocks, (sky,) = made_mocks(inputs, analyse(data, method)), data.skies
    print(f"{method.fit.method} fit; bias {mocks.settings.bias}; {options.reference} reference mocks")

    end = options.reference + options.fresh
    maps = counts(mocks, data.skies, method, NULL, range(end))
    reference, fresh = maps[: options.reference], maps[options.reference :]
    vectors = {
        (name, stage): np.array([test.measure(count[stage]) for count in reference])
        for name, test in sky.tests.items()
        for stage in (BEFORE, AFTER)
    }

    def p_values(name, sample, stage, against):
        test = sky.tests[name]
        scored = (score_against_mocks(test, test.measure(m[stage]), vectors[name, against]) for m in sample)
        return np.array([result.total.p_value for result in scored])

    patch = sky_patches(64, sky.footprint.pixels, sky.footprint.coverage, method.tests.patches)
    for name, test in sky.tests.items():
        print(f"{name}, {options.fresh} fresh null mocks")
        print("  untreated against untreated:", uniformity(p_values(name, fresh, BEFORE, BEFORE)))
        print("  cleaned against cleaned:    ", uniformity(p_values(name, fresh, AFTER, AFTER)))
        print("  cleaned against untreated:  ", uniformity(p_values(name, fresh, AFTER, BEFORE)))
        for stage in (BEFORE, AFTER):
            results = [
                score_by_jackknife(test, count[BEFORE], patch, cleaned=count[stage]) for count in fresh
            ]
            print(
                f"  untreated, jackknife errors {stage} cleaning:",
                uniformity([r.total.p_value for r in results]),
            )

    for slope in (0.03, 0.01):
        twins = replace(mocks, selections=(linear_contamination(sky.footprint, {"ebv": slope}),))
        sample = counts(twins, data.skies, method, CONTAMINATED, range(end, end + options.trends))
        for name in sky.tests:
            found, left = (np.sum(p_values(name, sample, stage, stage) <= 0.01) for stage in (BEFORE, AFTER))
            print(f"{slope:.0%} rms trend in ebv, {name}: p <= 0.01 in {found}/{len(sample)}, cleaned {left}")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
