"""A run's calibrated monopole, which `evensky fnl` reads, and the table of what cleaning removed."""

from collections.abc import Mapping
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from evensky import __version__
from evensky.arrays import Floats
from evensky.io.atomic import StrPath, atomic_file
from evensky.io.provenance import Provenance
from evensky.io.stages import FORMAT_VERSION, Stage, write_stage
from evensky.mocks.overcorrection import Response
from evensky.mocks.overcorrection_monopole import CalibratedMonopole, SeenModel
from evensky.theory.distances import Cosmology
from evensky.theory.linear import LinearPower

CALIBRATION = "calibration.npz"


def _plain_fields(kind: Any) -> list[str]:
    return [
        field.name for field in fields(kind) if field.name not in ("response", "seen", "linear", "cosmology")
    ]


def write_calibration(path: Path, monopole: CalibratedMonopole, origin: Provenance) -> None:
    """Every array and number under its own name, with the linear spectrum, so that a fit needs no CAMB."""
    parts = (monopole, monopole.response, monopole.seen, monopole.seen.linear)
    arrays = {name: getattr(part, name) for part in parts for name in _plain_fields(part)}
    write_stage(
        path, arrays, {"cosmology": monopole.seen.linear.cosmology.model_dump(), "provenance": origin.record}
    )


def read_calibration(path: Path) -> CalibratedMonopole:
    """What `write_calibration` wrote."""
    stage = Stage(path)

    def read(kind: Any, **nested: Any) -> Any:
        return kind(**{name: stage[name] for name in _plain_fields(kind)}, **nested)

    linear = read(LinearPower, cosmology=Cosmology(**stage.about["cosmology"]))
    return read(CalibratedMonopole, response=read(Response), seen=read(SeenModel, linear=linear))


def write_losses(path: StrPath, columns: Mapping[str, Floats], description: list[str]) -> None:
    """Named columns as text under a `#` header, which `numpy.loadtxt` reads."""
    lines = [
        f"evensky {__version__} over-correction, format {FORMAT_VERSION}",
        *description,
        " ".join(columns),
    ]
    with atomic_file(path) as draft:
        np.savetxt(draft, np.column_stack(list(columns.values())), fmt="% .6e", header="\n".join(lines))
