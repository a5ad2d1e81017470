"""SYSNet's two files: the pixel table that it reads, and the predictions that it writes."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.map_formats import StoredMap
from evensky.io.maps import geometry_cards, map_file
from evensky.io.tables import Table, open_table, write_table
from evensky.sky import PixelTable, SkyMap
from evensky.sky.pixels import is_nside


@dataclass(frozen=True)
class SysnetTable:
    """The columns `hpix`, `features`, `label` and `fracgood`.

    SYSNet's own tables state no more. Those of `write_sysnet_table` have `names` and `geometry` cards.
    """

    pixels: Ints
    templates: Floats
    count: Floats
    exposure: Floats
    names: list[str]
    geometry: dict[str, Any]
    simulated: bool

    @property
    def ring_nside(self) -> int | None:
        """The nside, if the pixels are stated to be RING and can belong to it."""
        nside = self.geometry.get("NSIDE")
        if self.geometry.get("ORDERING") != "RING" or not isinstance(nside, int) or not is_nside(nside):
            return None
        return nside if self.pixels.min() >= 0 and self.pixels.max() < 12 * nside**2 else None


def _read(table: Table, *columns: str) -> list[Floats]:
    """The pixel column, which older files call `hpind`, and then the others."""
    names = [table.find("hpix", "hpind") or "hpix", *columns]
    arrays = [table.numbers(*column) for column in table.read(names).items()]
    if not len(arrays[0]):
        raise InputError(f"{table.path} has no rows. Check that it is the right file.")
    return arrays


def read_sysnet_table(path: StrPath) -> SysnetTable:
    """Read SYSNet's input."""
    table = open_table(path)
    pixels, templates, count, exposure = _read(table, "features", "label", "fracgood")
    if repeats := len(pixels) - len(np.unique(pixels)):
        raise InputError(f"{path}: {repeats:,} rows repeat a pixel. Give each pixel one row.")
    templates, header = templates.reshape(len(pixels), -1), table.header
    names = [str(header.get(f"FEAT{axis}", f"features[{axis}]")) for axis in range(templates.shape[1])]
    geometry = {key: header[key] for key in geometry_cards(1) if key in header}
    return SysnetTable(pixels.astype(np.int64), templates, count, exposure, names, geometry, table.simulated)


def write_sysnet_table(path: StrPath, table: PixelTable, header: Mapping[str, Any]) -> None:
    """Write SYSNet's input. The header names the features, as FEAT0 and so on."""
    columns = {"features": table.templates, "label": table.count, "fracgood": table.exposure}
    names = {f"FEAT{axis}": name for axis, name in enumerate(table.names)}
    cards = geometry_cards(table.nside) | names | dict(header)
    write_table(
        path,
        {key: values.astype(float) for key, values in columns.items()} | {"hpix": table.pixels},
        header=cards,
    )


def read_sysnet_selection(path: StrPath, *, column: str | None = None, **settings: Any) -> SkyMap:
    """The members' mean in nn-weights.fits, which is a selection. The settings are those of `open_map`."""
    table = open_table(path)
    pixels, members = _read(table, column or "weight")
    pages = [(pixels, members.reshape(len(pixels), -1).mean(axis=1, dtype=float))]
    stored = StoredMap(table.header, len(pixels), True, pages.__iter__)  # type: ignore[arg-type]
    return map_file(Path(path), stored, **settings).read()


def write_sysnet_predictions(path: StrPath, pixels: Ints, members: Floats, header: Mapping[str, Any]) -> None:
    """Write `hpix` and `weight`. That is each member's selection, not a weight: average it, then invert."""
    write_table(path, {"hpix": pixels, "weight": members.astype(np.float32)}, header=header)
