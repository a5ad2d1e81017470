"""Two tables that the paper does not have: evensky's default among the methods, and f_NL."""

from evensky.replication.inputs import CAPS
from evensky.replication.report.table import Row, Table, caption
from evensky.replication.results import Results
from evensky.replication.values import text

_METHODS = {
    "standard": "Standard",
    "linear-mse-gaia": "Linear",
    "network": "Network",
    "default": "Additive",
}
_FITTED = {
    "standard": "Standard",
    "default": "Additive",
    "network": "Network",
    "corrected": "Network, corrected",
}


def methods(results: Results) -> Table:
    rows: list[Row] = []
    for run, label in _METHODS.items():
        keys = [f"{name} NGC {run}" for name in ("weight-rms", "weight-error", "density", "cross")]
        keys += [f"monopole NGC {run} {number}" for number in (1, 2)]
        rows.append((label, *(text(results, key) for key in keys)))
    truth = (
        "the inverse of the true selection" if results.config.simulated else "the authors' released weights"
    )
    words = (
        "The methods on the NGC main sample. All but the standard weights are fitted to the known templates "
        f"and Gaia stars. The columns give the rms of the weights, that of their ratio to {truth}, both "
        "null tests, and the first two bins of the monopole in (Mpc/h)³."
    )
    header = ("Weights", "Rms", "Rms of ratio", "Density χ²", "Cross χ²", "Bin 1", "Bin 2")
    return Table(caption(results, words), header, rows, "lrrrrrr")


def fnl(results: Results) -> Table:
    columns = [*(f"{cap} {{}} 1" for cap in CAPS), "joint {} 1", "joint {} 1.6"]
    rows: list[Row] = [
        (label, *(text(results, "fnl " + column.format(run)) for column in columns))
        for run, label in _FITTED.items()
    ]
    words = (
        "The median of f_NL and its 68% interval, from the monopole up to k = {fnl-kmax} h/Mpc, with the "
        "window and both integral constraints. Only the last row allows for what the weights remove."
    ) + (" The simulated survey has f_NL = 0." if results.config.simulated else "")
    header = ("Weights", *(f"{cap}, p = 1" for cap in CAPS), "Joint, p = 1", "Joint, p = 1.6")
    return Table(caption(results, words), header, rows, "lrrrr")
