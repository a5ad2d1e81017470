"""The mocks' mean multipoles against the f_NL model seen through their window, on the northern cap.

python benchmarks/mock_model.py DATA WORK [--mocks 120] [--cell 40] [--kmax 0.04] [--f-nl -50 0 50]
"""

import argparse
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from mock_setup import cap_mocks

from evensky.cli.common import progress_bars
from evensky.mocks.settings import MockSettings
from evensky.power import Estimator, PowerSettings, window_matrix
from evensky.survey.campaign import Execution, run_campaign
from evensky.theory.distances import REZAIE2021


@dataclass(frozen=True)
class Multipoles:
    data: Path
    settings: MockSettings
    power: PowerSettings
    objects: float

    def set_up(self, threads):
        mocks = cap_mocks(self.data, "NGC", self.settings, self.objects)
        return mocks, Estimator(mocks.randoms(0, mocks.catalogue(0)), self.power, threads=threads)

    def prepare(self, threads):
        mocks, estimator = self.set_up(threads)
        return lambda name: {"poles": list(estimator.measure(mocks.catalogue(int(name))).poles.values())}


def compare(task, poles):
    mocks, estimator = task.set_up(None)
    spectrum = estimator.measure(mocks.catalogue(0))
    matrix = window_matrix(estimator.window(spectrum), spectrum)
    model = matrix.convolve(dict(zip((0, 2, 4), mocks.model_multipoles(matrix.model_k), strict=True)))
    mean, error = poles.mean(axis=0), poles.std(axis=0, ddof=1) / np.sqrt(len(poles))
    print(f"\nf_NL = {task.settings.f_nl:g}, cell = {task.settings.cell:g}, {len(poles)} simulated mocks")
    print("     k   model P0   mocks / model   model P2   mocks / model")
    for i, k in enumerate(spectrum.k):
        cells = [
            f"{model[ell][i]:9.0f}  {mean[row, i] / model[ell][i]:.3f} "
            f"+- {error[row, i] / abs(model[ell][i]):.3f}"
            for row, ell in enumerate(spectrum.ells)
        ]
        print(f"{k:.4f}", *cells, sep="  ")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real and reference data")
    parser.add_argument("work", type=Path, help="where each mock's spectra are kept")
    parser.add_argument("--mocks", type=int, default=120)
    parser.add_argument("--cell", type=float, default=40)
    parser.add_argument("--kmax", type=float, default=0.04)
    parser.add_argument("--f-nl", type=float, nargs="+", default=[-50, 0, 50])
    parser.add_argument(
        "--objects", type=float, default=400_000, help="more than the survey's, for less noise"
    )
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    cell, execution = arguments.cell, Execution(workers=arguments.workers)
    mesh = {"cellsize": 3 / arguments.kmax, "boxpad": 1.3, "dk": 0.005, "kmax": arguments.kmax}
    power = PowerSettings(ells=(0, 2), norm_cell=0, cosmology=REZAIE2021, **mesh)
    for f_nl in arguments.f_nl:
        settings = MockSettings(bias=2.3, f_nl=f_nl, cell=cell, shuffle=False, randoms_per_object=10)
        task = Multipoles(arguments.data, settings, power, arguments.objects)
        with progress_bars() as progress:
            fingerprint = {"mocks": settings, "power": power, "objects": task.objects}
            names = map(str, range(arguments.mocks))
            campaign = run_campaign(task, names, arguments.work, fingerprint, execution, progress)
        compare(task, campaign.stack("poles"))


if __name__ == "__main__":
    main()
