"""The batches and learning rates of a training run."""

import numpy as np

from evensky.arrays import Floats, Ints
from evensky.kernels import kernel

FIRST_CYCLE_EPOCHS = 10


def batch_edges(rows: int, batch_size: int) -> Ints:
    """Where batches start and end. A last batch of one row, which has no variance, joins the one before."""
    return np.append(np.arange(0, rows - 1, batch_size), rows)


def restart_rates(peak: float, minimum: float, epochs: int, batches: int) -> Floats:
    """Rates of shape (epoch, batch): cosine cycles of 10, 20, 40... epochs, falling from peak to minimum.

    As in the paper's code the rate is set after each batch, so each step uses the previous step's time.
    """
    time = np.maximum(np.arange(epochs * batches) - 1, 0) / (batches * FIRST_CYCLE_EPOCHS) + 1
    phase = time / 2 ** np.floor(np.log2(time)) - 1
    return (minimum + (peak - minimum) * (1 + np.cos(np.pi * phase)) / 2).reshape(epochs, batches)


@kernel()
def shuffle(order: Ints, seed: np.uint64, epoch: int) -> None:
    """Reorder fewer than 2^32 rows in place for an epoch: Fisher-Yates, driven by SplitMix64."""
    step = np.uint64(0x9E3779B97F4A7C15)
    state = seed + np.uint64(epoch) * np.uint64(len(order)) * step
    for last in range(len(order) - 1, 0, -1):
        state += step
        bits = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        other = ((bits >> np.uint64(32)) * np.uint64(last + 1)) >> np.uint64(32)
        order[last], order[other] = order[other], order[last]
