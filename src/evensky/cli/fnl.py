"""`evensky fnl`: the posterior of local f_NL."""

from pathlib import Path
from typing import Annotated

import typer

from evensky.errors import InputError


def fnl(
    sources: Annotated[
        list[Path],
        typer.Argument(
            help="A folder of `evensky run` for each region, or one TOML file naming outside spectra."
        ),
    ],
    out: Annotated[Path | None, typer.Option(help="A JSON file for the posteriors and best fits.")] = None,
    p: Annotated[float | None, typer.Option(help="The p of the response b - p. [default: 1]")] = None,
    kmin: Annotated[float | None, typer.Option(help="For folders, in h/Mpc. [default: 0]")] = None,
    kmax: Annotated[float | None, typer.Option(help="For folders, in h/Mpc. [default: up to 0.08]")] = None,
) -> None:
    """Fit local f_NL to the monopoles of one or several regions."""
    from evensky.survey.fnl import fit_fnl, fit_runs

    if len(sources) > 1 or sources[0].is_dir():
        result = fit_runs(sources, out, {"p": p, "kmin": kmin, "kmax": kmax})
    elif kmin is None and kmax is None:
        result = fit_fnl(sources[0], out, {"p": p})
    else:
        raise InputError(
            f"--kmin and --kmax are for run folders. In {sources[0]}, give them for each region."
        )
    for warning in result.warnings:
        typer.echo(f"Warning: {warning}", err=True)
    rows = [*result.posteriors.items(), *[("joint", result.joint)] * (len(result.posteriors) > 1)]
    for name, posterior in rows:
        low, high = posterior.interval()
        interval = f"from {low:.1f} to {high:.1f} at 68%"
        label = ", simulated data" * result.simulated
        typer.echo(f"{name}: f_NL = {posterior.median:.1f}, {interval} (p = {result.p:g}{label})")
