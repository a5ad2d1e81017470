"""Simulated pixel tables with a known selection function, for comparing methods."""

import zipfile
from dataclasses import dataclass
from functools import cache

import healpy as hp
import numpy as np
from scipy.special import expit

from evensky.mocks.angular import BROAD_REDSHIFTS, limber_spectrum
from evensky.mocks.settings import MockSettings
from evensky.replication.config import Pixels, Simulation
from evensky.replication.simulator import simulated_cap
from evensky.sky import Footprint
from evensky.theory.distances import Cosmology

NSIDE = 128
RESPONSE_RMS = 0.05
CAUSES = ["ebv", "depth_g", "gaia_stars", "sky_i", "psf_i"]
SPARSE, DENSE = 220_000, 3_000_000


@dataclass(frozen=True)
class Case:
    response: str
    objects: int
    templates: int
    """The response depends on at most the first four; the others are useless."""

    def __str__(self):
        sample = {SPARSE: "sparse, ", DENSE: "dense, "}.get(self.objects, "")
        return f"{self.response}, {sample}{self.templates} templates"


CASES = [
    Case("none", SPARSE, 5),
    Case("none", DENSE, 17),
    Case("linear", SPARSE, 5),
    Case("linear", DENSE, 3),
    Case("additive", SPARSE, 5),
    Case("additive", DENSE, 17),
    Case("interacting", SPARSE, 17),
    Case("interacting", DENSE, 5),
    Case("sharp", SPARSE, 3),
    Case("sharp", DENSE, 5),
    Case("Quaia", 1_300_000, 7),
]


@dataclass(frozen=True)
class KnownTable:
    footprint: Footprint
    count: np.ndarray
    truth: np.ndarray
    contrast: np.ndarray


@cache
def _northern_cap():
    footprint = simulated_cap(
        Simulation(area=1), Pixels(nside=NSIDE, coarse_nside=NSIDE // 2), "NGC"
    ).footprint
    others = [name for name in footprint.names if name not in [*CAUSES, "sdss_stars"]]
    return footprint.with_templates(CAUSES + others)


@cache
def _quaia(data):
    """Quaia's published selection function (Storey-Fisher et al. 2024) and its seven templates."""
    truth = hp.read_map(data / "maps/quaia_selection_function_NSIDE64_G20.5.fits")
    pixels = np.flatnonzero(truth > 0.1)
    with zipfile.ZipFile(data / "maps/quaia_selection_function_template_maps.zip") as archive:
        names = [name for name in archive.namelist() if name.endswith(".npy") and "/." not in name]
        templates = np.column_stack([np.load(archive.open(name))[pixels] for name in names])
    return Footprint(64, pixels, np.ones(len(pixels)), templates, tuple(names)), truth[pixels]


def _response(name, templates, generator):
    x = (templates - templates.mean(axis=0)) / templates.std(axis=0)
    x = x[:, generator.permutation(min(x.shape[1], 4))]
    soft, size = 2.5 * np.tanh(x / 2.5), generator.uniform(0.5, 1, 4) * generator.choice([-1, 1], 4)
    rank = (np.argsort(np.argsort(x, axis=0), axis=0) + 0.5) / len(x)
    shape = {
        "none": lambda: np.zeros(len(x)),
        "linear": lambda: x @ size[: x.shape[1]],
        "additive": lambda: (
            size[:3] @ [np.tanh(1.5 * x[:, 0]), 0.5 * soft[:, 1] ** 2, np.logaddexp(0, 2 * soft[:, 2]) / 2]
        ),
        "interacting": lambda: (
            size
            @ [
                soft[:, 0],
                soft[:, 0] * soft[:, 1],
                np.tanh(x[:, 2] + x[:, 3]),
                np.abs(soft[:, 1] - soft[:, 2]),
            ]
        ),
        "sharp": lambda: (
            size[:3]
            @ [2 * expit((rank[:, 0] - 0.7) / 0.02), 3 * expit((0.05 - rank[:, 1]) / 0.01), 0.4 * soft[:, 2]]
        ),
    }[name]()
    shape = RESPONSE_RMS * (shape - shape.mean()) / (shape.std() or 1)
    return 1 + shape if name == "linear" else np.exp(shape)


@cache
def _spectrum(dense):
    """The clustering of quasars, or ten times its power, as for galaxies in a redshift bin."""
    return limber_spectrum(BROAD_REDSHIFTS, MockSettings(), Cosmology(), 2 * NSIDE) * (10 if dense else 1)


def known_table(case, seed, data):
    """Poisson counts of a lognormal field. The seed also draws the response's templates, signs and sizes."""
    generator = np.random.default_rng([seed, CASES.index(case)])
    if case.response == "Quaia":
        footprint, truth = _quaia(data)
    else:
        footprint = _northern_cap().with_templates(_northern_cap().names[: case.templates])
        truth = _response(case.response, footprint.templates, generator)
    ell, order = hp.Alm.getlm(2 * footprint.nside)
    modes = generator.standard_normal(2 * len(ell)).view(complex) * np.sqrt(
        _spectrum(case.objects == DENSE)[ell] / np.where(order, 2, 1)
    )
    field = hp.alm2map(modes, footprint.nside)
    contrast = np.exp(field[footprint.pixels] - field.var() / 2) - 1
    expected = footprint.coverage * truth
    count = generator.poisson(expected * (1 + contrast) * case.objects / expected.sum())
    return KnownTable(footprint, count, truth, contrast)
