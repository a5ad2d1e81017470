"""Photometric redshifts of real SDSS quasars, on a fixed test fifth that nothing was tuned on.

python benchmarks/photoz_accuracy.py FOLDER [METHOD...]

FOLDER holds stripe82_sdss_spitzer.fits and sdss_dr3_46k.csv.gz (docs/photoz.md gives their sources).
"""

import sys
import time
from pathlib import Path

import numpy as np
from scipy.stats import fisher_exact, mannwhitneyu

from evensky.io.tables import open_table
from evensky.photoz.metrics import point_scores, validate
from evensky.photoz.photometry import Measurements, measurements
from evensky.photoz.settings import PhotozSettings
from evensky.photoz.training import train
from evensky.survey.photoz.columns import NamedColumns

TABLES = {
    "stripe82_sdss_spitzer.fits": ("ZSPEC", NamedColumns(colours=["ug", "gr", "ri", "iz", "zs1", "s1s2"])),
    "sdss_dr3_46k.csv.gz": (
        "z",
        NamedColumns(bands=[f"{band}_mag" for band in "ugriz"], errors=[f"sig_{band}" for band in "ugriz"]),
    ),
}


def split(path, label, named):
    table = open_table(path)
    photometry = named.photometry(table)
    columns = table.read([label, *photometry.columns])
    data, redshift = measurements(columns, photometry), columns[label]
    parts = np.split(np.random.default_rng(0).permutation(len(data)), [int(0.8 * len(data))])
    return [(data[rows], redshift[rows]) for rows in parts]


def show(name, scores):
    print(
        f"  {name:34}{scores.count:6} bias {scores.bias:+.4f}  NMAD {scores.nmad:.4f}  "
        f"outliers {scores.outliers:6.2%}  in 68% {scores.within_68:.2%}  "
        f"PIT D {scores.pit_distance:.3f}  CRPS {scores.crps:.3f}",
        flush=True,
    )


def look_closer(model, prediction, data, redshift):
    validation = validate(prediction, redshift)
    show("  in coverage", validation.inside)
    show("  outside", validation.outside)
    errors = np.abs(validation.estimate - validation.redshift) / (1 + validation.redshift)
    test = mannwhitneyu(
        errors[~validation.in_coverage], errors[validation.in_coverage], alternative="greater"
    )
    print(f"    |e| is larger outside with p = {test.pvalue:.1e} (Mann-Whitney)")
    counts = [np.bincount(errors[validation.in_coverage == flag] > 0.15) for flag in (True, False)]
    print(f"    outliers are commoner outside with p = {fisher_exact(counts, 'greater').pvalue:.1e} (Fisher)")
    rng = np.random.default_rng(1)
    resamples = rng.integers(len(errors), size=(300, len(errors)))
    _, nmad, outliers = np.std(
        [point_scores(validation.estimate[r], validation.redshift[r]) for r in resamples], 0
    )
    print(f"    bootstrap errors: NMAD {nmad:.4f}, outliers {outliers:.2%}")
    values, sigmas = data.values.copy(), data.errors.copy()
    values[:, 0] = sigmas[:, 0] = np.nan
    hidden = model.predict(Measurements(data.photometry, values, sigmas))
    show(f"  with {data.photometry.measured[0]} missing", validate(hidden, redshift).overall)
    near = model.coverage.around(data)
    complete = data.missing == 0
    _, nmad, outliers = point_scores(np.median(near.redshifts[complete], axis=1), redshift[complete])
    print(f"  median of 20 neighbours: NMAD {nmad:.4f}, outliers {outliers:.2%}")


def main(folder, *methods):
    for name, (label, named) in TABLES.items():
        training, (data, redshift) = split(Path(folder) / name, label, named)
        print(f"{name}: {len(training[1]):,} training rows")
        for method in methods or ("mixture", "network", "xgboost"):
            start = time.process_time()
            model = train(*training, PhotozSettings(method=method)).model
            seconds = time.process_time() - start
            prediction = model.predict(data)
            show(f"{method} ({seconds:.0f} CPU s)", validate(prediction, redshift).overall)
            if method == "mixture":
                look_closer(model, prediction, data, redshift)


if __name__ == "__main__":
    main(*sys.argv[1:])
