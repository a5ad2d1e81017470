"""A small simulated archive, read back as the real files are, against the truth that made it."""

from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table

from evensky.errors import InputError
from evensky.io.manifest import read_manifest
from evensky.io.tables import open_table, write_table
from evensky.nulltests import density_test
from evensky.replication.config import Config, Pixels, Simulation, Sources
from evensky.replication.inputs import HIGH_Z, MAIN, TEMPLATES, Inputs, files, substitutes, within
from evensky.replication.simulator import simulate, simulate_mocks, simulate_survey, simulated_cap
from evensky.replication.simulator.survey import simulated_sky

MANIFEST = Path(__file__).parents[3] / "data_manifest.txt"
CAP = "SGC"  # It straddles RA = 0.


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    simulation = {"area": 0.25, "bias": 1, "contamination": 3, "cell": 80, "randoms": 5, "mock_randoms": 2}
    config = Config(
        name="test",
        work=tmp_path_factory.mktemp("simulated"),
        simulation=simulation | {"compression": 0},
        pixels={"nside": 128, "coarse_nside": 32},
        mocks={"null": 2, "contaminated": 1},
    )
    simulate(config, [CAP])
    Inputs(config).make_templates(CAP)
    return config


@pytest.fixture(scope="module")
def inputs(config):
    return Inputs(config)


@pytest.fixture(scope="module")
def truth(config):
    return simulated_cap(config.simulation, config.pixels, CAP)


def trend(sample, maps, name, *, mitigated):
    """Chi-squared of the density in 8 bins of a template, with the shot noise of quasars and randoms."""
    footprint = sample.footprint(maps, 1).with_templates([name])
    quasars, randoms = sample.maps(footprint, mitigated=mitigated)
    variance = 8 * sum(np.sum(w**2) / w.sum() ** 2 for w in (sample.data.weight, sample.randoms.weight))
    return np.sum(density_test(footprint.templates, randoms).measure(quasars) ** 2) / variance


def test_every_file_has_a_real_name_and_says_that_it_is_simulated(config, inputs):
    real = read_manifest(MANIFEST)
    for path in (config.manifest, config.mock_manifest(CAP)):
        names = list(read_manifest(path))
        assert set(names) <= set(real)
        assert all(open_table(path.parent / name).header["SIMULATE"] for name in names if ".fits" in name)
    assert all(
        name in real
        for cap in files.CAPS
        for name in (*files.released_spectrum(cap), files.imaging_randoms(cap))
    )
    assert inputs.released_spectrum(CAP) is None


def test_the_clustering_file_has_the_real_columns(config):
    table = Table.read(config.downloads / files.clustering(CAP)[0])
    assert " ".join(table.colnames) == "RA DEC Z WEIGHT_FKP WEIGHT_SYSTOT WEIGHT_CP WEIGHT_NOZ NZ QSO_ID"
    assert table["WEIGHT_SYSTOT"].min() < 1e-30


def test_the_templates_from_the_files_are_the_true_ones(inputs, truth):
    maps, true = inputs.templates(CAP), truth.footprint
    _, here, there = np.intersect1d(maps.pixels, true.pixels, return_indices=True)
    assert 0.99 < len(here) / len(true.pixels) < 1
    assert maps.names[:17] == TEMPLATES and len(set(TEMPLATES)) == 17
    errors = np.sqrt(np.mean((maps.templates[here] - true.templates[there]) ** 2, axis=0))
    for name, error in zip(maps.names, errors / true.templates.std(axis=0), strict=True):
        # Means of 60 randoms scatter by an eighth of the spread within a pixel; the run is only the nearest.
        assert error < (0.6 if name == "run" else 0.2), name
    header = open_table(inputs.template_path(CAP)).header
    assert 0 < header["NOIMAGE"] < 0.01 * header["TARGETS"]
    assert inputs.templates(CAP, coarse=True).nside == 32


def test_the_contamination_is_there_and_the_true_weights_remove_it(inputs):
    sample, maps = inputs.released(CAP).between(MAIN), inputs.templates(CAP)
    for name in ("depth_g", "ebv", "gaia_stars"):
        assert trend(sample, maps, name, mitigated=False) > 50
        assert trend(sample, maps, name, mitigated=True) < 30


def test_no_line_in_the_five_fitted_templates_follows_the_contamination(truth):
    fitted = truth.footprint.with_templates(["gaia_stars", "ebv", "sky_i", "depth_g", "psf_i"])
    design = np.column_stack([np.ones(len(truth.selection)), fitted.templates])
    residual = truth.selection - design @ np.linalg.lstsq(design, truth.selection)[0]
    assert residual.std() > 0.3 * truth.selection.std()


def test_the_full_sample_has_the_delivered_standard_weights_and_refitted_ones_at_high_z(inputs, truth):
    full, delivered = inputs.full(CAP), inputs.clustering(CAP).data
    main, high = full.between(MAIN).data, full.between(HIGH_Z).data
    assert np.array_equal(main.imaging_weight[np.argsort(main.ra)], delivered.imaging_weight)
    assert np.array_equal(full.randoms.weight, full.random_columns["COMP_BOSS"])
    selection = truth.selection[truth.footprint.rows(high)]
    assert np.corrcoef(1 / high.imaging_weight, selection)[0, 1] > 0.6
    assert len(main) / truth.area == pytest.approx(125_499 / 1838.87, rel=0.03)


def test_the_rebuilt_density_matches_the_nz_column_and_the_true_area(inputs, truth):
    table, quasars = inputs.redshift_table(CAP), inputs.quasars(CAP)[0]
    assert table.area == pytest.approx(truth.area, rel=0.03)
    rebuilt = table.nbar[np.digitize(quasars.redshift, table.edges) - 1]
    assert np.mean((rebuilt / quasars.nbar)[within(quasars, MAIN)]) == pytest.approx(1, abs=0.02)
    assert table.count[30:80].all()


def test_paired_mocks_share_their_quasars_and_only_one_has_a_trend(inputs):
    null, twin, other = (
        inputs.mock(kind, CAP, n) for kind, n in [("null", 1), ("contaminated", 1), ("null", 2)]
    )
    assert (
        np.isin(twin.data.ra, null.data.ra).mean() > 0.9 > 0.1 > np.isin(other.data.ra, null.data.ra).mean()
    )
    assert np.isin(other.randoms.ra, null.randoms.ra).mean() < 0.1
    assert len(null.data) / len(twin.data) == pytest.approx(1.1, abs=0.03)
    maps = inputs.templates(CAP)
    assert trend(twin, maps, "depth_g", mitigated=False) > 50
    assert max(trend(mock, maps, "depth_g", mitigated=True) for mock in (null, twin)) < 30


def test_fewer_mocks_are_the_same_files(config, tmp_path):
    fewer = Config(**dict(config) | {"work": tmp_path, "mocks": {"null": 1, "contaminated": 0}})
    simulate_mocks(fewer, CAP)
    first, again = (read_manifest(each.mock_manifest(CAP)) for each in (config, fewer))
    assert [again[name].checksum for name in again] == [
        first[name].checksum for name in files.mock("null", CAP, 1)
    ]


def test_a_users_own_imaging_randoms_replace_bosss_and_give_the_exact_run(
    config, inputs, tmp_path, monkeypatch
):
    """The simulated archive is the only source here: its manifest's addresses are its own files."""
    monkeypatch.delenv("EVENSKY_MIRROR", raising=False)
    boss = open_table(config.downloads / files.imaging_randoms(CAP))
    run = simulated_sky(config.simulation, config.pixels)[1].at(*boss.read(["RA", "DEC"]).values())["RUN"]
    write_table(tmp_path / "own.fits", {"RUN": run}, source=boss)
    sources = Sources(
        manifest=config.manifest, downloads=tmp_path / "data", imaging_randoms=tmp_path / "own.fits"
    )
    own = Inputs(Config(name="own", work=tmp_path, sources=sources, pixels=config.pixels))
    own.make_templates(CAP)
    differs = np.any(own.templates(CAP).templates != inputs.templates(CAP).templates, axis=0)
    assert list(np.flatnonzero(differs)) == [TEMPLATES.index("run")]
    assert not own.downloads.path(files.imaging_randoms(CAP)).exists()
    assert substitutes(config).keys() - substitutes(own.config).keys() == {"imaging", "run"}


def test_a_simulation_never_touches_real_downloads(tmp_path):
    real = Config(name="real", work=tmp_path, sources=Sources(manifest=tmp_path / "list", downloads=tmp_path))
    real.manifest.write_text("kept")
    with pytest.raises(InputError, match=r"no \[simulation\]"):
        simulate_survey(real)
    assert real.manifest.read_text() == "kept"


@pytest.mark.parametrize(("cap", "published"), [("NGC", 2860.44), ("SGC", 1838.87)])
def test_at_full_size_a_cap_has_the_real_effective_area(cap, published):
    area = simulated_cap(Simulation(), Pixels(nside=32, coarse_nside=16), cap).area
    assert area == pytest.approx(published, rel=0.02)
