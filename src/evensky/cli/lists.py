"""Options that take several values after one flag, as in `--bands g r i`."""

from typing import Any

from typer.core import TyperCommand


class ListOptions(TyperCommand):
    """A command whose `list[...]` options take every word up to the next `--option`."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        lists = {name for option in self.params if option.multiple for name in option.opts}
        repeated: list[str] = []
        flag = ""
        for word in args:
            if word.startswith("--"):
                flag = word.partition("=")[0]
            elif flag in lists and repeated[-1] != flag:
                repeated.append(flag)
            repeated.append(word)
        return super().parse_args(ctx, repeated)
