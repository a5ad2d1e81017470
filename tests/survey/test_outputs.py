"""What every command's files have in common: they say what made them, and they appear whole or not at all."""

import hashlib
import json
import resource
import shutil
import sys
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
from astropy.io import fits
from hypothesis import given
from hypothesis import strategies as st

from evensky import __version__
from evensky.cli import main
from evensky.io.provenance import Provenance
from evensky.io.tables import open_table, write_table

# name: the command, a change to it, an input, and the file that arrives last. Inputs come from earlier rows.
COMMANDS = {
    "run": ("run survey.toml --out OUT", "--mocks 0 --method binned", "randoms.fits", "summary.json"),
    "campaign": ("campaign survey.toml --mocks 1 --out OUT", "--seed 1", "galaxies.fits", "mocks.fits"),
    "sysnet": ("export sysnet survey.toml --out OUT", "", "templates.fits", "table.fits"),
    "regressis": ("export regressis run --out OUT/w.npy", "--sample 1", "run/weights.fits", "w.npy"),
    "healsparse": ("export healsparse run --out OUT/w.fits", "--sample 1", "run/weights.fits", "w.fits"),
    "fit": ("fit sysnet/table.fits --out OUT", "--axes 0", "sysnet/table.fits", "nn-weights.fits"),
    "power": (
        "power galaxies.fits randoms.fits --nmesh 16 --out OUT/p.txt",
        "--ells 0",
        "randoms.fits",
        "p.txt",
    ),
    "hdf5": (
        "power galaxies.fits randoms.fits --nmesh 16 --out OUT/p.h5",
        "--ells 0",
        "galaxies.fits",
        "p.h5",
    ),
    "mock": (
        "mock survey.toml --bias 1.5 --mocks 2 --out OUT",
        "--mocks 1 --seed 1",
        "survey.toml",
        "mocks.json",
    ),
    "fnl": ("fnl run --out OUT/f.json", "--p 1.6", "run/calibration.npz", "f.json"),
    "candidates": ("photoz candidates sky/strip.fits --out OUT/c.fits", "", "sky/strip.fits", "c.fits"),
    "match": (
        "photoz match candidates/c.fits sky/spectra.fits --out OUT/t.fits",
        "--radius 0.2",
        "sky/spectra.fits",
        "t.fits",
    ),
    "train": (
        "photoz train match/t.fits --redshift Z_SPEC --epochs 1 --out OUT",
        "--seed 1",
        "match/t.fits",
        "model.json",
    ),
    "predict": ("photoz predict train match/t.fits --out OUT/z.fits", "", "train/arrays.npz", "z.fits"),
    "qp": ("photoz export predict/z.fits --out OUT/pz.hdf5", "", "predict/z.fits", "pz.hdf5"),
    "validate": (
        "photoz validate predict/z.fits --redshift Z_SPEC --out OUT",
        "",
        "predict/z.fits",
        "validation.json",
    ),
}
# These have no header of their own, and are described by the file that arrives with them.
WITHOUT_RECORD = {"report.html", "w.npy", "arrays.npz", "validation.png"}
watchers = []
sys.addaudithook(lambda event, arguments: [watch(event, arguments) for watch in watchers])


def words(name, out, change=""):
    return f"{COMMANDS[name][0]} {change}".replace("OUT", str(out)).split()


@pytest.fixture(scope="module")
def folder(example, tmp_path_factory):
    """The working folder, with the output of each command under its name."""
    folder = shutil.copytree(example.parent, tmp_path_factory.mktemp("outputs") / "work")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr("evensky.survey.run.report_page", lambda run, summary, _: str(summary["p_values"]))
        simulate = ["photoz", "simulate", "--quasars", "3000", "--out", "sky"]
        for arguments in [simulate, *(words(name, name) for name in COMMANDS)]:
            with pytest.raises(SystemExit, match="0"):
                main(arguments)
        yield folder


def record_in(path):
    if path.suffix == ".fits":
        return json.loads(fits.getval(path, "PROVENAN", ext=int(path.name != "model.fits")))
    if path.suffix == ".txt":
        return json.loads(path.read_text().partition("# provenance = ")[2].partition("\n")[0])
    if path.suffix in (".h5", ".hdf5"):
        with h5py.File(path) as file:
            text = file.attrs.get("evensky") or file.attrs["provenance"]
    else:
        text = str(np.load(path)["about"]) if path.suffix == ".npz" else path.read_text()
    return (contents := json.loads(text)).get("provenance", contents)


@pytest.mark.parametrize("name", COMMANDS)
def test_every_result_records_what_made_it(folder, name):
    checksum = "sha256:" + hashlib.sha256((folder / COMMANDS[name][2]).read_bytes()).hexdigest()
    files = [path for path in (folder / name).glob("*.*") if path.name not in WITHOUT_RECORD]
    assert files
    for record in map(record_in, files):
        assert (record["evensky_version"], record["simulated"]) == (__version__, True)
        assert checksum in [each["checksum"] for each in record["inputs"]]
        assert ('"seed"' in json.dumps(record["settings"])) >= (name in ("run", "fit", "mock", "train"))
        assert str(folder) not in json.dumps(record)


@given(st.lists(st.text(max_size=90), max_size=4))
def test_any_settings_come_back_from_a_fits_header(tmp_path_factory, texts):
    path, origin = tmp_path_factory.getbasetemp() / "header.fits", Provenance({"texts": texts}, [], False)
    write_table(path, {"A": np.ones(1)}, header=origin.cards)
    assert json.loads(open_table(path).header["PROVENAN"]) == origin.record


def visible(out):
    return {path.name: path.read_bytes() for path in out.glob("*.*") if path.name[0] != "."}


@contextmanager
def watching(watch):
    watchers.append(watch)
    try:
        yield
    finally:
        watchers.clear()


@pytest.mark.parametrize("name", COMMANDS)
def test_a_kill_at_any_moment_leaves_nothing_that_passes_for_complete(folder, name, evensky, tmp_path):
    """The folder changes only by renaming and removing, so it is enough to look before each of those."""
    out, (_, change, _, marker) = shutil.copytree(folder / name, tmp_path / "out"), COMMANDS[name]
    earlier, moments, arrived = visible(out), [], set()

    def watch(event, arguments):
        if event in ("os.rename", "os.remove"):
            moments.append(visible(out))
            arrived.add(Path(arguments[event == "os.rename"]))
        if event == "open" and "w" in (arguments[1] or "") and isinstance(arguments[0], str | Path):
            assert Path(arguments[0]).parent != out

    with watching(watch):
        assert evensky(*words(name, out, change)).status == 0
    later = visible(out)
    assert {out / file for file in later} <= arrived
    assert (later != earlier) == bool(change)
    for files in moments:
        assert all(content in (earlier.get(file), later.get(file)) for file, content in files.items())
        assert marker not in files or files in (earlier, later)


@contextmanager
def files_limited_to(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


@pytest.mark.parametrize("share", [0.1, 0.9])
@pytest.mark.parametrize("name", COMMANDS)
def test_a_full_disk_is_reported_and_loses_nothing(folder, name, share, evensky, tmp_path):
    out = shutil.copytree(folder / name, tmp_path / "out")
    earlier = visible(out)
    with files_limited_to(int(share * max(map(len, earlier.values())))):
        outcome = evensky(*words(name, out))
    assert (outcome.status, "Free some space" in outcome.err) == (2, True), outcome.err
    assert visible(out) == earlier
    assert not list(out.rglob(".*"))


def test_a_disk_that_reports_its_fullness_late_loses_nothing(folder, evensky, tmp_path, monkeypatch):
    def refuse(descriptor):
        raise OSError(28, "No space left on device")

    out = shutil.copytree(folder / "fit", tmp_path / "out")
    monkeypatch.setattr("evensky.io.atomic.os.fsync", refuse)
    assert evensky(*words("fit", out, "--axes 0")).status == 2
    assert visible(out) == visible(folder / "fit")
