"""How the hot loops are compiled."""

from collections.abc import Callable
from typing import Any

from numba import njit


def kernel(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """numba's `njit`, releasing the GIL, and keeping the compiled code for later runs wherever it can."""

    def compiled(function: Callable[..., Any]) -> Any:
        try:
            return njit(cache=True, nogil=True, **options)(function)
        except RuntimeError:  # Neither the package's folder nor the user's home can be written to.
            return njit(nogil=True, **options)(function)

    return compiled
