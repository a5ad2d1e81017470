"""The fused kernel against this machine's matrix-product rate and plain Keras, on simulated tables.

python benchmarks/training.py [--short]   (--short trains a tenth of the paper's networks)
"""

import resource
import sys
import time
from itertools import pairwise

import numpy as np
from yardsticks import matrix_product_rate

from evensky.resources import thread_count
from evensky.selection import fit_selection, fit_settings

PAPER_PIXELS = 237_681
SYSNET_NANOSECONDS = 18_300  # per training row and epoch, measured on a core with a rate of 97 GFLOP/s


def table(pixels, templates):
    generator = np.random.default_rng(pixels + templates)
    x, exposure = generator.normal(size=(pixels, templates)), generator.uniform(0.3, 1, pixels)
    return x, generator.poisson(1.4 * exposure * np.exp(0.05 * x[:, 0])), exposure


def operations(widths):
    """Per training row and epoch: three products, none back to the templates, and a third for validation."""
    weights = [inputs * outputs for inputs, outputs in pairwise(widths)]
    return round(2 * (sum(weights) * (3 + 1 / 3) - weights[0]), -2)


def fused(rate, pixels, templates, **changes):
    columns, settings = table(pixels, templates), fit_settings("rezaie2021", engine="cpu", **changes)
    wall, cpu = time.perf_counter(), time.process_time()
    fit_selection(*columns, settings)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    rows = 0.6 * pixels * settings.folds * settings.members * settings.epochs
    share = rows * operations((templates, *settings.hidden, 1)) / wall / rate
    print(
        f"{pixels:>7} pixels, {templates:>2} templates, {settings.hidden}, {settings.members} members, "
        f"{settings.epochs} epochs: {wall:.1f} s, {1e9 * cpu / rows:.0f} CPU ns a row, "
        f"{share:.0%} of the rate",
        flush=True,
    )
    return cpu / rows


def plain_keras(epochs=4):
    """CPU seconds per training row and epoch of `fit` with XLA, once compiled."""
    from evensky.quiet_keras import keras

    x, count, _ = (values.astype(np.float32) for values in table(PAPER_PIXELS, 5))
    blocks = ([keras.layers.Dense(20, "relu"), keras.layers.BatchNormalization()] for _ in range(3))
    model = keras.Sequential(
        [layer for block in blocks for layer in block] + [keras.layers.Dense(1, "softplus")]
    )
    model.compile(keras.optimizers.AdamW(0.01), "poisson", jit_compile=True)
    rows, marks = int(0.6 * PAPER_PIXELS), []
    held_out = x[-rows // 3 :], count[-rows // 3 :]
    mark = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: marks.append(time.process_time()))
    model.fit(x[:rows], count[:rows], 4098, 1 + epochs, verbose=0, validation_data=held_out, callbacks=[mark])
    return (marks[-1] - marks[0]) / epochs / rows


def main():
    fit_selection(*table(1000, 2), fit_settings(members=1, epochs=1))
    rate = matrix_product_rate()
    print(f"Matrix products: {rate / 1e9:.0f} GFLOP/s on {thread_count()} cores")
    paper = fused(rate, PAPER_PIXELS, 5, members=2 if "--short" in sys.argv else 20)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6:.2f} GB")
    fused(rate, PAPER_PIXELS, 2, members=2, epochs=50)
    fused(rate, PAPER_PIXELS, 17, members=2, epochs=50)
    fused(rate, 8000, 5, members=10)
    for hidden in [(10, 10), (16, 16, 16), (32, 32), (64, 64, 64)]:
        fused(rate, 60_000, 5, members=2, epochs=50, hidden=hidden)
    plain = plain_keras()
    print(f"Plain Keras: {1e9 * plain:.0f} CPU ns a row, {plain / paper:.1f} times the fused kernel")
    sysnet = SYSNET_NANOSECONDS * 1e-9 * 97e9 / (rate / thread_count())
    print(f"SYSNet, scaled by the rate from another machine: {sysnet / paper:.0f} times the fused kernel")


if __name__ == "__main__":
    main()
