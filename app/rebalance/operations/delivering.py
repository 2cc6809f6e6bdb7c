"""Writes an operation's result: one table, or a zip of tables with their diagnostics."""

import zipfile
from pathlib import Path
from typing import Any, BinaryIO, cast

from pydantic import Field

from rebalance.core.runtime import current, stage, warnings_so_far
from rebalance.fields import Fields
from rebalance.operations.operation import Answer
from rebalance.tables.formats.plain import json_bytes
from rebalance.tables.formats.reading import Origin
from rebalance.tables.formats.writing import OutputFormat, media_type, write_table
from rebalance.tables.table import Table


class OutputFields(Fields):
    output: OutputFormat | None = Field(None, description="The result's format. By default, the input's.")
    bundle: bool = Field(False, description="Answer with a zip of the table and diagnostics.json.")


def deliver(
    tables: dict[str, Table], origin: Origin, fields: OutputFields, diagnostics: dict[str, Any], result: Path
) -> Answer:
    """`tables` are named as in the zip, which several always get."""
    output = fields.output or origin.format
    diagnostics["timings"] = current().timings
    if len(tables) == 1 and not fields.bundle:
        [table] = tables.values()
        with stage("write", until=1), result.open("wb") as sink:
            write_table(table, origin, output, diagnostics, sink)
        return Answer(media_type(output, origin), output, diagnostics | {"warnings": warnings_so_far()})

    with zipfile.ZipFile(result, "w") as archive:
        with stage("write", until=1):
            for name, table in tables.items():
                with archive.open(_member(f"{name}.{output}"), "w", force_zip64=True) as member:
                    write_table(table, origin, output, diagnostics, cast(BinaryIO, member))
        diagnostics = diagnostics | {"warnings": warnings_so_far()}
        # Without timings, so that the bytes repeat.
        repeatable = {key: value for key, value in diagnostics.items() if key != "timings"}
        archive.writestr(_member("diagnostics.json"), json_bytes(repeatable))
    return Answer("application/zip", "zip", diagnostics)


def _member(name: str) -> zipfile.ZipInfo:
    member = zipfile.ZipInfo(name)
    member.external_attr = 0o644 << 16
    return member
