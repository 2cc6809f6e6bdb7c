"""An operation's diagnostics, in a few readable lines."""

from typing import Any

from rebalance.cli.terminal import Terminal
from rebalance.operations import OPERATIONS
from rebalance.report import wording
from rebalance.report.wording import Found, figure

MOST_CLASSES, MOST_COLUMNS, MOST_WARNINGS = 20, 10, 10


def print_methods() -> None:
    rows = [
        (operation.name.removeprefix("resample/"), operation.family, operation.summary)
        for operation in OPERATIONS.values()
        if operation.family
    ]
    Terminal(stderr=False).table(["method", "family", "what it does"], rows, text_columns=3)


def print_summary(terminal: Terminal, operation: str, found: Found) -> None:
    _SUMMARIES[operation.partition("/")[0]](terminal, found)


def print_warnings(terminal: Terminal, found: Found) -> None:
    for warning in found["warnings"][:MOST_WARNINGS]:
        terminal.line(f"Warning: {warning['message']}", "yellow")
    if further := found["warnings"][MOST_WARNINGS:]:
        terminal.line(f"… and {len(further):,} more warnings, which --json lists.", "yellow")


def _classes(terminal: Terminal, columns: dict[str, dict[str, Any]]) -> None:
    counts = next(iter(columns.values()))
    rows = [
        [name, *(each.get(name, 0) for each in columns.values())]
        for name in wording.outer_classes(counts, MOST_CLASSES)
    ]
    if len(counts) > len(rows):
        rows.insert(len(rows) // 2, [f"… {len(counts) - len(rows):,} more"])
    terminal.table(["class", *columns], rows)


def _left_out(terminal: Terminal, found: Found) -> None:
    reasons = wording.columns_left_out(found)
    for name, reason in reasons[:MOST_COLUMNS]:
        terminal.line(f"Left out: {name} ({reason})")
    if further := reasons[MOST_COLUMNS:]:
        terminal.line(f"… and {len(further):,} more columns, which --json lists.")


def _resample(terminal: Terminal, found: Found) -> None:
    rows = found["rows"]
    terminal.line(
        f"{found['method']}: {rows['input']:,} rows in, {rows['output']:,} out "
        f"({rows['added']:,} added, {rows['removed']:,} removed)",
        "bold",
    )
    _classes(terminal, found["class_counts"])
    terminal.line(f"Separability μ: {figure(found['mu'])} before, {figure(found['mu_after'])} after")
    if rules := found.get("rules"):
        terminal.line(f"New rows obey {rules['count']:,} rules, and {rules['copy_share']:.1%} of them copy a real row")
    if effect := found.get("effect"):
        terminal.table([f"held out, {effect['model']}", "before", "after", ""], wording.effect_rows(effect))
    if found.get("bags"):
        terminal.line(wording.bag_rule(found))
    _left_out(terminal, found)
    terminal.line(f"Settings: {wording.settings(found['params'])}")


def _preview(terminal: Terminal, found: Found) -> None:
    terminal.line(f"{found['rows']:,} rows, {len(found['columns']):,} columns", "bold")
    rows = [
        (column["name"], column["type"], column["missing"], len(column["classes"]) if column["classes"] else "")
        for column in found["columns"]
    ]
    terminal.table(["column", "type", "missing", "classes"], rows, text_columns=2)
    if found["likely_target"] is not None:
        terminal.line(f"The likeliest target: {found['likely_target']}")


def _diagnose(terminal: Terminal, found: Found) -> None:
    terminal.line(
        f"{found['rows']['input']:,} rows. The largest class is {found['imbalance_ratio']:,.1f} times "
        f"the size of {found['minority']}.",
        "bold",
    )
    weights = {label: figure(weight) for label, weight in found["class_weights"].items()}
    _classes(terminal, {"rows": found["class_counts"]["before"], "weight": weights})
    terminal.line(f"Separability μ: {figure(found['mu'])}, with the {found['kernel']['name']} kernel")
    terminal.line("Minority rows: " + ", ".join(f"{rows:,} {kind}" for kind, rows in found["minority_types"].items()))
    _left_out(terminal, found)
    for advice in found["advice"]:
        terminal.line(f"- {advice}")


def _compare(terminal: Terminal, found: Found) -> None:
    metrics = wording.compared_metrics(found)[:3]
    rows = [
        [each["title"], *(wording.with_spread(each["scores"][name]) for name in metrics)] for each in found["results"]
    ]
    terminal.line(f"Mean ± standard deviation over {found['folds']} folds", "bold")
    terminal.table(["method", *metrics], rows)
    _left_out(terminal, found)
    terminal.line(found["recommendation"]["message"])


def _threshold(terminal: Terminal, found: Found) -> None:
    terminal.line(found["rule"], "bold")
    if scores := found.get("scores"):
        plain = found["default_scores"] or {}  # A margin has no likeliest class.
        rows = [(name, figure(plain.get(name)), figure(score)) for name, score in scores.items()]
        terminal.table(["metric", "likeliest class", "this rule"], rows)
    else:
        _classes(terminal, {"predicted": found["predicted_counts"]})


def _calibrate(terminal: Terminal, found: Found) -> None:
    how = "the class priors" if found["correction"]["kind"] == "priors" else "a fit to the labels"
    terminal.line(f"Corrected the scores of {found['rows']['input']:,} rows by {how}.", "bold")
    before, after = found["before"] or {"mean": {}}, found["after"]
    rows = [(f"mean of {label}", before["mean"].get(label), mean) for label, mean in after["mean"].items()]
    rows += [(name, before.get(name), after[name]) for name in ("brier", "log_loss") if name in after]
    terminal.table(["", "before", "after"], [(name, figure(old), figure(new)) for name, old, new in rows])


_SUMMARIES = {
    "resample": _resample,
    "preview": _preview,
    "diagnose": _diagnose,
    "compare": _compare,
    "threshold": _threshold,
    "calibrate": _calibrate,
}
