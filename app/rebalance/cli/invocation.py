"""The flags that every operation has, beside its own fields: where it runs, and what it reads and writes."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from rebalance.cli.exits import wrong_use
from rebalance.cli.streams import PIPE, is_stream


def _file_path(text: str) -> Path:
    """A path would forget its last slash, and a file would be made under the folder's name."""
    if text.endswith("/"):
        raise BadParameter("it names a folder. Name a file in it, or with --url give --destination.")
    return Path(text)


@dataclass(frozen=True)
class Invocation:
    file: Annotated[
        Path | None, Argument(metavar="FILE", help="The table: a file, a Parquet or Delta folder, or - for a pipe.")
    ] = None
    out: Annotated[
        Path | None,
        Option("-o", "--out", parser=_file_path, metavar="PATH", help="The result. Its ending chooses the format."),
    ] = None
    report: Annotated[Path | None, Option(parser=_file_path, metavar="PATH", help="Also write an HTML report.")] = None
    overwrite: Annotated[bool, Option("--overwrite", help="Replace files that exist.")] = False
    as_json: Annotated[bool, Option("--json", help="Print JSON in place of the summary.")] = False
    quiet: Annotated[bool, Option("-q", "--quiet", help="Show no progress, summary or warnings.")] = False
    url: Annotated[
        str | None, Option("--url", metavar="URL", help="Run on this service, with the key in REBALANCE_API_KEY.")
    ] = None
    source: Annotated[str | None, Option(help="With --url, in place of FILE: a table in the service's storage.")] = None
    destination: Annotated[str | None, Option(help="With --url, in place of -o. A folder's ends in /.")] = None
    destination_format: Annotated[str | None, Option(metavar="parquet|delta", help="What that folder is.")] = None

    @property
    def storage_fields(self) -> dict[str, Any]:
        fields = {name: getattr(self, name) for name in ("source", "destination", "destination_format")}
        fields["overwrite"] = self.destination and self.overwrite
        return {name: value for name, value in fields.items() if value}


def check_places(call: Invocation, out: Path | None) -> None:
    if call.storage_fields and not call.url:
        raise wrong_use("--source and --destination are places in a service's storage, so give its --url.")
    if bool(call.file) == bool(call.source):
        raise wrong_use("Give the table once: as FILE, or with --url as --source.")
    if call.url and call.file and call.file.is_dir():
        raise wrong_use("A folder cannot be uploaded. Leave --url out, or name it in --source as the service sees it.")
    if out and call.destination:
        raise wrong_use("Give the result one place: -o or --destination.")
    if out == PIPE and call.as_json:
        raise wrong_use("--json prints to standard output, so give the result a file with -o.")
    if out == PIPE and call.out is None and sys.stdout.isatty():
        raise wrong_use("Give the result a file with -o, or pipe it. To see it here, use -o -.")
    if call.report and (is_stream(call.report) or (out and call.report.resolve() == out.resolve())):
        raise wrong_use("The report needs a file of its own.")
