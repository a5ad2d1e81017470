"""The two eBOSS caps as the mock benchmarks use them."""

from pathlib import Path

from evensky.io.catalogues import open_catalogue
from evensky.io.maps import read_map
from evensky.mocks.lightcone import LightconeMocks
from evensky.mocks.settings import MockSettings
from evensky.mocks.tracer import RedshiftCounts
from evensky.theory.distances import REZAIE2021

OBJECTS = {"NGC": 218_209, "SGC": 125_499}


def cap_mocks(data: Path, cap: str, settings: MockSettings, objects: float | None = None) -> LightconeMocks:
    """Mocks on the whole footprint, with the n(z) of real quasars and by default the paper's count."""
    folder = data / "sdss_quasars"
    quasars = open_catalogue(folder / f"quasars_{cap.lower()}.fits", redshift=(0.8, 2.2)).read()
    redshifts = RedshiftCounts.of(quasars.redshift).scaled(objects or OBJECTS[cap])
    return LightconeMocks(read_map(folder / f"footprint_{cap.lower()}.fits"), redshifts, settings, REZAIE2021)
