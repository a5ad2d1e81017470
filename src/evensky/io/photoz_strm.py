"""The quasar candidates of WISE-PS1-STRM (Beck et al. 2022), from its strips or from a CasJobs export."""

from collections.abc import Iterator

import numpy as np

from evensky.errors import InputError
from evensky.io.atomic import StrPath
from evensky.io.photoz_tables import PAGE_ROWS
from evensky.io.tables import Page, Table, open_table
from evensky.photoz.photometry import WISE_PS1_STRM

# The catalogue's own `ra` and `dec` are WISE's; the Pan-STARRS positions are far more precise.
_RENAMED = {"raMean": "RA", "decMean": "DEC"}
TYPES: dict[str, type] = {"objID": np.int64, "RA": np.float64, "DEC": np.float64, "prob_QSO": np.float32}
TYPES |= dict.fromkeys(WISE_PS1_STRM.columns, np.float32)
_CLASSES = ("GALAXY", "STAR", "QSO", "UNSURE")

WIDTH = 210
POSITIONS = {"objID": 1, "raMean": 2, "decMean": 4, "EBV_PS1": 197, "class": 198, "prob_QSO": 201}
"""Where the columns stand, counted from 1, in a file without a header line."""
for _number, _band in enumerate(("w1", "w2")):
    for _offset, _suffix in {0: "mpro", 1: "sigmpro", 4: "mag", 5: "sigm"}.items():
        POSITIONS[_band + _suffix] = 22 + 16 * _number + _offset
for _number, _band in enumerate("grizy"):
    for _offset, _suffix in enumerate(("FPSFMag", "FPSFMagErr", "FKronMag", "FKronMagErr")):
        POSITIONS[_band + _suffix] = 86 + 22 * _number + _offset


def _spellings(table: Table) -> dict[str, str]:
    if table.columns[0] != "col1" or table.find("class"):
        return {name: table.require(name) for name in POSITIONS}
    if len(table.columns) != WIDTH:
        raise InputError(
            f"{table.path} has no header line and {len(table.columns)} columns, where WISE-PS1-STRM has "
            f"{WIDTH}. Add a line that names the columns."
        )
    return {name: f"col{position}" for name, position in POSITIONS.items()}


def candidate_pages(path: StrPath) -> Iterator[Page]:
    """The rows of class QSO, with the columns of `TYPES`. Values are as given: -999 still means missing."""
    table = open_table(path)
    spelling = _spellings(table)
    label = spelling.pop("class")

    def candidates(page: Page) -> Page:
        classes = np.strings.upper(page[label].astype(str))
        if not (known := np.isin(classes, _CLASSES)).all():
            raise InputError(
                f"{path}: column {label} holds {str(classes[~known][0])[:40]!r}, which is not one of "
                f"{', '.join(_CLASSES)}. Check that the file is WISE-PS1-STRM, with its columns named."
            )
        if page[spelling["objID"]].dtype.kind not in "iu":
            raise InputError(
                f"{path}: objID is not a whole number in every row, so its digits would be lost. Export the "
                "table again, without passing it through a spreadsheet."
            )
        chosen = {
            _RENAMED.get(name, name): table.numbers(column, page[column])[classes == "QSO"]
            for name, column in spelling.items()
        }
        return {name: chosen[name].astype(kind) for name, kind in TYPES.items()}

    return map(candidates, table.pages([label, *spelling.values()], PAGE_ROWS))
