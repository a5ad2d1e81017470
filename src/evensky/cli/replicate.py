"""`evensky replicate`: the steps behind `make all`."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from evensky.cli.common import progress_bars

replicate = typer.Typer(
    help="Replicate the eBOSS analysis of Rezaie and others (2021). `make all` calls these commands.",
    no_args_is_help=True,
    rich_markup_mode=None,
)

Config = Annotated[Path, typer.Argument(help="The replication's settings, such as configs/dr16.toml.")]
Goals = Annotated[
    list[str] | None, typer.Argument(help="Groups or steps, such as tables or figures/fig08. [default: all]")
]
Mocks = Annotated[int | None, typer.Option(help="Mocks in each set. [default: the config's]")]
Engine = Annotated[str | None, typer.Option(help="What trains the networks: auto, cpu or keras.")]


class Tier(StrEnum):
    offline = "offline"
    data = "data"
    mocks = "mocks"


@contextmanager
def _failing_checks_exit_1() -> Iterator[None]:
    from evensky.replication.regression import RegressionError

    try:
        yield
    except RegressionError as error:
        typer.echo(f"evensky: {error}", err=True)
        raise typer.Exit(1) from None


@replicate.command()
def build(config: Config, goals: Goals = None, mocks: Mocks = None, engine: Engine = None) -> None:
    """Bring results up to date in one process, without Make, and print the files that were made."""
    from evensky.replication.workflow import open_workflow

    flow = open_workflow(config, mocks=mocks, engine=engine)
    with _failing_checks_exit_1(), progress_bars() as progress:
        ran = flow.build(goals or ["all"], progress)
    typer.echo("\n".join(str(flow.steps[name].target) for name in ran) or "Everything is up to date.")


@replicate.command()
def plan(config: Config, goals: Goals = None, mocks: Mocks = None, engine: Engine = None) -> None:
    """Estimate the download, disk and core-hours of what is still to do."""
    from evensky.replication.plan import describe_plan
    from evensky.replication.workflow import open_workflow

    typer.echo(describe_plan(open_workflow(config, mocks=mocks, engine=engine), goals or ["all"]))


@replicate.command()
def regression(
    config: Config,
    offline: Annotated[Path | None, typer.Option(help="A simulated config for the offline tier.")] = None,
    require: Annotated[list[Tier] | None, typer.Option(help="A tier that must have run in full.")] = None,
    mocks: Mocks = None,
    engine: Engine = None,
) -> None:
    """Check the results that are up to date against the published values. Exits with 1 if one fails."""
    from evensky.replication.regression import outcomes, report, require_passed
    from evensky.replication.workflow import current_results, open_workflow

    flows = [open_workflow(config, mocks=mocks, engine=engine)]
    flows += [open_workflow(offline)] if offline else []
    found = outcomes(map(current_results, flows))
    typer.echo(report(found))
    with _failing_checks_exit_1():
        require_passed(found, [tier.value for tier in require or ()])


@replicate.command()
def rules(
    config: Config,
    out: Annotated[Path, typer.Option(help="The file to write.")],
    goals: Annotated[list[str] | None, typer.Argument(help="The goals that Make was given.")] = None,
    mocks: Mocks = None,
    engine: Engine = None,
) -> None:
    """Write the rules that Make includes."""
    from evensky.io.atomic import check_outputs
    from evensky.replication.makefile import write_rules
    from evensky.replication.workflow import open_workflow

    check_outputs([out], [config])
    write_rules(open_workflow(config, mocks=mocks, engine=engine), out, goals or ())


@replicate.command()
def step(
    config: Config,
    names: Annotated[list[str], typer.Argument(help="Such as fits/NGC-network.")],
    mocks: Mocks = None,
    engine: Engine = None,
) -> None:
    """Run steps whose needs are up to date, as Make does."""
    from evensky.replication.workflow import open_workflow

    flow = open_workflow(config, mocks=mocks, engine=engine)
    for chosen in [flow.step(name) for name in names]:
        typer.echo(f"Making {os.path.relpath(chosen.target)}")
        with _failing_checks_exit_1(), progress_bars() as progress:
            flow.run(chosen, progress)
