"""SYSNet's two files: the pixel table that it reads, and the predictions that it writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.tables import open_table, write_table


@dataclass(frozen=True)
class SysnetTable:
    """The columns `hpix`, `features`, `label` and `fracgood`. The file states no nside, ordering or names."""

    pixels: Ints
    templates: Floats
    count: Floats
    exposure: Floats


def read_sysnet_table(path: StrPath) -> SysnetTable:
    """Read SYSNet's input, where older files call the pixel column `hpind`."""
    table = open_table(path)
    columns = [table.find("hpix", "hpind") or "hpix", "features", "label", "fracgood"]
    pixels, templates, count, exposure = (table.numbers(*column) for column in table.read(columns).items())
    if not len(pixels):
        raise InputError(f"{path} has no rows, so there is nothing to fit.")
    if repeats := len(pixels) - len(np.unique(pixels)):
        raise InputError(
            f"{path}: {repeats:,} rows repeat a pixel of column {columns[0]}. Give each pixel one row."
        )
    return SysnetTable(pixels.astype(np.int64), templates.reshape(len(pixels), -1), count, exposure)


def write_sysnet_predictions(path: StrPath, pixels: Ints, members: Floats, header: Mapping[str, Any]) -> None:
    """Write `hpix` and `weight`. That is each member's selection, not a weight: average it, then invert."""
    write_table(path, {"hpix": pixels, "weight": members.astype(np.float32)}, header=header)
