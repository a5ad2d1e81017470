"""What the PDF and the page both show."""

from dataclasses import dataclass
from itertools import groupby

from evensky.replication import regression
from evensky.replication.figures import FIGURES
from evensky.replication.inputs import CAPS, substitutes
from evensky.replication.published import Tier, published_text
from evensky.replication.regression import Outcome
from evensky.replication.report import beyond, departures, table1, table2
from evensky.replication.report.table import Row, Table, caption
from evensky.replication.results import Results
from evensky.replication.runs import COMPARED
from evensky.replication.values import text

TABLES = {"table1": table1.TABLE, "table2": table2.TABLE}


@dataclass(frozen=True)
class Contents:
    captions: dict[str, str]
    tables: dict[str, Table]
    """The paper's two, then "sounder", "tiers", "methods", "fnl", and one for each tier that is reported."""
    lists: dict[str, dict[str, str]]
    """Headed paragraphs: "substitutes", "code" and "paper"."""


def contents(results: Results) -> Contents:
    found = regression.outcomes([results])
    tables = {name: table.make(results) for name, table in TABLES.items()}
    tables |= {"sounder": _sounder(results), "tiers": _tiers(found)}
    tables |= {"methods": beyond.methods(results), "fnl": beyond.fnl(results)}
    tiers = [tier for tier in regression.TIERS if results.config.simulated or tier != "offline"]
    tables |= {tier: _comparison(results, found, tier) for tier in tiers}
    stand_ins = {
        entry.label[0].upper()
        + entry.label[1:]: f"In place of {entry.original}: {entry.replacement}. {entry.effect}"
        for entry in substitutes(results.config).values()
    }
    return Contents(
        {name: caption(results, plot.caption, plot.substitutes) for name, plot in FIGURES.items()},
        tables,
        {"substitutes": stand_ins, "code": departures.FROM_THE_CODE, "paper": departures.FROM_THE_PAPER},
    )


def _sounder(results: Results) -> Table:
    keys = [f"{test}{form}" for test in ("density", "cross") for form in ("-p", "-sounder", "-sounder-p")]
    rows: list[Row] = [
        (cap, run, *(text(results, f"{key} {cap} {run}") for key in keys)) for cap in CAPS for run in COMPARED
    ]
    words = (
        "Both tests of the main sample, in the authors' form and in a sounder one that is not in their "
        "paper. The reduced density test drops each template's last bin, leaving {density-sounder-entries}. "
        "The signed cross-spectrum test does not square its {cross-sounder-entries} entries. These two "
        "count the data as one more mock, and so are never zero."
    )
    header = ("Cap", "Weights", "Density p", "Reduced χ²", "Reduced p", "Cross p", "Signed χ²", "Signed p")
    return Table(caption(results, words), header, rows, "llrrrrrr")


def _tiers(found: list[Outcome]) -> Table:
    rows: list[Row] = [(tier, regression.summary(found, tier)) for tier in regression.TIERS]
    words = (
        "The checks behind this report. The offline tier runs on a simulated survey and the others on DR16. "
        "A value is reported without being judged if it needs a file that is not public, or if the settings "
        "were not the paper's."
    )
    return Table(words, ("Tier", "Outcome"), rows, "ll")


def _comparison(results: Results, found: list[Outcome], tier: Tier) -> Table:
    """A simulation's values of DR16's quantities have a column of their own, and are not judged."""
    stand_in = results.config.simulated and tier != "offline"
    rows: list[Row] = []
    for group, members in groupby(
        (one for one in found if one.check.group.tier == tier), lambda one: one.check.group
    ):
        rows.append((f"{group.title}. Source: {group.source}. {group.reason}",))
        for one in members:
            key = one.check.key
            ours = (one.status, text(results, key)) if stand_in else (one.text, one.status)
            rows.append((key, published_text(key), one.check.tolerance, *ours))
    if stand_in:
        last, words = (
            ("On DR16", "Simulated"),
            " None was run. The last column is of another, simulated survey.",
        )
    else:
        last, words = ("Simulated" if tier == "offline" else "Reproduced", "Outcome"), ""
    header = ("Quantity", "Published", "Tolerance", *last)
    return Table(f"{regression.TIERS[tier]}.{words}", header, rows, "lrrrr")
