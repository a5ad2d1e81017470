"""The one rule that gives data and randoms their FKP weight and mean density, and the sums that follow."""

from dataclasses import astuple, dataclass

import numpy as np

from evensky.arrays import Floats
from evensky.errors import InputError
from evensky.power.density import RadialDensity, density_of, fkp_weights
from evensky.power.points import Points, Source
from evensky.power.settings import DEFAULT_FKP_POWER, PowerSettings


@dataclass(frozen=True)
class Sums:
    """Over a catalogue, with c the weight and f the FKP weight: 1, c, c f, c |f|, (c f)^2 and nbar c f^2."""

    count: int = 0
    completeness: float = 0.0
    signed: float = 0.0
    total: float = 0.0
    squares: float = 0.0
    norm: float = 0.0

    def __add__(self, other: "Sums") -> "Sums":
        return Sums(*(mine + theirs for mine, theirs in zip(astuple(self), astuple(other), strict=True)))


@dataclass(frozen=True, eq=False)
class Weighting:
    """`fkp_power` is None for the catalogue's own FKP weights, and `density` None for its own nbar.

    `density` is that of the randoms. `ratio` takes it to that of the data, for the FKP weights.
    """

    fkp_power: float | None
    density: RadialDensity | None
    ratio: float = 1.0

    @staticmethod
    def choose(settings: PowerSettings, randoms: Source, data: Source | None) -> "Weighting":
        """Use the columns that both catalogues have, and estimate the rest."""
        columns = randoms.columns & (data or randoms).columns
        power = settings.fkp_power
        if power is None and "fkp" not in columns:
            power = DEFAULT_FKP_POWER
        if "nbar" in columns:
            return Weighting(power, None)
        if power and data is None:
            raise InputError(
                "The randoms have neither FKP weights nor nbar, so these must be estimated from the number "
                "of objects. Give a typical data catalogue as `reference`, or set fkp_power = 0."
            )
        return Weighting(power, density_of(randoms, settings.area), (data or randoms).weight / randoms.weight)

    def require_columns(self, source: Source) -> None:
        """Refuse a catalogue that cannot be weighted as the randoms were."""
        for column, needed in (("fkp", self.fkp_power is None), ("nbar", self.density is None)):
            if needed and column not in source.columns:
                raise InputError(
                    f"The randoms were weighted with their {column} column, which the {source.name} lack. "
                    "Add it, or give this catalogue as the estimator's `reference`."
                )

    def apply(self, points: Points) -> tuple[Floats, Sums]:
        """The total weight of each point, and the sums."""
        nbar = points.nbar if self.density is None else self.density.at_distance(points.distance)
        assert nbar is not None
        fkp = points.fkp if self.fkp_power is None else fkp_weights(nbar, self.ratio * self.fkp_power)
        assert fkp is not None
        completeness = points.completeness
        weight = completeness * fkp
        terms = (completeness, weight, np.abs(weight), weight * weight, nbar * weight * fkp)
        return weight, Sums(len(points), *(float(term.sum()) for term in terms))

    def describe(self) -> str:
        """The rule in words."""
        fkp = "from the catalogue" if self.fkp_power is None else f"1 / (1 + {self.fkp_power:g} nbar)"
        if self.density is None:
            return f"FKP weights {fkp}; nbar from the catalogue"
        return (
            f"FKP weights {fkp}; nbar estimated from the randoms over {self.density.area:.5g} square degrees"
        )
