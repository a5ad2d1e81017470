"""The figures of a run's report."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evensky.arrays import Floats
from evensky.nulltests import NullResult
from evensky.selection import History
from evensky.sky import SkyMap
from evensky.survey import plots
from evensky.survey.analysis import AFTER, BEFORE, DELIVERED, CleanedSample
from evensky.survey.assessment import SampleScores
from evensky.survey.fnl import FnlFit
from evensky.survey.results import Run

TEST_NAMES = {"density": "mean density", "cross": "cross-spectrum"}
SHOWN_BINS = 12

_WIDTH = 10.0
_STAGES: dict[str, tuple[str, dict[str, Any]]] = {
    BEFORE: (plots.BEFORE, {"label": "before", "markerfacecolor": "white"}),
    DELIVERED: (plots.DELIVERED, {"label": "as delivered", "marker": "s", "lw": 0.8, "markersize": 3}),
    AFTER: (plots.AFTER, {"label": "after"}),
}
_CORRECTED = "#6639ba"
_LOSSES = {
    "weights": (plots.AFTER, "by the weights"),
    "cleaning": (_CORRECTED, "by weights and deprojection"),
    "radial": (plots.NEUTRAL, "by the radial constraint"),
}
_OBJECTS_PER_SHOWN_PIXEL = 400


def _panels(
    count: int, height: float, *, columns: int = 4, sharey: bool = False
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    figure = Figure(figsize=(_WIDTH if columns > 1 else _WIDTH / 2, height * rows + 0.3))
    grid = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for axes in grid[count:]:
        axes.remove()
    return figure, grid[:count]


def _legend(figure: Figure, axes: Axes) -> None:
    figure.legend(*axes.get_legend_handles_labels(), loc="outside upper right", ncols=4)


def sky_maps(sample: CleanedSample) -> Figure:
    """The density contrast before and after, in pixels large enough to show it, and the weights."""
    footprint, exposure, weights = sample.sky.footprint, sample.sky.density.exposure, sample.weights
    view = plots.SkyView(footprint.nside, footprint.pixels, width=600)
    nside, per_pixel = footprint.nside, len(sample.index) / len(footprint.pixels)
    while per_pixel < _OBJECTS_PER_SHOWN_PIXEL and nside > 8:
        nside, per_pixel = nside // 2, 4 * per_pixel
    contrast = {}
    for stage in (BEFORE, AFTER):
        expected = exposure * sample.count[stage].sum() / exposure.sum()
        coarse = plots.coarser_ratio(footprint.nside, footprint.pixels, sample.count[stage], expected, nside)
        values = coarse.resampled(footprint.nside, footprint.pixels)
        contrast[stage] = SkyMap(footprint.nside, footprint.pixels, values - 1)
    limit = max(np.nanpercentile(np.abs(contrast[BEFORE].values), 98), 1e-3)
    spread = max(np.percentile(np.abs(weights.weight - 1), 99), 1e-3)
    figure, grid = _panels(4, min(4.1 * view.aspect, 3) + 0.6, columns=2)
    for axes, stage in zip(grid, (BEFORE, AFTER), strict=False):
        image = view.draw(axes, contrast[stage], cmap="RdBu_r", vmin=-limit, vmax=limit)
        axes.set_title(f"Density contrast {stage} weighting, at nside {nside}")
        figure.colorbar(image, shrink=0.75)
    weight = SkyMap(weights.nside, weights.pixels, weights.weight)
    figure.colorbar(view.draw(grid[2], weight, cmap="PuOr_r", vmin=1 - spread, vmax=1 + spread), shrink=0.75)
    grid[2].set_title("Imaging weight")
    grid[3].hist(sample.object_weights, bins=60, color=plots.AFTER, log=True)
    grid[3].set(xlabel="imaging weight", ylabel="objects")
    return figure


def trends(scores: SampleScores, test: str, names: tuple[str, ...], fitted: tuple[str, ...]) -> Figure:
    """One of the two tests, with a panel for each template."""
    figure, grid = _panels(len(names), 2.2, sharey=True)
    for index, (axes, name) in enumerate(zip(grid, names, strict=True)):
        plots.zero_line(axes)
        for stage, (colour, style) in _STAGES.items():
            if stage in scores.results:
                plots.points(axes, *_entries(scores.results[stage][test], index), colour, **style)
        axes.set_title(plots.plain(name) + ("" if name in fitted else " (not fitted)"))
        if test == "cross":
            plots.log_x(axes)
            axes.set_xlabel(r"multipole $\ell$")
    for axes in grid[::4]:
        axes.set_ylabel("density contrast" if test == "density" else "cross-power")
    _legend(figure, grid[0])
    return figure


def _entries(result: NullResult, template: int) -> tuple[Floats, Floats, Floats]:
    own = result.template == template
    return result.centres[own], result.values[own], result.errors[own]


def mock_scores(scores: SampleScores) -> Figure:
    """The data's chi-squared among the mocks', for each test before and after."""
    figure, grid = _panels(4, 1.8)
    cases = [(test, stage) for test in TEST_NAMES for stage in (BEFORE, AFTER)]
    for axes, (test, stage) in zip(grid, cases, strict=True):
        result = scores.results[stage][test]
        assert result.mock_scores is not None
        plots.score_histogram(axes, result.mock_scores, result.total.chi2, _STAGES[stage][0])
        axes.set_title(f"{TEST_NAMES[test]}, {stage}")
    return figure


def losses(history: History) -> Figure:
    """How the networks trained."""
    figure, (axes,) = _panels(1, 2.4)
    plots.loss_curves(axes, history.training_loss, history.validation_loss)
    _legend(figure, axes)
    return figure


def spectra(run: Run) -> Figure:
    """k P(k) for each multipole, over the band of the cleaned mocks."""
    after, scatter = run.analysis.spectra[AFTER], run.assessment.power.get(AFTER)
    k, ells = after.k, after.ells
    figure, grid = _panels(len(ells), 3.0, columns=3)
    for index, (axes, ell) in enumerate(zip(grid, ells, strict=True)):
        plots.zero_line(axes)
        if scatter:
            own = slice(index * len(k), (index + 1) * len(k))
            plots.band(axes, k, k * scatter.mean[own], k * scatter.errors[own], label="cleaned mocks")
        for stage, spectrum in run.analysis.spectra.items():
            colour, style = _STAGES[stage]
            plots.points(
                axes, k, k * spectrum.poles[ell], None, colour, **style | {"lw": 0.8, "markersize": 3}
            )
        plots.log_x(axes)
        axes.set(xlabel="$k$ ($h$/Mpc)", ylabel=f"$k\\,P_{ell}$ (Mpc/$h$)$^2$")
    _legend(figure, grid[0])
    return figure


def large_scales(run: Run) -> Figure:
    """The first bins of the lowest multipole, and with mocks its correction and what cleaning removes."""
    scatter, calibration, after = (
        run.assessment.power.get(AFTER),
        run.calibration,
        run.analysis.spectra[AFTER],
    )
    k, ell = after.k[:SHOWN_BINS], after.ells[0]
    figure, grid = _panels(2 if calibration else 1, 2.7)
    if scatter:
        plots.band(grid[0], k, scatter.mean[: len(k)], scatter.errors[: len(k)], label="cleaned mocks")
    for stage, spectrum in run.analysis.spectra.items():
        colour, style = _STAGES[stage]
        plots.points(grid[0], k, spectrum.poles[ell][: len(k)], None, colour, **style)
    if calibration:
        monopole = calibration.monopole
        values = np.array([monopole.corrected, np.sqrt(monopole.corrected_covariance.diagonal())])[
            :, : len(k)
        ]
        plots.points(grid[0], 1.03 * k, values[0], values[1], _CORRECTED, label="corrected", marker="D", lw=0)
        for name, (colour, label) in _LOSSES.items():
            error = calibration.losses.get(f"{name}_error")
            errors = None if error is None else 100 * error[: len(k)]
            plots.points(grid[1], k, 100 * calibration.losses[name][: len(k)], errors, colour, label=label)
        grid[1].set(ylabel="per cent of $P_0 + N$", title="The power that is removed")
    grid[0].set(ylabel=f"$P_{ell}$ (Mpc/$h$)$^3$", title="The largest scales")
    for axes in grid:
        plots.zero_line(axes)
        plots.log_x(axes)
        axes.set_xlabel("$k$ ($h$/Mpc)")
        axes.legend()
    return figure


def fnl_fits(fits: tuple[FnlFit, ...], k: Floats) -> Figure:
    """The bins at `k` that were fitted, with the best models, and the posteriors."""
    figure, (left, right) = _panels(2, 2.7)
    for fit, colour in zip(fits, (plots.AFTER, plots.BEFORE), strict=True):
        ((region, best),) = zip(fit.regions.values(), fit.best.values(), strict=True)
        left.plot(k, best.model, color=colour, label=f"best fit, $p$ = {fit.p:g}")
        right.plot(fit.joint.f_nl, fit.joint.density, color=colour, label=f"$p$ = {fit.p:g}")
        low, high = fit.joint.interval()
        inside = (fit.joint.f_nl > low) & (fit.joint.f_nl < high)
        right.fill_between(fit.joint.f_nl, fit.joint.density, where=inside, color=colour, alpha=0.2, lw=0)
    errors = np.sqrt(region.covariance.diagonal())
    plots.points(left, k, region.power, errors, "black", label="deprojected", lw=0)
    left.set(xlabel="$k$ ($h$/Mpc)", ylabel="$P_0$ (Mpc/$h$)$^3$")
    right.set(xlabel=r"$f_\mathrm{NL}$", ylabel="posterior density", ylim=(0, None))
    right.set_xlim(
        min(fit.joint.quantile(0.002) for fit in fits), max(fit.joint.quantile(0.998) for fit in fits)
    )
    plots.log_x(left)
    left.legend()
    right.legend()
    return figure
