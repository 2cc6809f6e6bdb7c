"""Runs the searches for formulas. A marker such as -1 for "none" is no number to them."""

from dataclasses import replace

import numpy as np

from rebalance.tables.rules.between_columns import compound, logarithms, spans, triples, weighted
from rebalance.tables.rules.between_columns.formula import Formula
from rebalance.tables.rules.one_column.markers import marker_gaps
from rebalance.tables.rules.rule import BlendedRows
from rebalance.tables.rules.sample import Sample


def find(sample: Sample) -> list[Formula]:
    markers, plain = {}, sample
    for place, gaps in sample.once(marker_gaps).items():
        # Only those at an end of the column. A common 0 or 1 takes part in arithmetic.
        if apart := [
            marker for below, marker, above in gaps.tolist() if marker not in (0, 1) and above - below == np.inf
        ]:
            markers[sample.columns[place]] = apart
    if markers:
        values = sample.values.copy()
        for column, own in markers.items():
            values[column.place, np.isin(values[column.place], own)] = np.nan
        plain = Sample.of(sample.columns, values, sample.share, sample.searches)
    found = [*triples.find(plain), *spans.find(sample), *weighted.find(plain), *logarithms.find(plain)]
    found += compound.find(plain, tuple(found))
    real = BlendedRows.real(sample.cells)
    return [
        replace(each, markers={c: markers[c] for c in each.columns if c in markers})
        if markers and each.broken(real).any()
        else each
        for each in found
    ]
