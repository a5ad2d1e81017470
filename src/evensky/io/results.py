"""A run's summary, and the covariance of its spectrum."""

import glob
import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from evensky import __version__
from evensky.arrays import Floats
from evensky.errors import InputError, refuse_newer_format
from evensky.io.atomic import StrPath, atomic_file
from evensky.io.provenance import plain

SUMMARY, WEIGHTS = "summary.json", "weights.fits"
FORMAT_VERSION = 1
_KIND = "evensky run"


def write_json(path: StrPath, contents: Mapping[str, Any]) -> None:
    """Write strict JSON, in which arrays are lists and a value that is not finite is null."""
    with atomic_file(path) as draft:
        draft.write_text(json.dumps(plain(contents), indent=1, allow_nan=False) + "\n", encoding="utf-8")


def write_summary(path: StrPath, summary: Mapping[str, Any]) -> None:
    """Write JSON that states its kind and version."""
    write_json(path, {"format": _KIND, "format_version": FORMAT_VERSION, **summary})


def read_json(path: StrPath, kind: str, newest: int) -> dict[str, Any] | None:
    """The contents of a JSON file that states this kind, or None. A newer version is refused."""
    try:
        contents = json.loads(Path(path).read_bytes())
        stated, version = contents["format"], int(contents["format_version"])
    except (ValueError, KeyError, TypeError):
        return None
    if stated != kind:
        return None
    refuse_newer_format(path, version, newest)
    return contents


def read_summary(path: StrPath) -> dict[str, Any]:
    """Read a run's summary.json."""
    if (contents := read_json(path, _KIND, FORMAT_VERSION)) is None:
        raise InputError(f"{path} is not the summary of an evensky run. Move it, or use another folder.")
    return contents


def read_run_summary(folder: Path) -> dict[str, Any]:
    """The summary in a folder that `evensky run` completed."""
    if not (folder / SUMMARY).is_file():
        raise InputError(f"{folder} is not a folder of `evensky run`: it has no {SUMMARY}. Give its --out.")
    return read_summary(folder / SUMMARY)


def earlier_outputs(folder: Path, inputs: Iterable[Path]) -> list[str]:
    """Patterns for the files that an earlier run wrote into `folder`, less any that is now an input."""
    if not (folder / SUMMARY).is_file():
        return []
    listed, kept = read_summary(folder / SUMMARY).get("outputs", []), {path.resolve() for path in inputs}
    files = [path for path in folder.iterdir() if path.name in listed and path.is_file()]
    return [glob.escape(path.name) for path in files if path.resolve() not in kept]


def write_covariance(path: StrPath, covariance: Floats, description: Iterable[str]) -> None:
    """A square matrix as text under a `#` header, which `numpy.loadtxt` reads."""
    lines = [f"evensky {__version__} covariance, format {FORMAT_VERSION}", *description]
    with atomic_file(path) as draft:
        np.savetxt(draft, covariance, fmt="%.9e", header="\n".join(lines))
