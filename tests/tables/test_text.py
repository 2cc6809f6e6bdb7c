"""Free text as a feature."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

from rebalance.tables.kinds.prose import is_prose
from tests.support import resample, run
from tests.tables.texts import HAN, LATIN, THAI, labels, roc_auc, sentences, warned

Y = labels(200, 40)
WORDS = [text.split() for text in sentences(Y)]


@pytest.mark.parametrize(
    "cells",
    [
        sentences(Y, length=4),
        [text.upper() for text in sentences(Y)],
        [text.title() for text in sentences(Y, length=8)],
        sentences(Y, HAN, "", length=4),
        sentences(Y, THAI, ""),
        sentences(Y[:60]) * 4,
        [text if i % 5 == 0 else "n/a" if i % 2 else None for i, text in enumerate(sentences(labels(400, 100)))],
        [f"Order {i} was left on the street by the {w[0]} {w[1]}" for i, w in enumerate(WORDS)],
    ],
    ids=["short", "capitals", "headlines", "chinese", "thai", "repeated", "mostly blank", "of a street"],
)
def test_sentences_are_free_text(cells):
    assert is_prose("c", pa.array(cells))


@pytest.mark.parametrize(
    "cells",
    [
        ["I do not agree with this at all", "I agree with this in part", "yes", "no", "I would rather not say"] * 40,
        [f"{w[0]} {w[1]}" for w in WORDS],
        [f"{w[0]}, Mr. {w[1]} {w[2]}".title() for w in WORDS],
        [f"{i} {w[0]} {w[1]} Street, Apt 4, North {w[2]}, New York".title() for i, w in enumerate(WORDS)],
        [f"{i} rue de la {w[0]}, 75002 {w[1]}" for i, w in enumerate(WORDS)],
        [f"東京都渋谷区{text}{i}-2-3" for i, text in enumerate(sentences(Y, HAN, "", 4))],
        [f"https://example.com/{'/'.join(w)}" for w in WORDS],
        [f"{w[0]}.{w[1]}@example.com" for w in WORDS],
        [f"{i:08x}-aaaa-bbbb-cccc-{i:012x}" for i in range(200)],
        [f"Monday {i % 28 + 1} January {1800 + i}" for i in range(200)],
    ],
    ids=["answers", "labels", "names", "addresses", "french", "japanese", "links", "mail", "uuids", "dates"],
)
def test_labels_ids_and_addresses_are_not(cells):
    assert not is_prose("c", pa.array(cells))


@pytest.mark.parametrize(("letters", "between"), [(LATIN, " "), (HAN, ""), (THAI, "")], ids=["en", "zh", "th"])
def test_text_counts_in_neighbours_and_in_mu(letters, between):
    texts = sentences(Y, letters, between, length=8)
    told, untold = (
        run("diagnose", {"t": texts, "y": y}, target="y").diagnostics
        for y in (Y, np.random.default_rng(1).permutation(Y))
    )
    assert told["columns"]["t"]["role"] == "text"
    assert told["mu"] > 1.3 * untold["mu"]
    told, untold = (each["minority_types"]["safe"] + each["minority_types"]["borderline"] for each in (told, untold))
    assert told > 20 > untold


@pytest.mark.parametrize("model", ["logistic", "boosting", "svm"])
def test_models_score_text_as_tf_idf_does(model):
    texts = sentences(np.where(np.random.default_rng(0).random(240) < 0.05, 1 - Y, Y))
    csv = "text,y\n" + "".join(f"{text},{label}\n" for text, label in zip(texts, Y, strict=True))
    theirs = cross_val_score(make_pipeline(TfidfVectorizer(), LogisticRegression()), texts, Y, scoring="roc_auc").mean()
    ours = roc_auc(run("compare", csv, target="y", model=model, methods=["none"], folds=3).diagnostics)
    assert ours > theirs - 0.05 > 0.8


@pytest.mark.parametrize("method", ["smote", "smote-nc", "adasyn", "rose", "polynom-fit-smote"])
def test_a_new_row_copies_its_parents_text_and_the_answer_says_so(method):
    texts = sentences(labels(200, 40)[::-1])
    result = resample(method, {"t": texts, "x": np.random.default_rng(0).normal(size=240) + Y, "y": Y}, provenance=True)
    assert result.table["t"].to_pylist() == [texts[row] for row in result.column("_source_row")]
    assert "'t'" in warned(result.diagnostics)["text_copied"]


def test_text_can_be_named_and_a_category_stays_one():
    columns = {"a": [w[0] for w in WORDS], "n": np.arange(240) % 9, "t": sentences(Y), "y": Y}
    found = resample("smote", columns, text=["a", "n"], categorical=["t"]).diagnostics["columns"]
    assert [found[name]["role"] for name in "ant"] == ["text", "text", "categorical"]


@pytest.mark.parametrize("cells", [[None] * 240, ["", "?!"] * 120], ids=["null", "no words"])
def test_a_named_column_may_have_no_words(cells):
    columns = {"t": pa.array(cells, pa.string()), "x": np.random.default_rng(0).normal(size=240) + 2 * Y, "y": Y}
    assert resample("smote", columns, text=["t"], test_size=0.2, effect=True).diagnostics["rows"]["added"]


def test_a_long_text_counts_no_more_than_a_short_one():
    x = np.random.default_rng(0).normal(size=240) + 3 * Y
    short, long = (
        resample("smote", {"t": sentences(0 * Y, length=length), "x": x, "y": Y}).diagnostics["mu"]
        for length in (8, 400)
    )
    assert long > 0.9 * short
