import pytest

from evensky.survey.photoz.catalogues import collect_candidates, match_tables
from evensky.survey.photoz.demo import simulate_inputs


@pytest.fixture(scope="session")
def photoz_inputs(tmp_path_factory):
    """A folder of simulated inputs, with candidates.fits and training.fits made from them."""
    folder = tmp_path_factory.mktemp("photoz")
    simulate_inputs(folder, quasars=6000)
    collect_candidates([folder / "strip.fits"], folder / "candidates.fits")
    match_tables(folder / "candidates.fits", folder / "spectra.fits", folder / "training.fits")
    return folder
