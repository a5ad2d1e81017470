from typing import NamedTuple

import numpy as np
import pytest


class Table(NamedTuple):
    templates: np.ndarray
    count: np.ndarray
    exposure: np.ndarray
    truth: np.ndarray

    @property
    def columns(self):
        return self[:3]

    def error(self, selection):
        return np.std(selection / selection.mean() - self.truth / self.truth.mean())


@pytest.fixture(scope="session")
def simulated_table():
    """Poisson counts with a curved response to the first two of some templates in awkward units."""

    def make(rows=3000, templates=3, density=20.0, strength=0.15, seed=0):
        generator = np.random.default_rng(seed)
        x = generator.normal(size=(rows, templates))
        truth = density * np.exp(strength * (np.tanh(2 * x[:, 0]) - 0.5 * x[:, 1 % templates] ** 2))
        exposure = generator.uniform(0.2, 1, rows)
        units = 10.0 ** generator.integers(-2, 20, templates)
        return Table((x + 20) * units, generator.poisson(truth * exposure).astype(float), exposure, truth)

    return make
