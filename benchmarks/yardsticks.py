"""Fixed jobs that turn a time on this machine into a ratio that carries to others."""

import time

import numpy as np


def fft_seconds(threads=2, size=512):
    """The best wall time of a real single-precision FFTW transform of size^3, with a measured plan."""
    import pyfftw

    mesh = pyfftw.empty_aligned((size,) * 3, np.float32)
    modes = pyfftw.empty_aligned((size, size, size // 2 + 1), np.complex64)
    plan = pyfftw.FFTW(mesh, modes, axes=(0, 1, 2), flags=("FFTW_MEASURE",), threads=threads)
    mesh[:] = np.random.default_rng(0).random((size, size), np.float32)
    times = []
    for _ in range(6):
        start = time.perf_counter()
        plan.execute()
        times.append(time.perf_counter() - start)
    return min(times)


def matrix_product_rate():
    """Float32 operations a second on all cores, at best."""
    matrix, seconds = np.random.default_rng(0).random((3000, 3000), np.float32), []
    for _ in range(5):
        start = time.perf_counter()
        matrix @ matrix
        seconds.append(time.perf_counter() - start)
    return 2 * 3000**3 / min(seconds)
