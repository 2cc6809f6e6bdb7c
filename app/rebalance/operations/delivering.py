"""Writes an operation's result: JSON, a page, a table or a zip of tables, and the header that goes with a table."""

import json
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO, cast

from pydantic import Field

from rebalance.core.runtime import current, stage, warnings_so_far
from rebalance.fields import Fields
from rebalance.models.diagnostics import Report
from rebalance.operations.operation import Tables
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.formats.writing import OutputFormat, media_type, write_table

HEADER_BYTES = 2000


class OutputFields(Fields):
    output: OutputFormat | None = Field(None, description="The result's format. By default, the input's.")
    bundle: bool = Field(False, description="Answer with a zip of the table and diagnostics.json.")


@dataclass(frozen=True)
class Answer:
    """Describes the result file of a job."""

    media_type: str
    extension: str
    diagnostics: dict[str, Any]


def deliver(made: Tables | Report | str, request: Any, result: Path, stamp: dict[str, Any]) -> Answer:
    if isinstance(made, str):
        # A label from JSON can hold half of a surrogate pair, which UTF-8 cannot.
        result.write_bytes(made.encode(errors="replace"))
        return Answer("text/html; charset=utf-8", "html", {})
    if isinstance(made, Report):
        diagnostics = made.as_json() | {"timings": current().timings}
        result.write_bytes(json_bytes(diagnostics))
        return Answer("application/json", "json", diagnostics)
    return _write_tables(made, request, result, stamp)


def _write_tables(made: Tables, fields: OutputFields, result: Path, stamp: dict[str, Any]) -> Answer:
    output, diagnostics = fields.output or made.origin.format, made.diagnostics.as_json() | stamp
    timings = {"timings": current().timings}
    with stage("write", until=1), result.open("wb") as sink:
        if len(made.by_name) == 1 and not fields.bundle:
            write_table(made.by_name["data"], made.origin, output, diagnostics | timings, sink)
            diagnostics["warnings"] = warnings_so_far()
            return Answer(media_type(output, made.origin), output, diagnostics | timings)
        with zipfile.ZipFile(sink, "w") as archive:
            for name, table in made.by_name.items():
                with archive.open(_member(f"{name}.{output}"), "w", force_zip64=True) as member:
                    write_table(table, made.origin, output, diagnostics, cast(BinaryIO, member))
            diagnostics["warnings"] = warnings_so_far()
            # Without timings, so that the bytes repeat.
            archive.writestr(_member("diagnostics.json"), json_bytes(diagnostics))
    return Answer("application/zip", "zip", diagnostics | timings)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member


def diagnostics_header(diagnostics: dict[str, Any]) -> str:
    """One line of ASCII JSON under 2 KB. The longest parts give way until it fits."""
    keys: tuple[str, ...] = ("method", "params", "rows", "class_counts", "mu", "kernel")
    keys += ("threshold", "prior_correction") if diagnostics.get("bags") else ()
    summary = {key: diagnostics[key] for key in keys if key in diagnostics}
    summary["warnings"] = list(dict.fromkeys(warning["code"] for warning in diagnostics.get("warnings", [])))
    while len(line := _ascii_json(summary)) > HEADER_BYTES:
        summary["truncated"] = True
        key = max(summary, key=lambda key: len(_ascii_json(summary[key])))
        if key == "params" and summary[key]:
            longest = max(summary[key], key=lambda name: len(_ascii_json(summary["params"][name])))
            summary[key] = {name: value for name, value in summary[key].items() if name != longest}
        else:
            del summary[key]
    return line


def _ascii_json(value: Any) -> str:
    return json.dumps(value, separators=(",", ":")).replace("\x7f", "\\u007f")
