"""Power spectrum multipoles of a survey, and the window that a model must be seen through."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from evensky.power.density import RadialDensity, estimate_density, fkp_weights
from evensky.power.points import Points, as_points
from evensky.power.settings import PRESETS, PowerSettings, power_settings
from evensky.power.spectrum import Spectrum
from evensky.power.window import Window

if TYPE_CHECKING:
    from evensky.power.convolution import WindowMatrix, window_matrix
    from evensky.power.estimator import Estimator, measure_cross_power, measure_power

__all__ = [
    "PRESETS",
    "Estimator",
    "Points",
    "PowerSettings",
    "RadialDensity",
    "Spectrum",
    "Window",
    "WindowMatrix",
    "as_points",
    "estimate_density",
    "fkp_weights",
    "measure_cross_power",
    "measure_power",
    "power_settings",
    "window_matrix",
]


def __getattr__(name: str) -> Any:
    """Import numba and FFTW on first use, so that reading settings or results needs neither."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = "convolution" if name in ("WindowMatrix", "window_matrix") else "estimator"
    return getattr(import_module(f"{__name__}.{module}"), name)
