"""Panels for reports and papers. Each draws on the axes that it is given, and none uses pyplot."""

from typing import Any

import numpy as np
from healpy.projector import MollweideProj
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from evensky.arrays import Floats, Ints
from evensky.libraries import hp
from evensky.sky import SkyMap, pixel_centres
from evensky.sky.pixels import distinct, parents

BEFORE, AFTER, DELIVERED, NEUTRAL = "#d1660f", "#1565a8", "#6a8f3c", "#8b949e"
STYLE: dict[str, Any] = {
    "font.size": 9,
    "axes.titlesize": 9.5,
    "axes.edgecolor": "#57606a",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.limits": (-3, 5),
    "axes.formatter.use_mathtext": True,
    "xtick.color": "#424a53",
    "ytick.color": "#424a53",
    "legend.frameon": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "figure.constrained_layout.use": True,
}
"""For `matplotlib.rc_context`."""


def plain(text: str) -> str:
    """A user's text as a label in which dollar signs start no formula."""
    return text.replace("$", r"\$")


def coarser_ratio(nside: int, pixels: Ints, above: Floats, below: Floats, coarse: int) -> SkyMap:
    """sum(above) / sum(below) in the pixels of a lower resolution."""
    parent = parents(nside, pixels, coarse)
    cells = distinct(parent[below > 0])
    rows = np.searchsorted(cells, parent[below > 0])
    return SkyMap(coarse, cells, np.bincount(rows, above[below > 0]) / np.bincount(rows, below[below > 0]))


class SkyView:
    """A Mollweide projection centred on a footprint and cropped to it, with east to the left."""

    def __init__(self, nside: int, pixels: Ints, *, centre: float | None = None, width: int = 700) -> None:
        ra, dec = pixel_centres(nside, pixels[:: len(pixels) // 50_000 + 1])
        self.centre = _opposite_widest_gap(ra) if centre is None else centre
        self._projection = MollweideProj(rot=(self.centre, 0.0))
        x, y = self._projection.ang2xy(ra, dec, lonlat=True)
        margin = 0.04 * max(np.ptp(x), np.ptp(y)) + hp.nside2resol(nside)
        self.extent = (x.min() - margin, x.max() + margin, y.min() - margin, y.max() + margin)
        self.aspect = (np.ptp(y) + 2 * margin) / (np.ptp(x) + 2 * margin)
        scale = width / max(self.aspect, 1)
        across, up = np.meshgrid(
            np.linspace(*self.extent[:2], max(int(scale), 2)),
            np.linspace(*self.extent[2:], max(int(scale * self.aspect), 2)),
        )
        self._on_sky = across**2 / 4 + up**2 < 1
        self._ra, self._dec = self._projection.xy2ang(across[self._on_sky], up[self._on_sky], lonlat=True)
        self._spans = np.ptp((ra - self.centre + 180) % 360), np.ptp(dec)
        self._lowest, self._highest = dec.min(), dec.max()

    def draw(self, axes: Axes, sky_map: SkyMap, **style: Any) -> AxesImage:
        """Draw a map over labelled lines of RA and Dec. `style` goes to `imshow`."""
        image = np.full(self._on_sky.shape, np.nan)
        image[self._on_sky] = sky_map.at(self._ra, self._dec)
        drawn = axes.imshow(image, extent=self.extent, origin="lower", interpolation="nearest", **style)
        self._graticule(axes)
        axes.set(xlim=self.extent[:2], ylim=self.extent[2:])
        axes.tick_params(length=0, labelsize=7.5)
        axes.spines[:].set_visible(False)
        return drawn

    def line(self, axes: Axes, ra: Floats, dec: Floats, **style: Any) -> None:
        """Draw a curve on the sky, broken where it crosses the edge of the projection."""
        x, y = self._projection.ang2xy(ra, dec, lonlat=True)
        crossing = np.flatnonzero(np.abs(np.diff((ra - self.centre + 180) % 360)) > 180) + 1
        axes.plot(np.insert(x, crossing, np.nan), np.insert(y, crossing, np.nan), **style)

    def _graticule(self, axes: Axes) -> None:
        steps = [next(s for s in (1, 2, 5, 10, 15, 30, 60) if span / s <= 6) for span in self._spans]
        meridians, parallels = np.arange(0.0, 360, steps[0]), np.arange(-90.0, 90, steps[1])[1:]
        offsets = (meridians - self.centre + 180) % 360 - 180
        meridians = meridians[np.abs(offsets) <= self._spans[0] / 2 + steps[0]]
        parallels = parallels[(parallels > self._lowest - steps[1]) & (parallels < self._highest + steps[1])]
        sweep, style = np.linspace(-0.9999, 0.9999, 181), {"color": "#c8ced5", "lw": 0.5, "zorder": -1}
        for ra in meridians:
            self.line(axes, np.full_like(sweep, ra), 90 * sweep, **style)
        for dec in parallels:
            self.line(axes, self.centre + 180 * sweep, np.full_like(sweep, dec), **style)
        foot = np.full_like(meridians, max(self._lowest - 0.04 * self._spans[0], -45))
        x = self._projection.ang2xy(meridians, foot, lonlat=True)[0]
        y = self._projection.ang2xy(np.full_like(parallels, self.centre), parallels, lonlat=True)[1]
        axes.set_xticks(np.atleast_1d(x), [f"{ra:.0f}°" for ra in meridians])
        axes.set_yticks(np.atleast_1d(y), [f"{dec:.0f}°".replace("-", "\N{MINUS SIGN}") for dec in parallels])


def _opposite_widest_gap(ra: Floats) -> float:
    ordered = np.sort(ra)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    return float(ordered[gaps.argmax()] + gaps.max() / 2 + 180) % 360


def points(axes: Axes, x: Floats, y: Floats, errors: Floats | None, colour: str, **style: Any) -> None:
    """Joined points with error bars."""
    look: dict[str, Any] = {"color": colour, "marker": "o", "elinewidth": 0.8}
    axes.errorbar(x, y, errors, **look | style)


def band(axes: Axes, x: Floats, mean: Floats | float, scatter: Floats, **style: Any) -> None:
    """A grey band of one standard deviation about a mean."""
    look: dict[str, Any] = {"color": NEUTRAL, "alpha": 0.25, "lw": 0}
    axes.fill_between(x, mean - scatter, mean + scatter, **look | style)


def zero_line(axes: Axes) -> None:
    axes.axhline(0, color=NEUTRAL, lw=0.7, zorder=0)


def log_x(axes: Axes) -> None:
    """A logarithmic x axis with plain numbers. Call it after plotting, which sets how many fit."""
    axes.set_xscale("log")
    wide = axes.dataLim.xmax > 30 * axes.dataLim.xmin
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if wide else (1, 2, 5)))
    axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def loss_curves(axes: Axes, training: Floats, validation: Floats) -> None:
    """The median and the middle 80% of losses (fold, member, epoch), less each fold's lowest median."""
    epochs = np.arange(1, training.shape[-1] + 1)
    highest = 0.0
    for losses, colour, label in ((training, NEUTRAL, "training"), (validation, AFTER, "validation")):
        reference = np.median(losses, axis=1, keepdims=True).min(axis=2, keepdims=True)
        low, middle, high = np.percentile((losses - reference).reshape(-1, len(epochs)), [10, 50, 90], axis=0)
        axes.fill_between(epochs, low, high, color=colour, alpha=0.2, lw=0)
        axes.plot(epochs, middle, color=colour, label=label)
        highest = max(highest, high[len(epochs) // 10 :].max())
    if highest > 0:
        axes.set_ylim(-0.5 * highest, 2 * highest)
    axes.set(xlabel="epoch", ylabel="loss per pixel above its lowest")


def score_histogram(axes: Axes, mock_scores: Floats, score: float, colour: str) -> None:
    """The mocks' chi-squared, and the data's as a line, or as an arrow if it is far beyond them."""
    axes.hist(
        mock_scores, bins=int(np.clip(np.sqrt(len(mock_scores)) * 1.5, 8, 40)), color=NEUTRAL, alpha=0.5
    )
    if score <= 2 * mock_scores.max():
        axes.axvline(score, color=colour, lw=2)
    else:
        axes.set_xlim(right=1.3 * mock_scores.max())
        text = f"data: {score:,.0f} \N{RIGHTWARDS ARROW}"
        axes.text(1, 0.8, text, color=colour, ha="right", weight="bold", transform=axes.transAxes)
    axes.set(xlabel=r"$\chi^2$", ylabel="mocks")
