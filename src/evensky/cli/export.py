"""`evensky export`: files for other codes."""

from pathlib import Path
from typing import Annotated

import typer

from evensky.cli.common import progress_bars

app = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Write files for SYSNet and regressis.")


@app.command()
def sysnet(
    survey: Annotated[Path, typer.Argument(help="The survey file (TOML).")],
    out: Annotated[Path, typer.Option(help="Folder for table.fits, or a table for each sample.")],
) -> None:
    """Write a survey's counts and templates as the table that SYSNet and `evensky fit` read."""
    from evensky.survey.exports import export_sysnet

    with progress_bars() as progress:
        paths = export_sysnet(survey, out, progress=progress)
    typer.echo("\n".join(map(str, paths)))


@app.command()
def regressis(
    results: Annotated[Path, typer.Argument(help="A folder of `evensky run`.")],
    out: Annotated[Path, typer.Option(help="The .npy file to write.")],
    sample: Annotated[int | None, typer.Option(help="One region and slice, counted from 1.")] = None,
) -> None:
    """Write a run's weights as a full-sky NESTED array, for regressis' PhotoWeight."""
    from evensky.survey.exports import export_regressis

    export_regressis(results, out, sample=sample)
    typer.echo(out)
