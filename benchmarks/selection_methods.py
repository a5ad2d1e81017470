"""Each method's error, power lost and time on simulated counts with a known selection function.

python benchmarks/selection_methods.py DATA_FOLDER WORK_FOLDER [METHOD...]

Results are kept in WORK_FOLDER, so the run resumes. Seeds below 100 are for tuning and are not used here.
"""

import sys
import time
from dataclasses import dataclass
from pathlib import Path

import healpy as hp
import numpy as np
from selection_truths import CASES, known_table

from evensky.selection import FitSettings, fit_selection, fit_settings
from evensky.survey.campaign import Execution, run_campaign

SEEDS = range(101, 106)
PATCH_NSIDE = 8
METHODS = {
    "additive": fit_settings(),
    "linear": fit_settings(method="linear"),
    "binned": fit_settings(method="binned"),
    "network": fit_settings(method="network"),
    "rezaie2021": fit_settings("rezaie2021"),
}


def power_lost(table, selection):
    """The share of the true structure's power, in patches of 7 degrees, that the weights take away."""
    footprint = table.footprint
    patch = hp.ring2nest(footprint.nside, footprint.pixels) // (footprint.nside // PATCH_NSIDE) ** 2
    ratio = table.truth / selection
    change, structure = (
        np.bincount(patch, footprint.coverage * (values - np.average(values, weights=footprint.coverage)))
        for values in (ratio / ratio.mean(), table.contrast)
    )
    return 1 - (1 + change @ structure / (structure @ structure)) ** 2


@dataclass(frozen=True)
class Fits:
    data: Path
    settings: FitSettings

    def prepare(self, threads):
        def fit(name):
            case, seed = map(int, name.split("-"))
            table = known_table(CASES[case], seed, self.data)
            footprint, start = table.footprint, time.process_time()
            columns = footprint.templates, table.count, footprint.coverage, self.settings
            selection = fit_selection(
                *columns, pixels=footprint.pixels, nside=footprint.nside, threads=1
            ).selection
            seconds = time.process_time() - start
            error = np.std(selection / selection.mean() - table.truth / table.truth.mean())
            return {"error": 100 * error, "lost": 100 * power_lost(table, selection), "seconds": seconds}

        return fit


def measure(data, work, method):
    """Each quantity, of shape (case, seed)."""
    names = [f"{case}-{seed}" for case in range(len(CASES)) for seed in SEEDS]
    task = Fits(data, METHODS[method])
    campaign = run_campaign(
        task, names, work / method, {"settings": task.settings}, Execution(cluster="serial")
    )
    assert not campaign.failed, campaign.failed
    return {key: campaign.stack(key).reshape(len(CASES), len(SEEDS)) for key in ("error", "lost", "seconds")}


def main():
    data, work, *methods = sys.argv[1:]
    results = {method: measure(Path(data), Path(work), method) for method in methods or METHODS}
    for key, title in [("error", "rms error, %"), ("lost", "power lost, %"), ("seconds", "CPU seconds")]:
        print(f"\n| {title} | {' | '.join(results)} |\n|---{'|---' * len(results)}|")
        means = np.array([result[key].mean(axis=1) for result in results.values()]).T
        for name, row in [*zip(CASES, means, strict=True), ("mean", means.mean(axis=0))]:
            print(f"| {name} | {' | '.join(f'{value:.2f}' for value in row)} |")
    if {"additive", "linear", "rezaie2021"} <= results.keys():
        ours, linear, preset = (results[method]["error"] for method in ("additive", "linear", "rezaie2021"))
        gap = (ours - preset).mean(axis=1) / ((ours - preset).std(axis=1, ddof=1) / np.sqrt(len(SEEDS)))
        straight = [case.response == "linear" for case in CASES]
        print(f"\nDefault over preset: {np.mean(ours.mean(axis=1) / preset.mean(axis=1)):.2f} on average")
        print(f"Default less preset, at worst: {gap.max():+.1f} standard errors")
        ratios = ours[straight].mean(axis=1) / linear[straight].mean(axis=1)
        print(f"Default over linear on linear truths: {ratios.round(2)}")


if __name__ == "__main__":
    main()
