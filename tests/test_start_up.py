import subprocess
import sys

import pytest

from evensky.reading_ahead import ahead


def printed(script):
    return subprocess.run([sys.executable, "-c", script], check=True, capture_output=True, text=True).stdout


def test_the_command_line_starts_without_the_science():
    assert (
        printed("import sys, evensky.cli; print({'numpy', 'pydantic', 'numba'} & set(sys.modules))")
        == "set()\n"
    )


def test_lean_imports_take_nothing_from_a_users_session():
    script = """
import sys
from evensky.libraries import hp, pyfftw
pyfftw.FFTW, hp.ang2pix
print("dask" in sys.modules)
import dask.array, healpy, pyfftw.interfaces.dask_fft
print(healpy.mollview.__name__)
"""
    assert printed(script).split() == ["False", "mollview"]


def test_reading_ahead_keeps_the_order_and_passes_errors_on():
    def pages():
        yield from (0, None, [])
        raise ValueError("damaged")

    read = ahead(pages())
    assert [next(read) for _ in range(3)] == [0, None, []]
    with pytest.raises(ValueError, match="damaged"):
        next(read)
