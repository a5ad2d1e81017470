"""The record that every result carries of the version, settings and inputs that made it."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel

from evensky import __version__
from evensky.io.atomic import StrPath
from evensky.progress import Progress, silent
from evensky.resources import thread_count

SIMULATED_KEY, PROVENANCE_KEY = "SIMULATE", "PROVENAN"


@dataclass(frozen=True)
class Provenance:
    """`settings` hold the seeds. Each of the `inputs` has a `file`, its `bytes` and its `checksum`."""

    settings: dict[str, Any]
    inputs: list[dict[str, Any]]
    simulated: bool

    @property
    def record(self) -> dict[str, Any]:
        """For a JSON file."""
        about = {"evensky_version": __version__, "simulated": self.simulated}
        return about | {"settings": self.settings, "inputs": self.inputs}

    @property
    def text(self) -> str:
        """JSON on one line, without the characters that FITS readers treat in different ways."""
        text = json.dumps(self.record, separators=(",", ":"))
        return text.translate({ord(mark): f"\\u{ord(mark):04x}" for mark in "'& \x7f"})

    @property
    def cards(self) -> dict[str, Any]:
        """For a FITS header."""
        return {SIMULATED_KEY: self.simulated, PROVENANCE_KEY: self.text}

    @property
    def line(self) -> str:
        """For the `#` header of a text table."""
        return f"provenance = {json.dumps(self.record)}"


def provenance(
    inputs: Iterable[StrPath],
    settings: BaseModel | Mapping[str, Any],
    *,
    simulated: bool = False,
    folder: Path | None = None,
    progress: Progress = silent,
) -> Provenance:
    """Take the inputs' checksums. Paths are kept relative to `folder`, or else as bare names, for sharing."""
    paths, records = list(dict.fromkeys(map(Path, inputs))), []
    with ThreadPoolExecutor(thread_count()) as pool:
        for path, checksum in zip(paths, pool.map(digest, paths), strict=True):
            records.append({"file": path, "bytes": path.stat().st_size, "checksum": checksum})
            progress("Checksums", len(records), len(paths))
    return Provenance(plain(settings, folder), plain(records, folder), simulated)


def plain(value: Any, folder: Path | None = None) -> Any:
    """A value for strict JSON: arrays become lists, and a number that is not finite becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, BaseModel | Mapping):
        return {key: plain(item, folder) for key, item in dict(value).items()}
    if isinstance(value, list | tuple):
        return [plain(item, folder) for item in value]
    if isinstance(value, Path):
        return os.path.relpath(value, folder) if folder else value.name
    return None if isinstance(value, float) and not np.isfinite(value) else value


def digest(path: Path, algorithm: str = "sha256") -> str:
    """The checksum `ALGORITHM:HEX`. For `git` it is the blob id: SHA-1 of `blob SIZE\\0` and the content."""
    start = hashlib.sha1(b"blob %d\0" % path.stat().st_size) if algorithm == "git" else hashlib.new(algorithm)
    with path.open("rb") as file:
        return f"{algorithm}:{hashlib.file_digest(file, lambda: start).hexdigest()}"
