"""Options that several commands take, declared once. Typer has no such thing of its own."""

from collections.abc import Callable
from inspect import signature
from typing import Any

Command = Callable[..., None]


def with_options(shared: Callable[..., Any]) -> Callable[[Command], Command]:
    """Give a command the parameters of `shared` too, whose result becomes its first argument."""
    options = signature(shared).parameters

    def decorate(command: Command) -> Command:
        def combined(**given: Any) -> None:
            command(shared(**{name: given.pop(name) for name in options}), **given)

        first, *own = signature(command).parameters.values()
        combined.__name__, combined.__doc__ = command.__name__, command.__doc__
        combined.__signature__ = signature(command).replace(parameters=[*own, *options.values()])  # type: ignore[attr-defined]
        combined.__annotations__ = command.__annotations__ | shared.__annotations__
        del combined.__annotations__[first.name]
        return combined

    return decorate
