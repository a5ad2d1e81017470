"""The settings of one replication: configs/dr16.toml for the paper, configs/demo.toml for its stand-in."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from evensky.io.atomic import StrPath
from evensky.io.toml import RelativePath, read_toml
from evensky.sky.pixels import is_nside
from evensky.survey.campaign import Execution
from evensky.survey.settings import Section


def _power_of_two(nside: int) -> int:
    if not is_nside(nside):
        raise ValueError("give a power of two")
    return nside


Location = Annotated[RelativePath, AfterValidator(lambda path: path.resolve())]
Nside = Annotated[int, Field(ge=16, le=1024), AfterValidator(_power_of_two)]


class Sources(Section):
    """Where the real inputs come from."""

    manifest: Location
    downloads: Location
    imaging_randoms: Location | None = None
    """The authors' eBOSSrandoms.ran.fits, or a file with its columns, in place of the BOSS DR12 randoms."""


class Pixels(Section):
    """The resolutions of the templates and the fits."""

    nside: Nside = 512
    coarse_nside: Nside = 256
    random_density: float = Field(default=5000.0, gt=0)
    """The weighted randoms per square degree that count as a coverage of 1."""


class MockCounts(Section):
    """How many mocks of each cap are used. They are numbered from 1."""

    null: int = Field(default=1000, ge=0, le=1000)
    contaminated: int = Field(default=1000, ge=0, le=1000)
    """These, and as many null mocks, are also cleaned by networks, which is most of the work."""
    templates: tuple[str, ...] = Field(default=("sdss_stars", "depth_g"), min_length=1)
    """What those networks are given. The authors gave two templates to the mocks' and five to the data's."""
    members: int | None = Field(default=None, ge=1, le=1000)
    """Networks in each fold. Left out, as many as for the data."""
    covariance: Literal["own", "null"] = "own"
    """What each set of mocks is scored against in Figures 9 and 10. A set too small for its own uses null."""


class Training(Section):
    """Changes to the paper's training, which apply to every network."""

    members: int | None = Field(default=None, ge=2, le=1000)
    epochs: int | None = Field(default=None, ge=1, le=100_000)
    batch_size: int | None = Field(default=None, ge=2)
    seed: int | None = Field(default=None, ge=0, lt=2**32)
    start: Literal["flat", "random"] | None = None
    engine: Literal["auto", "cpu", "keras"] | None = None


class Mesh(Section):
    """The cube in which spectra are measured. Its side is in Mpc/h."""

    nmesh: int = Field(default=512, ge=64, le=2048)
    boxsize: float = Field(default=6600.0, ge=3000, le=20_000)


class Simulation(Section):
    """The simulated survey. The defaults are the sizes of DR16."""

    seed: int = Field(default=2021, ge=0)
    area: float = Field(default=1.0, ge=0.02, le=1)
    """The footprint's area, as a fraction of the real one's."""
    density: float = Field(default=1.0, ge=0.01, le=10)
    """The quasars per square degree, as a multiple of the real number."""
    bias: float = Field(default=2.3, gt=0, le=6)
    contamination: float = Field(default=1.0, ge=0, le=5)
    """The strength of the response to the imaging. At 1 the density varies by 6% rms."""
    cell: float = Field(default=30.0, ge=5, le=500)
    """The side of the density field's cells, in Mpc/h."""
    randoms: float = Field(default=50.9, ge=1, le=200)
    """Randoms for each quasar of the data."""
    mock_randoms: float = Field(default=20.0, ge=1, le=200)
    imaging_randoms: float = Field(default=60.0, ge=4, le=200)
    """Randoms with imaging properties in each pixel."""
    compression: int = Field(default=1, ge=0, le=9)
    """The level of the gzipped files. At 0 they are larger, and far quicker to write and read."""


class Config(Section):
    """One replication. It has either real `sources` or a `simulation`. Paths are relative to the file."""

    format: Literal[1] = 1
    name: str = Field(pattern=r"^[A-Za-z0-9_-]+$")
    work: Location
    """The folder for everything between the inputs and the figures."""
    results: Location | None = None
    """Where figures/, tables/, paper/ and catalogue/ go. Left out, and always if simulated, it is `work`."""
    sources: Sources | None = None
    simulation: Simulation | None = None
    pixels: Pixels = Pixels()
    mocks: MockCounts = MockCounts()
    fit: Training = Training()
    power: Mesh = Mesh()
    execution: Execution = Execution()

    @model_validator(mode="after")
    def _one_origin(self) -> Self:
        if (self.sources is None) == (self.simulation is None):
            raise ValueError("give either a [sources] or a [simulation] table")
        if self.simulation and self.results:
            raise ValueError("remove `results`: a simulation's stay in `work`, apart from the real ones")
        if self.pixels.coarse_nside >= self.pixels.nside:
            raise ValueError("make pixels.coarse_nside smaller than pixels.nside")
        return self

    @property
    def simulated(self) -> bool:
        return self.simulation is not None

    @property
    def downloads(self) -> Path:
        """The folder of input files. Simulated ones have the real names, so they never share it."""
        return self.sources.downloads if self.sources else self.work / "simulated-archive"

    @property
    def manifest(self) -> Path:
        return self.sources.manifest if self.sources else self.downloads / "manifest.txt"

    def mock_manifest(self, cap: str) -> Path:
        """Each cap's simulated mocks have a folder and a manifest of their own, and are made on their own."""
        return self.manifest if self.sources else self.work / f"simulated-mocks-{cap}" / "manifest.txt"


def read_config(path: StrPath) -> Config:
    """Read and check a replication's TOML file."""
    return read_toml(path, Config)
