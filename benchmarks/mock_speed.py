"""The time for one mock, and from measured stages the core-hours of the paper's whole campaign.

python benchmarks/mock_speed.py DATA [mock] [campaign] [--epochs 4]
"""

import argparse
import gzip
import tempfile
import time
from pathlib import Path

import numpy as np
from mock_setup import OBJECTS, cap_mocks
from threadpoolctl import threadpool_limits

from evensky.io.catalogues import open_catalogue
from evensky.io.mock_sets import write_mock
from evensky.mocks.angular import AngularMocks, limber_spectrum
from evensky.mocks.settings import MockSettings
from evensky.nulltests import PRESETS as TEST_PRESETS
from evensky.power import measure_power, power_settings
from evensky.selection import fit_selection, fit_settings
from evensky.selection.weights import WEIGHT_PRESETS
from evensky.sky import Footprint, pixel_centres, pixel_coverage, pixel_table
from evensky.survey.analysis import AFTER, BEFORE, Method, Observation, SampleSky, analyse
from evensky.survey.samples import Part

PRESET, FITS = "rezaie2021", {"NGC": 2000, "SGC": 1998}


def seconds(work, clock=time.process_time):
    start = clock()
    work()
    return clock() - start


def one_mock(data):
    print("| mock | set-up, CPU s | CPU s | wall s on 2 threads |\n|---|---|---|---|")
    start = time.process_time()
    mocks = cap_mocks(data, "NGC", MockSettings(cell=200))
    print(f"| reading the inputs and running CAMB, once | {time.process_time() - start:.2f} | | |")
    spectrum = limber_spectrum(mocks.redshifts, mocks.settings, mocks.cosmology)
    makers = {
        f"cell = {cell}, f_nl = {f_nl}": lambda cell=cell, f_nl=f_nl: type(mocks)(
            mocks.coverage, mocks.redshifts, MockSettings(cell=cell, f_nl=f_nl), mocks.cosmology
        )
        for cell, f_nl in ((20, 0), (20, 50), (12, 0), (40, 0), (80, 0))
    }
    makers["angular"] = lambda: AngularMocks(mocks.coverage, mocks.total, spectrum, mocks.settings)
    mocks.catalogue(0)
    for name, make in makers.items():
        start = time.process_time()
        made = make()
        set_up = time.process_time() - start
        cpu, wall = np.median([timings(made, number) for number in range(3)], axis=0)
        print(f"| {name} | {set_up:.2f} | {cpu:.2f} | {wall:.2f} |")
    objects = mocks.catalogue(0)
    first, later = (seconds(lambda n=n: mocks.randoms(n, objects)) for n in range(2))
    print(f"| 20 shared randoms for each object, shuffled | {first - later:.2f} | {later:.2f} | |")


def timings(mocks, number):
    cpu = time.process_time()
    wall = seconds(lambda: mocks.catalogue(number, threads=2), time.perf_counter)
    return time.process_time() - cpu, wall


def simulated_footprint(mocks):
    """The cap at nside 512 with 17 made-up templates, whose values do not affect the time."""
    coverage, rng = pixel_coverage(mocks.coverage, 512), np.random.default_rng(0)
    angles = np.radians(np.column_stack(pixel_centres(512, coverage.pixels)))
    templates = 3 + np.sin(angles @ rng.normal(0, 10, (2, 17))) + rng.normal(0, 0.2, (len(angles), 17))
    return Footprint(512, coverage.pixels, coverage.values, templates, tuple(f"map{n}" for n in range(17)))


def reading_seconds(objects, randoms):
    """The public EZmocks are gzipped."""
    with tempfile.TemporaryDirectory() as folder:
        total = 0.0
        for index, catalogue in enumerate((objects, randoms)):
            path = Path(folder) / f"{index}.fits"
            write_mock(path, [(catalogue, {})], {})
            path.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
            total += seconds(lambda path=path: open_catalogue(path).read())
    return total


def fit_seconds(table, settings, epochs):
    """All 100 networks for two numbers of epochs, extrapolated in a straight line to the preset's."""

    def run(epochs):
        short = settings.model_copy(update={"epochs": epochs, "engine": "cpu"})
        return seconds(lambda: fit_selection(table.templates, table.count, table.exposure, short, threads=1))

    fit_selection(
        table.templates[:9000],
        table.count[:9000],
        table.exposure[:9000],
        fit_settings(PRESET, epochs=1, members=1),
    )
    first = run(1)
    return first + (settings.epochs - 1) * (run(epochs) - first) / (epochs - 1)


def stages(data, cap, epochs):
    mocks = cap_mocks(data, cap, MockSettings(randoms="own"))
    objects, footprint = mocks.catalogue(0), simulated_footprint(mocks)
    randoms, fit = mocks.randoms(0, objects), fit_settings(PRESET)
    quick = fit_settings(method="linear")
    method = Method(footprint.names[:2], quick, PRESET, WEIGHT_PRESETS[PRESET], TEST_PRESETS[PRESET], None)
    sky = SampleSky.of(Part("all", None, 0, None), footprint, method)

    def pixels_weights_and_tests():
        coverage = footprint.sums(footprint.rows(randoms))
        own = sky.with_coverage(coverage / coverage.mean(), None, method)
        analysis = analyse(
            Observation(objects, np.zeros(len(objects), int), (own,), list, (0,)), method, threads=1
        )
        return [analysis.samples[0].vector(test, stage) for test in own.tests for stage in (BEFORE, AFTER)]

    pixels_weights_and_tests()
    measure_power(objects, objects, power_settings(PRESET, nmesh=32, norm_cell=0))
    table = pixel_table(objects, footprint.with_templates(method.fitted))
    return {
        "making the mock and its own randoms": seconds(lambda: mocks.randoms(1, mocks.catalogue(1))),
        "reading a gzipped mock and its randoms": reading_seconds(objects, randoms),
        "pixels, weights and both null tests": seconds(pixels_weights_and_tests),
        f"100 networks, from {epochs} of the 150 epochs": fit_seconds(table, fit, epochs),
        "P0, P2 and P4 on 512^3 cells": seconds(
            lambda: measure_power(objects, randoms, power_settings(PRESET, norm_cell=0), threads=1)
        ),
    }


def campaign(data, epochs):
    with threadpool_limits(1):
        times = {cap: stages(data, cap, epochs) for cap in OBJECTS}
    print("| stage, CPU s | north | south |\n|---|---|---|")
    for stage in times["NGC"]:
        print(f"| {stage} |", *(f"{each[stage]:.1f} |" for each in times.values()))
    hours = sum(FITS[cap] * sum(each.values()) for cap, each in times.items()) / 3600
    print(f"{sum(FITS.values()):,} fits and their spectra: {hours:.0f} core-hours")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of real and reference data")
    parser.add_argument("parts", nargs="*", default=["mock", "campaign"])
    parser.add_argument("--epochs", type=int, default=4)
    arguments = parser.parse_args()
    if "mock" in arguments.parts:
        one_mock(arguments.data)
    if "campaign" in arguments.parts:
        campaign(arguments.data, arguments.epochs)


if __name__ == "__main__":
    main()
