"""The first steps of every operation on a labelled table: read it, label its rows, and give each column a role."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pyarrow as pa

from rebalance.core.points import Mask
from rebalance.core.runtime import stage
from rebalance.operations.delivering import OutputFields
from rebalance.tables.features.roles import Role, infer_roles
from rebalance.tables.formats.reading import Origin, read_table
from rebalance.tables.frame import Frame, label_rows
from rebalance.tables.options import TableFields


@dataclass(frozen=True)
class Prepared:
    frame: Frame
    roles: dict[str, Role]
    origin: Origin

    def roles_within(self, rows: Mask, fields: TableFields) -> dict[str, Role]:
        """Judged again, since test rows must have no say in what counts as an identifier."""
        return infer_roles(self.frame.filter(rows), fields)

    def described(self) -> dict[str, Any]:
        return {"input": self.origin.described()}


def prepare(source: Path | pa.Table, fields: TableFields) -> Prepared:
    with stage("read", until=0.3):
        table, origin = read_table(source, fields)
        if not (isinstance(fields, OutputFields) and origin.keeps_records(fields.output)):
            table = table.without_records()
        frame = label_rows(table, fields.target, fields, origin.spellings)
        return Prepared(frame, infer_roles(frame, fields), origin)
