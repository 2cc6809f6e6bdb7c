"""Runs an operation for the command, here or on a service, from a file or a pipe to a file or a pipe."""

import shutil
import sys
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from rebalance.calls.calls import OnProgress
from rebalance.calls.frames import temporary_folder
from rebalance.calls.saving import saving
from rebalance.cli.exits import wrong_use
from rebalance.cli.summaries import print_summary, print_warnings
from rebalance.cli.terminal import Terminal, progress_bar
from rebalance.core.runtime import Runtime
from rebalance.errors import InvalidInputError
from rebalance.fields import parse_text
from rebalance.operations import Operation, execute
from rebalance.operations.report import REPORT, report_fields
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.naming import fields_for_name

PIPE = Path("-")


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


@dataclass(frozen=True)
class Work:
    operation: str
    fields: dict[str, Any]
    source: Path
    result: Path
    report: Path | None


def run(operation: Operation, pairs: list[tuple[str, str]], call: Invocation) -> None:
    makes_table = operation.response is None
    out = call.out or (PIPE if makes_table else None)
    fields = parse_text(operation.params, pairs).model_dump(mode="json", exclude_unset=True)
    if out and makes_table:
        fields = _with_format_of(out, fields)
    _check_places(call, out)

    with ExitStack() as stack:
        folder = stack.enter_context(temporary_folder())
        result, report = folder / "result", None
        if out and not _is_stream(out):
            result = stack.enter_context(saving(out, overwrite=call.overwrite))
        if call.report:
            report = stack.enter_context(saving(call.report, overwrite=call.overwrite))
        work = Work(operation.name, fields, _as_plain_file(call.file, folder), result, report)
        with progress_bar(hidden=call.quiet) as on_progress:
            found = _on_service(work, call.url, on_progress) if call.url else _here(work, folder, on_progress)
        if out and _is_stream(out):
            _pour(result, out)

    if call.as_json:
        typer.echo(json_bytes(found))
    elif not call.quiet:
        print_summary(Terminal(stderr=bool(out and _is_stream(out))), operation.name, found)
        notes = Terminal(stderr=True)
        print_warnings(notes, found)
        for path in (out, call.report):
            if path and not _is_stream(path):
                notes.line(f"Wrote {path}")


def _here(work: Work, folder: Path, on_progress: OnProgress | None) -> dict[str, Any]:
    def runtime() -> Runtime:
        return Runtime(scratch=folder / "scratch", on_progress=on_progress)

    found = execute(work.operation, work.fields, work.source, work.result, runtime()).diagnostics
    if work.report:
        execute(REPORT.name, report_fields(work.operation, work.fields, found), work.source, work.report, runtime())
    return found


def _on_service(work: Work, url: str, on_progress: OnProgress | None) -> dict[str, Any]:
    from rebalance.client import Client

    with Client(url) as client:
        job = client.submit(work.operation, work.source, on_progress=on_progress, **work.fields)
        with job.deleted_afterwards():
            job.download(work.result, overwrite=True, on_progress=on_progress)
            if work.report:
                job.save_report(work.report, overwrite=True)
            return job.wait()


def _with_format_of(out: Path, fields: dict[str, Any]) -> dict[str, Any]:
    try:
        return fields_for_name(out.name, fields)
    except InvalidInputError as error:
        raise wrong_use(error.detail) from None


def _check_places(call: Invocation, out: Path | None) -> None:
    if out == PIPE and call.as_json:
        raise wrong_use("--json prints to standard output, so give the result a file with -o.")
    if out == PIPE and call.out is None and sys.stdout.isatty():
        raise wrong_use("Give the result a file with -o, or pipe it. To see it here, use -o -.")
    if call.report and (_is_stream(call.report) or (out and call.report.resolve() == out.resolve())):
        raise wrong_use("The report needs a file of its own.")


def _is_stream(path: Path) -> bool:
    """Standard input or output, a named pipe or a device: nothing to seek in, and nothing to replace."""
    return path == PIPE or path.is_fifo() or path.is_char_device()


def _as_plain_file(path: Path, folder: Path) -> Path:
    """The readers go over a file more than once, so a stream is stored first."""
    if not _is_stream(path):
        return path
    stored = folder / "input"
    with ExitStack() as stack, stored.open("wb") as sink:
        shutil.copyfileobj(sys.stdin.buffer if path == PIPE else stack.enter_context(path.open("rb")), sink)
    return stored


def _pour(result: Path, out: Path) -> None:
    with ExitStack() as stack, result.open("rb") as source:
        sink = sys.stdout.buffer if out == PIPE else stack.enter_context(out.open("wb"))
        shutil.copyfileobj(source, sink)
        sink.flush()
