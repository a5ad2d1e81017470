"""From the public files to the library's objects. `Inputs(config)` is the way in."""

from evensky.replication.inputs.archive import Inputs
from evensky.replication.inputs.files import CAPS, Cap, MockKind
from evensky.replication.inputs.redshifts import RedshiftTable
from evensky.replication.inputs.sample import BOTH, HIGH_Z, MAIN, Sample, within
from evensky.replication.inputs.standard import DATA_FIT, MOCK_FIT, fit_standard_weights
from evensky.replication.inputs.substitutes import Substitute, substitutes
from evensky.replication.inputs.templates import ALL_TEMPLATES, TEMPLATES, WITH_SDSS_STARS

__all__ = [
    "ALL_TEMPLATES",
    "BOTH",
    "CAPS",
    "DATA_FIT",
    "HIGH_Z",
    "MAIN",
    "MOCK_FIT",
    "TEMPLATES",
    "WITH_SDSS_STARS",
    "Cap",
    "Inputs",
    "MockKind",
    "RedshiftTable",
    "Sample",
    "Substitute",
    "fit_standard_weights",
    "substitutes",
    "within",
]
