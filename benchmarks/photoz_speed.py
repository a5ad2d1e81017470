"""The speed of photometric redshifts on simulated WISE-PS1-STRM photometry (12 colours of full rank).

python benchmarks/photoz_speed.py search                 # 20,000 queries, against scikit-learn's ball tree
python benchmarks/photoz_speed.py train [OPTION...]      # the command, on 40,000 rows
python benchmarks/photoz_speed.py catalogue [OPTION...]  # train on 350,000 rows, then predict 4.85 million
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from evensky.io.tables import table_writer
from evensky.photoz.neighbours import NeighbourIndex
from evensky.photoz.photometry import WISE_PS1_STRM, measurements
from evensky.photoz.simulation import simulated_photometry, simulated_redshifts

TRAINING_ROWS = 350_000
# Candidates are fainter than the training set, as in the paper, so many lie outside its coverage.
TRAINING_DEPTH, CANDIDATE_DEPTH = 20.5, 21.4
rng = np.random.default_rng(2022)


def quasars(rows, faintest):
    redshift = simulated_redshifts(rows, rng)
    return {"Z_SPEC": redshift, **simulated_photometry(redshift, rng, faintest=faintest)}


def write(path, rows, faintest):
    with table_writer(path, header={"SIMULATE": True}) as writer:
        for start in range(0, rows, 100_000):
            writer.write(quasars(min(100_000, rows - start), faintest))
    return path


def command(*arguments):
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "evensky", "photoz", *map(str, arguments)])
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{arguments[0]} failed")
    print(
        f"== {arguments[0]}: {time.perf_counter() - start:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} CPU s, "
        f"peak {usage.ru_maxrss * 1024 / 1e9:.2f} GB",
        flush=True,
    )


def search(folder):
    from sklearn.neighbors import BallTree

    points = measurements(quasars(TRAINING_ROWS, TRAINING_DEPTH), WISE_PS1_STRM).colours.astype(float)
    queries = measurements(quasars(20_000, CANDIDATE_DEPTH), WISE_PS1_STRM).colours.astype(float)
    points, queries = ((colours - points.mean(0)) / points.std(0) for colours in (points, queries))
    print("variance along the principal axes:", np.linalg.eigvalsh(np.cov(points.T)).round(2))
    NeighbourIndex(points[:100]).nearest(queries[:1], 20)
    searches = {
        "evensky": lambda: NeighbourIndex(points).nearest(queries, 20, threads=1)[0],
        "ball tree": lambda: BallTree(points).query(queries, 20)[0],
    }
    distances, seconds = [], []
    for name, run in searches.items():
        start = time.process_time()
        distances.append(run())
        seconds.append(time.process_time() - start)
        print(f"{name}: {seconds[-1]:.2f} CPU s on one thread, with building the tree")
    difference = np.abs(distances[0] / distances[1] - 1).max()
    print(f"{seconds[1] / seconds[0]:.0f} times faster; distances differ by {difference:.1e} (relative)")


def train(folder, *options, rows=40_000):
    table = write(folder / "training.fits", rows, TRAINING_DEPTH)
    command("train", table, "--redshift", "Z_SPEC", "--out", folder / "model", *options)


def catalogue(folder, *options):
    train(folder, *options, rows=TRAINING_ROWS)
    for size in (200_000, 4_850_000):
        table = write(folder / "candidates.fits", size, CANDIDATE_DEPTH)
        command("predict", folder / "model", table, "--out", folder / "redshifts.fits")
    command("export", folder / "redshifts.fits", "--out", folder / "pz.hdf5")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"search": search, "train": train, "catalogue": catalogue}[sys.argv[1]](Path(scratch), *sys.argv[2:])
