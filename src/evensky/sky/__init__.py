"""Objects, HEALPix maps and the pixel table that the fits take. Pixels are RING throughout."""

from evensky.sky.coverage import pixel_coverage, uniform_points
from evensky.sky.footprint import Exposure, Footprint, PixelTable, pixel_table
from evensky.sky.maps import SkyMap
from evensky.sky.objects import Objects
from evensky.sky.pixels import Frame, PixelSums, pixel_area, pixel_centres, pixel_rows, pixels_at

__all__ = [
    "Exposure",
    "Footprint",
    "Frame",
    "Objects",
    "PixelSums",
    "PixelTable",
    "SkyMap",
    "pixel_area",
    "pixel_centres",
    "pixel_coverage",
    "pixel_rows",
    "pixel_table",
    "pixels_at",
    "uniform_points",
]
