"""The choices in the null tests: the `[tests]` table of a survey file."""

from itertools import pairwise
from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, field_validator


class NullTestSettings(BaseModel):
    """How the two null tests are binned and scored."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    bins: int = Field(default=8, ge=2, le=100)
    """Bins of equal exposure for each template."""
    ties: Literal["merge", "shuffle"] = "merge"
    """Pixels of equal value share a bin, or are put in a random order and split between bins."""
    multipoles: tuple[int, ...] = (1, 3, 6, 12, 27)
    """Edges of the cross-spectrum's bands; a band holds its lower edge and not its upper one."""
    cross: Literal["signed", "squared"] = "signed"
    """C_qx / sqrt(C_xx), which is close to Gaussian, or its square."""
    redundant: Literal["drop", "keep"] = "drop"
    """What becomes of bins that the others already determine."""
    scoring: Literal["centred", "rezaie2021"] = "centred"
    """Distance from the mocks' mean with p = (1 + above) / (1 + N), or from zero with p = above / N."""
    jackknife: Literal["patches", "sorted"] = "patches"
    """Leave out patches of sky, or (density test only) runs of pixels sorted by the template."""
    patches: int = Field(default=64, ge=8, le=1024)

    @field_validator("multipoles")
    @classmethod
    def _rising(cls, edges: tuple[int, ...]) -> tuple[int, ...]:
        if len(edges) < 2 or edges[0] < 1 or edges[-1] > 257 or any(a >= b for a, b in pairwise(edges)):
            raise ValueError("give at least two rising band edges between 1 and 257")
        return edges


PRESETS = {
    "rezaie2021": NullTestSettings(
        ties="shuffle", cross="squared", redundant="keep", scoring="rezaie2021", jackknife="sorted"
    )
}
