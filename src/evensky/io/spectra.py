"""Power spectra and windows as text, or as HDF5 in lsstypes' layout. Each file carries its settings."""

import json
from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from evensky import __version__
from evensky.arrays import Floats
from evensky.errors import InputError, refuse_newer_format
from evensky.io.atomic import StrPath, atomic_file
from evensky.io.hdf5 import hdf5_writer
from evensky.power import PowerSettings, Spectrum, Window

FORMAT_VERSION = 1

_TITLE = "evensky power spectrum: k in h/Mpc, P in (Mpc/h)^3, shot noise subtracted from P0"
_WINDOW_TITLE = "evensky window multipoles: s in Mpc/h, normalised like the spectrum"
_SCALARS = [
    field.name for field in fields(Spectrum) if field.name not in ("k", "edges", "modes", "poles", "settings")
]


def is_hdf5(path: StrPath) -> bool:
    """Whether a file's name asks for HDF5."""
    return Path(path).suffix.lower() in (".h5", ".hdf5")


def _header(spectrum: Spectrum, notes: Mapping[str, Any] | None) -> dict[str, Any]:
    """The notes, the settings and the sums. A note cannot take the place of the others."""
    own = {"format_version": FORMAT_VERSION, "evensky_version": __version__}
    own |= spectrum.settings.model_dump() | {name: getattr(spectrum, name) for name in _SCALARS}
    return {name: value for name, value in (notes or {}).items() if name not in own} | own


def _write_text(path: StrPath, title: str, header: Mapping[str, Any], columns: Mapping[str, Any]) -> None:
    """JSON keeps each value, whatever text it holds, on its one line."""
    entries = [
        f"{json.dumps(name)[1:-1]} = {json.dumps(value, default=str)}" for name, value in header.items()
    ]
    formats = ["%10d" if name == "modes" else "% .12e" for name in columns]
    with atomic_file(path) as draft:
        text = "\n".join([title, *entries, " ".join(columns)])
        np.savetxt(draft, np.column_stack(list(columns.values())), formats, header=text)


def write_spectrum(path: StrPath, spectrum: Spectrum, notes: Mapping[str, Any] | None = None) -> None:
    """Write HDF5 if the name ends in .h5 or .hdf5, and text otherwise. `notes` join the header."""
    header = _header(spectrum, notes)
    if is_hdf5(path):
        _write_hdf5(path, spectrum, header)
        return
    poles = {f"P{ell}": values for ell, values in spectrum.poles.items()}
    header["edges"] = spectrum.edges.tolist()
    _write_text(path, _TITLE, header, {"k": spectrum.k, "modes": spectrum.modes} | poles)


def _write_hdf5(path: StrPath, spectrum: Spectrum, header: Mapping[str, Any]) -> None:
    with hdf5_writer(path) as file:
        file["name"], file["labels_names"] = "mesh2_spectrum_poles", "ells"
        file["labels_values"] = [str(ell) for ell in spectrum.ells]
        file.attrs["evensky"] = json.dumps(header, default=str)
        settings = spectrum.settings
        file.attrs.update(boxsize=settings.boxsize, boxcenter=settings.boxcenter, meshsize=settings.nmesh)
        file.attrs["los"] = "firstpoint"
        for ell, values in spectrum.poles.items():
            norm = np.full(len(values), spectrum.norm)
            columns = {
                "value": values,
                "num_shotnoise": norm * spectrum.shot_noise * (ell == 0),
                "norm": norm,
                "nmodes": spectrum.modes,
            }
            pole = file.create_group(str(ell), track_order=True)
            pole.update(k=spectrum.k, k_edges=spectrum.edges, **columns)
            pole.update(name="mesh2_spectrum_pole", coords_names=["k"], values_names=list(columns))
            pole["meta/ell"] = ell


def _read_text(path: StrPath) -> tuple[dict[str, Any], Floats]:
    lines = Path(path).read_text(encoding="utf-8-sig").splitlines()
    entries = [line[2:].partition(" = ") for line in lines if line.startswith("# ")]
    header = {name: json.loads(value) for name, equals, value in entries if equals}
    refuse_newer_format(path, header["format_version"], FORMAT_VERSION)
    return header, np.loadtxt(lines, ndmin=2).T


def _read_hdf5(path: StrPath) -> tuple[dict[str, Any], Floats]:
    import h5py

    with h5py.File(path) as file:
        header = json.loads(file.attrs["evensky"])
        refuse_newer_format(path, header["format_version"], FORMAT_VERSION)
        poles = [file[str(ell)] for ell in header["ells"]]
        columns = [poles[0]["k"], poles[0]["nmodes"], *(pole["value"] for pole in poles)]
        return header | {"edges": poles[0]["k_edges"][()]}, np.array(columns)


def read_spectrum(path: StrPath) -> Spectrum:
    """A spectrum that `write_spectrum` wrote."""
    try:
        header, (k, modes, *poles) = (_read_hdf5 if is_hdf5(path) else _read_text)(path)
        settings = PowerSettings(**{name: header[name] for name in PowerSettings.model_fields})
        return Spectrum(
            k=k,
            edges=np.reshape(header["edges"], (len(k), 2)),
            modes=modes.astype(np.int64),
            poles=dict(zip(settings.ells, poles, strict=True)),
            settings=settings,
            **{name: header[name] for name in _SCALARS},
        )
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole spectrum written by evensky. Measure it again.") from error


def write_window(
    path: StrPath, window: Window, spectrum: Spectrum, notes: Mapping[str, Any] | None = None
) -> None:
    """Write the columns s, Q0, Q2, ... as text, under the header of the spectrum that they go with."""
    poles = {f"Q{ell}": values for ell, values in window.poles.items()}
    header = _header(spectrum, notes) | {"window_ells": list(window.poles)}
    _write_text(path, _WINDOW_TITLE, header, {"s": window.separation} | poles)


def read_window(path: StrPath) -> Window:
    """A window that `write_window` wrote."""
    try:
        header, (separation, *poles) = _read_text(path)
        return Window(separation, dict(zip(header["window_ells"], poles, strict=True)))
    except InputError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is not a whole window written by evensky. Measure it again.") from error
