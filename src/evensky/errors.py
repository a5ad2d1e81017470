"""The error that stands for a user's mistake."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """An input or a request cannot be used. The message names the file, the cause and the remedy."""


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence offering the known name nearest to a misspelt one, or else the names to choose from."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    if nearest := get_close_matches(name.lower(), by_lower_case, n=1):
        return f"Did you mean {by_lower_case[nearest[0]]!r}?"
    names = list(by_lower_case.values())
    return f"Choose from: {', '.join(names[:30])}{', ...' if len(names) > 30 else ''}."
