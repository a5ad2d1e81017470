"""HEALPix maps on disk. Their ordering and frame come from the header or the caller, never from a guess."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from evensky.arrays import Bools, Floats, Ints
from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.map_formats import StoredMap, stored_map
from evensky.io.tables import write_table
from evensky.libraries import hp
from evensky.sky.maps import SkyMap, has_value, overlapping
from evensky.sky.pixels import FRAME_CODES, Frame, is_nside

Ordering = Literal["ring", "nested"]
CHOICES = {"ordering": '"ring" or "nested"', "frame": '"equatorial", "galactic" or "ecliptic"'}
"""For messages."""

_ORDERINGS = {"RING": "ring", "NEST": "nested", "NESTED": "nested", "TRUE": "nested", "FALSE": "ring"}
_FRAMES = {spelling: frame for frame, code in FRAME_CODES.items() for spelling in (code, frame.upper())}
_FRAMES |= dict.fromkeys(("Q", "CELESTIAL", "ICRS", "FK5"), "equatorial")
_CELL_NSIDE = 64


@dataclass(frozen=True)
class MapFile:
    """A map whose resolution, ordering and frame are settled, and whose values are yet to be read."""

    path: Path
    nside: int
    ordering: Ordering
    frame: Frame
    blanks: tuple[float, ...]
    _stored: StoredMap

    def read(self, *, near: tuple[int, Ints] | None = None, zeros: bool = True) -> SkyMap:
        """The pixels with a value, in RING order and the map's own frame.

        To save memory, `near` (an nside and equatorial pixels) allows leaving out what is far from them,
        and `zeros=False` leaves out values of zero.
        """
        wanted = self._cells_near(*near) if near and self.nside > _CELL_NSIDE else None
        ring, nested = [], self.ordering == "nested"
        for pixels, values in self._pages():
            keep = has_value(values, *self.blanks) & (zeros or values != 0)
            if wanted is not None:
                cells = pixels if nested else hp.ring2nest(self.nside, pixels)
                keep &= wanted[cells // (self.nside // _CELL_NSIDE) ** 2]
            if not keep.all():
                pixels, values = pixels[keep], values[keep]
            ring.append((hp.nest2ring(self.nside, pixels) if nested else pixels, values))
        pixels, values = (np.concatenate(arrays) for arrays in zip(*ring, strict=True))
        del ring
        return SkyMap(self.nside, *self._in_order(pixels, values), self.frame)

    def _cells_near(self, nside: int, pixels: Ints) -> Bools:
        """Which coarse NESTED cells of the map's frame the equatorial pixels can touch."""
        cells = overlapping(nside, pixels, "equatorial", _CELL_NSIDE, self.frame)
        wanted = np.zeros(12 * _CELL_NSIDE**2, dtype=bool)
        wanted[hp.ring2nest(_CELL_NSIDE, cells)] = True
        return wanted

    def _in_order(self, pixels: Ints, values: Floats) -> tuple[Ints, Floats]:
        if np.all(pixels[1:] > pixels[:-1]):
            return pixels, values
        if len(pixels) == 12 * self.nside**2 and not self._stored.explicit:
            ordered = np.empty(len(pixels))
            ordered[pixels] = values
            return np.arange(len(pixels)), ordered
        order = np.argsort(pixels)
        pixels = pixels[order]
        if repeats := np.count_nonzero(pixels[1:] == pixels[:-1]):
            raise InputError(f"{self.path} repeats {repeats:,} pixels. List each pixel once.")
        return pixels, values[order]

    def _pages(self) -> Iterator[tuple[Ints, Any]]:
        start = 0
        for pixels, values in self._stored.pages():
            if pixels is None:
                pixels = np.arange(start, start := start + len(values))
            elif not np.all((pixels >= 0) & (pixels < 12 * self.nside**2) & (pixels == np.floor(pixels))):
                raise InputError(
                    f"{self.path} has pixel numbers from {pixels.min()} to {pixels.max()}, but those of "
                    "nside "
                    f"{self.nside} are whole numbers from 0 to {12 * self.nside**2 - 1}. Check its nside."
                )
            yield pixels.astype(np.int64, copy=False), values


def _settled(path: Path, setting: str, stated: set[Any], given: Any, choices: str) -> Any:
    """The one value on which the header and the caller agree."""
    if len(stated) > 1:
        raise InputError(f"The header of {path} contradicts itself about the {setting}. Correct the header.")
    if stated and given is not None and given not in stated:
        raise InputError(
            f"{setting} = {given!r} contradicts the header of {path}, which says {stated.pop()!r}. "
            "Remove the setting, or correct the header if that is wrong."
        )
    if not stated and given is None:
        raise InputError(
            f"{path} does not state its {setting}, which is never guessed. Set {setting} = {choices}."
        )
    return stated.pop() if stated else given


def _stated(header: Mapping[str, Any], keys: tuple[str, ...], meanings: Mapping[str, Any]) -> set[Any]:
    return {meanings[text] for key in keys if (text := str(header.get(key)).strip().upper()) in meanings}


def stated_settings(header: Mapping[str, Any]) -> dict[str, set[Any]]:
    """The values that a header gives for the "nside", "ordering" and "frame": none, one or a conflict."""
    return {
        "nside": {int(text) for key in ("NSIDE", "HPXNSIDE") if (text := str(header.get(key))).isdigit()},
        "ordering": _stated(header, ("ORDERING", "HPXNEST"), _ORDERINGS),
        "frame": _stated(header, ("COORDSYS",), _FRAMES),
    }


def _nside(path: Path, stored: StoredMap, given: int | None) -> int:
    stated = stated_settings(stored.header)["nside"]
    if not stated and given is None:
        given = stored.full_sky_nside
    if stored.explicit or stated or given is not None:
        nside = _settled(path, "nside", stated, given, "a number, as it lists only some pixels")
        if not is_nside(nside):
            raise InputError(f"{path} has nside {nside}, which is not a power of two. Resample it to one.")
        if stored.explicit or stored.size == 12 * nside**2:
            return nside
        expected = f"{12 * nside**2:,}, as its nside of {nside} requires"
    else:
        expected = "12 x nside^2"
    raise InputError(
        f"{path} has {stored.size:,} values, not {expected}. It may be truncated. A map of part of the sky "
        "needs a column PIXEL."
    )


def open_map(
    path: StrPath,
    *,
    column: str | None = None,
    ordering: Ordering | None = None,
    frame: Frame | None = None,
    nside: int | None = None,
    blank: float | None = None,
) -> MapFile:
    """Open a map in FITS, HealSparse, Parquet, text or .npy form, and check what describes it.

    `ordering`, `frame` and `nside` supply what the header lacks, and may not contradict it.
    `blank` is a value that means "none", as NaN, infinity, UNSEEN and the header's BAD_DATA always do.
    """
    return map_file(Path(path), stored_map(Path(path), column), ordering, frame, nside, blank)


def map_file(
    path: Path,
    stored: StoredMap,
    ordering: Ordering | None = None,
    frame: Frame | None = None,
    nside: int | None = None,
    blank: float | None = None,
) -> MapFile:
    """Settle what describes a stored map, from its header and the caller's settings."""
    if ordering not in (None, "ring", "nested") or frame not in (None, *FRAME_CODES):
        raise InputError(
            f"{path}: ordering is 'ring' or 'nested', and frame is one of {', '.join(FRAME_CODES)}."
        )
    if stored.size == 0:
        raise InputError(f"{path} has no values. Check that it is the right file.")
    nside = _nside(path, stored, nside)
    stated = stated_settings(stored.header)
    return MapFile(
        path,
        nside,
        _settled(path, "ordering", stated["ordering"], ordering, CHOICES["ordering"]),
        _settled(path, "frame", stated["frame"], frame, CHOICES["frame"]),
        tuple(value for value in (blank, stored.header.get("BAD_DATA")) if isinstance(value, int | float)),
        stored,
    )


def read_map(path: StrPath, **settings: Any) -> SkyMap:
    """Read a whole map. The settings are those of `open_map`."""
    return open_map(path, **settings).read()


def geometry_cards(nside: int, frame: Frame = "equatorial") -> dict[str, Any]:
    """The header cards that give RING pixel numbers their meaning."""
    return {"ORDERING": "RING", "NSIDE": int(nside), "COORDSYS": FRAME_CODES[frame]}


def write_map(
    path: StrPath,
    nside: int,
    pixels: Ints,
    columns: Mapping[str, Floats | Ints],
    *,
    frame: Frame = "equatorial",
    header: Mapping[str, Any] | None = None,
) -> None:
    """Write columns of values at RING pixels as a partial-sky HEALPix FITS file that healpy reads."""
    cards = geometry_cards(nside, frame) | {
        "PIXTYPE": "HEALPIX",
        "INDXSCHM": "EXPLICIT",
        "OBJECT": "PARTIAL",
        **(header or {}),
    }
    write_table(path, {"PIXEL": np.asarray(pixels, dtype=np.int64), **columns}, header=cards)
