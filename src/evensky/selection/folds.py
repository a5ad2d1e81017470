"""Which pixels train, validate and test each network."""

from typing import NamedTuple

import numpy as np

from evensky.arrays import Ints


class Fold(NamedTuple):
    """Three disjoint sets of rows that together are the whole table."""

    training: Ints
    validation: Ints
    test: Ints


def random_folds(rows: int, folds: int, seed: int) -> list[Fold]:
    """Folds that test each row once, with as many rows for validation as for testing.

    The draws are those of Rezaie et al. 2021, except that up to two more rows go to validation, so that
    every fold trains on the same number and all networks can take their steps together.
    """
    shuffled = np.random.RandomState(seed).permutation(rows)
    generator = np.random.RandomState(seed)
    training_rows = rows - 2 * -(-rows // folds)
    result = []
    for test in np.array_split(shuffled, folds):
        others = generator.permutation(np.delete(np.arange(rows), test))
        result.append(Fold(np.sort(others[-training_rows:]), np.sort(others[:-training_rows]), np.sort(test)))
    return result
