"""How long steps report progress without printing."""

from collections.abc import Callable

Progress = Callable[[str, float, float], None]
"""Called with the step's name, the work done and the work in all."""


def silent(step: str, done: float, total: float) -> None:
    """The default `Progress`: report nothing."""
