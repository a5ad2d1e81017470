"""healpy and pyfftw, imported on first use and without the optional packages that they would bring.

Dask would add most of a second to the start of every command, and matplotlib's pyplot nearly half of one.
"""

import sys
import threading
from importlib import import_module
from typing import Any

_importing = threading.RLock()


class _Library:
    def __init__(self, name: str, without: str | None = None) -> None:
        self.without, self._name = without, name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        with _importing:
            hidden = [self.without] if self.without and self.without not in sys.modules else []
            # A module that is None cannot be imported, which both libraries take to mean that it is absent.
            sys.modules.update(dict.fromkeys(hidden))  # type: ignore[arg-type]
            try:
                value = getattr(import_module(self._name), name)
            finally:
                for package in hidden:
                    del sys.modules[package]
        setattr(self, name, value)
        return value


pyfftw = _Library("pyfftw", without="dask")
hp = _Library("healpy")
"""Only evensky's own processes do without its plotting, since a user's own session may want `mollview`."""
