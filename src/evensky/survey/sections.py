"""The survey file's tables for the spectrum and the mocks. docs/run.md explains each key."""

from pydantic import ConfigDict, Field

from evensky.io.conventions import ColumnNames, Convention
from evensky.io.toml import RelativePath
from evensky.mocks.settings import MockSettings
from evensky.power.settings import PowerSettings
from evensky.survey.campaign_workers import Execution

MAX_MOCKS = 100_000


class PowerSection(PowerSettings):
    """The estimator's settings, and the randoms to draw for it when there is only a coverage map."""

    enabled: bool = True
    randoms_per_object: float = Field(default=20.0, ge=1, le=1000)
    seed: int = Field(default=0, ge=0, lt=2**63)

    @property
    def settings(self) -> PowerSettings:
        """The part that the estimator takes."""
        return PowerSettings(**{name: getattr(self, name) for name in PowerSettings.model_fields})


class MockSection(MockSettings, Execution):
    """How many mocks there are, how they are made or where they are found, and where they are analysed."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    count: int | None = Field(default=None, ge=0, le=MAX_MOCKS)
    """Left out: all the `files`, or else 100, or twice the bins of the larger null test if that is more."""
    contaminate: bool | None = None
    """Whether mocks are given the data's selection before they are cleaned. Left out: if it is strong,
    or if the method is additive."""
    files: RelativePath | None = None
    random_files: RelativePath | None = None
    weights: Convention = "auto"
    columns: ColumnNames | None = None

    @property
    def settings(self) -> MockSettings:
        """The part that the generators take."""
        return MockSettings(**{name: getattr(self, name) for name in MockSettings.model_fields})

    @property
    def execution(self) -> Execution:
        return Execution(cluster=self.cluster, workers=self.workers)
