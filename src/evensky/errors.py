"""The error that stands for a user's mistake."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from typing import TypeVar

Preset = TypeVar("Preset")


class InputError(ValueError):
    """An input or a request cannot be used. The message names the file, the cause and the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a misspelt one, or else the names to choose from."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    names = list(by_lower_case.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."


def named_preset(name: str, presets: Mapping[str, Preset]) -> Preset:
    """The preset of that name, or an error that offers the right name."""
    if name not in presets:
        raise InputError(f"There is no preset {name!r}. {suggestion(name, presets)}")
    return presets[name]


def refuse_newer_format(path: object, version: int, newest: int) -> None:
    """Refuse a stored file whose format this release does not know."""
    if version > newest:
        raise InputError(
            f"{path} has format {version}, from a newer evensky; this one reads up to {newest}. "
            "Upgrade evensky."
        )
