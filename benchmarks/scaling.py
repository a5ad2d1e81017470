"""Time and memory of `evensky run` as a survey grows, beside what `evensky check` estimates.

    python benchmarks/scaling.py FOLDER [SURVEY ...] [options of `evensky run`, such as --mocks 0]

A survey is small, paper or tenfold, which are simulated and kept in FOLDER (tenfold needs 12 GB),
or the path of a survey file. Memory is that of all the command's processes together.
"""

import argparse
import shutil
import subprocess
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil
from surveys import SIZES, write_survey


def watched(*arguments):
    """A command's wall seconds, peak GB and output."""
    start, peak = time.perf_counter(), 0
    process = psutil.Popen([sys.executable, "-m", "evensky", *arguments], stdout=subprocess.PIPE, text=True)
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(True)]))
        time.sleep(0.1)
    if process.returncode:
        sys.exit(f"evensky {arguments[0]} failed")
    return time.perf_counter() - start, peak / 1e9, process.stdout.read()


def main():
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument("surveys", nargs="*", default=["paper", "tenfold"])
    options, passed_on = parser.parse_known_args()
    for name in options.surveys:
        survey, out = Path(name), options.folder / "results"
        if name in SIZES:
            with ProcessPoolExecutor(1) as pool:
                survey = pool.submit(write_survey, options.folder / name, SIZES[name]).result()
        checking, _, said = watched("check", survey, *passed_on)
        shutil.rmtree(out, ignore_errors=True)
        seconds, peak, _ = watched("run", survey, "--out", out, *passed_on)
        disk = sum(path.stat().st_size for path in out.rglob("*")) / 1e9
        print(said[said.index("Estimates") :], end="")
        print(
            f"== {name}: check {checking:.1f} s; run {seconds:.1f} s, {peak:.2f} GB, disk {disk:.2f} GB",
            flush=True,
        )
        shutil.rmtree(out)


if __name__ == "__main__":
    main()
