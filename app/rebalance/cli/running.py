"""Runs an operation for the command, here or on a service."""

from functools import partial
from pathlib import Path
from typing import Any

import typer

from rebalance.calls.calls import OnProgress
from rebalance.calls.frames import temporary_folder
from rebalance.cli.exits import wrong_use
from rebalance.cli.invocation import Invocation, check_places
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


def run(operation: Operation, pairs: list[tuple[str, str]], call: Invocation) -> None:
    makes_table = operation.response is None
    out = call.out or (PIPE if makes_table and not call.destination else None)
    fields = parse_text(operation.params, pairs).model_dump(mode="json", exclude_unset=True)
    if out and makes_table:
        fields = _with_format_of(out, fields)
    check_places(call, out)

    with (
        temporary_folder() as folder,
        writable(out, folder / "result", call.overwrite) as result,
        writable(call.report, folder / "report", call.overwrite) as report,
    ):
        name, source = operation.name, call.file and readable(call.file, folder / "input")
        with progress_bar(hidden=call.quiet, as_json=call.as_json) as on_progress:
            if call.url:
                fields |= call.storage_fields
                found = _on_service(call.url, name, fields, source, result, call.report and report, on_progress)
            else:
                assert source
                filename = source.name if source == call.file else None  # A pipe has none.
                runtime = partial(Runtime, scratch=folder / "scratch", on_progress=on_progress)
                found = execute(name, fields, source, result, runtime()).diagnostics
                if call.report:
                    execute(REPORT.name, report_fields(name, fields, found, filename), source, report, runtime())
    _print_outcome(operation, found, call, out)


def _on_service(
    url: str,
    name: str,
    fields: Json,
    source: Path | None,
    result: Path,
    report: Path | None,
    on_progress: OnProgress | None,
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
        if call.destination:
            notes.line(f"Wrote {call.destination}")


def _with_format_of(out: Path, fields: Json) -> Json:
    try:
        return fields_for_name(out.name, fields)
    except InvalidInputError as error:
        raise wrong_use(error.detail) from None
