"""The names of the public files, as the manifest lists them."""

from typing import Literal

Cap = Literal["NGC", "SGC"]
MockKind = Literal["null", "contaminated"]
CAPS: tuple[Cap, ...] = ("NGC", "SGC")

_DR16 = "sdss/dr16/eboss/lss/catalogs/DR16"
_EZMOCKS = "sdss/dr17/eboss/lss/EZmocks/v1_0_0"

CHECKSUMS = f"{_DR16}/eboss_lss_catalogs_DR16.sha1sum"
TARGETS = f"{_DR16}/eBOSS_QSO_full_ALLdata-vDR16.fits"
GAIA_STARS = "maps/stardens-256.fits"
SDSS_STARS = "maps/allstars17.519.9Healpixall256.dat"
HYDROGEN = "maps/NHI_HPX.fits"


def clustering(cap: Cap) -> tuple[str, str]:
    """SDSS's quasars and randoms of the main sample, with the standard weights."""
    name = f"{_DR16}/eBOSS_QSO_clustering_{{}}-{cap}-vDR16.fits"
    return name.format("data"), name.format("random")


def released(cap: Cap) -> tuple[str, str]:
    """The authors' quasars and randoms of both samples, with their network's weights."""
    name = f"rezaie2021/catalogs/eBOSS_QSO_{cap}_v7_2.{{}}.fits.gz"
    return name.format("dat"), name.format("ran")


def released_spectrum(cap: Cap) -> tuple[str, str]:
    """The authors' monopole and its covariance."""
    return f"rezaie2021/spectra/kp0_{cap}.txt", f"rezaie2021/spectra/cov_{cap}.txt"


def imaging_randoms(cap: Cap) -> str:
    """The BOSS DR12 randoms, which carry the SDSS imaging properties."""
    return f"sdss/dr12/boss/lss/random0_DR12v5_CMASS_{'North' if cap == 'NGC' else 'South'}.fits.gz"


def mock(kind: MockKind, cap: Cap, number: int) -> tuple[str, str]:
    """An EZmock's quasars and its own randoms: "complete" and shuffled if null, and else "realistic"."""
    if kind == "null":
        name = (
            f"{_EZMOCKS}/complete/eBOSS_QSO/{{0}}/EZmock_complete_eBOSS_QSO_{cap}_{number:04d}.{{0}}.fits.gz"
        )
        return name.format("dat"), name.format("ran.shuf")
    name = (
        f"{_EZMOCKS}/realistic/eBOSS_QSO/{{0}}/EZmock_realistic_eBOSS_QSO_{cap}_v7_{number:04d}.{{0}}.fits.gz"
    )
    return name.format("dat"), name.format("ran")
