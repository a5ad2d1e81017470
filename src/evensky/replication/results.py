"""What the figures, the tables and the checks read: the stages, with the null tests scored."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np

from evensky.arrays import Floats
from evensky.nulltests import MockCovariance, Score, mock_covariance, mocks_needed
from evensky.replication.inputs import TEMPLATES
from evensky.replication.steps import Stages
from evensky.sky import SkyMap
from evensky.sky.pixels import parents
from evensky.survey.plots import coarser_ratio

Test = Literal["density", "cross"]
QUINTILES = 5
_MAP_NSIDE = 128


@dataclass(frozen=True)
class Line:
    """y = slope x + intercept, and the medians that it was fitted to."""

    slope: float
    intercept: float
    x: Floats
    y: Floats


def median_line(x: Floats, y: Floats) -> Line:
    """Least squares through the medians of x and y in each quintile of x, weighted by its size."""
    groups = np.array_split(np.argsort(x), QUINTILES)
    x, y = (np.array([np.median(values[rows]) for rows in groups]) for values in (x, y))
    slope, intercept = np.polyfit(x, y, 1, w=np.sqrt([len(rows) for rows in groups]))
    return Line(slope, intercept, x, y)


def split_correlations(members: Floats) -> Floats:
    """Pearson's r between the means of n = 1, 2... members from each half of (pixel, member)."""
    half = members.shape[1] // 2
    first, second = (np.cumsum(members[:, start : start + half], axis=1, dtype=float) for start in (0, half))
    return np.array([np.corrcoef(first[:, n], second[:, n])[0, 1] for n in range(half)])


@dataclass(frozen=True)
class Results(Stages):
    """`run` is a key of `RUNS`, and `mocks` is one of `MOCK_SETS`."""

    _covariances: dict[tuple[str, str], MockCovariance] = field(default_factory=dict, repr=False)
    _scores: dict[tuple[str, str, str], Floats] = field(default_factory=dict, repr=False)

    def mock_values(self, cap: str, mocks: str, key: str) -> Floats:
        return self.read("mocks", cap, "null" if mocks == "null" else "treated")[f"{mocks}/{key}"]

    def vector(self, test: Test, cap: str, run: str) -> Floats:
        """The density contrasts, or C_qx^2 / C_xx, template by template."""
        stage = self.read("diagnostics", cap, run)
        return (stage["density"] if test == "density" else stage["cross"] ** 2 / stage["auto"]).ravel()

    def mock_vectors(self, test: Test, cap: str, mocks: str) -> Floats:
        """As (mock, entry). Every mock has the C_xx of the data with the network's weights."""
        values = self.mock_values(cap, mocks, test)
        if test == "cross":
            values = values**2 / self.read("diagnostics", cap, "network")["auto"]
        return values.reshape(len(values), -1)

    def covariance(self, test: Test, cap: str) -> MockCovariance:
        if (test, cap) not in self._covariances:
            self._covariances[test, cap] = mock_covariance(
                self.mock_vectors(test, cap, "null"), centred=False
            )
        return self._covariances[test, cap]

    def score(self, test: Test, cap: str, run: str) -> Score:
        return self.covariance(test, cap).score(self.vector(test, cap, run))

    def sounder_score(self, test: Test, cap: str, run: str) -> Score:
        """The test without each template's last bin, which the others fix; or with the sign of C_qx kept."""
        data, mocks = self.read("diagnostics", cap, run)[test], self.mock_values(cap, "null", test)
        if test == "density":
            data, mocks = data[:, :-1], mocks[..., :-1]
        return mock_covariance(mocks.reshape(len(mocks), -1)).score(data.ravel())

    def trend(self, cap: str, run: str, template: str) -> tuple[Floats, Floats]:
        """The template's mean in each bin, and the density contrast there."""
        stage, row = self.read("diagnostics", cap, run), TEMPLATES.index(template)
        return stage["centres"][row], stage["density"][row]

    def trend_covariance(self, cap: str, template: str) -> MockCovariance:
        return mock_covariance(
            self.mock_values(cap, "null", "density")[:, TEMPLATES.index(template)], centred=False
        )

    def scored_against_own(self, cap: str) -> bool:
        """Whether the treated sets are scored against their own covariances, as the authors scored them."""
        count, *shape = self.mock_values(cap, "contaminated", "density").shape
        return self.config.mocks.covariance == "own" and count >= mocks_needed(int(np.prod(shape)))

    def mock_scores(self, test: Test, cap: str, mocks: str) -> Floats:
        """Each mock's chi-squared, with a covariance in which neither it nor its null twin has a part."""
        if (test, cap, mocks) not in self._scores:
            self._scores[test, cap, mocks] = self._score_mocks(test, cap, mocks)
        return self._scores[test, cap, mocks]

    def _score_mocks(self, test: Test, cap: str, mocks: str) -> Floats:
        vectors = self.mock_vectors(test, cap, mocks)
        if mocks == "null" or self.scored_against_own(cap):
            return mock_covariance(vectors, centred=False).scores
        null, numbers = self.mock_vectors(test, cap, "null"), self._numbers(cap, "null")
        twins = zip(self._numbers(cap, "treated"), vectors, strict=True)
        return np.array([mock_covariance(null[numbers != n], centred=False).chi2(v) for n, v in twins])

    def paired_monopoles(self, cap: str, mocks: str) -> tuple[Floats, Floats]:
        """The monopoles (mock, bin) of the untreated null mocks and of their twins in another set."""
        _, null, treated = np.intersect1d(
            self._numbers(cap, "null"), self._numbers(cap, "treated"), return_indices=True
        )
        return self.mock_values(cap, "null", "monopole")[null], self.mock_values(cap, mocks, "monopole")[
            treated
        ]

    def bias_line(self, cap: str, mocks: str, k_bin: int) -> Line:
        """The treated monopole less the true one, against the true one."""
        truth, treated = (values[:, k_bin] for values in self.paired_monopoles(cap, mocks))
        return median_line(truth, treated - truth)

    def density_map(self, cap: str, treatment: str) -> tuple[SkyMap, Floats]:
        """Both samples' G / R in the larger pixels of a sky map, and R there."""
        stages = [self.read("diagnostics", cap, run) for run in (treatment, f"high-z-{treatment}")]
        pixels, quasars, randoms = (
            np.concatenate([stage[key] for stage in stages]) for key in ("pixels", "quasars", "randoms")
        )
        nside = self.config.pixels.nside
        ratio = coarser_ratio(nside, pixels, quasars, randoms, min(_MAP_NSIDE, nside // 2))
        rows = np.searchsorted(ratio.pixels, parents(nside, pixels, ratio.nside))
        return ratio, np.bincount(rows, randoms).astype(np.float64)

    def _numbers(self, cap: str, which: str) -> Floats:
        return self.read("mocks", cap, which)["numbers"]
