"""One simulated cap of DR16's size, from its files to weights, null tests and spectrum.

    python benchmarks/replication.py FOLDER [--mocks 3]

The cap has nside 512 and 11 million main randoms, and the fit has the paper's 100 networks. FOLDER keeps the
simulated files (4 GB), which are written first if they are absent and are not timed.
"""

import argparse
import resource
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from evensky.replication.config import Config, MockCounts, Simulation
from evensky.replication.results import Results
from evensky.replication.simulator import simulate_mocks, simulate_survey
from evensky.replication.values import text
from evensky.replication.workflow import workflow
from evensky.survey.campaign import Execution

STEPS = (
    "templates/NGC",
    "samples/NGC",
    "fits/NGC-network",
    "diagnostics/NGC-before",
    "diagnostics/NGC-network",
    "spectra/NGC-network",
)


def timed(flow, name):
    wall, cpu = time.perf_counter(), time.process_time()
    flow.run(flow.step(name))
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
    print(f"{name:26}{wall:8.1f}{cpu:8.1f}{peak:14.2f}", flush=True)
    return wall, cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--mocks", type=int, default=0, help="also time this many null mocks, in one process")
    arguments = parser.parse_args()
    config = Config(
        name="full-size",
        work=arguments.folder,
        simulation=Simulation(),
        mocks=MockCounts(null=arguments.mocks, contaminated=0),
        execution=Execution(cluster="serial"),
    )
    # In another process, so that the simulator's memory does not count.
    with ProcessPoolExecutor(1) as pool:
        if not config.manifest.exists():
            pool.submit(simulate_survey, config, ["NGC"]).result()
        if arguments.mocks:
            pool.submit(simulate_mocks, config, "NGC").result()
    flow = workflow(config)
    print(f"{'step':26}{'wall s':>8}{'CPU s':>8}{'peak GB yet':>14}")
    wall, cpu = np.sum([timed(flow, name) for name in STEPS], axis=0)
    print(f"{'total':26}{wall:8.1f}{cpu:8.1f}")
    results = Results(flow, STEPS)
    for key in ("quasars NGC main", "randoms NGC", "pixels NGC network", "weight-correlation NGC network"):
        print(f"{key}: {text(results, key)}")
    for run in ("before", "network"):
        print(f"jackknife chi-squared, {run}: {text(results, f'jackknife NGC {run}')}")
    if arguments.mocks:
        timed(flow, "mocks/NGC-null")


if __name__ == "__main__":
    main()
