"""`evensky fnl` on the real eBOSS quasar spectra of Cagliari et al. 2023, beside their intervals.

python benchmarks/fnl_eboss.py DATA WORK
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

from evensky.survey.fnl import fit_fnl

REDSHIFTS = {"NGC": 1.4937, "SGC": 1.5038}
PUBLISHED = {
    ("network", 1.0): {"NGC": (1.3, 44.4), "SGC": (-17.2, 44.8), "joint": (0.1, 35.6)},
    ("network", 1.6): {"NGC": (-1.6, 77.9), "SGC": (-34.0, 81.4), "joint": (0.2, 66.2)},
    ("standard", 1.0): {"NGC": (26.3, 66.7), "SGC": (-14.5, 40.8), "joint": (19.4, 53.4)},
    ("standard", 1.6): {"NGC": (49.1, 124.7), "SGC": (-21.9, 77.5), "joint": (33.9, 96.6)},
}


def ezmock_monopoles(data, cap, kind):
    """(mock, bin), less shot noise, without the few that were measured against the data's randoms."""
    with np.load(data / "spectra" / "cagliari2023" / "ezmock_qso_poles_fkp.npz") as file:
        power, noise, randoms = (file[f"{kind}_{cap}_{key}"] for key in ("P0", "shotnoise", "randoms_N"))
    return (power - noise[:, None])[randoms < 1.5 * np.median(randoms)]


def released(data, cap, weights="standard"):
    """The spectrum's file, its normalisation, and the window's file."""
    folder = (data / "spectra" / "cagliari2023").absolute()
    label = "NN_weights-" if weights == "network" else ""
    spectrum = folder / f"poles_eboss_dr16-QSO-{label}{cap[0]}-39d839718b.json"
    norm = json.loads(spectrum.read_text())["attrs"]["randoms.norm"]
    return spectrum, norm, folder / f"poles_dr16-QSO-{cap[0]}-p_fkp.dat"


def write_fit_file(data, work, weights):
    work.mkdir(parents=True, exist_ok=True)
    lines = []
    for cap, redshift in REDSHIFTS.items():
        spectrum, norm, window = released(data, cap, weights)
        np.save(work / f"{cap}.npy", ezmock_monopoles(data, cap, "covariance"))
        shuffled, complete = (
            ezmock_monopoles(data, cap, kind).mean(axis=0) for kind in ("shuffle", "complete")
        )
        keys = {"spectrum": str(spectrum), "window": str(window), "window_norm": norm, "redshift": redshift}
        keys |= {"mock_spectra": f"{cap}.npy", "radial_loss": (1 - shuffled / complete).tolist()}
        keys["kmax"] = 0.005 * len(shuffled)
        lines += [f"[regions.{cap}]", *(f"{key} = {json.dumps(value)}" for key, value in keys.items())]
    (work / f"{weights}.toml").write_text("\n".join(lines) + "\n")
    return work / f"{weights}.toml"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real and reference data")
    parser.add_argument("work", type=Path, help="where the fit's files are written")
    arguments = parser.parse_args()
    print("| weights | p | region | published | equal tails | shortest |\n|---|---|---|---|---|---|")
    for (weights, p), published in PUBLISHED.items():
        fit = fit_fnl(write_fit_file(arguments.data, arguments.work, weights), changes={"p": p})
        for name, posterior in (fit.posteriors | {"joint": fit.joint}).items():
            intervals = published[name], posterior.interval(), posterior.shortest_interval()
            print(
                f"| {weights} | {p:g} | {name} |", *(f"{low:.1f} to {high:.1f} |" for low, high in intervals)
            )
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "evensky", "fnl", arguments.work / "network.toml"], check=True)
    print(f"The command took {time.perf_counter() - start:.1f} s.")


if __name__ == "__main__":
    main()
