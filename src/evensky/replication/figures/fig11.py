"""Figure 11: the monopole beside models with primordial non-Gaussianity."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evensky.arrays import Floats
from evensky.replication.figures import common
from evensky.replication.figures.common import NATIVE_BELOW, Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results
from evensky.replication.runs import names
from evensky.survey.plots import band

_RUNS = ("standard", "network")
_LOWEST_K = 0.001
_LOGARITHMIC_SHARE = 0.4


def _split_scale(axes: Axes, lowest: float, highest: float) -> None:
    """A k axis that is logarithmic up to `NATIVE_BELOW` and linear beyond."""
    per_e_fold = _LOGARITHMIC_SHARE / np.log(NATIVE_BELOW / lowest)
    slope = (1 - _LOGARITHMIC_SHARE) / (highest - NATIVE_BELOW)

    def forward(k: Floats) -> Floats:
        return np.where(
            k < NATIVE_BELOW,
            per_e_fold * np.log(np.maximum(k, 1e-9) / NATIVE_BELOW),
            slope * (k - NATIVE_BELOW),
        )

    def inverse(x: Floats) -> Floats:
        return np.where(x < 0, NATIVE_BELOW * np.exp(np.minimum(x, 0) / per_e_fold), NATIVE_BELOW + x / slope)

    axes.set_xscale("function", functions=(forward, inverse))
    linear = [
        k
        for k in MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(0, highest)
        if 1.4 * NATIVE_BELOW < k <= highest
    ]
    ticks = [0.001, 0.005, NATIVE_BELOW, *linear]
    axes.set_xticks(ticks, [f"{k:g}" for k in ticks])
    axes.set_xticks([*np.arange(2, 10) / 1000, 0.01], [], minor=True)
    axes.set_xlim(lowest, highest)
    axes.axvline(NATIVE_BELOW, color="0.6", lw=0.5, zorder=0)


def _panel(axes: Axes, results: Results, cap: str) -> None:
    spectrum, models = results.read("spectra", cap, "network"), results.read("models", cap)
    highest = spectrum["edges"][-1, 1]
    edges = np.arange(NATIVE_BELOW, highest + 0.01, 0.01 if highest > 0.1 else 0.004)
    merge = common.merging(spectrum["k"], spectrum["modes"], edges)
    k = spectrum["k"] @ merge
    mocks = k * (results.mock_values(cap, "null", "monopole") @ merge)
    band(axes, k, mocks.mean(axis=0), mocks.std(axis=0, ddof=1), label="Null mocks", zorder=0)
    for run in _RUNS:
        monopole = results.read("spectra", cap, run)["monopole"] @ merge
        axes.plot(k, k * monopole, ls="none", zorder=3, **common.TREATMENTS[run])
    if not results.config.simulated:
        their_k, theirs = models["released"]
        their_k, theirs = models["released"] @ common.merging(their_k, their_k**2, edges)
        axes.plot(their_k, their_k * theirs, "+", color=common.GREEN, zorder=4, label="Published")
    for f_nl, monopole, line in zip(models["f_nl"], models["monopoles"], (":", "-", "--"), strict=True):
        label = rf"$f_\mathrm{{NL}} = {f_nl:g}$"
        axes.plot(models["k"], models["k"] * monopole, color="black", ls=line, lw=0.8, label=label)
    _split_scale(axes, min(_LOWEST_K, 0.8 * k[0]), highest)
    common.corner(axes, cap)
    axes.set_xlabel(common.K)


def draw(figure: Figure, results: Results) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    for cap, axes in zip(CAPS, panels, strict=True):
        _panel(axes, results, cap)
    panels[0].set_ylabel(r"$k\,P_0$ [$h^{-2}\mathrm{Mpc}^2$]")
    common.headroom(panels[0], 0.05)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=7, columnspacing=1.2
    )


PLOT = Plot(
    draw,
    (common.PAGE, 3.2),
    (*names("spectra", CAPS, _RUNS), *names("models"), *names("mocks", CAPS, ["null"])),
    "The monopole of the main sample. The band is the null mocks' mean and standard deviation. Curves are "
    "models seen through the survey's window, with p = {merger-p} and the other parameters fitted to the "
    "network's points at f_NL = 0. The axis is logarithmic to the left of the thin line and linear to its "
    "right.",
    ("imaging", "gaia", "randoms", "null_mocks"),
)
