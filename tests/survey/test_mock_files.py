import os

import pytest

from evensky.errors import InputError
from evensky.survey.mock_files import find_mocks


def lay_out(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text("RA DEC")


def pairs(*arguments):
    return [(name, files.randoms and files.randoms.name) for name, files in find_mocks(*arguments).items()]


def test_a_folder_is_paired_by_number_in_order(tmp_path):
    stem = "EZmock_QSO_NGC_v7_"
    data, randoms = ([f"{stem}{n}.{kind}.fits.gz" for n in (2, 10)] for kind in ("dat", "RAN"))
    lay_out(tmp_path, *data, *randoms, "README.txt", "._EZmock_3.dat.fits", "plot_1.png")
    assert pairs(tmp_path) == list(zip(data, randoms, strict=True))


@pytest.mark.parametrize("randoms", [None, "randoms.fits", "mock_v7.ran.fits"])
def test_one_file_of_randoms_or_none_serves_all(tmp_path, randoms):
    lay_out(tmp_path, "mock_v7_7.fits", "mock_v7_8.fits", *filter(None, [randoms]))
    assert pairs(tmp_path) == [("mock_v7_7.fits", randoms), ("mock_v7_8.fits", randoms)]


def test_patterns_reach_into_folders_and_brackets_stay_text(tmp_path):
    lay_out(tmp_path, *(f"[a]{n}/QSO{kind}.fits" for n in (1, 2) for kind in ("", "_0_ran")))
    mocks = find_mocks(tmp_path / "[a]*" / "QSO.fits", tmp_path / "[a]*" / "QSO_0_ran.fits")
    assert list(mocks) == ["[a]1/QSO.fits", "[a]2/QSO.fits"]
    assert all(files.data.parent == files.randoms.parent for files in mocks.values())


@pytest.mark.parametrize(
    ("names", "complaint"),
    [
        ([], "no mock catalogues"),
        (["NGC_1.fits", "SGC_1.fits"], "same mock number"),
        (["mock_1.dat.fits", "mock_2.dat.fits", "mock_1.ran.fits"], "mock_2.dat.fits has no randoms"),
    ],
)
def test_ambiguous_folders_are_refused(tmp_path, names, complaint):
    lay_out(tmp_path, *names)
    with pytest.raises(InputError, match=complaint):
        find_mocks(tmp_path)


def test_the_stamp_follows_the_randoms_too(tmp_path):
    lay_out(tmp_path, "mock_1.fits", "randoms.fits")
    files = find_mocks(tmp_path)["mock_1.fits"]
    before = files.stamp
    os.utime(files.randoms, ns=(0, 0))
    assert files.stamp != before
