"""What the figures share: their description, style, labels and files."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from evensky.arrays import Floats
from evensky.io.atomic import atomic_file
from evensky.replication.results import Results

PAGE, COLUMN = 7.0, 4.4
"""Widths in inches."""
SIMULATED = "Simulated survey, not eBOSS DR16"

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
BLACK, ORANGE, BLUE, GREEN, RED, PURPLE, SKY = [
    "#000000",
    "#e69f00",
    "#0072b2",
    "#009e73",
    "#d55e00",
    "#cc79a7",
    "#56b4e9",
]
TREATMENTS: dict[str, dict[str, Any]] = {
    "before": {"color": BLACK, "marker": ".", "label": "Before"},
    "standard": {"color": RED, "marker": "o", "mfc": "white", "label": "Standard"},
    "network": {"color": BLUE, "marker": "s", "label": "Network"},
}
MOCKS: dict[str, dict[str, Any]] = {
    "null": {"color": "0.35", "label": "Null"},
    "null-network": {"color": GREEN, "label": "Null, network"},
    "contaminated": {"color": PURPLE, "label": "Contaminated"},
    "contaminated-standard": {"color": ORANGE, "label": "Contaminated, standard"},
    "contaminated-network": {"color": SKY, "label": "Contaminated, network"},
}
TEMPLATE_LABELS = {
    "gaia_stars": r"Gaia stars [deg$^{-2}$]",
    "ebv": r"$E(B-V)$ [mag]",
    "sky_i": r"Sky, $i$ [nmgy arcsec$^{-2}$]",
    "depth_g": r"Depth, $g$ [mag]",
    "psf_i": r"Seeing, $i$ [arcsec]",
}
CONTRAST = r"Density contrast $\delta$"
K = r"$k$ [$h\,\mathrm{Mpc}^{-1}$]"
POWER_UNIT = r"[$10^4\,h^{-3}\mathrm{Mpc}^3$]"
NATIVE_BELOW = 0.02
"""Bins of k are merged only above this."""

_STYLE: dict[Any, Any] = {
    "font.family": "STIXGeneral",
    "mathtext.fontset": "stix",
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.linewidth": 0.6,
    "axes.formatter.use_mathtext": True,
    "axes.formatter.useoffset": False,
    "xtick.direction": "in",
    "ytick.direction": "in",
    "xtick.top": True,
    "ytick.right": True,
    "xtick.labelsize": 8.5,
    "ytick.labelsize": 8.5,
    "legend.frameon": False,
    "legend.fontsize": 8.5,
    "lines.linewidth": 1.0,
    "lines.markersize": 3.5,
    "lines.markeredgewidth": 0.8,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Plot:
    """`caption` is plain text, in which {key} stands for one of `evensky.replication.values`."""

    draw: Callable[[Figure, Results], None]
    size: tuple[float, float]
    needs: tuple[str, ...]
    caption: str
    substitutes: tuple[str, ...] = ()
    """Keys of the stand-ins for files that are not public, on which the figure rests."""

    def save(self, results: Results, path: Path) -> None:
        """Write the PDF `path`, and before it a PNG beside it."""
        with rc_context(_STYLE):
            figure = Figure(self.size, layout="constrained")
            self.draw(figure, results)
            if results.config.simulated:
                _stamp(figure)
            with atomic_file(path.with_suffix(".png")) as draft:
                figure.savefig(draft, dpi=170)
            figure.set_layout_engine("none")
            with atomic_file(path) as draft:
                figure.savefig(draft, dpi=300, metadata={"CreationDate": None})


def _stamp(figure: Figure) -> None:
    margin = 0.16 / figure.get_figheight()
    figure.set_layout_engine("constrained", rect=(0, margin, 1, 1 - margin))
    figure.text(0.995, 0.005, SIMULATED, color=RED, size=8.5, style="italic", ha="right", va="bottom")


def corner(axes: Axes, text: str, x: float = 0.04, **style: Any) -> None:
    """Name a panel in its upper left or right corner."""
    axes.text(x, 0.95, text, transform=axes.transAxes, ha="left" if x < 0.5 else "right", va="top", **style)


def headroom(axes: Axes, share: float) -> None:
    """Extend a linear y axis upwards, to make room for labels."""
    low, high = axes.get_ylim()
    axes.set_ylim(low, high + share * (high - low))


def merging(k: Floats, modes: Floats, edges: Floats) -> Floats:
    """The matrix (bin, new bin) that keeps the bins of low k and merges the rest, weighted by modes."""
    group = np.where(k < NATIVE_BELOW, np.arange(len(k)), len(k) + np.digitize(k, edges))
    matrix = (group[:, None] == np.unique(group)) * modes[:, None]
    return matrix / matrix.sum(axis=0)
