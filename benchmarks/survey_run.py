"""Time `evensky run` on the real SDSS quasars, as a user starts it, and print what it found.

python benchmarks/survey_run.py DATA [--keep FOLDER] [options of `evensky run`, such as --mocks 0]
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from evensky.io.results import read_summary


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("data", type=Path)
    parser.add_argument("--keep", type=Path, help="a new folder for the results")
    options, passed_on = parser.parse_known_args()
    if options.keep and options.keep.exists():
        parser.error("--keep needs a new folder, since finished mocks would be reused")
    with tempfile.TemporaryDirectory() as scratch:
        out, survey = options.keep or Path(scratch), options.data / "sdss_quasars" / "ngc.toml"
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "evensky", "run", survey, "--out", out, *passed_on], check=True)
        wall = time.perf_counter() - start
        summary = read_summary(out / "summary.json")
    used = resource.getrusage(resource.RUSAGE_CHILDREN)
    print(f"\n{wall:.1f} s wall, {used.ru_utime + used.ru_stime:.1f} s CPU")
    print(f"largest process: {used.ru_maxrss / (2**30 if sys.platform == 'darwin' else 2**20):.2f} GiB")
    print(f"{summary['settings']['fit']['method']} fit; mocks: {summary['mocks']}; p: {summary['p_values']}")
    chi2 = summary["samples"][0]["poisson_chi2"]
    for name, before in chi2["before"].items():
        print(f"{name}: chi-squared with Poisson errors {before:.1f} before, {chi2['after'][name]:.1f} after")


if __name__ == "__main__":
    main()
