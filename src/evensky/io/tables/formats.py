"""Telling a file's format from its first bytes, since names often mislead."""

from pathlib import Path
from typing import Literal

from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.tables.base import Table, open_bytes

Format = Literal["fits", "parquet", "npy", "text"]

_SIGNATURES: dict[bytes, Format] = {b"SIMPLE  =": "fits", b"PAR1": "parquet", b"\x93NUMPY": "npy"}
_IMPOSTORS = {
    (b"version https://git-lfs",): "is a Git LFS pointer, not the data. Run `git lfs pull`, or download it.",
    (b"<!doctype", b"<html", b"<head"): "is a web page, not data. Download it again from its direct address.",
    (b"<?xml",): "is XML, perhaps a server's error or a VOTable. Supply FITS, Parquet or text.",
    (b"pk\x03\x04",): "is a zip archive or a spreadsheet. Unpack it, or save it as CSV.",
    (b"\x89hdf",): "is HDF5, which is not read. Convert it to FITS or Parquet.",
}


def file_format(path: StrPath) -> Format:
    """The format of a data file, gzipped or not. Files that are not data are refused by name."""
    with open_bytes(Path(path)) as file:
        start = file.read(1024)
    if not start:
        raise InputError(f"{path} is empty. Download or copy it again.")
    for signature, name in _SIGNATURES.items():
        if start.startswith(signature):
            return name
    for signatures, complaint in _IMPOSTORS.items():
        if start.lstrip(b"\xef\xbb\xbf \t\r\n").lower().startswith(signatures):
            raise InputError(f"{path} {complaint}")
    if b"\0" in start:
        raise InputError(f"{path} is not FITS, Parquet or UTF-8 text. If it is text, save it as UTF-8.")
    return "text"


def open_table(path: StrPath) -> Table:
    """Open a FITS, Parquet or text table, reading only its header. In FITS it is the first table."""
    match file_format(path):
        case "fits":
            from evensky.io.tables.fits import FitsTable

            return FitsTable(Path(path))
        case "parquet":
            from evensky.io.tables.arrow import ParquetTable

            return ParquetTable(Path(path))
        case "text":
            from evensky.io.tables.text import TextTable

            return TextTable(Path(path))
    raise InputError(f"{path} is a NumPy array, not a table. Save it as FITS, Parquet or text.")
