"""`evensky fit`: the selection function of a pixel table."""

from pathlib import Path
from typing import Annotated

import typer

from evensky.cli.common import Threads, progress_bars


def fit(
    table: Annotated[Path, typer.Argument(help="FITS table with features, label, fracgood and hpix.")],
    out: Annotated[Path, typer.Option(help="Folder for nn-weights.fits and model.fits.")],
    preset: Annotated[str | None, typer.Option(help="rezaie2021: the paper's network and training.")] = None,
    method: Annotated[
        str | None, typer.Option(help="additive (the default), network, linear or binned.")
    ] = None,
    axes: Annotated[list[int] | None, typer.Option(help="Features to fit, from 0. [default: all]")] = None,
    loss: Annotated[str | None, typer.Option(help="poisson or squared.")] = None,
    members: Annotated[int | None, typer.Option(help="Networks in each fold.")] = None,
    epochs: Annotated[int | None, typer.Option(help="Passes over the training rows.")] = None,
    hidden: Annotated[list[int] | None, typer.Option(help="Widths of the hidden layers.")] = None,
    batch_size: Annotated[int | None, typer.Option(help="Rows in each step.")] = None,
    learning_rate: Annotated[str | None, typer.Option(help="The peak rate, or 'find'.")] = None,
    schedule: Annotated[str | None, typer.Option(help="restarts or constant.")] = None,
    engine: Annotated[str | None, typer.Option(help="cpu or keras. [default: keras on a GPU]")] = None,
    seed: Annotated[int | None, typer.Option(help="Fixes the folds, starting values and batches.")] = None,
    export_keras: Annotated[bool, typer.Option("--export-keras", help="Also write model.keras.")] = False,
    threads: Threads = None,
) -> None:
    """Fit a selection function, in SYSNet's input and output."""
    from evensky.selection import fit_settings
    from evensky.survey.table_fit import PREDICTIONS, fit_table

    training = {
        "batch_size": batch_size,
        "learning_rate": learning_rate,
        "schedule": schedule,
        "epochs": epochs,
    }
    settings = fit_settings(
        preset,
        method=method,
        loss=loss,
        members=members,
        hidden=hidden or None,
        engine=engine,
        seed=seed,
        **training,
    )
    with progress_bars() as progress:
        fit_table(table, out, settings, axes=axes, keras=export_keras, threads=threads, progress=progress)
    typer.echo(out / PREDICTIONS)
