"""The formats of this field's benchmark tables."""

import gzip
import io
import re

import numpy as np
import pytest
from scipy.io import arff
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from rebalance.errors import RebalanceError
from rebalance.tables.formats import unpacking
from tests.support import resample, run


@pytest.fixture(autouse=True)
def small_chunks(monkeypatch):
    monkeypatch.setattr(unpacking, "CHUNK_BYTES", 97)


def read(data, target="y", **fields):
    return resample("class-weight", data, target=target, output="arrow", **fields).table.to_pydict()


def test_dense_arff_is_read_as_scipy_reads_it():
    rng = np.random.default_rng(0)
    rows = [f"{rng.normal():.4f},{'?' if i == 3 else i},{i % 3},{'ab'[i % 4 == 0]}\n" for i in range(40)]
    text = "% note\n@RELATION r\n@ATTRIBUTE 'a b' REAL\n@attribute n numeric\n"
    text += "@attribute k {0,1,2}\n@attribute y {a,b}\n@DATA\n"
    expected, found = arff.loadarff(io.StringIO(text + "".join(rows)))[0], read(text + "".join(rows))
    for name in ("a b", "n"):
        np.testing.assert_array_equal(np.array(found[name], float), expected[name])
    assert (found["k"], found["y"]) == (expected["k"].astype(str).tolist(), expected["y"].astype(str).tolist())
    result = resample("smote", gzip.compress((text + "".join(rows)).encode()))
    assert result.content.startswith(b"a b,n,k,y\n") and result.content.count(b"\n") == 61
    assert (result.diagnostics["input"]["format"], result.diagnostics["columns"]["k"]["levels"]) == ("arff", 3)


def test_keels_dialect_is_read():
    text = (
        "@relation k\r\n@attribute Mcg real[0.0,1.0]\r\n@attribute Shell weight integer [1, 9]\r\n"
        "@attribute Sex{M, F}\r\n@attribute y {positive, negative}\r\n@inputs Mcg, Shell weight, Sex\r\n@outputs y\r\n"
        "@data\r\n0.5, 1, M, positive \r\n<null>, 2 , <null>, negative\r\n5.0E-4,?,F,negative"
    )
    assert read(text) == {
        "Mcg": [0.5, None, 5e-4],
        "Shell weight": [1, 2, None],
        "Sex": ["M", None, "F"],
        "y": ["positive", "negative", "negative"],
    }


SPARSE = "@relation s\n@attribute a numeric\n@attribute k {'first, one',NA}\n"
SPARSE += "@attribute s string\n@attribute y {0,1}\n@data\n"


def test_quotes_comments_and_sparse_rows():
    rows = [
        "{0 1.5, 2 'it\\'s 5%, \"ok\"', 3 1}",
        "% a comment, isn't it",
        "{}",
        "",
        '2, NA, "a\\nb", 0 % why',
        "{0 ?,1 NA}",
    ]
    assert read(SPARSE + "\n".join(rows)) == {
        "a": [1.5, 0, 2, None],
        "k": ["first, one", "first, one", "NA", "NA"],
        "s": ['it\'s 5%, "ok"', None, "a\nb", None],
        "y": ["1", "0", "0", "0"],
    }


@pytest.mark.parametrize("zero_based", [False, True])
def test_libsvm_gives_the_matrix_that_was_saved(zero_based):
    rng, sink = np.random.default_rng(0), io.BytesIO()
    x, y = rng.integers(1, 99, (40, 6)) / 4 * (rng.random((40, 6)) < 0.4), np.where(np.arange(40) % 4, -1, 1)
    x[:, 2] //= 1
    x[0], x[:-1, 5], x[-1, 5] = 0, 0, 7
    dump_svmlight_file(x, y, sink, zero_based=zero_based, comment="made up")
    names = [str(i + (not zero_based)) for i in range(6)]
    spread = resample("class-weight", sink.getvalue(), target="label", output="csv").content
    assert read(spread, "label") == {"label": y.tolist()} | dict(zip(names, x.T.tolist(), strict=True))
    result = resample("smote", sink.getvalue(), target="label").content
    grown, labels = load_svmlight_file(io.BytesIO(result), zero_based=zero_based)
    assert result.startswith(sink.getvalue()) and grown.shape == (60, 6) and (labels[40:] == 1).all()
    assert (grown[:, 2].data % 1 == 0).all() and (grown[40:].toarray() <= x[y == 1].max(axis=0)).all()


LINES = [f"{'-1' if row % 4 else '+1'} qid:{row // 9}\t3:{row}.50  2000000000:1e0 # é{row}\r\n" for row in range(40)]


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
def test_kept_libsvm_lines_come_back_byte_for_byte(packed):
    data = packed("".join(["\ufeff# about\r\n", *LINES]).encode())
    head, *kept = resample("random-under", data, target="label").content.decode().splitlines(keepends=True)
    assert head == "\ufeff# about\r\n" and len(kept) == 20 and set(kept) < set(LINES)
    new = resample("smote", data, target="label").content.decode().splitlines(keepends=True)[41:]
    assert len(new) == 20 and all(re.fullmatch(r"\+1 qid:\d 3:[\d.]+ 2000000000:1\r\n", line) for line in new)


def test_a_column_that_is_added_to_libsvm_is_a_comment():
    lines = resample("random-under", "1 1:2\n0 1:3\n" * 9 + "0 2:1\n", target="label", bags=2).content.splitlines()
    assert [line.partition(b" # ")[2] for line in lines] == [b"_bag=0"] * 18 + [b"_bag=1"] * 18


@pytest.mark.parametrize(
    ("text", "output", "said"),
    [("".join(LINES), "csv", "2,000,000,002 columns"), ("x,label\n1,a\n2,b\n5,b\n", "libsvm", "Only a LIBSVM")],
    ids=["too wide", "not libsvm"],
)
def test_an_output_that_cannot_hold_the_rows_is_refused(text, output, said):
    with pytest.raises(RebalanceError, match=said):
        resample("class-weight", text, target="label", output=output)


@pytest.mark.parametrize(
    ("text", "code", "names"),
    [
        (SPARSE + "1,NA,s,0\n1,NA,1\n", "ragged_row", "Line 8 has 3 cells"),
        (SPARSE + "1,NA,s,0\n1,NA,'s,1\n1,NA,s,0\n", "unclosed_quote", "Line 8"),
        (SPARSE + "{}\n{4 1}\n", "ragged_row", "Line 8"),
        (SPARSE + "1,NA,s,0,{0.5}\n", "ragged_row", "Weights"),
        (SPARSE + "{0 1}, {5}\n", "ragged_row", "Weights"),
        (SPARSE + "1,NA,s,0\nlots,NA,s,1\n", "stray_value", "line 8 has 'lots'"),
        (SPARSE + "1,NA,s,0\n% c\n{3 2}\n", "stray_value", "'y', line 9 has '2', which its @attribute"),
        (SPARSE.replace("string", "relational") + "{}\n", "unsupported_attribute", "'s'"),
        (SPARSE.replace("@data", ""), "damaged_file", "@data"),
        ("1 1:2\n" * 30 + "0 2:1 1:3\n" + "1 1:2\n" * 9, "damaged_file", "Line 31"),
        ("1,2 1:2\n", "damaged_file", "one label"),
        ("1 1:2\n0 20000000000:1\n", "damaged_file", "Line 2"),
    ],
    ids=range(12),
)
def test_refusals_name_the_cause(text, code, names):
    with pytest.raises(RebalanceError, match=names) as refusal:
        read(text)
    assert refusal.value.code == code


@pytest.mark.parametrize("fields", [{"missing": ["Z"]}, {"categorical": ["k"]}, {"ignore": ["k"]}])
def test_a_level_that_is_not_declared_is_let_in_as_the_refusal_says(fields):
    text = "@relation r\n@attribute x real\n@attribute k {'a}' b} % c\n@attribute y {1.0, Yes}\n@data\n"
    text += "1,'a}',1\n2,b,Yes\n3,Z,1\n"
    assert read(text, **fields)["k"] == ["a}", "b", None if "missing" in fields else "Z"]
    with pytest.raises(RebalanceError, match="'k', line 8 has 'Z'"):
        read(text)


@pytest.mark.parametrize("order", ["utf-16-le", "utf-16-be"])
def test_arff_may_be_utf_16_and_formats_that_may_not_say_so(order):
    text = "\ufeff% é\r\n@relation r\r\n@attribute x real\r\n@attribute y {sí,no}\r\n@data\r\n1.5,sí\r\n2,no\r\n"
    assert read(text.encode(order)) == {"x": [1.5, 2], "y": ["sí", "no"]}
    for other in ("1 1:2\n0 1:3\n", '{"y": 1}\n{"y": 0}\n'):
        with pytest.raises(RebalanceError, match="UTF-16"):
            read(f"\ufeff{other}".encode(order))


@pytest.mark.parametrize(("pattern", "first"), [("dd/MM/yyyy", "2020-02-01"), ("MM/dd/yyyy", "2020-01-02")])
def test_a_dates_declared_pattern_gives_its_order(pattern, first):
    text = f'@relation r\n@attribute day date "{pattern}"\n@attribute y {{a,b}}\n@data\n01/02/2020,a\n03/04/2020,b\n'
    assert run("preview", text).diagnostics["columns"][0]["examples"][0] == first


def test_libsvm_may_begin_with_a_missing_value():
    assert run("preview", "1 1:nan 2:3\n0 1:2 2:4\n").diagnostics["input"]["format"] == "libsvm"


def test_a_named_delimiter_keeps_times_of_day_from_being_libsvm():
    found = run("preview", "1 8:30\n0 9:45\n", header=False, delimiter="space").diagnostics
    assert [column["type"] for column in found["columns"]] == ["int64", "time32[s]"]
