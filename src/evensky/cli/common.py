"""Options and progress bars that the commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, get_args

import typer

from evensky.errors import InputError, suggestion
from evensky.progress import Progress

Threads = Annotated[int | None, typer.Option(min=1, help="Threads to use. [default: one per core]")]
Weights = Annotated[str, typer.Option(help="Convention: auto, eboss, boss, desi or none.")]
Columns = Annotated[list[str] | None, typer.Option(help="ROLE=NAME, as in redshift=ZSPEC fkp=W_OPT.")]


def catalogue_options(weights: str, columns: list[str]) -> dict[str, Any]:
    """The `weights` and `columns` that `open_catalogue` takes."""
    from evensky.io.conventions import ColumnNames, Convention

    if weights not in get_args(Convention):
        raise InputError(
            f"There is no weight convention {weights!r}. {suggestion(weights, get_args(Convention))}"
        )
    named: dict[str, Any] = {}
    for role, _, name in (column.partition("=") for column in columns):
        if role not in ColumnNames.model_fields or not name:
            raise InputError(
                f"--column takes ROLE=NAME, where ROLE is {', '.join(ColumnNames.model_fields)}."
            )
        named[role] = (*named.get(role, ()), name) if role == "weight" else name
    return {"weights": weights, "columns": ColumnNames(**named)}


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """Progress on standard error: bars on a terminal, and in a log a line for each quarter of a step."""
    from rich import console, progress

    screen = console.Console(stderr=True)
    tasks: dict[str, progress.TaskID] = {}
    quarters: dict[str, int] = {}
    bars = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
        console=screen,
        speed_estimate_period=600,
    )

    def update(step: str, done: float, total: float) -> None:
        if step not in tasks:
            tasks[step] = bars.add_task(step)
        bars.update(tasks[step], completed=done, total=total)
        quarter = int(4 * done / total) if total else 4
        if not screen.is_terminal and quarters.get(step) != quarter:
            quarters[step] = quarter
            task = bars.tasks[tasks[step]]
            left = f", {task.time_remaining:.0f} s left" if task.time_remaining else ""
            typer.echo(f"{step}: {task.percentage:.0f}%{left}", err=True)

    if screen.is_terminal:
        with bars:
            yield update
    else:
        yield update
