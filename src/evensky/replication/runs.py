"""The paper's treatments of the data, one row each, and the settings that a row and a config stand for."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import product
from typing import Any

from evensky.power import PowerSettings, power_settings
from evensky.replication.config import Config
from evensky.replication.inputs import CAPS, HIGH_Z, MAIN, WITH_SDSS_STARS, Cap
from evensky.selection import FitSettings, fit_settings
from evensky.selection.weights import WEIGHT_PRESETS

PRESET = "rezaie2021"
# The authors filled a few pixels with a mean that counts zeros. The public imaging lacks too many for that.
WEIGHTS = WEIGHT_PRESETS[PRESET].model_copy(update={"fill": "valid"})

KNOWN = ("ebv", "sky_i", "depth_g", "psf_i")
TEMPLATE_SETS = {
    "known": KNOWN,
    "known+SDSS": ("sdss_stars", *KNOWN),
    "all SDSS": WITH_SDSS_STARS,
    "known+Gaia": ("gaia_stars", *KNOWN),
}


@dataclass(frozen=True)
class Run:
    """One set of imaging weights for one sample. With no `templates` it is not learned."""

    name: str
    templates: str | None = None
    """A key of `TEMPLATE_SETS`."""
    changes: dict[str, Any] = field(default_factory=dict)
    """To the preset's `FitSettings`."""
    edges: tuple[float, ...] = MAIN
    """Of the redshift slices, each of which has a fit of its own."""
    coarse: bool = False
    caps: tuple[Cap, ...] = CAPS
    mitigated: bool = True

    @property
    def limits(self) -> tuple[float, float]:
        return self.edges[0], self.edges[-1]


_NORTH: tuple[Cap, ...] = ("NGC",)
_HIGH_Z_RATE = {"learning_rate": 0.05}
_LINEAR_MSE = {"method": "linear", "loss": "squared"}
RUNS = {
    run.name: run
    for run in (
        Run("before", mitigated=False),
        Run("standard"),
        Run("network", "known+Gaia"),
        Run("known", "known"),
        Run("all-sdss", "all SDSS"),
        Run("known-sdss", "known+SDSS", caps=_NORTH),
        Run("linear-mse", "known", _LINEAR_MSE, caps=_NORTH),
        Run("linear-mse-gaia", "known+Gaia", _LINEAR_MSE, caps=_NORTH),
        Run("linear-pnll", "known", {"method": "linear"}, caps=_NORTH),
        Run("nn-mse", "known", {"loss": "squared", "learning_rate": 0.05}, caps=_NORTH),
        Run("constant-rate", "known", {"schedule": "constant"}, caps=_NORTH),
        Run("two-slices", "known+Gaia", edges=(MAIN[0], 1.5, MAIN[1]), caps=_NORTH),
        Run("coarse", "known+Gaia", coarse=True, caps=_NORTH),
        Run("default", "known+Gaia", {"method": "additive"}),
        Run("high-z-before", edges=HIGH_Z, mitigated=False),
        Run("high-z-standard", edges=HIGH_Z),
        Run("high-z-network", "known+Gaia", _HIGH_Z_RATE, HIGH_Z),
        Run("high-z-known", "known", _HIGH_Z_RATE, HIGH_Z),
        Run("high-z-all-sdss", "all SDSS", _HIGH_Z_RATE, HIGH_Z),
    )
}
COMPARED = ("before", "standard", "network")
FITTED = ("standard", "network", "default")
"""The runs whose spectra are fitted for f_NL."""
ADOPTED = ("network", "high-z-network")
"""The runs whose weights go into the value-added catalogue."""

MOCK_SETS = ("null", "null-network", "contaminated", "contaminated-standard", "contaminated-network")


def names(kind: str, caps: Iterable[str] = CAPS, *variants: Iterable[str]) -> tuple[str, ...]:
    """The names of stages, such as "fits/NGC-network", for every cap and variant."""
    return tuple(f"{kind}/{'-'.join(parts)}" for parts in product(caps, *variants))


def run_settings(config: Config, run: Run) -> FitSettings:
    """The paper's training, changed by the config and then by the run."""
    return fit_settings(PRESET, **config.fit.model_dump() | run.changes)


def mock_fit_settings(config: Config) -> FitSettings:
    members = config.mocks.members or config.fit.members
    return fit_settings(PRESET, **config.fit.model_dump() | {"members": members})


def spectrum_settings(config: Config) -> PowerSettings:
    """The paper's estimator, for the monopole alone."""
    return power_settings(PRESET, ells=(0,), norm_cell=0, **config.power.model_dump())
