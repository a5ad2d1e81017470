"""The `evensky` command. Its modules only parse arguments, and import the science inside each command."""

import signal
import sys
from typing import Annotated

import typer

from evensky import __version__
from evensky.cli.download import download
from evensky.cli.export import app as export
from evensky.cli.fit import fit
from evensky.cli.fnl import fnl
from evensky.cli.lists import ListOptions
from evensky.cli.mock import mock
from evensky.cli.photoz import app as photoz
from evensky.cli.power import power
from evensky.cli.replicate import replicate
from evensky.cli.run import campaign, check, run
from evensky.cli.start import example, init
from evensky.errors import InputError
from evensky.libraries import hp

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
app.command()(example)
app.command(cls=ListOptions)(init)
app.command()(check)
app.command()(run)
app.command()(campaign)
app.command(cls=ListOptions)(fit)
app.command(cls=ListOptions)(power)
app.command()(mock)
app.command()(fnl)
app.command()(download)
app.add_typer(export, name="export")
app.add_typer(replicate, name="replicate")
app.add_typer(photoz, name="photoz")


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"evensky {__version__}")
        raise typer.Exit


@app.callback()
def evensky(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Imaging weights, null tests and power spectra for galaxy and quasar surveys."""


def main(arguments: list[str] | None = None) -> None:
    """Run a command. A user's mistake, or a file that cannot be used, exits with status 2 and one message."""
    # A scheduler's kill then unwinds like an interrupt, which clears away partial outputs.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    hp.without = "matplotlib"
    try:
        app(arguments, prog_name="evensky")
    except (InputError, OSError) as error:
        typer.echo(f"evensky: {error}", err=True)
        sys.exit(2)
