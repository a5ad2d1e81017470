"""Whether a file is the one that a manifest describes."""

import gzip
import zlib
from pathlib import Path

from evensky.io.manifest import Entry
from evensky.io.provenance import digest

_FITS_BLOCK = 2880


def fault(path: Path, entry: Entry, checksum: str | None) -> str | None:
    """What is wrong with the file, if anything. With no `checksum` to go by, its structure is tested."""
    with path.open("rb") as file:
        head = file.read(512).lstrip(b"\xef\xbb\xbf \t\r\n").lower()
    size = path.stat().st_size
    if head.startswith(b"version https://git-lfs"):
        return "it is a Git LFS pointer and not the file, which `git lfs pull` in a clone would fetch"
    if head.startswith((b"<!doctype html", b"<html", b"<head", b"<body")) or (
        head.startswith((b"<?xml", b"<!--")) and b"<html" in head
    ):
        return "it is a web page, perhaps a login or an error, and not the file"
    if entry.exact_size and size != entry.size:
        return f"it {'is cut short, with' if size < entry.size else 'has'} {size:,} bytes, not {entry.size:,}"
    if checksum is None:
        return _structural_fault(path, head, size)
    if (found := digest(path, checksum.partition(":")[0])) != checksum:
        return f"its checksum is {found}, not {checksum}"
    return None


def _structural_fault(path: Path, head: bytes, size: int) -> str | None:
    if size == 0:
        return "it is empty"
    if path.suffix == ".fits" and (not head.startswith(b"simple") or size % _FITS_BLOCK):
        return "it is cut short, or is not a FITS file"
    if path.suffix == ".gz":
        try:
            with gzip.open(path) as file:
                while file.read(1 << 24):
                    pass
        except (EOFError, gzip.BadGzipFile, zlib.error):
            return "it is cut short, or is not a gzip file"
    return None
