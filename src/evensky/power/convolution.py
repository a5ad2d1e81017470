"""The matrix that takes model multipoles to what the estimator measures through a window.

The model's correlation multipoles are multiplied by the window's, xi'_ell = sum of
(2 ell + 1) (ell ell' L; 0 0 0)^2 xi_ell' Q_L (Wilson et al. 2017), and transformed back at the |k| of the
box's own modes. Their directions are taken to be even, and there are no wide-angle terms.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.legendre import Legendre
from numpy.typing import ArrayLike

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.bins import Bins
from evensky.power.box import choose_box
from evensky.power.settings import PowerSettings
from evensky.power.spectrum import Spectrum
from evensky.power.window import WINDOW_ELLS, Window
from evensky.resources import require_memory

MODEL_ELLS = (0, 2, 4)


@dataclass(frozen=True, eq=False)
class WindowMatrix:
    """`values` (ell, bin, model ell, band): the response of each measured bin to each band of the model.

    The model, with multipoles 0, 2 and 4, is constant between `model_edges`. Evaluate it at `model_k`.
    """

    ells: tuple[int, ...]
    k: Floats
    model_edges: Floats
    values: Floats

    @property
    def model_k(self) -> Floats:
        """The volume-weighted k of each band, in h/Mpc."""
        return 0.75 * np.diff(self.model_edges**4) / np.diff(self.model_edges**3)

    def convolve(self, model: Mapping[int, Floats]) -> dict[int, Floats]:
        """The expected measurement of the model's multipoles. Those left out are zero."""
        total = sum(self.values[:, :, MODEL_ELLS.index(ell)] @ values for ell, values in model.items())
        return dict(zip(self.ells, np.asarray(total), strict=True))


def _coupling(ell: int, model_ell: int, window_ell: int) -> float:
    """The part of L_model_ell L_window_ell that is L_ell."""
    product = (Legendre.basis(model_ell) * Legendre.basis(window_ell)).coef
    return product[ell] if ell < len(product) else 0.0


def band_correlations(ell: int, edges: Floats, separation: Floats) -> Floats:
    """xi_ell (separation, band) of unit power: i^ell / (2 pi^2) times the integral of k^2 j_ell(k s)."""
    from scipy.interpolate import CubicSpline
    from scipy.special import spherical_jn

    x = np.r_[0, np.geomspace(1e-8, 0.95, 500), np.arange(1, edges[-1] * separation[-1] + 2, 0.05)]
    integral = CubicSpline(x, x**2 * spherical_jn(ell, x)).antiderivative()(np.outer(separation, edges))
    return (-1) ** (ell // 2) * np.diff(integral, axis=1) / (2 * np.pi**2 * separation[:, None] ** 3)


def shell_averages(bins: Floats, settings: PowerSettings | None, diameter: float) -> tuple[Floats, Floats]:
    """Thin shells of the box's modes, or of continuous k: their k and their shares (bin, shell)."""
    limits = np.unique(bins)
    # Thin enough to resolve the window at low k, where modes are few, and wider where the result is smooth.
    steps = np.concatenate([np.arange(0, 50, 0.25), 50 * 1.005 ** np.arange(2000)]) / diameter
    edges = np.union1d(limits, steps[(steps > limits[0]) & (steps < limits[-1])])
    middle = (edges[1:] + edges[:-1]) / 2
    modes: Any = np.diff(edges**3)
    k: Floats = middle
    if settings:
        modes, k = Bins(choose_box(settings, np.zeros(3), np.zeros(3)), settings, edges).shells
    shares = (modes * ((middle > bins[:, :1]) & (middle < bins[:, 1:])))[:, modes > 0]
    return k[modes > 0], shares / shares.sum(axis=1, keepdims=True)


def _model_edges(given: ArrayLike | None, bins: Floats, diameter: float) -> Floats:
    """Those given, or bands narrow beside both the window and the bins, widening past the last bin."""
    if given is not None:
        edges = np.asarray(given, dtype=float)
        if edges.ndim != 1 or len(edges) < 2 or not (edges[0] >= 0 and (np.diff(edges) > 0).all()):
            raise InputError("Give at least two edges for the model's bands, increasing from 0 or above.")
        return edges
    last, fine = bins.max(), 0.5 / diameter
    step = max(fine, min(np.diff(bins).min() / 4, last / 200))
    low = np.cumsum(np.minimum(fine * 1.03 ** np.arange(-50, 200), step))
    edges = np.concatenate([[0], low, np.arange(low[-1] + step, 1.2 * last, step)])
    return np.append(edges, edges[-1] * 1.02 ** np.arange(1, 50))


def window_matrix(
    window: Window,
    spectrum: Spectrum | Floats,
    model_edges: ArrayLike | None = None,
    *,
    integral_constraint: bool = True,
) -> WindowMatrix:
    """The convolution for a spectrum's bins, rebinned or not. `model_edges` are in h/Mpc.

    For a spectrum measured elsewhere give its edges (bin, 2): k is then continuous, and the rows are for
    multipoles 0, 2 and 4. The `integral_constraint` subtracts the power at k = 0, which scaling the randoms
    to the data removes, spread by the window's own spectrum.
    """
    from scipy.special import spherical_jn

    bins, settings = (
        (spectrum.edges, spectrum.settings) if isinstance(spectrum, Spectrum) else (spectrum, None)
    )
    ells, diameter = settings.ells if settings else MODEL_ELLS, window.separation[-1]
    edges = _model_edges(model_edges, bins, diameter)
    step = min(1.5 / (edges[-1] + bins.max()), diameter / 1000)
    require_memory(48 * len(edges) * diameter / step, "The window matrix", "Give fewer or lower model edges.")
    separation = np.arange(step / 2, diameter, step)
    volume = 4 * np.pi * separation**2 * step
    k, shares = shell_averages(bins, settings, diameter)
    poles = {ell: window.at(ell, separation) for ell in WINDOW_ELLS}
    correlations = {ell: band_correlations(ell, edges, separation) for ell in MODEL_ELLS}
    values = np.empty((len(ells), len(bins), len(MODEL_ELLS), len(edges) - 1))
    for row, ell in enumerate(ells):
        transform = (-1) ** (ell // 2) * volume * (shares @ spherical_jn(ell, np.outer(k, separation)))
        for column, (model_ell, bands) in enumerate(correlations.items()):
            kernel = transform * sum(_coupling(ell, model_ell, each) * poles[each] for each in poles)
            if integral_constraint:
                at_zero = volume * poles[model_ell] / (2 * model_ell + 1)
                kernel -= np.outer(transform @ poles[ell] / (volume @ poles[0]), at_zero)
            values[row, :, column] = kernel @ bands
    return WindowMatrix(ells, shares @ k, edges, values)
