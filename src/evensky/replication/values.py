"""Every number that the report or a check quotes, by a key such as "density NGC standard".

A key's first word names a function here, and the rest are its arguments. Asking for a value whose stages
are not available raises `NotBuiltError`.
"""

import re
from collections.abc import Callable
from typing import Any

import numpy as np

from evensky import __version__
from evensky.io.tables import open_table
from evensky.nulltests import Score, hartlap_factor
from evensky.replication.inputs import BOTH, CAPS, HIGH_Z, MAIN, TEMPLATES, within
from evensky.replication.inputs.sample import FKP_POWER
from evensky.replication.results import Results, Test, split_correlations
from evensky.replication.runs import RUNS, WEIGHTS, mock_fit_settings, run_settings, spectrum_settings
from evensky.replication.stages.diagnostics import SETTINGS
from evensky.replication.stages.samples import load_quasars
from evensky.replication.stages.spectra import MERGER_P
from evensky.sky import Objects

SIGNIFICANCE = 0.05
_SAMPLES = {"main": MAIN, "high-z": HIGH_Z, "both": BOTH}
_QUANTITIES: dict[str, tuple[Callable[..., Any], str]] = {}


def value(results: Results, key: str) -> Any:
    name, *arguments = key.split()
    return _QUANTITIES[name][0](results, *arguments)


def formatted(key: str, number: Any) -> str:
    """A value, ours or a published one, with the digits that suit its quantity."""
    form = _QUANTITIES[key.split()[0]][1]
    if number != number:  # NaN: nothing was published, or a smaller run has no such value.
        return ""
    if form == "chi2":
        form = ",.1f" if abs(number) < 1e4 else ",.0f"
    return re.sub(r"^-(?=\d)", "\N{MINUS SIGN}", format(number, form))


def text(results: Results, key: str) -> str:
    """A value as it is printed. A p-value that no mock reaches is given as a limit."""
    number, (name, *arguments) = value(results, key), key.split()
    if name in ("density-p", "cross-p") and number == 0:
        return f"< {formatted(key, 1 / value(results, f'mocks {arguments[0]} null'))}"
    return formatted(key, number)


def filled(results: Results, template: str) -> str:
    """Text with each {key} replaced by its value."""
    return re.sub(r"\{([^{}]+)\}", lambda match: text(results, match[1]), template)


def _statistic(values: Any, which: str) -> float:
    """ "mean", "sd", or a percentile such as "95%"."""
    if which.endswith("%"):
        return float(np.percentile(values, float(which[:-1])))
    return float({"mean": values.mean(), "sd": values.std()}[which])


def _quasars(results: Results, cap: str, sample: str) -> Objects:
    quasars = load_quasars(results, cap)
    return quasars.take(within(quasars, _SAMPLES[sample]))


def _effective_volume(results: Results, cap: str, sample: str) -> float:
    """The sum over shells of volume x [nP / (1 + nP)]^2, in (Gpc/h)^3."""
    table, (low, high) = results.read("redshifts", cap), _SAMPLES[sample]
    middle, signal = (table["edges"][1:] + table["edges"][:-1]) / 2, FKP_POWER * table["nbar"]
    return np.sum((table["volume"] * (signal / (1 + signal)) ** 2)[(middle > low) & (middle < high)]) / 1e9


def _weight_sum(results: Results, cap: str, sample: str, weights: str) -> float:
    quasars = _quasars(results, cap, sample)
    return np.sum(quasars.fkp_weight * (quasars.imaging_weight if weights == "standard" else 1))


def _data_norm(results: Results, cap: str, sample: str) -> float:
    quasars = _quasars(results, cap, sample)
    assert quasars.fkp is not None and quasars.nbar is not None
    return np.sum(quasars.fkp_weight * quasars.imaging_weight * quasars.fkp * quasars.nbar)


def _weight_correlation(results: Results, cap: str, run: str) -> float:
    rows = within(load_quasars(results, cap), RUNS[run].limits)
    ours, theirs = (
        results.read("fits", cap, run)["weight"],
        results.read("samples", cap)["columns/RELEASED_SYSTOT"],
    )
    return np.corrcoef(ours[rows], theirs[rows])[0, 1]


def _weights(results: Results, cap: str, run: str) -> tuple[Any, Any]:
    """A run's weights of the main quasars, and the released or true ones."""
    quasars = load_quasars(results, cap)
    ours = results.read("fits", cap, run)["weight"] if RUNS[run].templates else quasars.imaging_weight
    rows = within(quasars, MAIN)
    return ours[rows], results.read("samples", cap)["columns/RELEASED_SYSTOT"][rows]


def _relative_rms(values: Any) -> float:
    return float(np.std(values) / np.mean(values))


def _fnl(results: Results, cap: str, treatment: str, p: str) -> str:
    from evensky.replication.stages.fnl import posterior

    found = posterior(results, CAPS if cap == "joint" else [cap], treatment, p)
    median, low, high = (round(value) for value in (found.median, *found.interval()))
    return f"{median} ({low} to {high})".replace("-", "\N{MINUS SIGN}")


def _fnl_kmax(results: Results) -> float:
    from evensky.replication.stages.fnl import highest_fitted_k

    return highest_fitted_k(results.config)


def _clipped(results: Results, cap: str, run: str) -> int:
    weight = results.read("fits", cap, run)["weight"][within(load_quasars(results, cap), RUNS[run].limits)]
    return int(np.isin(weight, WEIGHTS.clip).sum())


def _ensemble_correlation(results: Results, cap: str, run: str, size: str) -> float:
    correlations = split_correlations(results.read("fits", cap, run)["members/0"])
    return correlations[int(size) - 1] if int(size) <= len(correlations) else np.nan


def _map_percentile(results: Results, panel: str, which: str) -> float:
    """Of G / R times the randoms' density, with neither map rescaled: the authors' form of Figure 2."""
    values = []
    for cap in ("NGC", "SGC"):
        standard, network = (results.density_map(cap, treatment)[0] for treatment in ("standard", "network"))
        subtracted = network.resampled(standard.nside, standard.pixels) if panel == "difference" else 0
        values.append(results.config.pixels.random_density * (standard.values - subtracted))
    joined = np.concatenate(values)
    return _statistic(joined[np.isfinite(joined)], which)


def _monopole_error(results: Results, cap: str, k_bin: str) -> float:
    """With the Hartlap factor of all the bins, as the authors released it."""
    mocks = results.mock_values(cap, "null", "monopole")
    factor = hartlap_factor(*mocks.shape) if len(mocks) > mocks.shape[1] + 2 else np.nan
    return np.sqrt(factor) * mocks[:, int(k_bin) - 1].std(ddof=1)


def _first_bin_offset(results: Results, cap: str, mocks: str) -> float:
    truth, treated = results.paired_monopoles(cap, mocks)
    return np.mean(treated - truth, axis=0)[0]


def _verdict(score: Score) -> str:
    return "passes" if score.p_value >= SIGNIFICANCE else "fails"


def _register_test(test: Test) -> None:
    rows: dict[str, tuple[Callable[..., Any], str]] = {
        "": (lambda r, cap, run: r.score(test, cap, run).chi2, "chi2"),
        "-p": (lambda r, cap, run: r.score(test, cap, run).p_value, ".3f"),
        "-verdict": (lambda r, cap, run: _verdict(r.score(test, cap, run)), "s"),
        "-mocks": (lambda r, cap, mocks, which: _statistic(r.mock_scores(test, cap, mocks), which), "chi2"),
        "-sounder": (lambda r, cap, run: r.sounder_score(test, cap, run).chi2, "chi2"),
        "-sounder-p": (lambda r, cap, run: r.sounder_score(test, cap, run).p_value, ".3f"),
        "-entries": (lambda r: len(r.vector(test, "NGC", "network")), "d"),
        "-sounder-entries": (lambda r: r.sounder_score(test, "NGC", "network").dof, "d"),
    }
    _QUANTITIES.update({test + suffix: row for suffix, row in rows.items()})


_register_test("density")
_register_test("cross")
_QUANTITIES.update(
    {
        # The settings
        "version": (lambda r: __version__, "s"),
        "config": (lambda r: r.config.name, "s"),
        "redshift": (lambda r, run, edge: RUNS[run].edges[int(edge)], "g"),
        "resolution": (lambda r, name: getattr(r.config.pixels, name), "d"),
        "training": (lambda r, run, name: getattr(run_settings(r.config, RUNS[run]), name), "g"),
        "layers": (lambda r: len(run_settings(r.config, RUNS["network"]).hidden), "d"),
        "units": (lambda r: run_settings(r.config, RUNS["network"]).hidden[0], "d"),
        "mock-members": (lambda r: mock_fit_settings(r.config).members, "d"),
        "mock-templates": (lambda r: ", ".join(r.config.mocks.templates), "s"),
        "mesh": (lambda r, name: getattr(spectrum_settings(r.config), name), "g"),
        "clip": (lambda r, end: WEIGHTS.clip[int(end)], "g"),
        "templates": (lambda r: len(TEMPLATES), "d"),
        "bins": (lambda r: SETTINGS.bins, "d"),
        "highest-multipole": (lambda r: SETTINGS.multipoles[-1] - 1, "d"),
        "significance": (lambda r: SIGNIFICANCE, "g"),
        "merger-p": (lambda r: MERGER_P, "g"),
        # The catalogues and the weights
        "quasars": (lambda r, cap, sample: len(_quasars(r, cap, sample)), ",d"),
        "randoms": (lambda r, cap: r.read("samples", cap)["random_count"], ",d"),
        "quasar-weight": (_weight_sum, ",.1f"),
        "random-weight": (lambda r, cap: r.read("samples", cap)["random_weight"], ",.0f"),
        "area": (lambda r, cap: r.read("redshifts", cap)["area"], ",.0f"),
        "volume": (_effective_volume, ".3f"),
        "pixels": (lambda r, cap, run: len(r.read("fits", cap, run)["pixels/0"]), ",d"),
        "targets": (lambda r, cap, card: open_table(r.path(f"templates/{cap}")).header[card], ",d"),
        "clipped": (_clipped, ",d"),
        "weight-correlation": (_weight_correlation, ".3f"),
        "ensemble-correlation": (_ensemble_correlation, ".2f"),
        "map": (_map_percentile, ".2f"),
        # The null tests
        "contrast": (lambda r, cap, name, run, i: r.trend(cap, run, name)[1][int(i) - 1], ".3f"),
        "trend": (
            lambda r, cap, name, run: r.trend_covariance(cap, name).chi2(r.trend(cap, run, name)[1]),
            "chi2",
        ),
        "jackknife": (lambda r, cap, run: r.read("diagnostics", cap, run)["jackknife"], "chi2"),
        "jackknife-mocks": (
            lambda r, cap, which: _statistic(r.mock_values(cap, "null", "jackknife"), which),
            "chi2",
        ),
        "mocks": (lambda r, cap, which: len(r.read("mocks", cap, which)["numbers"]), ",d"),
        "hartlap": (lambda r, cap: r.covariance("density", cap).hartlap, ".2f"),
        "scoring": (
            lambda r, cap: "its own covariance" if r.scored_against_own(cap) else "the null covariance",
            "s",
        ),
        # The spectra
        "spectrum": (lambda r, cap, name: r.read("spectra", cap, "standard")[name], ",.9g"),
        "box-centre": (
            lambda r, cap, axis: r.read("spectra", cap, "standard")["centre"]["xyz".index(axis)],
            ",.1f",
        ),
        "data-norm": (_data_norm, ".4f"),
        "k": (lambda r, i: r.read("spectra", "NGC", "standard")["k"][int(i) - 1], ".4f"),
        "monopole": (lambda r, cap, run, i: r.read("spectra", cap, run)["monopole"][int(i) - 1], ",.0f"),
        "monopole-error": (_monopole_error, ",.0f"),
        "model": (lambda r, cap, name: r.read("models", cap)[name], ".2f"),
        "offset": (_first_bin_offset, ",.0f"),
        "slope": (lambda r, mocks, i: r.bias_line("NGC", mocks, int(i) - 1).slope, ".2f"),
        "intercept": (lambda r, mocks, i: r.bias_line("NGC", mocks, int(i) - 1).intercept, ",.0f"),
        # Beyond the paper
        "weight-rms": (lambda r, cap, run: _relative_rms(_weights(r, cap, run)[0]), ".2%"),
        "weight-error": (lambda r, cap, run: _relative_rms(np.divide(*_weights(r, cap, run))), ".2%"),
        "fnl": (_fnl, "s"),
        "fnl-kmax": (_fnl_kmax, ".2g"),
        # The offline tier
        "poisson-mocks": (lambda r, test, which: _statistic(r.read("offline", "NGC")[test], which), "chi2"),
        "simulated-p": (lambda r, test, run: r.score(test, "NGC", run).p_value, ".3f"),
        "without-hartlap": (
            lambda r, which: _statistic(r.read("offline", "NGC")["without_hartlap"], which),
            "chi2",
        ),
        "inverted-p": (lambda r, test: r.read("offline", "NGC")[f"inverted/{test}"], ".3f"),
    }
)
