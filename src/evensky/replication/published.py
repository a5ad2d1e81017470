"""The published values and their tolerances, read from published.toml."""

import math
import tomllib
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, Literal

from evensky.replication.values import formatted

Tier = Literal["offline", "data", "mocks"]
PUBLISHED_FILE = Path(__file__).with_suffix(".toml")


@dataclass(frozen=True)
class Group:
    """Checks with one source and one reason for their tolerance."""

    tier: Tier
    title: str
    source: str
    reason: str


@dataclass(frozen=True)
class Check:
    """A value must lie within `limits`, unless there are none. `published` is NaN for a mere bound."""

    key: str
    group: Group
    published: float
    limits: tuple[float, float] | None
    tolerance: str


def _check(key: str, entry: Any, table: dict[str, Any]) -> Check:
    group = Group(*(table[name] for name in ("tier", "title", "source", "reason")))
    published, margin = entry if isinstance(entry, list) else (entry, table.get("absolute"))
    if margin is not None:
        words = f"± {margin:,g}" if margin else "exact"
        return Check(key, group, published, (published - margin, published + margin), words)
    if (share := table.get("relative")) is not None:
        margin = share * abs(published)
        return Check(key, group, published, (published - margin, published + margin), f"± {100 * share:g}%")
    if "at_least" in table:
        return Check(key, group, published, (table["at_least"], math.inf), f"≥ {table['at_least']:g}")
    if "at_most" in table:
        return Check(key, group, published, (-math.inf, table["at_most"]), f"≤ {table['at_most']:g}")
    return Check(key, group, published, None, "")


@cache
def checks() -> dict[str, Check]:
    """Every check by its key, in the file's order."""
    tables = tomllib.loads(PUBLISHED_FILE.read_text("utf-8"))["groups"]
    return {key: _check(key, entry, table) for table in tables for key, entry in table["values"].items()}


def published_text(key: str) -> str:
    return formatted(key, checks()[key].published)
