"""The `rebalance` command. Its modules import the heavy parts only when run, so that --help is quick."""

import os
import sys
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from rebalance import __version__
from rebalance.cli.serve import serve
from rebalance.cli.worker import scheduler, worker
from rebalance.process import ONE_THREAD, hide_pandas, put_off_collecting

# Written out here, since reading them from the operations would import NumPy and Arrow.
SUMMARIES = {
    "preview": "List a table's columns, and the classes of each possible target.",
    "diagnose": "Say how imbalanced and separable a table is, and what to try.",
    "compare": "Score methods against not resampling, in cross-validation.",
    "threshold": "Find the decision threshold for a file of scores.",
    "calibrate": "Correct a file of scores to the true class priors.",
}

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # A traceback's local variables could hold keys or cells.
    rich_markup_mode=None,  # Plain help does not import Rich.
    context_settings={"default_map": {"help": False}},  # Left as None, Typer imports pydantic to check it.
)


class OperationCommand(TyperCommand):
    """Stands in the list of commands. The real one, with a flag for each field, is built once it is named."""

    def make_context(self, info_name: str | None, args: list[str], parent: Any = None, **extra: Any) -> Any:
        words = [str(self.name)]
        if self.name == "resample":
            if not args or args[0].startswith("-"):
                return super().make_context(info_name, args, parent, **extra)
            words, args = [*words, args[0]], args[1:]
        from rebalance.cli.flags import command_for

        return command_for("/".join(words)).make_context(" ".join(words), args, parent, **extra)


@app.command(cls=OperationCommand, no_args_is_help=True, options_metavar="METHOD FILE --target COLUMN [OPTIONS]")
def resample() -> None:
    """Rebalance a table with one of the methods.

    \b
    rebalance resample smote train.csv --target class -o balanced.csv
    rebalance resample smote --help     lists a method's options
    rebalance methods                   lists the methods
    """


@app.command()
def methods() -> None:
    """List the resampling methods."""
    from rebalance.cli.summaries import print_methods

    print_methods()


for name, summary in SUMMARIES.items():
    app.command(name, cls=OperationCommand, help=summary, short_help=summary)(lambda: None)
app.command()(serve)
app.command()(scheduler)
app.command()(worker)


@app.callback(invoke_without_command=True)
def _about(version: Annotated[bool, typer.Option("--version", help="Show the version and exit.")] = False) -> None:
    """Rebalance class-imbalanced tables."""
    if version:
        typer.echo(f"rebalance {__version__}")
        raise typer.Exit


def main() -> None:
    if sys.argv[1:2] not in (["serve"], ["scheduler"], ["worker"]):
        put_off_collecting()
    hide_pandas()
    os.environ.update(ONE_THREAD)
    app(prog_name="rebalance")
