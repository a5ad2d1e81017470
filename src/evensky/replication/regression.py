"""Our values against the published ones, in three tiers."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from threadpoolctl import threadpool_limits

from evensky.replication.config import Config, Mesh, MockCounts, Pixels
from evensky.replication.published import Check, Tier, checks, published_text
from evensky.replication.results import Results
from evensky.replication.steps import NotBuiltError
from evensky.replication.values import formatted, value

Status = Literal["passed", "failed", "reported", "not run"]
TIERS: dict[Tier, str] = {
    "offline": "Offline tier: a check of the statistics on a simulated survey, not a reproduction of DR16",
    "data": "Data tier: DR16 without mocks",
    "mocks": "Mocks tier: DR16 with the EZmocks",
}


class RegressionError(Exception):
    """A value is out of its tolerance, or a tier that was required did not pass."""


@dataclass(frozen=True)
class Outcome:
    check: Check
    status: Status
    value: float | None = None

    @property
    def text(self) -> str:
        return "" if self.value is None else formatted(self.check.key, self.value)


def as_published(config: Config, tier: Tier) -> bool:
    """Whether a config has the paper's settings, for which alone the DR16 tolerances were reasoned."""
    training = config.fit.model_dump(exclude_none=True).keys() <= {"engine", "seed"}
    data = training and config.pixels == Pixels() and config.power == Mesh()
    return {"offline": True, "data": data, "mocks": data and config.mocks == MockCounts()}[tier]


def outcome(check: Check, results: Results | None) -> Outcome:
    """Judge one value. A simulation never answers for DR16, nor DR16 for the offline tier."""
    if results is None or results.config.simulated != (check.group.tier == "offline"):
        return Outcome(check, "not run")
    try:
        found = value(results, check.key)
    except NotBuiltError:
        return Outcome(check, "not run")
    if check.limits is None or not as_published(results.config, check.group.tier):
        return Outcome(check, "reported", found)
    return Outcome(check, "passed" if check.limits[0] <= found <= check.limits[1] else "failed", found)


def outcomes(replications: Iterable[Results]) -> list[Outcome]:
    """Every check, on the simulated replication or the real one, whichever its tier is about."""
    by_kind = {results.config.simulated: results for results in replications}
    with threadpool_limits(1, "blas"):
        return [outcome(check, by_kind.get(check.group.tier == "offline")) for check in checks().values()]


def verdict(found: Sequence[Outcome], tier: Tier) -> str:
    """A tier has passed only if all of its checks ran, and each that is gated passed."""
    counts = Counter(one.status for one in found if one.check.group.tier == tier)
    if counts["failed"]:
        return "failed"
    if counts["not run"]:
        return "not run" if len(counts) == 1 else "partly run"
    return "passed" if counts["passed"] else "reported only"


def summary(found: Sequence[Outcome], tier: Tier) -> str:
    counts = Counter(one.status for one in found if one.check.group.tier == tier)
    if len(counts) == 1:
        return f"{verdict(found, tier)} ({counts.total()} checks)"
    return f"{verdict(found, tier)} ({', '.join(f'{count} {status}' for status, count in counts.items())})"


def report(found: Sequence[Outcome]) -> str:
    """Each check of the tiers that ran at all, and then a line for every tier."""
    lines = []
    for group, members in groupby(found, lambda one: one.check.group):
        if verdict(found, group.tier) != "not run":
            lines += ["", f"[{group.tier}] {group.title}"]
            for one in members:
                target = f"{published_text(one.check.key)} {one.check.tolerance}".strip()
                lines.append(f"  {one.status:9}{one.check.key:46}{one.text:>14}   {target}")
    return "\n".join([*lines, "", *(f"{title}: {summary(found, tier)}" for tier, title in TIERS.items())])[1:]


def require_passed(found: Sequence[Outcome], tiers: Iterable[Tier] = ()) -> None:
    """Raise if any check failed, or if one of the `tiers` has not been run in full."""
    if failed := [one.check.key for one in found if one.status == "failed"]:
        raise RegressionError(f"Out of tolerance: {'; '.join(failed)}.")
    for tier in tiers:
        if (state := verdict(found, tier)) != "passed":
            raise RegressionError(f"The {tier} tier was required to pass, and is {state}.")
