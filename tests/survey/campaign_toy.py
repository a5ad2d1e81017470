"""A cheap task for the campaign tests. It is a module of its own so that other processes can import it."""

import os
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from evensky.errors import InputError
from evensky.survey.campaign import Execution, run_campaign

NAMES = [f"mock {number}" for number in range(12)]


@dataclass(frozen=True)
class Toy:
    """Notes each set-up and each mock in `log`, with its process. Some mocks can be told to go wrong."""

    log: Path
    size: int = 5
    fails: str = ""
    always_crashes: str = ""
    crashes_once: str = ""
    hangs: str = ""
    cannot_start: bool = False

    def note(self, event):
        with self.log.open("a") as file:
            file.write(f"{event}|{os.getpid()}\n")

    def events(self):
        return [line.split("|") for line in self.log.read_text().splitlines()] if self.log.exists() else []

    def prepare(self, threads):
        if self.cannot_start:
            raise InputError("The footprint is missing.")
        self.note("set-up")
        return self.analyse

    def analyse(self, name):
        first_time = name not in [event for event, _ in self.events()]
        self.note(name)
        if name == self.fails:
            raise ZeroDivisionError("no objects")
        if name == self.always_crashes or (name == self.crashes_once and first_time):
            os.kill(os.getpid(), signal.SIGKILL)
        if name == self.hangs:
            time.sleep(60)
        return {"values": values_of(name, self.size), "label": name}


def values_of(name, size=5):
    return np.random.default_rng(list(name.encode())).random(size)


if __name__ == "__main__":
    from campaign_toy import Toy as ImportableToy

    folder = Path(sys.argv[1])
    run_campaign(ImportableToy(folder / "log", hangs="mock 7"), NAMES, folder, {}, Execution(workers=2))
