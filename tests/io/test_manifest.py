from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from evensky.errors import InputError
from evensky.io.downloads_checks import fault
from evensky.io.manifest import Entry, read_manifest, write_manifest

PROJECT_MANIFEST = Path(__file__).parents[2] / "data_manifest.txt"


def read(folder, text):
    (folder / "manifest.txt").write_text(text, newline="")
    return read_manifest(folder / "manifest.txt")


def test_patterns_expand_and_folders_take_the_file_name(tmp_path):
    manifest = read(
        tmp_path, "\ufeffformat = 1\r\n\r\nm/{N,S}_{09..10}.gz\t~5 first-download ?http://h/d/ ./x/ # c"
    )
    assert list(manifest) == ["m/N_09.gz", "m/N_10.gz", "m/S_09.gz", "m/S_10.gz"]
    addresses = ("http://h/d/S_09.gz", str(tmp_path / "x/S_09.gz"))
    assert manifest["m/S_09.gz"] == Entry("m/S_09.gz", 5, "first-download", addresses, False, False)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("format = 2\na 1 first-download ./", "upgrade"),
        ("a 1 first-download ./", "format = 1"),
        ("format = 1\na 1 first-download", "line 2: expected"),
        ("format = 1\na 1MB first-download ./", "the size '1MB'"),
        ("format = 1\na 1 sha256:abc ./", "the checksum"),
        ("format = 1\n../a 1 first-download ./", "leads out"),
        ("format = 1\n{a,a} 1 first-download ./", "listed twice"),
        ("format = 1\na 1 first-download ftp://h/", "neither http"),
    ],
)
def test_a_bad_line_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@given(st.integers(0, 10**13), st.binary(min_size=32, max_size=32), st.booleans(), st.booleans())
def test_a_written_manifest_reads_back(tmp_path_factory, size, digest, exact, verified):
    path = tmp_path_factory.getbasetemp() / "written.txt"
    entry = Entry("a/b.fits", size, f"sha256:{digest.hex()}", ("https://h/b?x=1#2",), exact, verified)
    write_manifest(path, [entry], comment="test")
    assert dict(read_manifest(path)) == {"a/b.fits": entry}


def test_the_projects_manifest_lists_every_mock_and_suggests_names():
    manifest = read_manifest(PROJECT_MANIFEST)
    mocks = manifest.matching("EZmock_*")
    assert len(mocks) == 2 * 2 * 2 * 1000
    assert sum(manifest[name].size for name in mocks) == pytest.approx(250e9, rel=0.01)
    with pytest.raises(InputError, match=r"Did you mean 'NHI_HPX\.fits'"):
        manifest.matching("NHI-HPX.fits")


def test_the_real_star_map_passes_its_checksum_and_its_blob_id(shared_data):
    entry = read_manifest(PROJECT_MANIFEST)["maps/allstars17.519.9Healpixall256.dat"]
    for checksum in (entry.checksum, "git:170dddfcaf1a4b2819462850b7acdc9cc13c9749"):
        assert fault(shared_data / entry.name, entry, checksum) is None
