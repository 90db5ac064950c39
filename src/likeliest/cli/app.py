"""The commands, gathered into one program."""

from typing import Annotated

import typer

from .compare import compare
from .console import guarded
from .crlb import crlb
from .derive import derive
from .families import families
from .fit import fit
from .show import show
from .simulate import simulate
from .study import study

app = typer.Typer(
    no_args_is_help=True,
    rich_markup_mode="rich",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (fit, show, compare, crlb, derive, simulate, study, families):
    app.command()(guarded(command))


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(f"likeliest {version('likeliest')}")
        raise typer.Exit


@app.callback()
def program(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    """Maximum-likelihood estimation from one line of model text.

    Exits with 0 on a result, 1 if no maximum exists or none was verified, and 2 on bad input.

    \b
    Examples:
      likeliest fit weibull examples/bearings.csv
      likeliest compare examples/floods.csv --column flow
      likeliest fit --help
    """
