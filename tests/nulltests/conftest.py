from types import SimpleNamespace

import healpy as hp
import numpy as np
import pytest


def cap(nside, radius):
    """A cap with uneven exposure and three smooth, correlated templates."""
    rng = np.random.default_rng(5)
    pixels = np.sort(hp.query_disc(nside, hp.ang2vec(20.0, 30.0, lonlat=True), radius))
    x, y, z = hp.pix2vec(nside, pixels)
    rough = rng.normal(size=(3, len(pixels)))
    templates = np.column_stack([5 + z + 0.1 * rough[0], 3 + np.sin(6 * y) + z, 9 + np.cos(9 * x) + rough[2]])
    exposure = rng.uniform(0.5, 1.0, len(pixels))
    return SimpleNamespace(
        nside=nside, pixels=pixels, templates=templates, exposure=exposure, count=rng.poisson(30 * exposure)
    )


@pytest.fixture(scope="session")
def sky_at():
    return cap


@pytest.fixture(scope="session")
def sky():
    """3,300 pixels."""
    return cap(nside=32, radius=1.1)
