"""Figure 1: the quasars' mean density against redshift."""

from matplotlib.figure import Figure

from evensky.replication.figures.common import BLUE, COLUMN, ORANGE, Plot, headroom
from evensky.replication.inputs import CAPS, HIGH_Z, MAIN
from evensky.replication.results import Results
from evensky.replication.runs import names


def draw(figure: Figure, results: Results) -> None:
    axes = figure.subplots()
    for cap, colour, line in zip(CAPS, (BLUE, ORANGE), ("-", (0, (3, 1))), strict=True):
        table = results.read("redshifts", cap)
        axes.stairs(1e5 * table["nbar"], table["edges"], color=colour, ls=line, lw=0.9, label=cap)
    axes.set(xlim=(0.3, 3.8), xlabel="Redshift $z$", ylabel=r"$\bar n$ [$10^{-5}\,h^3\mathrm{Mpc}^{-3}$]")
    shown = table["edges"][:-1] >= 0.3
    axes.set_ylim(0, max(1e5 * results.read("redshifts", cap)["nbar"][shown].max() for cap in CAPS))
    headroom(axes, 0.2)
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
