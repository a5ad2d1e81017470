import pytest

from evensky.errors import InputError
from evensky.selection import PRESETS, FitSettings
from evensky.survey.settings import read_survey

SURVEY = """nside = 64
[catalogue]
data = "my data.fits"
randoms = "r*.fits"
redshift = [0.8, 2.2]
[templates]
ebv = { file = "../ebv.fits", ordering = "NEST", frame = "Galactic" }
stars = "stars.fits"
[fit]
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text):
        (tmp_path / "survey.toml").write_bytes(text.encode())
        return read_survey(tmp_path / "survey.toml")

    return from_text


def test_paths_are_relative_to_the_file_and_wildcards_expand(read, tmp_path):
    for name in ("r1.fits", "r0.fits"):
        (tmp_path / name).touch()
    survey = read(SURVEY)
    names = ["my data.fits", "r0.fits", "r1.fits", "../ebv.fits", "stars.fits"]
    assert survey.files == [tmp_path / name for name in names]
    assert (survey.templates["ebv"].ordering, survey.templates["ebv"].frame) == ("nested", "galactic")


@pytest.mark.parametrize("line_end", ["\r\n", "\r", "\n\n# note\n"])
def test_line_ends_comments_and_a_byte_order_mark_change_nothing(read, line_end):
    assert read("\ufeff" + SURVEY.replace("\n", line_end)) == read(SURVEY)


def test_fit_defaults_to_every_template_and_keys_override_a_preset(read):
    assert read(SURVEY).fitted == ("ebv", "stars")
    assert (read(SURVEY).fit.settings, read(SURVEY).fit.exposure) == (FitSettings(), "coverage")
    fit = read(SURVEY + 'preset = "rezaie2021"\nmembers = 3').fit
    assert fit.settings == PRESETS["rezaie2021"].model_copy(update={"members": 3})
    assert fit.exposure == "rezaie2021"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nside", "NSIDE", "NSIDE is not a setting. Did you mean 'nside'"),
        ("[catalogue]", "[catalog]", "Did you mean 'catalogue'"),
        ("ordering", "order", "templates.ebv.order is not a setting. Did you mean 'ordering'"),
        ("[fit]", "[fit]\nepoch = 3", "fit.epoch is not a setting. Did you mean 'epochs'"),
        ("[fit]", "[fit]\nnside = 3", "belongs at the top"),
        ("[fit]", '[fit]\ndata = "a"', r"belongs under \[catalogue\]"),
        ("[fit]", '[fit]\ntemplates = ["star"]', "no template 'star'.*Did you mean 'stars'"),
        ("[fit]", '[fit]\npreset = "rezaie"', "Did you mean 'rezaie2021'"),
        ("[fit]", "[fit]\nmembers = 0", "fit.members cannot be 0"),
        ("[templates]", 'columns = { redshfit = "A" }\n[templates]', "Did you mean 'redshift'"),
        ("nside = 64", "", "nside is missing"),
        ("64", "100", "100 is not a power of two"),
        ("64", "65536", "up to 8192"),
        ("[0.8, 2.2]", "[2.2, 0.8]", "redshift range .* is empty"),
        ('randoms = "r*.fits"', "", "either randoms or a coverage map"),
        ('"Galactic"', '"icrs2"', "templates.ebv.frame cannot be 'icrs2'"),
        ('"stars.fits"', '{ average = "A", frame = "galactic" }', "frame does not apply to an average"),
        ("[fit]", '[regions]\nN = { column = "PHOTSYS" }', "regions.N: a column and its values"),
        ('"stars.fits"', "stars.fits", "not valid TOML.*line 8"),
    ],
)
def test_mistakes_are_explained(read, old, new, message):
    with pytest.raises(InputError, match=f"survey.toml.*{message}"):
        read(SURVEY.replace(old, new))
