"""Figure 13: the change that cleaning makes to a mock's power, against its true power."""

import numpy as np
from matplotlib.figure import Figure

from evensky.replication.figures.common import (
    BLUE,
    GREEN,
    PAGE,
    POWER_UNIT,
    PURPLE,
    RED,
    Plot,
    corner,
    headroom,
)
from evensky.replication.results import Results
from evensky.replication.runs import names
from evensky.survey.plots import zero_line

_CAP = "NGC"
_PANELS = {"contaminated-network": "Network", "contaminated-standard": "Standard"}


def draw(figure: Figure, results: Results) -> None:
    panels, k = figure.subplots(1, 2, sharex=True, sharey=True), results.mock_values(_CAP, "null", "k")[0]
    for axes, (mocks, title) in zip(panels, _PANELS.items(), strict=True):
        truth, treated = (values / 1e4 for values in results.paired_monopoles(_CAP, mocks))
        dots = {
            "s": np.clip(250 / len(truth) ** 0.7, 2, 9),
            "alpha": 0.5,
            "lw": 0,
            "rasterized": len(truth) > 200,
        }
        for k_bin, colour in enumerate((BLUE, RED, GREEN, PURPLE)):
            x, line = truth[:, k_bin], results.bias_line(_CAP, mocks, k_bin)
            axes.scatter(x, treated[:, k_bin] - x, color=colour, **dots)
            ends = np.array([x.min(), x.max()])
            label = rf"$k = {k[k_bin]:.4f}\,h\,\mathrm{{Mpc}}^{{-1}}$"
            axes.plot(ends, line.slope * ends + line.intercept / 1e4, color=colour, lw=1.3, label=label)
            if k_bin == 0:
                axes.plot(line.x / 1e4, line.y / 1e4, "s", color=colour, mfc="white", ms=5, zorder=4)
        zero_line(axes)
        corner(axes, title, 0.96)
        axes.set_xlabel(rf"$P_0^\mathrm{{null}}$ {POWER_UNIT}")
    headroom(panels[0], 0.08)
    panels[0].set_ylabel(rf"$P_0^\mathrm{{cleaned}} - P_0^\mathrm{{null}}$ {POWER_UNIT}")
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=4, columnspacing=1.2
    )


PLOT = Plot(
    draw,
    (PAGE, 2.9),
    names("mocks", [_CAP], ("null", "treated")),
    "Each cleaned NGC mock's monopole less its null twin's, against the twin's, in the lowest bins of k. "
    "Lines are fitted to the medians in quintiles, which squares show for the first bin. Noise that the "
    "twins do not share also gives a negative slope, so the standard weights (right) serve as a control.",
    ("imaging", "null_mocks", "contaminated_mocks"),
)
