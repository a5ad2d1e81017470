"""The figures that judge photometric redshifts."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import matplotlib.style
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from evensky.arrays import Floats
from evensky.photoz.clustering import ClusteringRedshifts
from evensky.photoz.metrics import Validation
from evensky.photoz.mixture import OUTLIER
from evensky.survey.plots import AFTER, BEFORE, NEUTRAL, STYLE, plain, points, zero_line

_SCORES = {
    "bias": "bias: median(e)",
    "nmad": "NMAD of e",
    "outliers": f"share with |e| > {OUTLIER}",
    "within_68": "share within the 68% interval",
    "crps": "CRPS",
}


@contextmanager
def _figure(path: Path, title: str, size: tuple[float, float]) -> Iterator[Figure]:
    with matplotlib.style.context(STYLE):
        figure = Figure(figsize=size)
        figure.suptitle(plain(title))
        yield figure
        figure.savefig(path, dpi=120)


def _against_truth(axes: Axes, validation: Validation) -> None:
    ends = np.array([0, 1.02 * max(validation.redshift.max(), validation.estimate.max())])
    axes.hist2d(
        validation.redshift, validation.estimate, bins=90, range=[ends, ends], norm=LogNorm(0.5), cmap="Blues"
    )
    for sign in (-1, 1):
        axes.plot(ends, ends + sign * OUTLIER * (1 + ends), color=NEUTRAL, lw=0.7, ls="--")
    axes.set(xlabel="spectroscopic redshift", ylabel="Z_PHOT", xlim=ends, ylim=ends)
    axes.set_title(f"{validation.overall.count:,} objects; e = (Z_PHOT - z) / (1 + z)")


def _by_coverage(pit_axes: Axes, error_axes: Axes, distance_axes: Axes, validation: Validation) -> None:
    errors = np.abs(validation.estimate - validation.redshift) / (1 + validation.redshift)
    measured = validation.distance[validation.distance > 0]
    edges = np.geomspace(0.9 * measured.min(), 1.1 * measured.max(), 40) if len(measured) else [0.1, 1]
    for name, scores, rows, colour in (
        ("inside", validation.inside, validation.in_coverage, AFTER),
        ("outside", validation.outside, ~validation.in_coverage, BEFORE),
    ):
        if scores:
            bins = int(np.clip(scores.count // 40, 5, 20))
            pit_axes.stairs(
                *np.histogram(validation.pit[rows].clip(0, 1), bins, (0, 1), density=True), color=colour
            )
            label = f"{name}: NMAD {scores.nmad:.3f}, {scores.outliers:.1%} outliers, CRPS {scores.crps:.2f}"
            shares = np.linspace(0, 1, 200)
            error_axes.plot(np.quantile(errors[rows], shares), shares, color=colour, label=label)
            counts = np.histogram(validation.distance[rows], edges)[0]
            distance_axes.stairs(counts, edges, color=colour, label=f"{name}: {scores.count:,}")
    pit_axes.axhline(1, color=NEUTRAL, lw=0.7)
    pit_axes.set(
        xlabel="PIT: probability below the true redshift", ylabel="density", title="Flat if calibrated"
    )
    error_axes.set(xlabel="|e|", ylabel="share of objects below", xlim=(0, 0.5), title="Errors by coverage")
    distance_axes.set(
        xscale="log", xlabel="mean distance to the neighbours", ylabel="objects", title="Coverage"
    )
    distance_axes.tick_params(which="minor", labelbottom=False)
    error_axes.legend(loc="lower right", fontsize=7)
    distance_axes.legend()


def _by_redshift(axes: Axes, validation: Validation, score: str) -> None:
    for bins, colour, label in (
        (validation.by_estimate, AFTER, "in bins of Z_PHOT"),
        (validation.by_true_redshift, NEUTRAL, "in bins of true redshift"),
    ):
        edges = [bins[0].low, *(row.high for row in bins)]
        values = [getattr(row.scores, score) for row in bins]
        axes.stairs(values, edges, baseline=None, color=colour, label=label, lw=1.3)
    axes.axhline(0.68 if score == "within_68" else 0, color=NEUTRAL, lw=0.7, ls=":")
    axes.set(
        xlabel="redshift", ylabel=_SCORES[score], title=f"Overall: {getattr(validation.overall, score):.3g}"
    )


def draw_validation(
    path: Path, validation: Validation, title: str, importances: Mapping[str, float] | None
) -> None:
    """Estimates against the truth, every score by redshift and by coverage, and any feature importances."""
    with _figure(path, title, (11.5, 12 if importances else 9)) as figure:
        grid = figure.add_gridspec(4 if importances else 3, 3)
        panels = [figure.add_subplot(grid[place]) for place in range(9)]
        _against_truth(panels[0], validation)
        for axes, score in zip(panels[1:6], _SCORES, strict=True):
            _by_redshift(axes, validation, score)
        panels[2].legend()
        _by_coverage(panels[6], panels[7], panels[8], validation)
        if importances:
            axes = figure.add_subplot(grid[3, :])
            labels = [plain(name).replace(" - ", "\n- ") for name in importances]
            axes.bar(range(len(labels)), list(importances.values()), tick_label=labels, color=AFTER)
            axes.set(ylabel="share of XGBoost's gain", title="Importance of each colour")


def draw_clustering(
    path: Path, result: ClusteringRedshifts, expected: Mapping[str, Floats], title: str
) -> None:
    """The clustering n(z) over the `expected` ones."""
    with _figure(path, title, (6.5, 4)) as figure:
        axes = figure.add_subplot()
        for (label, density), colour in zip(expected.items(), (BEFORE, NEUTRAL), strict=False):
            axes.stairs(density, result.edges, color=colour, label=plain(label), lw=1.3)
        centres = (result.edges[1:] + result.edges[:-1]) / 2
        points(axes, centres, result.density, result.error, AFTER, ls="", label="clustering")
        zero_line(axes)
        axes.set(xlabel="redshift", ylabel="n(z)")
        axes.legend()
