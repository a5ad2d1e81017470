"""Our mocks against the real EZmocks' spectra and the paper's covariance, with one constant bias tuned.

python benchmarks/mock_ezmocks.py DATA WORK [--mocks 200]
"""

import argparse
import json
from dataclasses import dataclass
from pathlib import Path

import healpy as hp
import numpy as np
from mock_setup import OBJECTS, cap_mocks

from evensky.cli.common import progress_bars
from evensky.mocks.matching import bias_matching_power
from evensky.mocks.settings import MockSettings
from evensky.power import Estimator, Points, PowerSettings, power_settings
from evensky.survey.campaign import Execution, run_campaign
from evensky.theory.distances import REZAIE2021, comoving_distance

K_RANGE = (0.01, 0.1)
FIRST_GUESS, TUNING_MOCKS = 2.3, 8
PAPER_HARTLAP = {"NGC": 1.14828, "SGC": 1.14845}
# Cells of 26 Mpc/h, interlaced, are accurate to k = 0.1.
RELEASED = PowerSettings(
    ells=(0,), cellsize=26, dk=0.005, kmax=0.1001, fkp_power=30_000, norm_cell=0, cosmology=REZAIE2021
)
PAPER = power_settings("rezaie2021", ells=(0,), nmesh=256, kmax=0.101, closed="right", norm_cell=0)


@dataclass(frozen=True)
class Monopoles:
    """The released settings with shuffled randoms, and the paper's with one set drawn from n(z)."""

    data: Path
    cap: str
    settings: MockSettings

    def prepare(self, threads):
        mocks = cap_mocks(self.data, self.cap, self.settings)
        plain = cap_mocks(self.data, self.cap, self.settings.model_copy(update={"shuffle": False}))
        randoms = plain.randoms(0, mocks.catalogue(0))
        released, paper = (Estimator(randoms, each, threads=threads) for each in (RELEASED, PAPER))
        # Every mock's randoms have these angles, so their sines and cosines are taken once.
        directions = hp.ang2vec(randoms.ra, randoms.dec, lonlat=True)
        # Q0(0), the window at zero separation: the integral of n^2 over the normalisation.
        window = np.average(mocks.coverage.values, weights=mocks.coverage.values)

        def measure(name):
            objects = mocks.catalogue(int(name), threads=threads)
            shuffled = mocks.randoms(int(name), objects)
            positions = directions * comoving_distance(shuffled.redshift, REZAIE2021)[:, None]
            first = released.with_randoms(Points(positions, nbar=shuffled.nbar)).measure(objects)
            second = paper.measure(objects)
            return {
                "k": first.k,
                "P0": first.poles[0] / window,
                "paper_k": second.k,
                "paper_P0": second.poles[0] / window,
            }

        return measure


def ezmocks(data, cap):
    """k, the monopoles (mock, bin) over their window's Q0(0), and that factor."""
    folder = data / "spectra" / "cagliari2023"
    norm = json.loads((folder / f"poles_eboss_dr16-QSO-{cap[0]}-39d839718b.json").read_text())
    factor = norm["attrs"]["randoms.norm"] / np.loadtxt(folder / f"poles_dr16-QSO-{cap[0]}-p_fkp.dat")[0, 1]
    with np.load(folder / "ezmock_qso_poles_fkp.npz") as file:
        k, power, noise, randoms = (
            file[f"covariance_{cap}_{key}"] for key in ("k", "P0", "shotnoise", "randoms_N")
        )
    # A few were measured against the data's far more numerous randoms.
    good = randoms < 1.5 * np.median(randoms)
    return k[good].mean(axis=0), factor * (power - noise[:, None])[good], factor


def campaign(arguments, cap, settings, count):
    with progress_bars() as progress:
        task, fingerprint = Monopoles(arguments.data, cap, settings), {"mocks": settings, "cap": cap}
        execution = Execution(workers=arguments.workers)
        result = run_campaign(
            task, map(str, range(count)), arguments.work, fingerprint, execution, progress, step=cap
        )
    assert not result.failed, result.notes
    return result


def tuned_bias(arguments, cap):
    """One step from a few mocks, of a seed that is not used again."""
    settings = MockSettings(seed=1, bias=FIRST_GUESS)
    ours = campaign(arguments, cap, settings, TUNING_MOCKS)
    redshifts = cap_mocks(arguments.data, cap, settings).redshifts
    k, theirs, _ = ezmocks(arguments.data, cap)
    wanted = bias_matching_power(k, theirs.mean(axis=0), redshifts, settings, REZAIE2021)
    found = bias_matching_power(
        ours.stack("k")[0], ours.stack("P0").mean(axis=0), redshifts, settings, REZAIE2021
    )
    return FIRST_GUESS + wanted - found


def inside(k):
    return np.flatnonzero((k > K_RANGE[0]) & (k < K_RANGE[1]))


def compare(data, cap, ours):
    k, theirs, factor = ezmocks(data, cap)
    bins, power = inside(k), ours.stack("P0")
    mean = power.mean(axis=0)[bins] / theirs.mean(axis=0)[bins]
    spread = power.std(axis=0, ddof=1)[bins] / theirs.std(axis=0, ddof=1)[bins]
    print(f"\n{cap}: {len(power)} simulated mocks against {len(theirs)} EZmocks")
    print("     k  mean ratio  deviation ratio")
    for row in zip(k[bins], mean, spread, strict=True):
        print("{:.4f}  {:10.3f}  {:15.3f}".format(*row))
    print(f"mean monopole: ratios from {mean.min():.3f} to {mean.max():.3f}")
    print(f"median ratio of standard deviations: {np.median(spread):.3f}")

    covariance = np.loadtxt(data / "spectra" / "rezaie2021" / f"cov_{cap}.txt") / PAPER_HARTLAP[cap]
    bins = inside(ours.stack("paper_k")[0])
    spread = ours.stack("paper_P0").std(axis=0, ddof=1)[bins] / np.sqrt(np.diag(covariance))[bins]
    print(
        f"against the paper's covariance, {len(bins)} bins: {np.median(spread) / factor:.3f} with the same "
        f"window factor of {factor:.3f} applied to it, and {np.median(spread):.3f} without"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real and reference data")
    parser.add_argument("work", type=Path, help="where each mock's spectra are kept")
    parser.add_argument("--mocks", type=int, default=200)
    parser.add_argument("--caps", nargs="+", default=list(OBJECTS))
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    settings = MockSettings(bias=round(np.mean([tuned_bias(arguments, cap) for cap in OBJECTS]), 2))
    print(f"bias = {settings.bias}")
    for cap in arguments.caps:
        compare(arguments.data, cap, campaign(arguments, cap, settings, arguments.mocks))


if __name__ == "__main__":
    main()
