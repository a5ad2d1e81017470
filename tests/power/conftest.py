import numpy as np
import pytest

from evensky.power import Points


@pytest.fixture(scope="session")
def cuboid():
    """Makes Poisson points with varied weights in a cuboid; `expected` objects set their nbar."""

    def make(count, seed, sides=(900.0, 600.0, 750.0), corner=(300.0, -200.0, 100.0), expected=2000):
        rng = np.random.default_rng(seed)
        positions = corner + rng.random((count, 3)) * sides
        fkp = 0.6 + 0.3 * np.sin(positions[:, 0] / 300)
        return Points(positions, rng.uniform(0.5, 1.5, count), fkp, np.full(count, expected / np.prod(sides)))

    return make


@pytest.fixture(scope="session")
def direct_sum():
    """The estimator's definition, mode by mode and point by point, before normalisation and shot noise."""

    def multipoles(spectrum, first, second=None):
        (positions, weight), (other_positions, other_weight) = first, second or first
        numbers = np.indices((41, 41, 41)).reshape(3, -1).T - 20
        modes = 2 * np.pi * numbers / spectrum.settings.boxsize
        size = np.linalg.norm(modes, axis=1)
        sight = other_positions / np.linalg.norm(other_positions, axis=1, keepdims=True)
        poles = {ell: [] for ell in spectrum.ells}
        for (low, high), count in zip(spectrum.edges, spectrum.modes, strict=True):
            k = modes[(size > low) & (size < high)]
            assert len(k) == count
            plain = np.exp(-1j * k @ positions.T) @ weight
            mu, waves = (
                k / np.linalg.norm(k, axis=1, keepdims=True) @ sight.T,
                np.exp(1j * k @ other_positions.T),
            )
            for ell, values in poles.items():
                weighted = (np.polynomial.Legendre.basis(ell)(mu) * waves) @ other_weight
                values.append((2 * ell + 1) * (plain * weighted).real.mean())
        return {ell: np.array(values) for ell, values in poles.items()}

    return multipoles
