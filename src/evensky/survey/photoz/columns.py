"""From the column names that a user gives to the photometry that a model reads."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from evensky.errors import InputError
from evensky.io.photoz_tables import single_columns
from evensky.io.tables import Table
from evensky.photoz.photometry import WISE_PS1_STRM, Band, Photometry


@dataclass(frozen=True)
class NamedColumns:
    """Magnitudes in order of wavelength, with their errors and extinction, or colours, or both.

    `dust` is one column of E(B-V), which needs `coefficients`, or a column of extinction for each band.
    A vector column stands for all its elements, and NAME[0] for its first. With no name at all,
    the table must have the columns of WISE-PS1-STRM.
    """

    bands: Sequence[str] = ()
    colours: Sequence[str] = ()
    errors: Sequence[str] = ()
    dust: Sequence[str] = ()
    coefficients: Sequence[float] = ()

    def photometry(self, table: Table) -> Photometry:
        """The photometry of these columns, once they are checked against the table."""
        if not any(vars(self).values()) and table.find(WISE_PS1_STRM.columns[0]):
            return WISE_PS1_STRM
        names = (self.bands, self.colours, self.errors, self.dust)
        bands, colours, errors, dust = (single_columns(table, group) for group in names)
        if len(bands) == 1 or not (bands or colours):
            raise InputError(
                f"{table.path}: name two or more magnitudes with --bands, or colours with --colours."
            )
        if repeated := [
            name for name in bands + colours if (bands + colours + errors + dust).count(name) > 1
        ]:
            raise InputError(f"{table.path}: column {repeated[0]} is named twice. Name it once.")
        if len(dust) == 1 and not self.coefficients:
            raise InputError(f"With one --dust column, {dust[0]}, give --coefficients: one for each band.")
        if self.coefficients and not dust:
            raise InputError("--coefficients multiply a column of E(B-V). Name it with --dust.")
        if not all(map(math.isfinite, self.coefficients)):
            raise InputError("The --coefficients must be finite numbers. Correct them.")
        per_band: dict[str, Sequence] = {
            "errors": errors,
            "dust": dust * max(len(bands), 1) if len(dust) == 1 else dust,
            "coefficients": self.coefficients,
        }
        for option, values in per_band.items():
            if values and len(values) != len(bands):
                raise InputError(
                    f"There are {len(bands)} --bands and {len(values)} --{option}. Give one for each band."
                )
        fields = dict(zip(("error", "dust", "coefficient"), per_band.values(), strict=True))
        chain = tuple(
            Band(magnitude=name, **{field: values[place] for field, values in fields.items() if values})
            for place, name in enumerate(bands)
        )
        return Photometry(chains=(chain,) if chain else (), colours=tuple(colours))
