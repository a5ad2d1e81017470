"""Linear growth, and the linear matter spectrum and transfer function from CAMB."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike
from scipy.interpolate import CubicSpline
from scipy.special import hyp2f1, spherical_jn

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.theory.distances import HUBBLE_DISTANCE, Cosmology

PLANCK2018 = Cosmology(omega_m=0.3111, h=0.6766, t_cmb=2.7255, neutrino_mass=0.06)
OMEGA_B, N_S, SIGMA8 = 0.04897, 0.9665, 0.8102
"""The other parameters of Planck 2018 with lensing and BAO."""

COLLAPSE_THRESHOLD = 1.686

_LOG_K = np.linspace(np.log(1e-6), np.log(1e3), 8192)


def growth_factor(redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """D(z), normalised to 1 / (1 + z) in matter domination. Radiation and neutrinos are neglected."""
    scale = 1 / (1 + np.asarray(redshift, dtype=np.float64))
    return scale * hyp2f1(1 / 3, 1, 11 / 6, -(scale**3) * (1 / cosmology.omega_m - 1))


def growth_rate(redshift: ArrayLike, cosmology: Cosmology) -> Floats:
    """f = d ln D / d ln a = Omega_m(z) (5 a / 2 D - 3 / 2), which is exact with a cosmological constant."""
    stretch = 1 + np.asarray(redshift, dtype=np.float64)
    matter = 1 / (1 + (1 / cosmology.omega_m - 1) / stretch**3)
    return matter * (2.5 / (stretch * growth_factor(redshift, cosmology)) - 1.5)


@dataclass(frozen=True, eq=False)
class LinearPower:
    """The linear spectrum of cold matter and baryons. k is in h/Mpc; make one with `linear_power`."""

    cosmology: Cosmology
    log_transfer: Floats
    n_s: float
    amplitude: float

    def transfer(self, k: ArrayLike) -> Floats:
        """T(k), which tends to 1 on large scales."""
        return np.exp(np.interp(np.log(k), _LOG_K, self.log_transfer))

    def power(self, k: ArrayLike, redshift: ArrayLike) -> Floats:
        """P(k, z) = A k^n_s T(k)^2 D(z)^2, in (Mpc/h)^3."""
        growth = growth_factor(redshift, self.cosmology)
        return self.amplitude * np.asarray(k) ** self.n_s * (self.transfer(k) * growth) ** 2

    def fnl_response(self, k: ArrayLike, redshift: ArrayLike) -> Floats:
        """a(k) = 3 delta_c Omega_m H0^2 / (c^2 k^2 T(k) D(z)): local f_NL adds f_NL (b - p) a to a bias."""
        poisson = 3 * COLLAPSE_THRESHOLD * self.cosmology.omega_m / HUBBLE_DISTANCE**2
        return poisson / (np.asarray(k) ** 2 * self.transfer(k) * growth_factor(redshift, self.cosmology))


@lru_cache(maxsize=8)
def linear_power(
    cosmology: Cosmology, omega_b: float = OMEGA_B, n_s: float = N_S, sigma8: float = SIGMA8
) -> LinearPower:
    """Run CAMB, which takes about a second and is remembered, and scale its spectrum to `sigma8` today."""
    k, transfer = _camb_transfer(cosmology, omega_b)
    spline = CubicSpline(np.log(k), np.log(transfer / transfer[0]))
    inside = np.clip(_LOG_K, *np.log(k[[0, -1]]))
    log_transfer = spline(inside) + spline(inside[-1], 1) * np.maximum(_LOG_K - inside, 0)

    k = np.exp(_LOG_K)
    top_hat = 3 * spherical_jn(1, 8 * k) / (8 * k)
    unscaled = LinearPower(cosmology, log_transfer, n_s, 1.0).power(k, 0.0)
    variance = np.trapezoid(k**3 * unscaled * top_hat**2, _LOG_K) / (2 * np.pi**2)
    return LinearPower(cosmology, log_transfer, n_s, float(sigma8**2 / variance))


@lru_cache(maxsize=8)
def _camb_transfer(cosmology: Cosmology, omega_b: float) -> tuple[Floats, Floats]:
    import camb

    h, mass = cosmology.h, cosmology.neutrino_mass
    dark_matter = (cosmology.omega_m - omega_b) * h**2 - mass / 93.14
    if dark_matter <= 0:
        raise InputError(f"omega_b = {omega_b} leaves no dark matter in omega_m = {cosmology.omega_m}.")
    try:
        parameters = camb.set_params(
            H0=100 * h, ombh2=omega_b * h**2, omch2=dark_matter, mnu=mass, WantCls=False, DoLensing=False
        )
        parameters.set_matter_power(redshifts=[0.0], kmax=1.5, silent=True)
        table = camb.get_transfer_functions(parameters).get_matter_transfer_data()
    except (camb.CAMBError, ValueError) as error:
        raise InputError(f"CAMB cannot use the cosmology {cosmology}, omega_b={omega_b}: {error}") from error
    return table.transfer_z("k/h").astype(np.float64), table.transfer_z("delta_nonu").astype(np.float64)
