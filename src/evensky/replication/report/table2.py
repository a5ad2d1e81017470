"""Table 2: the total chi-squared of both samples in both caps."""

from evensky.replication.inputs import CAPS
from evensky.replication.report.table import NONE, Table, Tabulation, beside_published, brackets_note, caption
from evensky.replication.results import Results
from evensky.replication.runs import COMPARED, names

_HIGH_Z = ("high-z-before", "high-z-standard", "high-z-known")


def make(results: Results) -> Table:
    rows = []
    for cap in CAPS:
        main = [*(f"density {cap} {run}" for run in COMPARED), f"density-mocks {cap} null 95%"]
        before, standard, network = (beside_published(results, f"jackknife {cap} {run}") for run in _HIGH_Z)
        rows.append((cap, "main", "mocks", *(beside_published(results, key) for key in main)))
        rows.append((cap, "high-z", "jackknife", before, f"†{standard}", network, NONE))
    words = (
        "The total χ² of the mean-density test before and after treatment. There are no high-z mocks, so "
        "those rows sum squared contrasts over jackknife variances, with SDSS stars in place of Gaia's and "
        "a network given only the known templates, as the authors' code did. †Standard weights refitted "
        "here."
    )
    stand_ins = ("imaging", "run", "gaia", "randoms", "high_z_standard", "null_mocks")
    header = ("Cap", "Sample", "Errors", "Before", "Standard", "Network", "Null, 95th percentile")
    return Table(caption(results, words + brackets_note(results), stand_ins), header, rows, "lllrrrr")


TABLE = Tabulation(
    make, (*names("diagnostics", CAPS, (*COMPARED, *_HIGH_Z)), *names("mocks", CAPS, ["null"]))
)
