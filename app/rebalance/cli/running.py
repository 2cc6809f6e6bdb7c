"""Runs an operation for the command, here or on a service."""

import sys
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from rebalance.calls.calls import OnProgress
from rebalance.calls.frames import temporary_folder
from rebalance.cli.exits import wrong_use
from rebalance.cli.streams import PIPE, is_stream, readable, writable
from rebalance.cli.summaries import print_summary, print_warnings
from rebalance.cli.terminal import Terminal, progress_bar
from rebalance.core.runtime import Runtime
from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.operations import Operation, execute
from rebalance.operations.report import REPORT, report_fields
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.naming import fields_for_name

Json = dict[str, Any]


def _file_path(text: str) -> Path:
    """A path would forget its last slash, and a file would be made under the folder's name."""
    if text.endswith("/"):
        raise typer.BadParameter("it names a folder. Name a file in it.")
    return Path(text)


@dataclass(frozen=True)
class Invocation:
    """The flags that every operation has, beside its own fields."""

    file: Annotated[Path, typer.Argument(metavar="FILE", help="The table, or - for standard input.")]
    out: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--out",
            parser=_file_path,
            metavar="PATH",
            help="Where the result goes. Its ending chooses the format.",
        ),
    ] = None
    report: Annotated[
        Path | None, typer.Option(parser=_file_path, metavar="PATH", help="Also write an HTML report.")
    ] = None
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace files that exist.")] = False
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the summary.")] = False
    quiet: Annotated[bool, typer.Option("-q", "--quiet", help="Show no progress, summary or warnings.")] = False
    url: Annotated[
        str | None,
        typer.Option("--url", metavar="URL", help="Run on this service, with the key in REBALANCE_API_KEY."),
    ] = None


def run(operation: Operation, pairs: list[tuple[str, str]], call: Invocation) -> None:
    makes_table = operation.response is None
    out = call.out or (PIPE if makes_table else None)
    fields = parse_text(operation.params, pairs).model_dump(mode="json", exclude_unset=True)
    if out and makes_table:
        fields = _with_format_of(out, fields)
    _check_places(call, out)

    with (
        temporary_folder() as folder,
        writable(out, folder / "result", call.overwrite) as result,
        writable(call.report, folder / "report", call.overwrite) as report,
    ):
        source = readable(call.file, folder / "input")
        name, filename = operation.name, None if is_stream(call.file) else call.file.name
        with progress_bar(hidden=call.quiet) as on_progress:
            if call.url:
                found = _on_service(call.url, name, fields, source, result, call.report and report, on_progress)
            else:
                runtime = partial(Runtime, scratch=folder / "scratch", on_progress=on_progress)
                found = execute(name, fields, source, result, runtime()).diagnostics
                if call.report:
                    execute(REPORT.name, report_fields(name, fields, found, filename), source, report, runtime())
    _print_outcome(operation, found, call, out)


def _on_service(
    url: str, name: str, fields: Json, source: Path, result: Path, report: Path | None, on_progress: OnProgress | None
) -> Json:
    from rebalance.client import Client

    with (
        Client(url) as client,
        client.submit(name, source, on_progress=on_progress, **fields).deleted_afterwards() as job,
    ):
        job.download(result, overwrite=True, on_progress=on_progress)
        if report:
            job.save_report(report, overwrite=True)
        return job.wait()


def _print_outcome(operation: Operation, found: Json, call: Invocation, out: Path | None) -> None:
    if call.as_json:
        typer.echo(json_bytes(found))
    elif not call.quiet:
        print_summary(Terminal(stderr=bool(out and is_stream(out))), operation.name, found)
        notes = Terminal(stderr=True)
        print_warnings(notes, found)
        for path in (out, call.report):
            if path and not is_stream(path):
                notes.line(f"Wrote {path}")


def _with_format_of(out: Path, fields: Json) -> Json:
    try:
        return fields_for_name(out.name, fields)
    except InvalidInputError as error:
        raise wrong_use(error.detail) from None


def _check_places(call: Invocation, out: Path | None) -> None:
    if out == PIPE and call.as_json:
        raise wrong_use("--json prints to standard output, so give the result a file with -o.")
    if out == PIPE and call.out is None and sys.stdout.isatty():
        raise wrong_use("Give the result a file with -o, or pipe it. To see it here, use -o -.")
    if call.report and (is_stream(call.report) or (out and call.report.resolve() == out.resolve())):
        raise wrong_use("The report needs a file of its own.")
