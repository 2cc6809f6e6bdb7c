"""The calibrate operation."""

from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rebalance.core.metrics import brier_score
from rebalance.core.points import Floats
from rebalance.core.runtime import stage, warn
from rebalance.evaluation.scores.calibration import by_priors, fit_correction, fits_better, log_loss, logits_of
from rebalance.evaluation.scores.reading import ScoreFields, Scores, read_scores, warn_of_labels
from rebalance.evaluation.scores.rescoring import with_scores
from rebalance.models.diagnostics import Report
from rebalance.operations.delivering import OutputFields
from rebalance.operations.operation import Operation, Source, Tables, describe_job


class CalibrateRequest(ScoreFields, OutputFields):
    correction: Literal["auto", "priors", "fit"] = Field(
        "auto",
        description="priors takes train_counts and true_counts; fit takes target. auto uses the priors where it has "
        "them, unless the labels show that they are wrong.",
    )

    @property
    def has_priors(self) -> bool:
        return bool(self.train_counts and self.true_counts)

    @model_validator(mode="after")
    def _has_enough(self) -> Self:
        if self.correction == "fit" and not self.target:
            raise ValueError("correction=fit takes target, the column of true labels")
        if self.correction == "priors" and not self.has_priors:
            raise ValueError("correction=priors takes both train_counts and true_counts")
        if not (self.has_priors or self.target):
            raise ValueError("Give train_counts and true_counts to correct by the priors, or target to fit to labels")
        return self


def _calibrate(source: Source, request: CalibrateRequest) -> Tables:
    with stage("read", until=0.4):
        table, origin, scores = read_scores(source, request)
    with stage("calibrate", until=0.7):
        corrected, correction = _corrected(scores, request)
        table = with_scores(table, scores, corrected)
    diagnostics = Report(
        method="calibrate",
        params={"correction": correction["kind"], "score": scores.columns},
        rows={"input": len(table), "output": len(table), "added": 0, "removed": 0},
        correction=correction,
        before=_quality(scores, scores.probabilities()) if scores.are_probabilities else None,
        after=_quality(scores, corrected),
        **describe_job(origin),
    )
    return Tables({"data": table}, origin, diagnostics)


def _corrected(scores: Scores, request: CalibrateRequest) -> tuple[Floats, dict[str, Any]]:
    if request.correction == "priors" or not request.target:
        return _by_priors(scores)
    (logits, floor), (known, labels, weights) = logits_of(scores), scores.truth()
    fit = fit_correction(logits[known], labels, weights)
    fitted = fit.apply(logits)
    if request.correction == "auto" and request.has_priors and scores.are_probabilities:
        plain, correction = _by_priors(scores)
        if not fits_better(fitted[known], plain[known], labels, weights):
            return plain, correction
        warn("priors_not_enough", "The labels show that the priors do not correct these scores, so a fit is used.")
    warn_of_labels(scores, "the fit", are_reversed=fit.slope <= 0)
    return fitted, {"kind": "fit", "slope": fit.slope, "intercepts": scores.by_name(fit.intercepts), "floor": floor}


def _by_priors(scores: Scores) -> tuple[Floats, dict[str, Any]]:
    assert scores.true_shares is not None and scores.train_shares is not None
    factors = scores.true_shares / scores.train_shares
    return by_priors(scores.probabilities(), factors), {"kind": "priors", "factors": scores.by_name(factors)}


def _quality(scores: Scores, probabilities: Floats) -> dict[str, Any]:
    report: dict[str, Any] = {"mean": scores.by_name(np.mean(probabilities, axis=0))}
    if scores.labels is not None:
        known, labels, weights = scores.truth()
        report["brier"] = brier_score(labels, probabilities[known], weights)
        report["log_loss"] = log_loss(probabilities[known], labels, weights)
    return report


CALIBRATE = Operation("calibrate", "Corrects a file of scores to the true class priors.", CalibrateRequest, _calibrate)
