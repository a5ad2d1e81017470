"""Time the power spectrum at the paper's size, on simulated Poisson catalogues of the northern cap's shape.

    python benchmarks/power.py [CASE ...] [--save FOLDER]

Each case runs in a process of its own, so that its peak memory is its own. Ratios are to one 512^3 FFTW
transform with a measured plan. `--save` keeps the catalogues, which `power_triumvirate.py` reads.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from yardsticks import fft_seconds

from evensky import power
from evensky.io.tables import write_table
from evensky.theory import distances

COUNTS = {"data": 218_000, "randoms": 11_000_000}
THREADS = 2
MESHES = {
    "monopole": {"ells": (0,)},
    "multipoles": {},
    "double": {"precision": "double"},
    "256": {"nmesh": 256, "ells": (0,)},
    "64": {"nmesh": 64},
    "oblong": {"nmesh": (288, 540, 210), "boxsize": (3700, 6900, 2700)},
    "kmax": {"ells": (0,), "kmax": 0.06, "norm_cell": 0},
    "campaign": {"nmesh": 128, "ells": (0,), "norm_cell": 0},
}
CASES = [*MESHES, "window", "command", "first-call"]


def write_catalogues(folder):
    cosmology, sines = distances.REZAIE2021, np.sin(np.radians([25, 60]))
    for seed, (name, count) in enumerate(COUNTS.items(), 1):
        rng = np.random.default_rng(seed)
        ra, dec = rng.uniform(110, 260, count), np.degrees(np.arcsin(rng.uniform(*sines, count)))
        z, weight = rng.uniform(0.8, 2.2, count), rng.uniform(0.8, 1.2, count)
        area = np.radians(150) * np.ptp(sines) * distances.comoving_distance(z, cosmology) ** 2
        nbar = (
            COUNTS["data"] / 1.4 * distances.expansion_rate(z, cosmology) / distances.HUBBLE_DISTANCE / area
        )
        positions, fkp = distances.cartesian(ra, dec, z, cosmology), power.fkp_weights(nbar)
        np.savez(folder / f"{name}.npz", positions=positions, weight=weight, fkp=fkp, nbar=nbar)
        columns = {"RA": ra, "DEC": dec, "Z": z, "NZ": nbar, "WEIGHT_FKP": fkp, "WEIGHT_SYSTOT": weight}
        write_table(
            folder / f"{name}.fits", columns | {"WEIGHT_CP": np.ones(count), "WEIGHT_NOZ": np.ones(count)}
        )


def in_own_process(task, *arguments):
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
        return pool.submit(task, *arguments).result()


def peak_gigabytes(usage):
    return usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def from_memory(folder, case):
    """Seconds in all and for a further catalogue, CPU seconds, peak GB, and the spectrum."""
    data, randoms = (power.Points(**np.load(folder / f"{name}.npz")) for name in COUNTS)
    settings = power.power_settings("rezaie2021", **MESHES.get(case, MESHES["256"]))
    warm_up = {"nmesh": 16, "ells": (0, 2, 4), "norm_cell": 100, "kmax": None}
    power.measure_power(data, data, settings.model_copy(update=warm_up))
    start, cpu = time.perf_counter(), time.process_time()
    estimator = power.Estimator(randoms, settings, threads=THREADS)
    painted = time.perf_counter()
    spectrum = estimator.measure(data)
    if case == "window":
        start, painted, cpu = time.perf_counter(), np.nan, time.process_time()
        power.window_matrix(estimator.window(spectrum), spectrum)
    end, usage = time.perf_counter(), resource.getrusage(resource.RUSAGE_SELF)
    return end - start, end - painted, time.process_time() - cpu, peak_gigabytes(usage), spectrum


def from_files(folder, case):
    """The same figures for the whole command; for the first call, with nothing compiled yet."""
    command = [sys.executable, "-m", "evensky", "power", *(folder / f"{name}.fits" for name in COUNTS)]
    command += ["--out", folder / "power.txt", "--preset", "rezaie2021", "--threads", str(THREADS)]
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | ({"NUMBA_CACHE_DIR": empty} if case == "first-call" else {})
        start = time.perf_counter()
        subprocess.run(command, env=environment, check=True, capture_output=True)
        seconds = time.perf_counter() - start
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return seconds, np.nan, usage.ru_utime + usage.ru_stime, peak_gigabytes(usage), None


def report(folder, cases):
    if not (folder / "randoms.fits").exists():
        in_own_process(write_catalogues, folder)
    yardstick, spectra = in_own_process(fft_seconds, THREADS), {}
    print(f"One 512^3 transform: {yardstick:.3f} s\n{'case':12}seconds  transforms  further  CPU s  peak GB")
    for case in cases:
        task = from_files if case in ("command", "first-call") else from_memory
        seconds, further, cpu, peak, spectra[case] = in_own_process(task, folder, case)
        print(
            f"{case:12}{seconds:7.2f}{seconds / yardstick:12.1f}{further:9.2f}{cpu:7.1f}{peak:9.2f}",
            flush=True,
        )
    if {"multipoles", "double"} <= spectra.keys():
        single, double = spectra["multipoles"], spectra["double"]
        for ell in single.ells:
            gap = np.abs(single.poles[ell] - double.poles[ell]) / double.shot_noise
            print(f"P{ell}, |single - double| / shot noise: {gap[0]:.1e} in bin 1, at most {gap.max():.1e}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("cases", nargs="*", help=", ".join(CASES))
    parser.add_argument("--save", type=Path)
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"unknown cases: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.save or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        report(folder, options.cases or CASES)
