"""Batches of zero-padded one-dimensional transforms, small enough to stay in the processor's cache.

FFTW's unmeasured plans are good for contiguous lines, take no time to make, and are the same in every run.
"""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from evensky.libraries import pyfftw

_BATCH_BYTES = 2**20
_LEAST_ROWS = 8  # a cache line of complex numbers, for the transpositions between stages


class Lines:
    """`run` transforms `source` (row, term, length) into `result`, and leaves `source` as it was."""

    def __init__(self, rows: int, terms: int, length: int, dtype: np.dtype[Any]) -> None:
        modes = length if dtype.kind == "c" else length // 2 + 1
        self.source = pyfftw.zeros_aligned((rows, terms, length), dtype)
        self.result = pyfftw.zeros_aligned((rows, terms, modes), np.result_type(dtype, np.complex64))
        self.run = pyfftw.FFTW(self.source, self.result, flags=("FFTW_ESTIMATE",)).execute
        self.rows, self.filled = rows, 0


_idle: defaultdict[tuple[Any, ...], list[Lines]] = defaultdict(list)


@contextmanager
def lines(rows: int, terms: int, length: int, filled: int, dtype: Any) -> Iterator[Lines]:
    """Borrow a plan for up to about `rows` rows, whose lines are zero from `filled` on."""
    dtype = np.dtype(dtype)
    fitting = max(_LEAST_ROWS, _BATCH_BYTES // (terms * length * dtype.itemsize) // 8 * 8)
    key = (min(fitting, -(-rows // 8) * 8), terms, length, dtype)
    try:
        plan = _idle[key].pop()
    except IndexError:
        plan = Lines(*key)
    if plan.filled > filled:
        plan.source[:, :, filled : plan.filled] = 0
    plan.filled = filled
    yield plan
    _idle[key].append(plan)
