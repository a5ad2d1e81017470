"""Figure 8: the trends with the five fitted templates, before and after each treatment."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evensky.replication.figures import common
from evensky.replication.figures.common import Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results
from evensky.replication.runs import COMPARED, TEMPLATE_SETS, names
from evensky.replication.values import text
from evensky.survey.plots import zero_line


def _panel(axes: Axes, results: Results, cap: str, template: str) -> None:
    errors = np.sqrt(np.diag(results.trend_covariance(cap, template).sample))
    for place, run in enumerate(COMPARED):
        style, (centres, contrast) = common.TREATMENTS[run], results.trend(cap, run, template)
        shift = (0, -0.012, 0.012)[place] * np.ptp(centres)
        line = "-" if run == "before" else "none"
        axes.errorbar(centres + shift, contrast, errors, ls=line, elinewidth=0.7, ms=3, **style)
        where: dict[str, Any] = {"transform": axes.transAxes, "ha": "center", "va": "top"}
        chi2 = text(results, f"trend {cap} {template} {run}")
        axes.text(0.2 + 0.32 * place, 0.96, chi2, color=style["color"], size=8, **where)
    zero_line(axes)
    # A label at the very edge would run into the next panel's.
    low, high = centres[0] + 0.02 * np.ptp(centres), centres[-1] - 0.02 * np.ptp(centres)
    ticks = MaxNLocator(4, steps=[1, 2, 4, 5, 10]).tick_values(low, high)
    axes.set_xticks([tick for tick in ticks if low <= tick <= high])


def draw(figure: Figure, results: Results) -> None:
    templates = TEMPLATE_SETS["known+Gaia"]
    panels = figure.subplots(len(CAPS), len(templates), sharey="row", gridspec_kw={"wspace": 0})
    for cap, row in zip(CAPS, panels, strict=True):
        for template, axes in zip(templates, row, strict=True):
            _panel(axes, results, cap, template)
        row[0].set_ylabel(f"{cap}\n{common.CONTRAST}")
        common.headroom(row[0], 0.12)
    for template, axes in zip(templates, panels[-1], strict=True):
        axes.set_xlabel(common.TEMPLATE_LABELS[template], size=8.5)
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(COMPARED))


PLOT = Plot(
    draw,
    (common.PAGE, 4.4),
    (*names("diagnostics", CAPS, COMPARED), *names("mocks", CAPS, ["null"])),
    "The density contrast of the main sample against each fitted template, in the NGC (top) and the SGC "
    "(bottom). Errors are the null mocks' standard deviations. The numbers in each panel are χ² over its "
    "{bins} bins, in the order and colours of the legend.",
    ("imaging", "gaia", "randoms", "null_mocks"),
)
