"""Each kind of target and of column has its report, its summary and its preview."""

import re

import numpy as np
import pytest

from rebalance.cli.summaries import print_summary
from rebalance.cli.terminal import Terminal
from rebalance.operations.report import report_fields
from tests.front_doors.kinds import FIELDS, ROWS, TABLES
from tests.front_doors.test_report import dots
from tests.support import run

OWN_FIELDS = {
    "resample/random-over": {"test_size": 0.25},
    "resample/random-under": {},
    "diagnose": {},
    "compare": {"model": "logistic", "methods": ["random-over"], "folds": 2, "repeats": 1},
    "resample/auto": {"model": "logistic", "budget": 6},
}
# What the report and the summary must say of a table, and the metric that ranks methods on it.
SAID = {
    "amounts": ("Rows in the rare range", "sera"),
    "flags": ("MeanIR", "macro_f1"),
    "tags": ("SCUMBLE", "macro_f1"),
    "subgroups": ("sex=f", "g_mean"),
    "text": ("note (text)", "g_mean"),
    "vectors": ("embedding (vector, 8 wide)", "g_mean"),
}


def drawn(operation, data, fields):
    found = run(operation, data, **fields).diagnostics
    return run("report", data, **report_fields(operation, fields, found)).content.decode(), found


@pytest.mark.parametrize("operation", OWN_FIELDS)
@pytest.mark.parametrize("kind", TABLES)
def test_every_operation_on_every_kind_has_a_report_and_a_summary(kind, operation, capsys):
    html, found = drawn(operation, TABLES[kind], FIELDS[kind] | OWN_FIELDS[operation])
    print_summary(Terminal(stderr=False), operation, found)
    said, metric = SAID[kind]
    for text in (html, capsys.readouterr().out):
        assert (metric if operation == "compare" else said) in text
        assert not re.search(r"\b(nan|None)\b|<u>arts</|>\s*<u>", text)
    if operation.startswith("resample/"):
        rows = found["rows"]
        assert dots(html) == (rows["input"] - rows["removed"], rows["added"], rows["removed"])


@pytest.mark.parametrize(
    ("kind", "method"),
    [("amounts", "smogn"), ("amounts", "relevance-weight"), ("tags", "mlsmote"), ("subgroups", "reweighing")],
)
def test_the_methods_of_one_kind_are_drawn_with_their_effect(kind, method):
    html, found = drawn(f"resample/{method}", TABLES[kind], FIELDS[kind] | {"effect": True, "model": "logistic"})
    assert dots(html)[1] == found["rows"]["added"]
    assert re.search(rf"{SAID[kind][1]}</th>.*(better|worse|same)", html)
    assert ('id="relevance"' in html, 'id="subgroups"' in html) == (kind == "amounts", kind == "subgroups")


def test_a_sparse_table_too_large_to_make_dense_is_drawn():
    rng = np.random.default_rng(0)
    cells = (np.sort(rng.choice(500_000, 20, replace=False)) + 1 for _ in range(600))
    text = "".join(f"{int(row % 6 == 0)} {' '.join(f'{i}:1' for i in own)}\n" for row, own in enumerate(cells))
    html, found = drawn("resample/smote", text, {"target": "label"})
    assert dots(html) == (600, found["rows"]["added"], 0)
    assert "features (sparse" in html


def test_a_preview_shows_what_each_column_would_be_as_a_target_and_as_a_feature():
    def last_and_first(kind):
        columns = run("preview", TABLES[kind]).diagnostics["columns"]
        return columns[-1], columns[0]

    prices = TABLES["amounts"]["price"].to_numpy()
    assert last_and_first("amounts")[0]["histogram"]["counts"] == np.histogram(prices, 30)[0].tolist()
    topics = TABLES["tags"]["topics"].to_pylist()
    counts = {name: sum(name in cell for cell in topics) for name in FIELDS["flags"]["target"]}
    assert last_and_first("tags")[0]["labels"] == counts
    assert [last_and_first(kind)[1]["role"] for kind in ("text", "vectors")] == ["text", "vector"]
    assert sum(last_and_first("text")[0]["classes"].values()) == ROWS
