"""Made-up SDSS imaging: drift scans along great-circle stripes, each run in its own weather."""

from dataclasses import dataclass

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.io.tables import Page
from evensky.sky import SkyMap

_STRIPE_WIDTH, _RUN_LENGTH = 2.5, 18.0  # degrees
_STRIPES, _STRIPS, _CAMERA_COLUMNS, _RUNS_PER_STRIP = 144, 2, 6, 12
_SHAPE = (_STRIPES, _STRIPS, _RUNS_PER_STRIP)

# For ugriz: the typical sky (nanomaggies per square arcsecond) and seeing, and the 5 sigma depth's terms.
_SKY = np.array([1.5, 1.8, 4.5, 7.4, 25.0])
_SEEING = np.array([1.53, 1.44, 1.32, 1.26, 1.29])
_DEPTH_SCALE = np.array([0.387, 0.218, 0.241, 0.297, 0.665])
_ATMOSPHERE = np.array([0.49, 0.17, 0.10, 0.06, 0.06])


@dataclass(frozen=True, eq=False)
class Imaging:
    """The conditions of every run, as arrays of (run) or (run, band). Make it with `draw_imaging`."""

    ebv: SkyMap
    offset: Floats
    number: Ints
    airmass: Floats
    sky: Floats
    seeing: Floats
    phases: Floats

    def at(self, ra: Floats, dec: Floats) -> Page:
        """The imaging columns of the eBOSS parent randoms, at positions in degrees."""
        along, across = _survey_coordinates(ra, dec)
        stripe, column = np.divmod(
            (across / _STRIPE_WIDTH * 2 * _CAMERA_COLUMNS).astype(int), 2 * _CAMERA_COLUMNS
        )
        # Two strips interleave their six camera columns to fill one stripe.
        stripe, (camera_column, strip) = stripe % _STRIPES, np.divmod(column, _STRIPS)
        segment = (along / _RUN_LENGTH + self.offset[stripe, strip]).astype(int)
        run = np.ravel_multi_index((stripe, strip, segment), _SHAPE)
        drift = np.sin(along[:, None] * [0.11, 0.31, 0.83] + self.phases[run]).astype(np.float32)
        airmass = self.airmass[run] * (1 + 0.02 * drift[:, :1])
        sky = self.sky[run] * (1 + 0.08 * drift[:, 1:2])
        seeing = self.seeing[run] * (1 + 0.06 * drift[:, 2:])
        depth = _DEPTH_SCALE * seeing * np.sqrt(sky) * np.exp(0.4 * np.log(10) * _ATMOSPHERE * airmass)
        return {
            "SKYFLUX": sky,
            "AIRMASS": airmass[:, 0],
            "EB_MINUS_V": self.ebv.at(ra, dec).astype(np.float32),
            "IMAGE_DEPTH": depth.astype(np.float32),
            "PSF_FWHM": seeing,
            "RUN": self.number[run],
            "CAMCOL": (camera_column + 1).astype(np.int32),
        }


def draw_imaging(ebv: SkyMap, rng: np.random.Generator) -> Imaging:
    """Draw the runs. Seeing and sky worsen with airmass, and their bands move nearly together."""

    def weather(scatter: float, bands: int = 1) -> Floats:
        # The strips of a stripe were often scanned on neighbouring nights.
        shared = rng.standard_normal((_STRIPES, 1, _RUNS_PER_STRIP, bands))
        own = rng.standard_normal((*_SHAPE, bands))
        return np.exp(scatter * (0.6 * shared + 0.8 * own)).reshape(-1, bands)

    airmass = 1.05 + 0.14 * weather(0.55)
    sky = _SKY * (airmass / 1.2) ** 0.5 * weather(0.2) * weather(0.1, bands=5)
    seeing = _SEEING * (airmass / 1.2) ** 0.6 * weather(0.16) * weather(0.04, bands=5)
    return Imaging(
        ebv,
        rng.random((_STRIPES, _STRIPS)),
        rng.integers(94, 8163, len(airmass), dtype=np.int32),
        airmass.astype(np.float32),
        sky.astype(np.float32),
        seeing.astype(np.float32),
        rng.uniform(0, 2 * np.pi, (len(airmass), 3)),
    )


def _survey_coordinates(ra: Floats, dec: Floats) -> tuple[Floats, Floats]:
    """SDSS's lambda and eta, whose poles lie at RA 95 and 275, shifted to start at 0. In degrees."""
    ra, dec = np.radians(ra - 95), np.radians(dec)
    along = np.degrees(np.arccos(np.cos(ra) * np.cos(dec)))
    across = np.degrees(np.arctan2(np.sin(dec), np.sin(ra) * np.cos(dec)))
    return along, (across + _STRIPE_WIDTH / 2) % 360
