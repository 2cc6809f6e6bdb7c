"""rebalance serve"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer

from rebalance.errors import RebalanceError

if TYPE_CHECKING:
    from rebalance.settings import Settings

SchedulerOption = Annotated[str | None, typer.Option(help="The Dask scheduler of a cluster, as tcp://host:8786.")]


def serve(
    host: Annotated[str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")] = None,
    port: Annotated[int | None, typer.Option(help="0 takes a free one.", show_default="8000")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Worker processes.", show_default="the cores and one more, up to 8")
    ] = None,
    data_dir: Annotated[
        Path | None, typer.Option(help="Where jobs are kept.", show_default="~/.local/state/rebalance")
    ] = None,
    no_auth: Annotated[bool, typer.Option("--no-auth", help="Ask for no key, even beyond loopback.")] = False,
    scheduler: SchedulerOption = None,
) -> None:
    """Start the service. Each option, and every limit, can also be set as REBALANCE_<NAME>."""
    gc.disable()  # Until the server listens. Collecting among fresh modules would add a seventh to its start.
    from rebalance.api import server

    settings = settings_from(
        host=host, port=port, workers=workers, data_dir=data_dir, no_auth=no_auth or None, scheduler=scheduler
    )
    with failing_plainly():
        server.serve(settings)


def settings_from(**options: Any) -> "Settings":
    """The environment's settings, under the options that were given."""
    from pydantic import ValidationError

    from rebalance.settings import Settings

    try:
        return Settings(**{name: value for name, value in options.items() if value is not None})
    except ValidationError as error:
        first = error.errors()[0]
        where = f"REBALANCE_{str(first['loc'][0]).upper()}: " if first["loc"] else ""
        _fail(f"{where}{first['msg'].removeprefix('Value error, ')}.", status=2)


@contextmanager
def failing_plainly() -> Iterator[None]:
    try:
        yield
    except (RebalanceError, OSError) as error:
        _fail(str(error), status=1)


def _fail(message: str, status: int) -> NoReturn:
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(status)
