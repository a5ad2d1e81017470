"""Clustering redshifts of one random half of the real 2dFLenS galaxies, from the other half.

python benchmarks/photoz_clustering.py FOLDER [PYTHON]

FOLDER holds 2dflens_data.parquet and 2dflens_randoms.parquet. PYTHON is an interpreter that has
yet_another_wizz, to compare with.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from pyarrow import parquet

from evensky.photoz.clustering import SCALES, clustering_redshifts
from evensky.sky import Objects

EDGES = np.linspace(0.15, 0.7, 12)


def objects(table):
    return Objects(*(table[name].to_numpy() for name in ("RA", "Dec", "redshift", "wei")))


def peer(python, tables):
    with tempfile.TemporaryDirectory() as folder:
        for name, table in tables.items():
            parquet.write_table(table, f"{folder}/{name}.pqt")
        settings = json.dumps({"edges": EDGES.tolist(), "scales": SCALES})
        script = Path(__file__).with_name("photoz_clustering_peer.py")
        output = subprocess.run([python, script, folder, settings], check=True, stdout=subprocess.PIPE).stdout
    return {name: np.array(values) for name, values in json.loads(output.splitlines()[-1]).items()}


def main(folder, python=None):
    data, randoms = (parquet.read_table(f"{folder}/2dflens_{name}.parquet") for name in ("data", "randoms"))
    halves = np.array_split(np.random.default_rng(0).permutation(len(data)), 2)
    tables = {"unknown": data.take(halves[0]), "reference": data.take(halves[1]), "randoms": randoms}
    unknown, reference, randoms = map(objects, tables.values())
    truth = np.histogram(unknown.redshift, EDGES, weights=unknown.weight, density=True)[0]
    centres = (EDGES[1:] + EDGES[:-1]) / 2
    results, rows = {}, {"z": centres, "true n(z)": truth}
    for bias in ("reference", "constant"):
        start = time.process_time()
        results[bias] = ours = clustering_redshifts(
            Objects(unknown.ra, unknown.dec, weight=unknown.weight),
            reference,
            randoms,
            EDGES,
            bias=bias,
            threads=1,
        )
        seconds = time.process_time() - start
        rows |= {bias: ours.density, f"{bias} error": ours.error}
        # The unit integral fixes one bin.
        residual = (ours.density - truth)[:-1]
        chi2 = residual @ np.linalg.solve(ours.covariance[:-1, :-1], residual) * (32 - len(residual) - 2) / 31
        moment = centres * np.diff(EDGES)
        print(
            f"bias {bias}: chi2 {chi2:.1f} for {len(residual)} degrees of freedom (Hartlap-corrected); "
            f"largest pull {np.abs((ours.density - truth) / ours.error).max():.1f}; "
            f"mean z {moment @ ours.density:.4f} +- "
            f"{np.sqrt(moment @ ours.covariance @ moment):.4f}, true {moment @ truth:.4f}; "
            f"{seconds:.1f} CPU s"
        )
    if python:
        theirs = peer(python, tables)
        rows |= {"yaw": theirs["density"], "yaw error": theirs["error"]}
        print(
            f"yet_another_wizz ({theirs['seconds']:.1f} CPU s) against bias constant: n(z) differs by "
            f"{np.abs((ours.density - theirs['density']) / theirs['error']).max():.3f} of its error at most, "
            f"and w_ur by {np.abs(ours.cross - theirs['cross']).max():.1e}; our errors are "
            f"{np.median(ours.error / theirs['error']):.2f} of its own"
        )
    for name, values in rows.items():
        print(f"{name:16}", *(f"{value:6.3f}" for value in values))


if __name__ == "__main__":
    main(*sys.argv[1:])
