"""A folder of mock catalogues, and the mocks.json that lists it."""

import glob
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from evensky.errors import InputError
from evensky.io.atomic import check_outputs
from evensky.io.provenance import Provenance
from evensky.io.results import read_json, write_json
from evensky.io.tables import table_writer
from evensky.sky import Objects

INDEX, CONTAMINATED = "mocks.json", "contaminated"
FORMAT_VERSION = 1
BYTES_PER_ROW = 32

_KIND, _PATTERNS = "evensky mocks", ("mock*.fits", f"{CONTAMINATED}/mock*.fits")


def file_name(number: int | None, *, randoms: bool) -> str:
    """mock_0007.dat.fits, mock_0007.ran.fits, or without a number the randoms that all mocks share."""
    return f"mock{'' if number is None else f'_{number:04d}'}.{'ran' if randoms else 'dat'}.fits"


def earlier_set(folder: Path, inputs: Iterable[Path]) -> list[str]:
    """Patterns for the set that a new one replaces. A folder with other mocks, or an input, is refused."""
    found = [path for pattern in _PATTERNS for path in folder.glob(pattern)]
    check_outputs([folder / INDEX, *found], inputs)
    listed = _listed(folder / INDEX) if (folder / INDEX).exists() else []
    for path in found:
        if path.relative_to(folder).as_posix() not in listed:
            raise InputError(f"{path} is not of a set that evensky wrote there. Choose an empty folder.")
    return [glob.escape(path.relative_to(folder).as_posix()) for path in found]


def _listed(index: Path) -> list[str]:
    if (contents := read_json(index, _KIND, FORMAT_VERSION)) is None:
        raise InputError(f"{index} was not written by evensky. Choose an empty folder.")
    return list(contents.get("files", []))


def write_mock(
    path: Path, parts: Iterable[tuple[Objects, Mapping[str, Any]]], header: Mapping[str, Any]
) -> None:
    """RA, DEC and any Z and NZ of each part, with its further columns."""
    units = {"RA": "deg", "DEC": "deg", "NZ": "h3 Mpc-3"}
    with table_writer(path, header=header, units=units) as writer:
        for objects, more in parts:
            radial = {} if objects.redshift is None else {"Z": objects.redshift, "NZ": objects.nbar}
            writer.write({"RA": objects.ra, "DEC": objects.dec, **radial, **more})


def write_index(folder: Path, origin: Provenance) -> None:
    """List the mocks that are in the folder, with what made them."""
    files = sorted(
        path.relative_to(folder).as_posix() for pattern in _PATTERNS for path in folder.glob(pattern)
    )
    write_json(
        folder / INDEX, {"format": _KIND, "format_version": FORMAT_VERSION, **origin.record, "files": files}
    )
