"""Time the readers on simulated files, beside astropy and healpy, and show that memory stays flat.

python benchmarks/inputs.py [--rows 11000000] [--copies 10] [--nside 1024]
"""

import argparse
import resource
import shutil
import tempfile
import time
from pathlib import Path

import healpy as hp
import numpy as np
import pyarrow as pa
from astropy.table import Table
from pyarrow import csv, parquet

from evensky.io.catalogues import open_catalogue
from evensky.io.maps import open_map
from evensky.io.tables import open_table, table_writer, write_table
from evensky.survey.inputs import load_inputs
from evensky.survey.settings import Survey

WEIGHTS = ("NZ", "WEIGHT_FKP", "WEIGHT_SYSTOT", "WEIGHT_CP", "WEIGHT_NOZ")


def points(size, rng):
    """eBOSS's columns for points spread evenly, in no order, over about 4,500 square degrees."""
    columns = {"RA": rng.uniform(110, 260, size), "DEC": np.degrees(np.arcsin(rng.uniform(0.3, 0.82, size)))}
    columns["Z"] = rng.uniform(0.8, 2.2, size).astype("f4")
    return columns | {name: 0.5 + rng.random(size, dtype="f4") for name in WEIGHTS}


def seconds(job):
    start = time.perf_counter()
    job()
    return time.perf_counter() - start


def compare(label, ours, theirs):
    mine, other = seconds(ours), seconds(theirs)
    print(f"{label:46} {mine:6.2f} s, against {other:6.2f} s: {other / mine:5.1f} times as fast")


def drain(pages):
    for _ in pages:
        pass


def survey_runs(folder, copies, nside):
    """Runs first, because peak memory only ever rises."""
    for count in (1, copies):
        for copy in range(count):
            shutil.copyfile(folder / "randoms.fits", folder / f"copy{copy}.fits")
        catalogue = {"data": folder / "data.fits", "randoms": folder / "copy*.fits", "redshift": [0.8, 2.2]}
        survey = Survey(nside=nside, catalogue=catalogue, templates={"map": folder / "map.fits"})
        elapsed = seconds(lambda survey=survey: load_inputs(survey))
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(f"load_inputs, {count:2} files of randoms, nside {nside}: {elapsed:6.2f} s, peak {peak:.2f} GB")


def table_runs(folder, rng):
    path, names = folder / "randoms.fits", ["RA", "DEC", "Z", *WEIGHTS]
    compare(
        "FITS, all columns, against astropy",
        lambda: drain(open_table(path).pages(names)),
        lambda: [
            np.array(c, dtype=c.dtype.newbyteorder("=")) for c in Table.read(path, memmap=True).itercols()
        ],
    )
    print(f"{'FITS, checked and weighted objects':46} {seconds(lambda: drain(open_catalogue(path))):6.2f} s")
    rows = np.arange(0, open_table(path).n_rows, 2)

    def with_astropy():
        table = Table.read(path, memmap=True)[rows]
        table["NEW"] = rows
        table.write(folder / "out.fits", overwrite=True)

    ours = lambda: write_table(folder / "out.fits", {"NEW": rows}, source=open_table(path), rows=rows)  # noqa: E731
    compare("Copy half the rows, against astropy", ours, with_astropy)
    small = pa.table(points(500_000, rng))
    parquet.write_table(small, folder / "t.parquet")
    print(f"{'Parquet, 500,000 rows':46} {seconds(open_table(folder / 't.parquet').read):6.2f} s")
    for label, separator in (("CSV", ","), ("Spaced text", " ")):
        csv.write_csv(small, text := folder / "t.txt", csv.WriteOptions(delimiter=separator))
        compare(
            f"{label}, 500,000 rows, against astropy",
            lambda text=text: open_table(text).read(),
            lambda text=text, separator=separator: Table.read(
                text, format="ascii.basic", delimiter=separator
            ),
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=11_000_000)
    parser.add_argument("--copies", type=int, default=10)
    parser.add_argument("--nside", type=int, default=1024)
    options, rng = parser.parse_args(), np.random.default_rng(1)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with table_writer(folder / "randoms.fits") as writer:
            for start in range(0, options.rows, 1_000_000):
                writer.write(points(min(1_000_000, options.rows - start), rng))
        write_table(folder / "data.fits", points(options.rows * options.copies // 55, rng))
        values = rng.random(12 * options.nside**2, dtype="f4")
        hp.write_map(folder / "map.fits", values, nest=True, coord="G", dtype=np.float32)
        del values
        survey_runs(folder, options.copies, options.nside)
        table_runs(folder, rng)
        compare(
            f"NESTED map, nside {options.nside}, against healpy",
            lambda: open_map(folder / "map.fits").read(),
            lambda: hp.read_map(folder / "map.fits"),
        )


if __name__ == "__main__":
    main()
