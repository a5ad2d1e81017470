"""Figures 9 and 10: a test's total chi-squared in five sets of mocks, and in the data."""

from functools import partial
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evensky.replication.figures import common
from evensky.replication.figures.common import Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results, Test
from evensky.replication.runs import COMPARED, MOCK_SETS, names
from evensky.replication.values import text
from evensky.survey.plots import log_x

_DASHES = {"before": "-", "standard": "--", "network": "-."}


def histograms(test: Test, caption: str) -> Plot:
    return Plot(
        partial(_draw, test),
        (common.PAGE, 3.4),
        (*names("diagnostics", CAPS, COMPARED), *names("mocks", CAPS, ("null", "treated"))),
        caption,
        ("imaging", "run", "gaia", "randoms", "null_mocks", "contaminated_mocks"),
    )


def _draw(test: Test, figure: Figure, results: Results) -> None:
    panels = figure.subplots(1, 2, sharey=True)
    highest = max(_panel(axes, test, cap, results) for cap, axes in zip(CAPS, panels, strict=True))
    panels[0].set(ylabel="Share of mocks", ylim=(0, 1.6 * highest))
    steps = panels[0].patches
    figure.legend(
        handles=list(steps), loc="outside upper center", ncols=len(steps), columnspacing=1.2, handlelength=1.5
    )


def _panel(axes: Axes, test: Test, cap: str, results: Results) -> float:
    """Draw one cap, and return the height of its highest bin."""
    scores = {mocks: np.log(results.mock_scores(test, cap, mocks)) for mocks in MOCK_SETS}
    data = {run: results.score(test, cap, run).chi2 for run in COMPARED}
    # Scott's rule, for a set of middling size.
    width = 3.5 * scores["null"].std() / np.sqrt(len(scores["null"]) * len(scores["contaminated"])) ** (1 / 3)
    everything = np.concatenate([*scores.values(), np.log(list(data.values()))])
    edges = np.arange(everything.min() - width / 2, everything.max() + width, width)
    shares = {mocks: np.histogram(values, edges)[0] / len(values) for mocks, values in scores.items()}
    for mocks, share in shares.items():
        look: dict[str, Any] = {"fill": True, "alpha": 0.3, "lw": 0} if mocks == "null" else {"lw": 1.1}
        axes.stairs(share, np.exp(edges), **common.MOCKS[mocks], **look)
    for run, chi2 in data.items():
        style = common.TREATMENTS[run]
        value, p_value = (text(results, f"{name} {cap} {run}") for name in (test, f"{test}-p"))
        label = rf"{style['label']}: $\chi^2$ = {value}, $p$ {'' if '<' in p_value else '= '}{p_value}"
        axes.axvline(chi2, ymax=0.69, color=style["color"], ls=_DASHES[run], label=label)
    axes.legend(handles=list(axes.lines), loc="upper right", labelspacing=0.25)
    common.corner(axes, cap)
    if np.ptp(edges) < np.log(200):
        log_x(axes)
    else:
        axes.set_xscale("log")
    axes.set_xlabel(rf"Total $\chi^2$ of the {'mean density' if test == 'density' else 'cross-spectra'}")
    return max(share.max() for share in shares.values())
