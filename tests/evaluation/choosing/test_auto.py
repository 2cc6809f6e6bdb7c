"""auto keeps the contract of every method, stays in its budget, and can be reproduced."""

import numpy as np
import pytest

from rebalance.core.strata import Strata
from rebalance.evaluation.choosing.search_space import search_space
from rebalance.evaluation.trials import scoring
from tests.methods import test_contract as contract
from tests.support import SAMPLE, blobs, resample


def auto(data, **fields):
    return resample("auto", data, **{"model": "logistic"} | fields)


@pytest.mark.parametrize(
    ("promise", "arguments"),
    [
        (contract.test_kept_rows_and_types_are_exactly_the_inputs, ()),
        (contract.test_no_class_gains_a_category_and_one_hot_rows_stay_valid, (float,)),
        (contract.test_kept_csv_lines_are_untouched_and_new_cells_look_like_them, ()),
        (contract.test_rows_without_a_label_pass_through_and_have_no_say, ()),
        (contract.test_a_columns_unit_does_not_change_which_rows_are_used, ()),
        (contract.test_any_type_of_label_gives_the_same_rows, (["a", "b"],)),
        *((contract.test_tiny_and_stray_classes_survive, (s,)) for s in [(2, 1), (30, 2), (30, 8, 2, 1), (10, 10)]),
    ],
)
def test_it_keeps_the_contract(promise, arguments, monkeypatch):
    monkeypatch.setitem(contract.FIELDS, "auto", {"model": "logistic", "budget": 12})
    promise("auto", *arguments)


def test_its_bytes_repeat_at_any_thread_count(monkeypatch):
    monkeypatch.setitem(contract.FIELDS, "auto", {"budget": 6, "folds": 2})
    contract.test_bytes_repeat_at_any_thread_count_in_memory_or_on_disk("auto", "parquet", monkeypatch)


@pytest.mark.parametrize("seed", [0, 5])
def test_the_winners_parameters_make_the_same_file(seed):
    chosen = auto(SAMPLE.read_bytes(), target="churned", seed=seed, budget=30)
    winner = chosen.diagnostics["details"]["winner"]
    assert chosen.content != SAMPLE.read_bytes()
    assert (
        resample(winner["method"], SAMPLE.read_bytes(), target="churned", **winner["params"]).content == chosen.content
    )


@pytest.mark.parametrize("budget", [4, 11, 100])
def test_it_fits_no_more_than_the_budget_and_gives_the_best_the_most_folds(budget, monkeypatch):
    fits, predict = [], scoring._predicted
    monkeypatch.setattr(scoring, "_predicted", lambda *given: fits.append(1) or predict(*given))
    found = auto(blobs(300, 20, apart=0.7), budget=budget, model="knn").diagnostics
    details = found["details"]
    assert 0.7 * budget <= details["fits"] <= budget
    # The effect takes two fits a fold, and trying three bags for advice takes three more.
    assert (len(fits) - details["fits"]) / found["effect"]["folds"] in (2, 5)
    board = [(entry["folds"], entry["score"]["mean"]) for entry in details["leaderboard"]]
    assert board == sorted(board, reverse=True)
    assert details["winner"]["title"] == details["leaderboard"][0]["title"]


def test_the_metric_decides_whether_the_table_is_left_alone():
    data = blobs(600, 40, apart=0.6)
    for_brier = auto(data, metric="brier", budget=24)
    assert for_brier.diagnostics["details"]["winner"]["method"] == "none"
    assert for_brier.table.to_pydict() == {name: values.tolist() for name, values in data.items()}
    assert "no_gain" in for_brier.warnings
    counts = auto(data, budget=24).counts
    assert counts["1"] > 0.4 * counts["0"]


def test_a_table_too_small_to_judge_is_left_alone_with_a_warning():
    result = auto(blobs(30, 1))
    assert result.counts == {"0": 30, "1": 1}
    assert "Class '1' has 1" in result.warnings["not_searched"]


def test_a_large_table_is_never_searched_for_every_rows_neighbours():
    assert "enn" in search_space(Strata(("a", "b"), np.array([5_000, 500])), 30)
    assert not {"enn", "smote-enn", "tomek"} & set(
        map(str, search_space(Strata(("a", "b"), np.array([10**5, 500])), 30))
    )
