"""`evensky fnl`: the posterior of local f_NL."""

from pathlib import Path
from typing import Annotated

import typer


def fnl(
    fit: Annotated[Path, typer.Argument(help="TOML file naming each region's spectrum, window and errors.")],
    out: Annotated[Path | None, typer.Option(help="A JSON file for the posteriors and best fits.")] = None,
    p: Annotated[float | None, typer.Option(help="The p of the response b - p. [default: 1]")] = None,
) -> None:
    """Fit local f_NL to the monopoles of one or several regions."""
    from evensky.survey.fnl import fit_fnl

    result = fit_fnl(fit, out, {"p": p})
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    rows = [*result.posteriors.items(), *[("joint", result.joint)] * (len(result.posteriors) > 1)]
    for name, posterior in rows:
        low, high = posterior.interval()
        interval = f"from {low:.1f} to {high:.1f} at 68%"
        typer.echo(f"{name}: f_NL = {posterior.median:.1f}, {interval} (p = {result.settings.p:g})")
