"""Beyond the paper: each cap's posterior of f_NL under each treatment, and with over-correction modelled."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from evensky import power
from evensky.arrays import Floats
from evensky.mocks.overcorrection import Response, paired_loss
from evensky.mocks.overcorrection_modes import Tracers
from evensky.mocks.overcorrection_monopole import (
    HIGHEST_FITTED_K,
    CalibratedMonopole,
    SeenModel,
    noise_parts,
    seen_model,
)
from evensky.replication.config import Config
from evensky.replication.inputs import Cap, Sample
from evensky.replication.results import Results
from evensky.replication.runs import FITTED, spectrum_settings
from evensky.replication.steps import Job
from evensky.theory.linear import PLANCK2018, linear_power
from evensky.theory.posterior import Posterior, Priors, fnl_posterior

CORRECTED = "corrected"
"""The network's spectrum, with the loss that the network causes in the contaminated mocks."""
P_VALUES = ("1", "1.6")
_GRID = np.linspace(*Priors().f_nl, 2001)

_SEEN = ("window", "model_k", "noise_kept", "redshift")


def survey_view(sample: Sample, spectrum: power.Spectrum, window: power.Window) -> dict[str, Floats]:
    """How the cap sees a model under both integral constraints, as arrays for its `models` stage."""
    points = power.as_points(sample.data, spectrum.settings.cosmology)
    weight = sample.data.fkp_weight * sample.data.imaging_weight
    tracers = Tracers(points.positions, points.completeness, weight, np.zeros((len(points), 1)))
    free, removed = seen_model(window, spectrum, [tracers], linear_power(PLANCK2018))
    seen = free.with_radial_constraint(removed, spectrum.k)
    arrays = {name: getattr(seen, name) for name in _SEEN}
    arrays |= {"edges": spectrum.edges, "noise": noise_parts(spectrum), "global": removed.global_noise}
    return {f"view/{name}": values for name, values in arrays.items()}


def _uncorrected(cap: Cap, run: str, results: Results) -> CalibratedMonopole:
    view, mocks = results.read("models", cap), results.mock_values(cap, "null", "monopole")
    seen: dict[str, Any] = {name: view[f"view/{name}"] for name in _SEEN}
    (objects, randoms), bins = view["view/noise"], mocks.shape[1]
    return CalibratedMonopole(
        edges=view["view/edges"],
        power=results.read("spectra", cap, run)["monopole"],
        object_noise=objects,
        random_noise=randoms,
        global_share=view["view/global"],
        response=Response(np.eye(bins), np.zeros(bins)),
        mock_total=mocks.mean(axis=0) + _mock_noise(cap, results),
        covariance=np.cov(mocks.T),
        mocks=len(mocks),
        seen=SeenModel(**seen, linear=linear_power(PLANCK2018)),
        kmax=highest_fitted_k(results.config),
    )


def highest_fitted_k(config: Config) -> float:
    """No further than the mesh reaches, or than a simulated field follows the model."""
    settings = spectrum_settings(config)
    limits = [HIGHEST_FITTED_K, np.pi * np.min(np.array(settings.nmesh) / np.array(settings.boxsize))]
    return float(min(*limits, 2.5 / config.simulation.cell if config.simulation else np.inf))


def _corrected(cap: Cap, results: Results) -> CalibratedMonopole:
    """Both mocks of a pair have shuffled randoms, so the radial constraint is no part of the loss."""
    plain = _uncorrected(cap, "network", results)
    noise = _mock_noise(cap, results)
    loss = paired_loss(*(each + noise for each in results.paired_monopoles(cap, "contaminated-network")))
    response = replace(plain.response, matrix=np.diag(1 - loss.share))
    error = plain.mock_total * loss.error / (1 - loss.share)
    return replace(plain, response=response, covariance=plain.covariance + np.diag(error**2))


def _mock_noise(cap: Cap, results: Results) -> float:
    """The data's shot noise, but for the few randoms of simulated mocks. A network absorbs theirs too."""
    objects, randoms = results.read("models", cap)["view/noise"]
    simulation = results.config.simulation
    return objects + (objects / simulation.mock_randoms if simulation else randoms)


def store_posteriors(cap: Cap, job: Job) -> None:
    results, arrays = Results(job.workflow, job.available), {}
    monopoles = {run: _uncorrected(cap, run, results) for run in FITTED}
    for name, monopole in (monopoles | {CORRECTED: _corrected(cap, results)}).items():
        for p in P_VALUES:
            found = fnl_posterior([monopole.region()], p=float(p), points=(121, 41, 11))
            arrays[f"{name}/{p}"] = np.interp(_GRID, found.f_nl, found.density, left=0, right=0)
    job.write(arrays | {"f_nl": _GRID}, "The posterior density of f_NL, for each treatment and p.")


def posterior(results: Results, caps: Iterable[str], treatment: str, p: str) -> Posterior:
    """Independent caps multiply. The floor keeps two that disagree from leaving nothing."""
    density = np.prod([results.read("fnl", cap)[f"{treatment}/{p}"] + 1e-30 for cap in caps], axis=0)
    return Posterior(_GRID, density / np.trapezoid(density, _GRID))
