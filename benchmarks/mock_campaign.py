"""`evensky campaign` on the simulated example survey: serial, killed and resumed, and on Dask with a worker
killed. All three must give the same table, and the serial run's memory must stay flat.

python benchmarks/mock_campaign.py [--mocks 24]
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

from evensky.io.tables import open_table
from evensky.survey.example import write_example_survey


def start(survey, out, count, *options):
    command = [sys.executable, "-m", "evensky", "campaign", survey, "--out", out, "--mocks", str(count)]
    return subprocess.Popen([*command, *options], stderr=subprocess.DEVNULL)


def finished(out):
    return len(list(out.glob("mocks/[!.]*/*.npz")))


def wait_for(process, out, count):
    while finished(out) < count:
        assert process.poll() is None, "the campaign ended early"
        time.sleep(0.05)


def serial(survey, out, count):
    process = start(survey, out, count, "--cluster", "serial")
    for done in (count // 8, count // 2, count - 2):
        wait_for(process, out, done)
        status = Path(f"/proc/{process.pid}/status").read_text()
        peak = int(status.split("VmHWM:")[1].split()[0]) / 1024
        print(f"after {done} mocks: peak {peak:.0f} MiB")
    assert process.wait() == 0


def killed_and_resumed(survey, out, count):
    process = start(survey, out, count, "--threads", "2")
    wait_for(process, out, count // 2)
    process.kill()
    process.wait()
    print(f"killed after {finished(out)} mocks")
    assert start(survey, out, count, "--threads", "2").wait() == 0


def on_dask(survey, out, count):
    loopback = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "scheduler_kwargs": {"dashboard": False},
    }
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, silence_logs=50, **loopback) as cluster,
        Client(cluster) as client,
    ):
        workers = list(client.run(os.getpid).values())
        process = start(survey, out, count, "--cluster", cluster.scheduler_address)
        wait_for(process, out, count // 4)
        os.kill(workers[0], signal.SIGKILL)
        print(f"one worker killed after {finished(out)} mocks")
        assert process.wait() == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mocks", type=int, default=24)
    count = parser.parse_args().mocks
    with tempfile.TemporaryDirectory() as folder:
        survey, tables = write_example_survey(Path(folder) / "survey"), []
        for way in (serial, killed_and_resumed, on_dask):
            out = Path(folder) / way.__name__
            way(survey, out, count)
            tables.append(open_table(out / "mocks.fits").read())
            differing = [
                name for name, values in tables[0].items() if not np.array_equal(values, tables[-1][name])
            ]
            print(f"{way.__name__}: {len(tables[0])} columns, {len(differing)} unlike the serial run's")
            assert not differing, differing


if __name__ == "__main__":
    main()
