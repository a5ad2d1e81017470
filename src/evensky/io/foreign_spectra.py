"""Monopoles, windows and matrices that another code, or evensky, measured."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.io.spectra import is_hdf5, read_spectrum, read_window
from evensky.io.tables import Table, open_table
from evensky.io.tables.base import open_bytes
from evensky.io.tables.formats import file_format
from evensky.power import Spectrum, Window

_LOWER, _UPPER = ("KLOW", "KLO", "KMIN"), ("KHIGH", "KHI", "KMAX")
_MONOPOLE = ("P0", "POWER_0", "PK0")


@dataclass(frozen=True, eq=False)
class Monopole:
    """`power` in bins whose `edges` are (bin, 2), in h/Mpc. `spectrum` is there if evensky measured it."""

    edges: Floats
    power: Floats
    spectrum: Spectrum | None = None


def _opening(path: Path) -> bytes:
    with open_bytes(path) as file:
        return file.read(64).lstrip(b"\xef\xbb\xbf \t\r\n")


def is_ours(path: Path) -> bool:
    """Whether evensky wrote the file."""
    return _opening(path).startswith(b"# evensky") or is_hdf5(path)


def read_monopole(path: Path, dk: float | None = None, shot_noise: float | None = None) -> Monopole:
    """An evensky spectrum, nbodykit's JSON, or a table of P0 with KLOW and KHIGH, or with K and a width `dk`.

    The first two state their shot noise. `shot_noise` is subtracted from a table.
    """
    is_json = _opening(path).startswith(b"{")
    if (is_ours(path) or is_json) and (dk is not None or shot_noise is not None):
        raise InputError(f"{path} states its own bins and shot noise. Remove dk and shot_noise.")
    if is_json:
        return _nbodykit(path)
    if is_ours(path):
        spectrum = read_spectrum(path)
        if 0 not in spectrum.poles:
            raise InputError(f"{path} has no monopole. Measure it again with ell = 0.")
        return Monopole(spectrum.edges, spectrum.poles[0], spectrum)
    table = open_table(path)
    if not (name := table.find(*_MONOPOLE)):
        raise InputError(f"{path} has no column P0. Head its columns KLOW KHIGH P0, or K P0 and give dk.")
    edges = _edges(table, dk)
    if not len(edges) or not np.isfinite(edges).all():
        raise InputError(f"{path} has no rows, or a row without a finite k. Correct or remove that row.")
    if not (edges[0, 0] >= 0 and (np.diff(edges) > 0).all() and (edges[1:, 0] > edges[:-1, 1] - 1e-6).all()):
        raise InputError(f"{path}: its bins must have increasing k and not overlap. Check them, and dk.")
    return Monopole(edges, _columns(table, [name])[:, 0] - (shot_noise or 0))


def _edges(table: Table, dk: float | None) -> Floats:
    if (lower := table.find(*_LOWER)) and (upper := table.find(*_UPPER)):
        return _columns(table, [lower, upper])
    if dk is None:
        raise InputError(f"{table.path} has no columns KLOW and KHIGH. Add them, or give the bins' width dk.")
    bins = np.floor(_columns(table, [table.require("K")]) / dk)
    if len(bins) > 3 and np.median(np.diff(bins, axis=0)) != 1:
        raise InputError(f"{table.path}: its values of k are not about dk = {dk:g} apart. Check dk.")
    return dk * (bins + np.array([0, 1]))


def _nbodykit(path: Path) -> Monopole:
    try:
        with open_bytes(path) as file:
            contents = json.load(file)
        poles = contents["poles"]
        column = [name for name, *_ in poles["data"]["__dtype__"]].index("power_0")
        power = np.array([row[column]["__complex__"][0] for row in poles["data"]["__data__"]], dtype=float)
        edges = np.array(poles["edges"][0]["__data__"], dtype=float)
        edges = np.column_stack([edges[:-1], edges[1:]]).reshape(len(power), 2)
        return Monopole(edges, power - float(contents["attrs"]["shotnoise"]))
    except (KeyError, IndexError, TypeError, ValueError):
        raise InputError(
            f"{path} is not a whole result of nbodykit's ConvolvedFFTPower. Check the file."
        ) from None


def _columns(table: Table, names: list[str]) -> Floats:
    page = table.read(names)
    return np.column_stack([table.numbers(name, page[name]) for name in names]).astype(np.float64)


def read_matrix(path: Path) -> Floats:
    """Rows of numbers, from text, a FITS or Parquet table, or a .npy file."""
    if file_format(path) != "npy":
        table = open_table(path)
        matrix = _columns(table, list(table.columns))
        # A separator at the end of each line leaves a last column with nothing in it.
        return matrix[:, :-1] if matrix.shape[1] > 1 and np.isnan(matrix[:, -1]).all() else matrix
    try:
        with open_bytes(path) as file:
            return np.atleast_2d(np.load(file, allow_pickle=False).astype(np.float64))
    except (ValueError, EOFError):
        raise InputError(f"{path} is not a whole array of numbers. Save it again.") from None


def read_any_window(path: Path, norm: float | None) -> Window:
    """An evensky window, or the columns s in Mpc/h, Q0, Q2, Q4 and perhaps Q6 and Q8, divided by `norm`."""
    if is_ours(path) and norm is None:
        return read_window(path)
    if norm is None:
        raise InputError(
            f"{path} does not say how it is normalised. Give window_norm: 1 if it is normalised like the "
            "spectrum, so that Q0 tends to about 1, or else the spectrum's own normalisation."
        )
    separation, *poles = read_matrix(path).T
    if not (3 <= len(poles) <= 5 and len(separation) > 1 and np.isfinite([separation, *poles]).all()):
        raise InputError(f"{path} needs finite columns s, Q0, Q2, Q4 and perhaps Q6 and Q8, and no others.")
    if separation[0] < 0 or not (np.diff(separation) > 0).all():
        raise InputError(f"{path}: its first column must be increasing separations in Mpc/h. Sort the rows.")
    if not 0.5 < (level := poles[0].max() / norm) < 1.5:
        raise InputError(f"{path}: Q0 / window_norm reaches {level:.3g}, not about 1. Check window_norm.")
    if abs(poles[0][-1]) > 0.01 * poles[0].max():
        raise InputError(f"{path} stops before Q0 falls to zero. Measure it across the whole survey.")
    # Far beyond the survey's diameter a window is zero, and would only slow the convolution.
    used = slice(np.flatnonzero(np.abs(poles[0]) > 1e-6 * norm)[-1] + 2)
    return Window(separation[used], {2 * index: values[used] / norm for index, values in enumerate(poles)})
