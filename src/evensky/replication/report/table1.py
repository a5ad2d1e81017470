"""Table 1: the northern main sample's total chi-squared under every variant of the fit."""

from evensky.replication.report.table import NONE, Table, Tabulation, beside_published, brackets_note, caption
from evensky.replication.results import Results
from evensky.replication.runs import RUNS, TEMPLATE_SETS, names

_ROWS = {
    "Standard": ("standard",),
    "Linear, squared loss": ("linear-mse", "linear-mse-gaia"),
    "Linear, Poisson loss": ("linear-pnll",),
    "Network, squared loss": ("nn-mse",),
    "Network, constant rate": ("constant-rate",),
    "Network": ("known", "known-sdss", "all-sdss", "network"),
    "Network, two slices": ("two-slices",),
    "Network, coarse pixels": ("coarse",),
}


def make(results: Results) -> Table:
    rows = []
    for label, runs in _ROWS.items():
        # The standard weights were fitted to the known templates.
        cells = {
            RUNS[run].templates or "known": beside_published(results, f"density NGC {run}") for run in runs
        }
        nside = results.config.pixels.coarse_nside if RUNS[runs[0]].coarse else results.config.pixels.nside
        rows.append((label, str(nside), *(cells.get(templates, NONE) for templates in TEMPLATE_SETS)))
    words = (
        "The total χ² of the mean-density test of the NGC main sample, over {density-entries} bins, by "
        "method and set of templates. Networks have the Poisson loss and a cyclic rate unless stated. "
        "Before treatment it is {density NGC before}, and the null mocks' 95th percentile is "
        "{density-mocks NGC null 95%}."
    )
    stand_ins = ("imaging", "run", "gaia", "randoms", "null_mocks")
    header = ("Method", "nside", *TEMPLATE_SETS)
    return Table(caption(results, words + brackets_note(results), stand_ins), header, rows, "lrrrrr")


TABLE = Tabulation(
    make,
    (
        *names("diagnostics", ["NGC"], ["before", *(run for runs in _ROWS.values() for run in runs)]),
        "mocks/NGC-null",
    ),
)
