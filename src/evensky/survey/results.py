"""Everything that one run found."""

from dataclasses import dataclass

from evensky.survey.analysis import Analysis, Method
from evensky.survey.assessment import Assessment
from evensky.survey.calibration import Calibration
from evensky.survey.comparison import ModelReview
from evensky.survey.fnl import FnlFit
from evensky.survey.inputs import Inputs
from evensky.survey.mock_analysis import MockResults


@dataclass(frozen=True, eq=False)
class Run:
    """The samples of `inputs`, `analysis`, `assessment` and `reviews` are in the same order."""

    inputs: Inputs
    method: Method
    analysis: Analysis
    mocks: MockResults | None
    assessment: Assessment
    reviews: tuple[ModelReview, ...]
    calibration: Calibration | None
    """There is one if there are mocks and a monopole."""
    fnl: tuple[FnlFit, ...]
    """For each usual p, if the calibrated monopole has bins enough."""
