"""Figure 12: what each treatment does to the mocks' monopole."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter

from evensky.replication.figures import common
from evensky.replication.figures.common import POWER_UNIT, Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results
from evensky.replication.runs import names
from evensky.survey.plots import band, log_x, zero_line

_SETS = {"null": "-", "contaminated-standard": "--", "contaminated-network": "-", "null-network": "-."}
_LABELS = (
    f"$\\Delta P_0$\n{POWER_UNIT}",
    r"$\Delta P_0\,/\,|P_0^\mathrm{null}|$",
    f"$\\sigma$\n{POWER_UNIT}",
    r"$\sigma\,/\,|P_0|$",
)


def _column(panels: Sequence[Axes], results: Results, cap: str) -> None:
    k = results.mock_values(cap, "null", "k").mean(axis=0)
    truth = results.paired_monopoles(cap, "null-network")[0] / 1e4
    size, scatter = np.abs(truth.mean(axis=0)), truth.std(axis=0, ddof=1)
    for mocks, line in _SETS.items():
        treated = truth if mocks == "null" else results.paired_monopoles(cap, mocks)[1] / 1e4
        offset, deviation = (treated - truth).mean(axis=0), treated.std(axis=0, ddof=1)
        curves = (offset, offset / size, deviation, deviation / np.abs(treated.mean(axis=0)))
        for axes, curve in zip(panels, curves, strict=True):
            axes.plot(k, curve, ls=line, lw=0.8 if mocks == "null" else 1.2, **common.MOCKS[mocks])
    for axes, spread in ((panels[0], scatter), (panels[1], scatter / size)):
        band(axes, k, 0.0, spread, alpha=0.15, zorder=0)
        band(axes, k, 0.0, spread / np.sqrt(len(truth)), alpha=0.35, zorder=0)
        zero_line(axes)
    panels[0].set_title(cap)
    panels[3].set(yscale="log", xlabel=common.K)
    log_x(panels[3])


def draw(figure: Figure, results: Results) -> None:
    panels = figure.subplots(len(_LABELS), len(CAPS), sharex=True, sharey="row")
    for cap, column in zip(CAPS, panels.T, strict=True):
        _column(column, results, cap)
    # The mean power passes through zero, where the fraction has no bound.
    reach = 1.3 * max(np.abs(line.get_ydata()).max() for axes in panels[1] for line in axes.lines)
    if reach > 1:
        panels[1, 0].set_yscale("symlog", linthresh=1, linscale=1.2)
        panels[1, 0].set_yticks([sign * size for size in (0, 1, 3, 10, 100) for sign in (-1, 1)][1:])
        panels[1, 0].yaxis.set_major_formatter(ScalarFormatter())
    panels[1, 0].set_ylim(-reach, reach)
    for label, axes in zip(_LABELS, panels[:, 0], strict=True):
        axes.set_ylabel(label)
    figure.align_ylabels()
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside upper center", ncols=len(_SETS))


PLOT = Plot(
    draw,
    (common.PAGE, 5.5),
    names("mocks", CAPS, ("null", "treated")),
    "The monopoles of {mocks NGC treated} pairs of mocks. From the top: the mean change from the untreated "
    "null mocks; that change as a fraction, on a scale that is logarithmic beyond one; the standard "
    "deviation; and that as a fraction. Light and dark bands are the standard deviation of one null mock "
    "and of their mean.",
    ("imaging", "null_mocks", "contaminated_mocks"),
)
