"""Cost of the null tests for each mock, beside healpy's default transform, and their agreement with it.

python benchmarks/null_tests.py [--nside 512] [--templates 17]
"""

import argparse
import time
from itertools import pairwise

import healpy as hp
import numpy as np

from evensky.nulltests import PRESETS, cross_test, density_test, mock_covariance


def cpu_time(job, repeats=1):
    start = time.process_time()
    for _ in range(repeats):
        result = job()
    return result, (time.process_time() - start) / repeats


def full_transform(nside, pixels, template, count, exposure):
    """C_qx / sqrt(C_xx) from `anafast` with its defaults."""
    maps = np.zeros((2, hp.nside2npix(nside)))
    maps[0, pixels] = count * exposure.sum() / count.sum() - exposure
    maps[1, pixels] = exposure * (template - np.average(template, weights=exposure))
    density, field = (hp.map2alm(values / exposure.mean()) for values in maps)
    bands = [np.arange(low, high) for low, high in pairwise([1, 3, 6, 12, 27])]
    cross, auto = (
        np.array([np.average(spectrum[ell], weights=2 * ell + 1) for ell in bands])
        for spectrum in (hp.alm2cl(density, field), hp.alm2cl(field))
    )
    return cross / np.sqrt(auto * len(pixels) / hp.nside2npix(nside))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nside", type=int, default=512)
    parser.add_argument("--templates", type=int, default=17)
    options = parser.parse_args()
    rng = np.random.default_rng(0)
    pixels = hp.query_disc(options.nside, hp.ang2vec(185.0, 45.0, lonlat=True), np.radians(31.9))
    directions = np.column_stack(hp.pix2vec(options.nside, pixels))
    templates = np.sin(directions @ rng.normal(scale=8, size=(3, options.templates)))
    templates += rng.normal(scale=0.3, size=templates.shape)
    exposure, own = rng.poisson(45, (2, len(pixels))).astype(float)
    count = rng.poisson(exposure / 45).astype(float)
    print(f"Simulated maps: {len(pixels):,} pixels, {options.templates} templates. CPU time:")

    paper = PRESETS["rezaie2021"]
    density, setup = cpu_time(lambda: density_test(templates, exposure, paper))
    cross = cross_test(options.nside, pixels, templates, exposure, paper)
    print(f"sorting the templates, once: {setup:.2f} s")
    for name, test in (("density", density), ("cross-spectrum", cross)):
        test.measure(count)
        shared = cpu_time(lambda test=test: test.measure(count), 20)[1]
        separate = cpu_time(lambda test=test: test.with_exposure(own).measure(count), 5)[1]
        print(f"{name}: {shared * 1e3:.1f} ms a mock, {separate * 1e3:.0f} ms with its own randoms")
    vectors = rng.normal(size=(1000, 136))
    print(f"1,000 leave-one-out scores: {cpu_time(lambda: mock_covariance(vectors))[1] * 1e3:.0f} ms")

    full, seconds = cpu_time(lambda: full_transform(options.nside, pixels, templates[:, 0], count, exposure))
    errors = np.sqrt(np.diag(cross.noise_covariance)[:4] / count.sum())
    gap = np.max(np.abs(cross.signed(count)[:4] - full) / errors)
    print(f"healpy's default transform: {seconds / 2:.1f} s a map; we differ by {gap:.1e} of the shot noise")


if __name__ == "__main__":
    main()
