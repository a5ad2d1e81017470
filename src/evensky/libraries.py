"""healpy and pyfftw, imported on first use and without the optional packages that they would bring.

Dask would add most of a second to the start of every command, and matplotlib's pyplot nearly half of one.
"""

import sys
import threading
from importlib import import_module
from types import ModuleType
from typing import Any

_importing = threading.RLock()


class _Library:
    def __init__(self, name: str, without: str | None = None) -> None:
        self.without, self._name = without, name

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        value = getattr(self._module(), name)
        setattr(self, name, value)
        return value

    def _module(self) -> ModuleType:
        with _importing:
            if self._name in sys.modules or not self.without or self.without in sys.modules:
                return import_module(self._name)
            # A module that is None cannot be imported, which both libraries take to mean that it is absent.
            sys.modules[self.without] = None  # type: ignore[assignment]
            try:
                return import_module(self._name)
            finally:
                del sys.modules[self.without]


pyfftw = _Library("pyfftw", without="dask")
hp = _Library("healpy")
"""Only evensky's own processes do without its plotting, since a user's own session may want `mollview`."""
