"""The list of commands. Their modules import nothing heavy at the top, which keeps ``--help`` quick."""

from typing import Annotated

import typer

from distrec.cli.check import check
from distrec.cli.clean import clean
from distrec.cli.demo import demo
from distrec.cli.evaluate import evaluate
from distrec.cli.explain import explain
from distrec.cli.export import export
from distrec.cli.learn import learn
from distrec.cli.models import models
from distrec.cli.report import report
from distrec.cli.run import run
from distrec.cli.status import status
from distrec.cli.submit import PASSES_ARGUMENTS_ON, submit
from distrec.cli.synth import synth
from distrec.cli.teach import teach
from distrec.version import __version__

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"distrec {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Show the version.")] = False,
) -> None:
    """Find every instance of your objects in a collection of images, from one picture each."""


# Commands are listed by --help in this order: app.command()(function)
app.command()(demo)
app.command()(teach)
app.command()(run)
app.command(context_settings=PASSES_ARGUMENTS_ON)(submit)
app.command()(status)
app.command()(export)
app.command()(report)
app.command()(check)
app.command()(explain)
app.command()(evaluate)
app.command()(models)
app.command()(synth)
app.command()(learn)
app.command()(clean)
