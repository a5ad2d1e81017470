"""`evensky download`: the files of a manifest, checked."""

from pathlib import Path
from typing import Annotated

import typer

from evensky.cli.common import progress_bars


def download(
    manifest: Annotated[Path, typer.Argument(help="The list of files, such as data_manifest.txt.")],
    patterns: Annotated[list[str], typer.Argument(help="Files to get, by name or by pattern: '*NGC*'.")],
    out: Annotated[Path, typer.Option(help="The download folder.")] = Path("data"),
    mirror: Annotated[
        str | None,
        typer.Option(envvar="EVENSKY_MIRROR", help="A folder to look in first, or a server to use instead."),
    ] = None,
) -> None:
    """Download and check input files, and print their paths."""
    from evensky.io.downloads import Downloads
    from evensky.io.manifest import read_manifest

    with progress_bars() as progress:
        paths = Downloads(read_manifest(manifest), out, mirror).fetch_matching(patterns, progress)
    typer.echo("\n".join(map(str, paths)))
