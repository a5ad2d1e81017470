"""Everything that one run found."""

from dataclasses import dataclass

from evensky.survey.analysis import Analysis, Method
from evensky.survey.assessment import Assessment
from evensky.survey.inputs import Inputs
from evensky.survey.mock_analysis import MockResults


@dataclass(frozen=True, eq=False)
class Run:
    """The samples of `inputs`, `analysis` and `assessment` are in the same order."""

    inputs: Inputs
    method: Method
    analysis: Analysis
    mocks: MockResults | None
    assessment: Assessment
