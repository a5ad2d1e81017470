"""`make bench`: every command on a small and a large simulated input.

    python benchmarks/commands.py FOLDER [--size small|large] [COMMAND ...]

cold    the first call on a new machine, with nothing compiled or cached
warm    a later call from the shell
loaded  a second call in one Python process, which is what the Python functions cost; left out if long

Times are in seconds, and the last column is the warm one in 256^3 FFTs. A command takes its input from those
above it, so run them all once before choosing some. FOLDER keeps 3 GB.
"""

import argparse
import io
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import redirect_stderr, redirect_stdout, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from multiprocessing import get_context
from pathlib import Path

from surveys import SIZES, write_survey
from yardsticks import fft_seconds

from evensky.io.manifest import Entry, write_manifest
from evensky.io.provenance import digest

ROOT = Path(__file__).resolve().parents[1]
LONG_SECONDS = 15
INPUTS = {
    "small": {"survey": "small", "quasars": 10_000, "config": ROOT / "configs/demo.toml", "nmesh": 64},
    "large": {"survey": "paper", "quasars": 300_000, "config": ROOT / "configs/dr16.toml", "nmesh": 512},
}
DATA, RANDOMS = "QSO_NGC_clustering.dat.fits", "QSO_NGC_0_clustering.ran.fits QSO_NGC_1_clustering.ran.fits"
REFERENCE = "out/sky/spectra.fits out/sky/randoms.fits"
# Each writes to the last word of its line, which is cleared before every call.
COMMANDS = {
    "help": "--help",
    "example": "example out/example",
    "init": f"init {DATA} --maps maps.fits --templates EBV --out out/survey.toml",
    "check": "check survey.toml",
    "run --mocks 0": "run survey.toml --mocks 0 --out out/quick",
    "run --mocks 44": "run survey.toml --mocks 44 --out out/run",
    "campaign": "campaign survey.toml --mocks 2 --out out/campaign",
    "fnl": "fnl out/run --out out/fnl.json",
    "export regressis": "export regressis out/quick --out out/weights.npy",
    "export healsparse": "export healsparse out/quick --out out/weights.hsp",
    "export sysnet": "export sysnet survey.toml --out out/sysnet",
    "fit": "fit out/sysnet/table.fits --out out/fit",
    "fit network": "fit out/sysnet/table.fits --method network --members 2 --out out/network",
    "power": f"power {DATA} {RANDOMS} --nmesh {{nmesh}} --out out/power.txt",
    "mock": "mock survey.toml --mocks 2 --out out/mocks",
    "download": "download manifest.txt '*' --out out/downloads",
    "photoz simulate": "photoz simulate --quasars {quasars} --out out/sky",
    "photoz candidates": "photoz candidates out/sky/strip.fits --out out/candidates.fits",
    "photoz match": "photoz match out/candidates.fits out/sky/spectra.fits --out out/training.fits",
    "photoz train": "photoz train out/training.fits --redshift Z_SPEC --epochs 20 --out out/model",
    "photoz predict": "photoz predict out/model out/candidates.fits --out out/redshifts.fits",
    "photoz validate": "photoz validate out/redshifts.fits --redshift Z_PHOT --out out/validation",
    "photoz export": "photoz export out/redshifts.fits --out out/pz.hdf5",
    "photoz clustering": f"photoz clustering out/redshifts.fits {REFERENCE} --out out/nz",
    "replicate plan": "replicate plan {config}",
}


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


def clear(arguments):
    path = Path(arguments[-1])
    if path.parts[0] == "out" and path.exists():
        shutil.rmtree(path) if path.is_dir() else path.unlink()


def from_shell(arguments, environment):
    clear(arguments)
    start = time.perf_counter()
    done = subprocess.run([sys.executable, "-m", "evensky", *arguments], env=environment, capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start


def second_call(arguments):
    from evensky.cli import main

    for _ in range(2):
        clear(arguments)
        start = time.perf_counter()
        with suppress(SystemExit), redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()):
            main(arguments)
    return time.perf_counter() - start


def through_make(config):
    start = time.perf_counter()
    subprocess.run(["make", "-C", ROOT, "plan", f"CONFIG={config}"], check=True, capture_output=True)
    return time.perf_counter() - start


def serve(folder):
    """Serve the folder on loopback, with a manifest of its catalogues."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}/"
    files = sorted(folder.glob("QSO*.fits"))
    entries = [Entry(file.name, file.stat().st_size, digest(file), (address,)) for file in files]
    write_manifest(folder / "manifest.txt", entries, comment="Simulated catalogues")


def report(folder, size, names, yardstick):
    values = INPUTS[size]
    write_survey(folder, SIZES[values["survey"]])
    serve(folder)
    os.chdir(folder)
    for name in names:
        arguments = [word.format(**values) for word in shlex.split(COMMANDS[name])]
        with tempfile.TemporaryDirectory() as empty:
            environment = os.environ | {"NUMBA_CACHE_DIR": empty, "XDG_CACHE_HOME": empty}
            environment.pop("PYTHONDONTWRITEBYTECODE", None)
            cold, warm = (from_shell(arguments, environment) for _ in range(2))
        loaded = ""
        if warm < LONG_SECONDS:
            with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as pool:
                loaded = f"{pool.submit(second_call, arguments).result():.2f}"
        print(f"{name:20}{size:6}{cold:8.2f}{warm:8.2f}{loaded:>8}{warm / yardstick:8.0f}", flush=True)
    seconds = through_make(values["config"])
    print(f"{'make plan':20}{size:6}{'':8}{seconds:8.2f}{'':8}{seconds / yardstick:8.0f}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("commands", nargs="*", help="the start of their names, such as run or photoz")
    parser.add_argument("--size", choices=INPUTS)
    options, yardstick = parser.parse_intermixed_args(), fft_seconds(size=256)
    names = [name for name in COMMANDS if name.startswith(tuple(options.commands or [""]))]
    folder = options.folder.absolute()
    print(f"One 256^3 FFT: {yardstick:.3f} s\n{'':26}{'cold':>8}{'warm':>8}{'loaded':>8}{'FFTs':>8}")
    for size in [options.size] if options.size else INPUTS:
        report(folder / INPUTS[size]["survey"], size, names, yardstick)


if __name__ == "__main__":
    main()
