"""Figure 4: the covariance of the mean-density test."""

import numpy as np
from matplotlib.figure import Figure

from evensky.replication.figures.common import COLUMN, Plot
from evensky.replication.inputs import TEMPLATES
from evensky.replication.results import Results

_NAMES = {"gaia_stars": "Gaia stars", "ebv": "$E(B-V)$", "loghi": r"$\log N_\mathrm{HI}$"}
_QUANTITIES = {"sky": "Sky", "depth": "Depth", "psf": "Seeing"}


def _label(template: str) -> str:
    quantity, _, band = template.partition("_")
    if quantity in _QUANTITIES:
        return f"{_QUANTITIES[quantity]}, ${band}$"
    return _NAMES.get(template, template.capitalize())


def draw(figure: Figure, results: Results) -> None:
    axes, matrix = figure.subplots(), 1e5 * results.covariance("density", "NGC").matrix
    reach, size = np.percentile(np.abs(matrix), 98.5), len(TEMPLATES)
    image = axes.imshow(
        matrix,
        "RdBu_r",
        vmin=-reach,
        vmax=reach,
        origin="lower",
        extent=(0, size, 0, size),
        interpolation="none",
    )
    labels = [_label(template) for template in TEMPLATES]
    axes.set_xticks(np.arange(size) + 0.5, labels, rotation=90)
    axes.set_yticks(np.arange(size) + 0.5, labels)
    axes.tick_params(length=0)
    bar = axes.inset_axes((1.03, 0, 0.04, 1))
    figure.colorbar(image, bar, extend="both", label=r"Covariance of $\delta$ [$10^{-5}$]")


PLOT = Plot(
    draw,
    (COLUMN, 3.9),
    ("mocks/NGC-null",),
    "The covariance of the density contrast between the bins of all templates, from {mocks NGC null} null "
    "mocks of the NGC. It includes the Hartlap factor, {hartlap NGC}.",
    ("imaging", "run", "gaia", "null_mocks"),
)
