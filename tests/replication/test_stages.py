"""A tiny simulated survey, from its files to its catalogue. `make demo` covers the mocks and the report."""

import healpy as hp
import numpy as np
import pytest
from astropy.io import fits

from evensky.replication.config import Config, Mesh, Pixels, Simulation, Training
from evensky.replication.inputs import MAIN, TEMPLATES, Inputs, within
from evensky.replication.stages.diagnostics import diagnose
from evensky.replication.stages.samples import learned_weight, load_quasars, load_sample
from evensky.replication.values import value
from evensky.replication.workflow import current_results, workflow


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    simulation = Simulation(
        area=0.1, density=0.5, contamination=4, cell=200, randoms=10, imaging_randoms=20, compression=0
    )
    flow = workflow(
        Config(
            name="tiny",
            work=tmp_path_factory.mktemp("tiny"),
            simulation=simulation,
            pixels=Pixels(nside=128, coarse_nside=64, random_density=380),
            fit=Training(members=2, epochs=10, batch_size=64, start="flat"),
            power=Mesh(nmesh=64),
        )
    )
    runs = ("before", "network")
    flow.build(["catalogue/NGC", "fits/NGC-two-slices", *(f"diagnostics/NGC-{run}" for run in runs)])
    return current_results(flow)


def test_the_weights_remove_the_contamination_and_their_inverse_doubles_it(results):
    sample, templates = load_sample(results, "NGC"), Inputs(results.config).templates("NGC")
    inverted = diagnose(
        sample.reweighted(1 / learned_weight(results, "NGC", "network")).between(MAIN), templates
    )
    before, after = (results.vector("density", "NGC", run).std() for run in ("before", "network"))
    assert after < before / 3
    assert inverted["density"].std() == pytest.approx(2 * before, rel=0.25)
    assert value(results, "weight-correlation NGC network") > 0.85


def test_a_run_changes_only_the_weights_of_its_own_slices(results):
    quasars, weight = load_quasars(results, "NGC"), learned_weight(results, "NGC", "two-slices")
    main = within(quasars, MAIN)
    assert np.array_equal(weight[~main], quasars.imaging_weight[~main])
    for limits in ((0.8, 1.5), (1.5, 2.2)):
        rows = within(quasars, limits)
        assert np.average(weight[rows], weights=quasars.fkp_weight[rows]) == pytest.approx(1, abs=0.02)


def test_the_catalogue_has_the_authors_columns_and_gives_the_maps_that_were_tested(results):
    path = results.path("catalogue/NGC")
    assert "SIMULATED" in path.name
    assert fits.getheader(path, 1)["SIMULATE"]
    data, randoms = (fits.getdata(str(path).replace(".dat.", part)) for part in (".dat.", ".ran."))
    shared = {"RA", "DEC", "Z", "NZ", "COMP_BOSS", "sector_SSR"}
    shared |= {f"WEIGHT_{name}" for name in ("FKP", "SYSTOT", "CP", "NOZ")}
    assert (set(data.names), set(randoms.names)) == (shared | {"QSO_ID", "IMATCH"}, shared)

    stage, templates = results.read("diagnostics", "NGC", "network"), Inputs(results.config).templates("NGC")
    for table, name in ((data, "quasars"), (randoms, "randoms")):
        table = table[table["Z"] < MAIN[1]]
        weight = table["WEIGHT_FKP"] * table["WEIGHT_SYSTOT"] * table["WEIGHT_CP"] * table["WEIGHT_NOZ"]
        pixels = hp.ang2pix(templates.nside, table["RA"], table["DEC"], lonlat=True)
        assert np.bincount(pixels, weight, hp.nside2npix(templates.nside))[stage["pixels"]] == pytest.approx(
            stage[name]
        )
    assert stage["density"].shape == (len(TEMPLATES), 8)
