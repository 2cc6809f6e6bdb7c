"""Fills in the report's template."""

import hashlib
from base64 import b64encode
from dataclasses import dataclass
from functools import cache
from inspect import getmembers, isfunction
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rebalance import __version__
from rebalance.core.metrics import LOWER_IS_BETTER
from rebalance.report import charts, projection, wording
from rebalance.report.distributions import Distributions
from rebalance.report.projection import Projection
from rebalance.report.standings import standings
from rebalance.report.targets import subgroup_rates, target_histogram
from rebalance.web import FILES

if TYPE_CHECKING:
    from jinja2 import Template

TEMPLATES = Path(__file__).with_name("templates")
MEANINGS = {
    "g_mean": "Decisions: how much of each class is found",
    "pr_auc": "Ranking: how pure the top of the list is",
    "roc_auc": "Ranking, over the whole list",
    "brier": "The error of the probabilities",
    "log_loss": "The error of the probabilities, with sure mistakes counting most",
    "balanced_accuracy": "Decisions: the mean share of each class that is found",
    "accuracy": "Decisions: the share that are right",
    "f1": "Decisions: recall and precision together",
    "mcc": "Decisions: how they correlate with the labels",
    "recall": "The share of the positive class that is found",
    "precision": "The share of alarms that are right",
    "cost": "The cost of the mistakes, for each row",
    "precision_at_k": "Ranking: the share of the top k that are positive",
    "recall_at_k": "Ranking: the share of positives in the top k",
    "recall_at_fpr": "Ranking: recall, at a given rate of false alarms",
    "precision_at_recall": "Ranking: precision, at a given recall",
    "sera": "Squared error, weighed by how rare the true value is",
    "rare_rmse": "Root mean squared error on the rare range",
    "rare_mae": "Mean absolute error on the rare range",
    "rmse": "Root mean squared error on all rows",
    "mae": "Mean absolute error on all rows",
    "macro_f1": "Decisions, with each label counting alike",
    "micro_f1": "Decisions, with common labels counting more",
    "macro_pr_auc": "Ranking, with each label counting alike",
    "micro_pr_auc": "Ranking, with common labels counting more",
}


@dataclass(frozen=True)
class Pictures:
    """What is drawn from the rows themselves, or else a note on why it is not."""

    projection: Projection | None = None
    distributions: tuple[Distributions, ...] = ()
    note: str | None = None


@cache
def _style() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in (FILES["colours.css"], TEMPLATES / "report.css"))


def style_source(report: bytes | None = None) -> str:
    """Allows one style sheet in a Content-Security-Policy: today's, or that of a report, which may be older."""
    style = report.partition(b"<style>")[2].partition(b"</style>")[0] if report else _style().encode()
    return f"'sha256-{b64encode(hashlib.sha256(style).digest()).decode()}'"


def report_policy(report: bytes | None = None) -> str:
    return f"default-src 'none'; style-src {style_source(report)}; base-uri 'none'; form-action 'none'"


@cache
def _template() -> "Template":
    # Imported here, so that a worker that draws no report never loads it.
    from jinja2 import Environment, FileSystemLoader

    environment = Environment(loader=FileSystemLoader(TEMPLATES), autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= dict(getmembers(wording, isfunction))
    environment.filters |= {"count": "{:,}".format, "percent": "{:.2%}".format}
    return environment.get_template("report.html")


def render(operation: str, found: dict[str, Any], pictures: Pictures, filename: str | None, targets: list[str]) -> str:
    return _template().render(
        operation=operation,
        filename=filename,
        targets=targets,
        found=found,
        pictures=pictures,
        kernels=charts.kernel_strips(found),
        epsilon=charts.epsilon_curves(found),
        thresholds=charts.threshold_curve(found),
        standings=standings(found),
        meanings=MEANINGS,
        histogram=target_histogram(found),
        subgroups=subgroup_rates(found),
        canvas=f"0 0 {projection.WIDTH} {projection.HEIGHT}",
        lower_is_better=LOWER_IS_BETTER,
        style=_style(),
        policy=report_policy(),
        version=__version__,
    )
