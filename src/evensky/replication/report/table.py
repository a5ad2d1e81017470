"""A table of text, and how the paper's two are described."""

import textwrap
from collections.abc import Callable
from dataclasses import dataclass

from evensky.replication.figures.common import SIMULATED
from evensky.replication.inputs import substitutes
from evensky.replication.published import published_text
from evensky.replication.results import Results
from evensky.replication.values import filled, text

Row = tuple[str, ...]
NONE = "\N{EN DASH}"


@dataclass(frozen=True)
class Table:
    """`align` has l or r for each column. A row of one cell is a heading, and an empty row is a gap."""

    caption: str
    header: Row
    rows: list[Row]
    align: str

    def plain(self) -> str:
        full = [self.header, *(row for row in self.rows if len(row) > 1)]
        widths = [max(map(len, column)) for column in zip(*full, strict=True)]
        lines = [
            "  ".join(
                cell.ljust(width) if side == "l" else cell.rjust(width)
                for cell, width, side in zip(row, widths, self.align, strict=False)
            ).rstrip()
            for row in (self.header, *self.rows)
        ]
        return "\n".join([textwrap.fill(self.caption, 100), "", *lines, ""])


@dataclass(frozen=True)
class Tabulation:
    make: Callable[[Results], Table]
    needs: tuple[str, ...]


def caption(results: Results, template: str, stand_ins: tuple[str, ...] = ()) -> str:
    """A caption with its values. It says that it is simulated, or else which inputs are substitutes."""
    if results.config.simulated:
        return f"{SIMULATED}. {filled(results, template)}"
    labels = [entry.label for key, entry in substitutes(results.config).items() if key in stand_ins]
    return filled(results, template) + (f" Substitutes: {'; '.join(labels)}." if labels else "")


def beside_published(results: Results, key: str) -> str:
    """Our value with the published one in brackets. A simulation's stands alone: it reproduces nothing."""
    return text(results, key) + ("" if results.config.simulated else f" [{published_text(key)}]")


def brackets_note(results: Results) -> str:
    return "" if results.config.simulated else " Published values are in brackets."
