"""Maps in the forms that other codes read."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from evensky.io.atomic import StrPath, atomic_file, write_fits
from evensky.libraries import hp
from evensky.resources import require_memory
from evensky.sky import SkyMap
from evensky.sky.pixels import FRAME_CODES, distinct

_COARSE_NSIDE = 32


def write_nested_array(path: StrPath, sky_map: SkyMap) -> None:
    """Write a bare .npy array of the whole sky in NESTED order, with NaN where the map has no value."""
    require_memory(96 * sky_map.nside**2, f"A full sky at nside {sky_map.nside}", "Use the FITS map.")
    values = np.full(12 * sky_map.nside**2, np.nan)
    values[hp.ring2nest(sky_map.nside, sky_map.pixels)] = sky_map.values
    with atomic_file(path) as draft, draft.open("wb") as file:
        # np.save would hide the cause of a failed write.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(values))
        file.write(values.data)


def write_healsparse(path: StrPath, sky_map: SkyMap, header: Mapping[str, Any]) -> None:
    """Write a coarse map of offsets, then a block of sentinels and one of values for each cell in use."""
    from astropy.io import fits

    coarse = min(_COARSE_NSIDE, sky_map.nside)
    each, nested = (sky_map.nside // coarse) ** 2, hp.ring2nest(sky_map.nside, sky_map.pixels)
    cells = distinct(nested // each)
    offsets = -each * np.arange(12 * coarse**2)
    offsets[cells] += each * np.arange(1, len(cells) + 1)
    values = np.full(each * (len(cells) + 1), hp.UNSEEN)
    values[nested + offsets[nested // each]] = sky_map.values
    units = fits.HDUList([fits.PrimaryHDU(offsets), fits.ImageHDU(values, name="SPARSE")])
    units[0].header.update(EXTNAME="COV", PIXTYPE="HEALSPARSE", NSIDE=coarse)
    units[1].header.update(PIXTYPE="HEALSPARSE", NSIDE=sky_map.nside, SENTINEL=hp.UNSEEN)
    units[1].header.update({"COORDSYS": FRAME_CODES[sky_map.frame], **header})
    write_fits(path, units)
