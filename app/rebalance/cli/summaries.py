"""An operation's diagnostics, in a few readable lines."""

from typing import Any

from rebalance.cli.terminal import Terminal
from rebalance.operations import OPERATIONS
from rebalance.report import wording
from rebalance.report.wording import Found, figure

MOST_CLASSES, MOST_WARNINGS = 20, 10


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
        terminal.line(f"… and {len(further):,} more, which --json lists.", "yellow")


def _classes(terminal: Terminal, found: Found, columns: dict[str, dict[str, Any]]) -> None:
    counts, spans = next(iter(columns.values())), wording.range_spans(found)
    if weights := wording.class_weights(found):
        columns = columns | {"weight": {label: figure(weight) for label, weight in weights.items()}}
    rows = [
        [f"{name}: {spans[name]}" if spans else name, *(each.get(name, 0) for each in columns.values())]
        for name in wording.outer_classes(counts, MOST_CLASSES)
    ]
    if len(counts) > len(rows):
        rows.insert(len(rows) // 2, [f"… {len(counts) - len(rows):,} more"])
    terminal.table([wording.stratum_noun(found), *columns], rows)
    if found.get("subgroups"):
        _subgroups(terminal, found)
    for name, value in wording.imbalance_facts(found) + wording.search_facts(found):
        terminal.line(f"{name}: {value}")


def _subgroups(terminal: Terminal, found: Found) -> None:
    groups, [label] = wording.outer_subgroups(found, MOST_CLASSES), wording.rarest_classes(found, 1)
    stages = [when for when in ("before", "after") if groups[0].get(when)]
    rows = [
        [
            group["name"] + " (left whole)" * bool(group.get("left_whole")),
            *(f"{group[when]['rates'].get(label, 0):.1%}" for when in stages),
        ]
        for group in groups
    ]
    if further := len(found["subgroups"]["groups"]) - len(groups):
        rows.append([f"… {further:,} more"])
    terminal.table([f"share of {label} in", *stages], rows)


def _columns(terminal: Terminal, found: Found) -> None:
    if kinds := wording.other_kinds(found):
        terminal.line(f"Also measured: {kinds}")
    left_out = wording.columns_left_out(found)
    for reason in dict.fromkeys(reason for _, reason in left_out):
        terminal.line(f"Left out: {wording.first_names([name for name, why in left_out if why == reason])} ({reason})")


def _resample(terminal: Terminal, found: Found) -> None:
    rows = found["rows"]
    terminal.line(
        f"{found['method']}: {rows['input']:,} rows in, {rows['output']:,} out "
        f"({rows['added']:,} added, {rows['removed']:,} removed)",
        "bold",
    )
    if winner := found["details"].get("winner"):
        terminal.line(f"It chose: {winner['title']}")
    if split := found.get("split"):
        terminal.line(f"Set aside to test, untouched: {split['test_rows']:,} more rows")
    _classes(terminal, found, found["class_counts"])
    if rules := found.get("rules"):
        terminal.line(f"Rules that new rows obey: {rules['count']:,}. Copies of a real row: {rules['copy_share']:.1%}")
    if effect := found.get("effect"):
        terminal.table([f"held out, {effect['model']}", "before", "after", ""], wording.score_changes(found))
    if found.get("bags"):
        terminal.line(wording.bag_rule(found))
    _columns(terminal, found)
    terminal.line(f"Settings: {wording.settings(found['params'])}")


def _preview(terminal: Terminal, found: Found) -> None:
    terminal.line(f"{found['rows']:,} rows, {len(found['columns']):,} columns", "bold")
    rows = [
        (
            column["name"],
            column["type"],
            ": ".join(column[key] for key in ("role", "reason") if column.get(key)),
            column["missing"],
            len(column.get("labels") or column["classes"] or []) or "",
        )
        for column in found["columns"]
    ]
    terminal.table(["column", "type", "role", "missing", "labels"], rows, text_columns=3)
    if found["likely_target"] is not None:
        terminal.line(f"The likeliest target: {found['likely_target']}")


def _diagnose(terminal: Terminal, found: Found) -> None:
    terminal.line(
        f"{found['rows']['input']:,} rows. The largest {wording.stratum_noun(found)} is "
        f"{found['imbalance_ratio']:,.1f} times the size of {found['minority']}.",
        "bold",
    )
    _classes(terminal, found, {"rows": found["class_counts"]["before"]})
    if kernel := found.get("kernel"):
        terminal.line(f"The kernel that separates best: {kernel['name']}")
    if types := found.get("minority_types"):
        terminal.line("Minority rows: " + ", ".join(f"{rows:,} {kind}" for kind, rows in types.items()))
    _columns(terminal, found)
    for advice in found["advice"]:
        terminal.line(f"- {advice}")


def _compare(terminal: Terminal, found: Found) -> None:
    metrics = wording.compared_metrics(found)[:3]
    rows = [
        [each["title"], *(wording.with_spread(each["scores"][name]) for name in metrics)] for each in found["results"]
    ]
    terminal.line(f"Mean ± standard deviation over {found['folds']} folds", "bold")
    terminal.table(["method", *metrics], rows)
    _columns(terminal, found)
    terminal.line(found["recommendation"]["message"])


def _threshold(terminal: Terminal, found: Found) -> None:
    terminal.line(found["rule"], "bold")
    if changes := wording.score_changes(found):
        terminal.table(["metric", "likeliest class", "this rule", ""], changes)
    else:
        _classes(terminal, found, {"predicted": found["predicted_counts"]})


def _calibrate(terminal: Terminal, found: Found) -> None:
    how = "the class priors" if found["correction"]["kind"] == "priors" else "a fit to the labels"
    terminal.line(f"Corrected the scores of {found['rows']['input']:,} rows by {how}.", "bold")
    means = [(f"mean of {label}", *figures) for label, *figures in wording.mean_scores(found)]
    terminal.table(["", "before", "after", ""], [*means, *wording.score_changes(found)])


_SUMMARIES = {
    "resample": _resample,
    "preview": _preview,
    "diagnose": _diagnose,
    "compare": _compare,
    "threshold": _threshold,
    "calibrate": _calibrate,
}
