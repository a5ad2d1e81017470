"""The main sample's monopole under each treatment, and models of it seen through the survey's window."""

import numpy as np

from evensky import power
from evensky.nulltests import mock_covariance
from evensky.replication.inputs import MAIN, Cap, Sample
from evensky.replication.runs import RUNS, spectrum_settings
from evensky.replication.stages.samples import treated_sample
from evensky.replication.steps import Job
from evensky.theory.linear import PLANCK2018, linear_power

RELEASED = "released"
"""In place of a run: the authors' own catalogue, which tests the estimator apart from the weights."""

F_NL = (-10.0, 0.0, 90.0)
MERGER_P = 1.6
_HIGHEST_FITTED_K = 0.2
_MOST_FITTED_BINS = 128  # so that the fewest mocks allowed still give a covariance


def _catalogue(cap: Cap, run: str, job: Job) -> Sample:
    if run == RELEASED:
        return job.inputs.released(cap).between(MAIN)
    return treated_sample(job, cap, RUNS[run]) if RUNS[run].templates else job.inputs.clustering(cap)


def store_spectrum(cap: Cap, run: str, job: Job) -> None:
    sample = _catalogue(cap, run, job)
    spectrum = power.measure_power(sample.data, sample.randoms, spectrum_settings(job.config))
    kept = ("k", "edges", "modes", "shot_noise", "norm", "alpha", "data_weight", "randoms_weight")
    arrays = {name: getattr(spectrum, name) for name in (*kept, "randoms_count")}
    job.write(
        arrays | {"monopole": spectrum.poles[0], "centre": spectrum.settings.boxcenter},
        "The monopole in (Mpc/h)^3, less its shot noise, at the mean k of each bin in h/Mpc.",
    )


def store_models(cap: Cap, job: Job) -> None:
    """Fit all but f_NL to the network's spectrum at f_NL = 0, and then vary f_NL alone.

    The first bin, where the radial integral constraint is largest, is left out.
    """
    from evensky.replication.stages.fnl import survey_view
    from evensky.theory.likelihood import Region
    from evensky.theory.posterior import best_fit

    sample = job.inputs.clustering(cap)
    estimator = power.Estimator(sample.randoms, spectrum_settings(job.config))
    spectrum = estimator.measure(sample.data)
    window = estimator.window(spectrum)
    matrix = power.window_matrix(window, spectrum)
    assert sample.data.fkp is not None and sample.data.nbar is not None
    weight = sample.data.fkp_weight * sample.data.imaging_weight * sample.data.fkp * sample.data.nbar
    redshift = float(np.average(np.asarray(sample.data.redshift), weights=weight))
    used = (spectrum.edges[:, 0] > 0) & (spectrum.k < _HIGHEST_FITTED_K)
    used[_MOST_FITTED_BINS:] = False
    region = Region(
        power=job.read("spectra", cap, "network")["monopole"][used],
        covariance=mock_covariance(job.read("mocks", cap, "null")["null/monopole"][:, used]).matrix,
        window=matrix.values[0][used],
        model_k=matrix.model_k,
        redshift=redshift,
        linear=linear_power(PLANCK2018),
    )
    fit = best_fit(region, f_nl=0, p=MERGER_P)
    fitted = {"bias": fit.bias, "sigma": fit.sigma, "noise": fit.noise}
    monopoles = [region.model(**fitted, f_nl=f_nl, p=MERGER_P) for f_nl in F_NL]
    released = job.inputs.released_spectrum(cap)
    job.write(
        {"k": spectrum.k[used], "f_nl": F_NL, "monopoles": monopoles, "redshift": redshift, **fitted}
        | survey_view(sample, spectrum, window)
        | ({"released": released[:2]} if released else {}),
        "Window-convolved monopoles (f_NL, bin), the parameters fitted at f_NL = 0, and the window. For "
        "DR16, the k and monopole that the authors released.",
    )
