"""Figure 1: the quasars' mean density against redshift."""

import numpy as np
from matplotlib.figure import Figure

from evensky.replication.figures.common import BLUE, COLUMN, ORANGE, Plot, headroom
from evensky.replication.inputs import CAPS, HIGH_Z, MAIN
from evensky.replication.results import Results
from evensky.replication.runs import names

_REDSHIFTS = (0.3, 3.8)
_PEAK_COUNT = 1000


def draw(figure: Figure, results: Results) -> None:
    axes, tables = figure.subplots(), [results.read("redshifts", cap) for cap in CAPS]
    # A small survey's shells are merged, lest shot noise hide the shape.
    peak = np.max(tables[0]["nbar"] * tables[0]["volume"])
    merged = next((shells for shells in (1, 2, 5) if shells * peak > _PEAK_COUNT), 10)
    for cap, table, colour, line in zip(CAPS, tables, (BLUE, ORANGE), ("-", (0, (3, 1))), strict=True):
        nbar = np.average(table["nbar"].reshape(-1, merged), 1, table["volume"].reshape(-1, merged))
        edges = table["edges"][::merged]
        first = np.searchsorted(edges, _REDSHIFTS[0])
        axes.stairs(1e5 * nbar[first:], edges[first:], color=colour, ls=line, label=cap)
    axes.set(xlim=_REDSHIFTS, xlabel="Redshift $z$", ylabel=r"$\bar n$ [$10^{-5}\,h^3\mathrm{Mpc}^{-3}$]")
    headroom(axes, 0.12)
    for redshift in (*MAIN, HIGH_Z[1]):
        axes.axvline(redshift, color="0.3", ls=":", lw=0.8)
    for label, limits in (("Main", MAIN), ("High-$z$", HIGH_Z)):
        axes.text(sum(limits) / 2, 0.95, label, ha="center", va="top", transform=axes.get_xaxis_transform())
    axes.legend(loc="center", bbox_to_anchor=(0.78, 0.65))


PLOT = Plot(
    draw,
    (COLUMN, 3.0),
    names("redshifts"),
    "The comoving density of quasars in each cap. Dotted lines bound the main and high-z samples.",
    ("nbar",),
)
