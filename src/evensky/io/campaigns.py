"""The folder in which a campaign keeps one small result for each mock.

FOLDER/<digest>/campaign.json lists the settings and inputs that the digest stands for, and each mock has a
NumPy .npz file beside it. Other settings give another digest, so earlier results are never replaced.
"""

import hashlib
import json
import re
import zipfile
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

from evensky import __version__
from evensky.errors import refuse_newer_format
from evensky.io.atomic import StrPath, atomic_file, check_outputs
from evensky.io.provenance import digest

FORMAT_VERSION = 1
_INDEX, _VERSION_KEY = "campaign.json", "evensky_format"

Result = dict[str, NDArray[Any]]


def described(value: Any) -> Any:
    """Settings and inputs as JSON values. An array or a `Path` stands for its contents."""
    if isinstance(value, BaseModel):
        return described(dict(value))
    if is_dataclass(value):
        return described({field.name: getattr(value, field.name) for field in fields(value)})
    if isinstance(value, Mapping):
        return {str(key): described(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [described(item) for item in value]
    if isinstance(value, Path):
        return digest(value)
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, str | int | float | None):
        return value
    raise TypeError(f"A {type(value).__name__} cannot be part of a campaign's fingerprint")


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:16]


def _differences(old: Any, new: Any, name: str = "") -> list[str]:
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return [] if json.dumps(old) == json.dumps(new) else [name]
    keys = sorted({*old, *new})
    return [
        path for key in keys for path in _differences(old.get(key), new.get(key), f"{name}.{key}".lstrip("."))
    ]


class CampaignStore:
    """The results that belong to one fingerprint. A mock's `stamp` stands for inputs that it alone has."""

    def __init__(self, folder: StrPath, fingerprint: Mapping[str, Any]) -> None:
        self._description = described({"evensky": __version__, **fingerprint})
        self.folder = Path(folder) / _digest(json.dumps(self._description, sort_keys=True))
        index = self.folder / _INDEX
        check_outputs([index])
        self.changed: tuple[str, ...] = ()
        """What differs from the latest campaign in the folder, if this one is new there."""
        if self._read_index(index) is None:
            self.changed = self._changes()
            with atomic_file(index) as draft:
                contents = {_VERSION_KEY: FORMAT_VERSION, "fingerprint": self._description}
                draft.write_text(json.dumps(contents, indent=1), encoding="utf-8")

    def _changes(self) -> tuple[str, ...]:
        others = sorted(self.folder.parent.glob(f"*/{_INDEX}"), key=lambda path: path.stat().st_mtime_ns)
        latest = self._read_index(others[-1]) if others else None
        return () if latest is None else tuple(_differences(latest, self._description))

    @staticmethod
    def _read_index(path: Path) -> Any:
        try:
            contents = json.loads(path.read_bytes())
            version, fingerprint = int(contents[_VERSION_KEY]), contents["fingerprint"]
        except (FileNotFoundError, ValueError, KeyError, TypeError):
            return None
        refuse_newer_format(path, version, FORMAT_VERSION)
        return fingerprint

    def path(self, name: str, stamp: str = "") -> Path:
        """Any name is safe: the digest keeps apart names that differ only in case or in odd characters."""
        return self.folder / f"{re.sub(r'[^A-Za-z0-9_-]', '_', name)[:80]}.{_digest(repr((name, stamp)))}.npz"

    def save(self, name: str, stamp: str, result: Result) -> None:
        with atomic_file(self.path(name, stamp)) as draft:
            np.savez(draft, allow_pickle=False, **(result | {_VERSION_KEY: np.array(FORMAT_VERSION)}))

    def load(self, name: str, stamp: str = "") -> Result | None:
        """A mock's result, or None if it is absent or damaged."""
        path = self.path(name, stamp)
        try:
            with path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
                result = dict(file)
            version = int(result.pop(_VERSION_KEY))
        except (FileNotFoundError, zipfile.BadZipFile, ValueError, KeyError, EOFError):
            return None
        refuse_newer_format(path, version, FORMAT_VERSION)
        return result
