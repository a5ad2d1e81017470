"""Figure 3: how the ensemble converges."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from evensky.replication.figures.common import BLACK, COLUMN, RED, Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results, split_correlations
from evensky.replication.runs import ADOPTED, names

_SAMPLES = (("main", "o", "-"), ("high-$z$", "x", "--"))


def draw(figure: Figure, results: Results) -> None:
    axes = figure.subplots()
    for cap, colour in zip(CAPS, (BLACK, RED), strict=True):
        for run, (sample, marker, line) in zip(ADOPTED, _SAMPLES, strict=True):
            correlation = split_correlations(results.read("fits", cap, run)["members/0"])
            sizes = np.arange(1, len(correlation) + 1)
            axes.plot(sizes, correlation, color=colour, marker=marker, ls=line, label=f"{cap}, {sample}")
    axes.set(xlabel="Networks in each average", ylabel="Pearson correlation")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.legend(loc="lower right", handlelength=3)


PLOT = Plot(
    draw,
    (COLUMN, 3.0),
    names("fits", CAPS, ADOPTED),
    "The correlation over pixels between the selection functions from two separate groups of networks, "
    "against the size of the groups.",
    ("imaging", "gaia", "randoms"),
)
