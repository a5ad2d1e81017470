"""Figure 2: the density on the sky with the standard weights, and what the network's weights change."""

import numpy as np
from matplotlib.figure import Figure

from evensky.libraries import hp
from evensky.replication.figures.common import PAGE, RED, Plot
from evensky.replication.inputs import CAPS
from evensky.replication.results import Results
from evensky.replication.runs import names
from evensky.replication.stages.samples import load_quasars
from evensky.sky import SkyMap
from evensky.survey.plots import SkyView

_CENTRE = 120.0


def _surface_density(results: Results, treatment: str) -> SkyMap:
    """Per square degree. Each cap has its true mean, so that the two treatments differ only in pattern."""
    pixels, values = [], []
    for cap in CAPS:
        ratio, randoms = results.density_map(cap, treatment)
        mean = load_quasars(results, cap).weight.sum() / results.read("redshifts", cap)["area"]
        pixels.append(ratio.pixels)
        values.append(ratio.values * mean / np.average(ratio.values, weights=randoms))
    order = np.argsort(np.concatenate(pixels))
    return SkyMap(ratio.nside, np.concatenate(pixels)[order], np.concatenate(values)[order])


def draw(figure: Figure, results: Results) -> None:
    standard, network = (_surface_density(results, treatment) for treatment in ("standard", "network"))
    change = standard.values - network.resampled(standard.nside, standard.pixels)
    reach = np.nanpercentile(np.abs(change), 98)
    panels = (
        (standard.values, "viridis", tuple(np.percentile(standard.values, [5, 95])), "Standard"),
        (change, "PuOr_r", (-reach, reach), "Standard \N{MINUS SIGN} network"),
    )
    view = SkyView(standard.nside, standard.pixels, centre=_CENTRE, width=1500)
    figure.set_figheight(2 * (0.78 * PAGE * min(view.aspect, 0.6) + 0.55))
    longitude = np.linspace(0, 360, 721)
    plane = hp.Rotator(coord="GC")(longitude, np.zeros_like(longitude), lonlat=True)
    for axes, (values, colours, (low, high), label) in zip(figure.subplots(2), panels, strict=True):
        sky_map = SkyMap(standard.nside, standard.pixels, values)
        image = view.draw(axes, sky_map, cmap=colours, vmin=low, vmax=high)
        view.line(axes, *plane, color=RED)
        axes.set(xlabel="Right ascension", ylabel="Declination")
        bar = axes.inset_axes((1.02, 0, 0.018, 1))
        figure.colorbar(image, bar, extend="both", label=f"{label} [deg$^{{-2}}$]")


PLOT = Plot(
    draw,
    (PAGE, 5.0),
    (
        *names("diagnostics", CAPS, ("standard", "network", "high-z-standard", "high-z-network")),
        *names("samples"),
        *names("redshifts"),
    ),
    "Top: the surface density of both samples with the standard weights, in a Mollweide projection. Bottom: "
    "that less the density with the network's weights. Both are first scaled to the cap's mean. The curve "
    "is the Galactic plane.",
    ("imaging", "gaia", "randoms", "high_z_standard"),
)
