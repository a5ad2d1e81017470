"""A stage of an analysis in one NumPy .npz file: named arrays, and a JSON account of what made them."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np
from numpy.typing import ArrayLike

from evensky import __version__
from evensky.errors import InputError, refuse_newer_format
from evensky.io.atomic import atomic_file

FORMAT_VERSION = 1
_ABOUT = "about"


def write_stage(path: Path, arrays: Mapping[str, ArrayLike], about: Mapping[str, Any]) -> None:
    """Write the arrays, with `about` and the format's version as JSON under the name "about"."""
    text = json.dumps({"format": FORMAT_VERSION, "evensky": __version__, **about})
    contents: dict[str, Any] = {**arrays, _ABOUT: text}
    with atomic_file(path) as draft:
        np.savez(draft, allow_pickle=False, **contents)


class Stage:
    """A stage's file. Each array is read when it is asked for."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.about: dict[str, Any] = json.loads(str(self[_ABOUT]))
        refuse_newer_format(path, self.about["format"], FORMAT_VERSION)

    def __getitem__(self, name: str) -> Any:
        try:
            with self.path.open("rb") as stream, np.lib.npyio.NpzFile(stream, allow_pickle=False) as file:
                return file[name][()]
        except (BadZipFile, EOFError, KeyError, ValueError):
            raise InputError(f"{self.path} has no readable {name!r}. Delete it to make it again.") from None
