"""`evensky export`: files for other codes."""

from pathlib import Path
from typing import Annotated

import typer

from evensky.cli.common import progress_bars

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Write files for other codes.")

_Results = Annotated[Path, typer.Argument(help="A folder of `evensky run`.")]
_File = Annotated[Path, typer.Option(help="The file to write.")]
_Sample = Annotated[int | None, typer.Option(help="One region and slice, counted from 1.")]


@app.command()
def sysnet(
    survey: Annotated[Path, typer.Argument(help="The survey file (TOML).")],
    out: Annotated[Path, typer.Option(help="Folder for table.fits, or a table for each sample.")],
) -> None:
    """Write the table that SYSNet and `evensky fit` read."""
    from evensky.survey.exports import export_sysnet

    with progress_bars() as progress:
        paths = export_sysnet(survey, out, progress=progress)
    typer.echo("\n".join(map(str, paths)))


@app.command()
def regressis(results: _Results, out: _File, sample: _Sample = None) -> None:
    """Write a run's weights as a full-sky NESTED .npy array."""
    from evensky.survey.exports import export_regressis

    export_regressis(results, out, sample=sample)
    typer.echo(out)


@app.command()
def healsparse(results: _Results, out: _File, sample: _Sample = None) -> None:
    """Write a run's weights as a HealSparse map."""
    from evensky.survey.exports import export_healsparse

    export_healsparse(results, out, sample=sample)
    typer.echo(out)
