import healpy as hp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from evensky.errors import InputError
from evensky.io.maps import write_map
from evensky.io.tables import write_table
from evensky.sky import pixel_area, pixel_table
from evensky.survey.inputs import load_inputs, open_catalogues
from evensky.survey.settings import CatalogueSettings, Survey, read_survey

NSIDE = 8
SINE_DEC = hp.pix2vec(NSIDE, np.arange(12 * NSIDE**2))[2]
NORTH = np.flatnonzero(SINE_DEC > 0)


def points(size, seed):
    rng = np.random.default_rng(seed)
    ra, sine = rng.uniform(0, 360, size), rng.uniform(0, 1, size)
    columns = {"RA": ra, "DEC": np.degrees(np.arcsin(sine)), "Z": rng.uniform(0.5, 2.5, size).round(1)}
    return columns | {"PHOTSYS": np.where(sine > 0.5, "N", "S"), "SKY": np.column_stack([ra, 2 + sine])}


DATA, RANDOMS = points(5000, 1), points(20_000, 2) | {"WEIGHT": np.linspace(0.5, 1, 20_000)}


def pixels_of(columns, nside=NSIDE):
    return hp.ang2pix(nside, columns["RA"], columns["DEC"], lonlat=True)


@pytest.fixture
def full_sky(tmp_path):
    def write(name, values):
        write_map(tmp_path / name, hp.npix2nside(len(values)), np.arange(len(values)), {"V": values})
        return tmp_path / name

    return write


@pytest.fixture
def load(tmp_path, full_sky):
    def run(data=DATA, randoms=RANDOMS, nside=NSIDE, templates=None, regions=(), **catalogue):
        write_table(tmp_path / "data.fits", data)
        if "coverage" not in catalogue:
            catalogue["randoms"] = [tmp_path / "r0.fits", tmp_path / "r1.fits"]
            for half, path in enumerate(catalogue["randoms"]):
                write_table(path, {name: values[half::2] for name, values in randoms.items()})
        survey = Survey(
            nside=nside,
            catalogue={"data": tmp_path / "data.fits", **catalogue},
            templates=templates or {"dec": full_sky("dec.fits", SINE_DEC)},
            regions=dict(regions),
        )
        return load_inputs(survey)

    return run


def test_coverage_is_the_summed_weight_of_the_randoms(load):
    (sample,) = load(random_density=2.0).samples
    expected = np.bincount(pixels_of(RANDOMS), RANDOMS["WEIGHT"])
    assert_array_equal(sample.footprint.pixels, np.flatnonzero(expected))
    assert_allclose(sample.footprint.coverage, expected[expected > 0] / (2 * pixel_area(NSIDE)))
    assert_array_equal(sample.footprint.templates[:, 0], SINE_DEC[sample.footprint.pixels])
    assert sample.n_randoms.sum() == 20_000


def test_scale_of_the_randoms_weights_does_not_matter(load):
    coverage = load().samples[0].footprint.coverage
    halved = load(randoms=RANDOMS | {"WEIGHT": RANDOMS["WEIGHT"] / 2}).samples[0].footprint.coverage
    assert_allclose(halved, coverage)
    assert np.median(coverage) == pytest.approx(1, abs=0.05)


def test_regions_and_slices_share_out_every_object_and_random_once(load):
    regions = {name: {"column": "photsys", "values": name} for name in "NS"}
    inputs = load(redshift=[0.8, 1.5, 2.2], regions=regions)
    assert [sample.name for sample in inputs.samples][1:3] == ["N, 1.5 < z < 2.2", "S, 0.8 < z < 1.5"]
    assert_array_equal(inputs.rows, np.flatnonzero((DATA["Z"] > 0.8) & (DATA["Z"] < 2.2)))
    assert sorted(np.concatenate([sample.index for sample in inputs.samples])) == list(
        range(len(inputs.rows))
    )
    sample = inputs.samples[2]
    assert set(DATA["PHOTSYS"][inputs.rows[sample.index]]) == {"S"}
    assert sample.objects.redshift.max() == 1.5
    expected = np.sum((RANDOMS["PHOTSYS"] == "S") & (RANDOMS["Z"] > 0.8) & (RANDOMS["Z"] <= 1.5))
    again = sum(sample.part.holds(page.objects, numbers).sum() for page, numbers in inputs.random_pages())
    assert sample.n_randoms.sum() == again == expected


def test_randoms_without_redshifts_or_the_datas_columns_serve_every_slice(load):
    data = {"RA": DATA["RA"], "DEC": DATA["DEC"], "ZPHOT": DATA["Z"], "W": np.full(5000, 2.0)}
    randoms = {name: RANDOMS[name] for name in ("RA", "DEC")}
    inputs = load(data, randoms, redshift=[0.8, 1.5, 2.2], columns={"redshift": "ZPHOT", "weight": "W"})
    assert [sample.n_randoms.sum() for sample in inputs.samples] == [20_000, 20_000]
    assert set(inputs.objects.weight) == {2}


def test_regions_by_limits_and_by_map(load, full_sky):
    cap = full_sky("cap.fits", (SINE_DEC > 0.8) * 3)
    inputs = load(regions={"box": {"ra": [-60, 60], "dec": [0, 30]}, "cap": {"map": cap, "values": 3}})
    in_box = ((DATA["RA"] < 60) | (DATA["RA"] >= 300)) & (DATA["DEC"] < 30)
    in_cap = SINE_DEC[pixels_of(DATA)] > 0.8
    assert [len(sample.objects) for sample in inputs.samples] == [in_box.sum(), in_cap.sum()]
    assert inputs.dropped == {"outside every region": np.sum(~in_box & ~in_cap)}


def test_each_region_can_have_its_own_template_file(load, full_sky):
    full_sky("depth_N.fits", SINE_DEC + 10)
    path = full_sky("depth_S.fits", SINE_DEC + 20)
    regions = {"N": {"dec": [30, 90]}, "S": {"dec": [0, 30]}}
    inputs = load(regions=regions, templates={"depth": path.with_name("depth_{region}.fits")})
    assert [sample.footprint.templates.mean() // 10 for sample in inputs.samples] == [1, 2]


@pytest.mark.parametrize("own_file", [False, True])
def test_templates_averaged_from_a_vector_column(load, full_sky, tmp_path, own_file):
    sky = RANDOMS["SKY"].copy()
    sky[::7] = np.nan
    depth = {"average": "sky", "element": 1, "transform": "magnitude"}
    depth["extinction"] = {"template": "ebv", "coefficient": 3.3}
    if own_file:
        write_table(depth.setdefault("file", tmp_path / "parent.fits"), RANDOMS | {"SKY": sky})
    templates = {"depth": depth, "ebv": full_sky("ebv.fits", SINE_DEC)}
    inputs = load(randoms=RANDOMS if own_file else RANDOMS | {"SKY": sky}, templates=templates)
    footprint, pixels = inputs.samples[0].footprint, pixels_of(RANDOMS)
    means = [np.nanmean(sky[pixels == pixel, 1]) for pixel in footprint.pixels]
    assert_allclose(
        footprint.templates[:, 0], 22.5 - 2.5 * np.log10(means) - 3.3 * SINE_DEC[footprint.pixels]
    )


def test_blanks_outside_the_footprint_change_nothing_and_inside_are_counted(load, full_sky):
    values = SINE_DEC.astype("f4")
    values[-3:] = [hp.UNSEEN, np.nan, np.inf]
    whole = load(templates={"dust": full_sky("dust.fits", values)}).samples[0]
    assert (whole.missing_pixels, whole.objects_without_templates) == ({"dust": 0}, 0)
    values[:3] = values[-3:]
    holed = load(templates={"dust": full_sky("dust.fits", values)}).samples[0]
    assert (holed.missing_pixels, holed.objects_without_templates) == (
        {"dust": 3},
        np.sum(pixels_of(DATA) < 3),
    )
    assert_array_equal(holed.footprint.templates, whole.footprint.templates[3:])
    assert len(holed.objects) == 5000


def test_objects_outside_a_finer_coverage_map_are_dropped_and_counted(load, full_sky):
    fine = (hp.pix2vec(32, np.arange(12 * 32**2))[2] > 0.1) * (np.arange(12 * 32**2) % 5 > 0) * 0.5
    inputs = load(coverage=full_sky("coverage.fits", fine))
    (sample,), inside = inputs.samples, fine[pixels_of(DATA, 32)] > 0
    assert_array_equal(inputs.rows, np.flatnonzero(inside))
    assert inputs.dropped == {"outside the coverage map": np.sum(~inside)}
    assert_allclose(sample.footprint.coverage, hp.ud_grade(fine, NSIDE)[sample.footprint.pixels])
    assert sample.coverage_map.nside == 32


def test_coverage_of_zero_nearly_zero_and_over_one(load, full_sky):
    coverage = (SINE_DEC > 0) * 1.0
    coverage[:3] = [0, 1e-4, 1.08]
    sample = load(coverage=full_sky("coverage.fits", coverage)).samples[0]
    table = pixel_table(sample.objects, sample.footprint)
    assert_array_equal(table.pixels, NORTH[1:])
    assert table.exposure[:2].tolist() == [1e-4, 1.08]
    assert np.isfinite(table.count / table.exposure).all()


def test_regions_split_a_coarser_coverage_map_at_the_surveys_resolution(load, full_sky):
    regions = {"low": {"dec": [0, 30]}, "high": {"dec": [30, 90]}}
    inputs = load(nside=16, coverage=full_sky("coverage.fits", (SINE_DEC > 0) * 1.0), regions=regions)
    low, high = (sample.footprint.pixels for sample in inputs.samples)
    assert len(low) + len(high) == 4 * len(NORTH) and low.min() > high.max()
    assert [sample.objects_without_coverage for sample in inputs.samples] == [0, 0]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (np.where(SINE_DEC > -0.5, 7.0, 0), r"is constant \(7\)"),
        (np.where(SINE_DEC > -0.5, np.nan, SINE_DEC), "misses the footprint"),
    ],
)
def test_useless_template_is_named(load, full_sky, values, cause):
    with pytest.raises(InputError, match=rf"template 'dust' \(.*d.fits\) {cause}"):
        load(templates={"dust": full_sky("d.fits", values)})


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"redshift": [0.8, 1.51, 1.52, 2.2]}, "no object in '1.51 < z < 1.52'"),
        ({"regions": {"a": {"dec": [0, 40]}, "b": {"dec": [30, 90]}}}, "regions 'a' and 'b' overlap"),
        ({"regions": {"south": {"dec": [-90, -10]}}}, "no object in 'south'; 5,000 lie outside"),
        ({"nside": 256}, "pixels with no randoms.*lower nside"),
        ({"randoms": RANDOMS | {"DEC": -RANDOMS["DEC"]}}, "pixels with no randoms"),
        ({"data": DATA | {"RA": DATA["RA"] / 2}}, "large patches with no object"),
        ({"templates": {"sky": {"average": "SKY"}}}, "'sky' an element from 0 to 1"),
        ({"templates": {"sky": {"average": "SKYY"}}}, "Did you mean 'SKY'"),
    ],
)
def test_inputs_that_do_not_fit_together_are_refused(load, changes, cause):
    with pytest.raises(InputError, match=cause):
        load(**changes)


def test_repeated_column_is_refused_before_the_copy_would_fail(tmp_path):
    (tmp_path / "data.csv").write_text("RA,DEC,MAG,MAG\n1,2,3,4\n")
    with pytest.raises(InputError, match="any of the columns MAG, MAG"):
        open_catalogues(CatalogueSettings(data=tmp_path / "data.csv", coverage="coverage.fits"))


def test_negative_coverage_is_refused(load, full_sky):
    with pytest.raises(InputError, match="coverage is negative in 368 pixels"):
        load(coverage=full_sky("coverage.fits", SINE_DEC.round(6)))


def test_real_quasars_show_their_known_trends(shared_data):
    survey = read_survey(shared_data / "sdss_quasars" / "ngc.toml").model_copy(update={"nside": 256})
    (sample,) = load_inputs(survey).samples
    table = pixel_table(sample.objects, sample.footprint.with_templates(["gaia", "ebv"]))
    assert table.count.sum() == 170_189
    for values, known in zip(table.templates.T, (129, 146), strict=True):
        bins = np.array_split(np.argsort(values, kind="stable"), 8)
        expected = np.array([table.exposure[rows].sum() for rows in bins]) * 170_189 / table.exposure.sum()
        found = np.array([table.count[rows].sum() for rows in bins])
        assert np.sum((found - expected) ** 2 / expected) == pytest.approx(known, abs=1)
