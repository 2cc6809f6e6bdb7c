"""One table, saved in the ways that people save it, gives the same rows or a refusal that names the cause."""

import csv
import gzip
import io
import json
import random
import re

import pyarrow as pa
import pytest

from rebalance.errors import RebalanceError
from rebalance.tables import table as table_module
from rebalance.tables.formats import unpacking
from rebalance.tables.formats.delimited.splitting import Dialect, split
from tests.support import resample, run

HEADER = ["height", "visits", "city", "y"]


def make_rows(cities):
    rng = random.Random(0)
    return [
        [f"{rng.uniform(0, 90):.2f}", str(rng.randrange(900)), rng.choice(cities), "no" if i % 4 else "yes"]
        for i in range(60)
    ]


ROWS = make_rows(["Oslo", "New York", "NA"])


def saved(rows=ROWS, header=HEADER, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n"} | dialect).writerows([header, *rows] if header else rows)
    return text.getvalue()


def rows_of(data, **fields):
    return json.loads(resample("smote", data, output="json", **fields).content)["rows"]


def zstd(text):
    return pa.compress(text.encode(), "zstd", asbytes=True)


def each_line(text, change):
    return "".join(change(i, line) + "\n" for i, line in enumerate(text.splitlines()))


CLEAN = saved()
WAYS = {
    "semicolons": saved(delimiter=";"),
    "tabs": saved(delimiter="\t"),
    "pipes": saved(delimiter="|"),
    "decimal commas": saved(delimiter=";").replace(".", ","),
    "quoted decimal commas": saved([[row[0].replace(".", ","), *row[1:]] for row in ROWS]),
    "all quoted": saved(quoting=csv.QUOTE_ALL),
    "space after the comma": CLEAN.replace(",", ", "),
    "space before a quote": saved(quoting=csv.QUOTE_ALL).replace(",", ", "),
    "aligned spaces": each_line(
        CLEAN.replace("New York", '"New York"'), lambda _, line: "".join(f"{cell:>12}" for cell in line.split(","))
    ),
    "CRLF": saved(lineterminator="\r\n"),
    "CR": saved(lineterminator="\r"),
    "mixed line ends": each_line(CLEAN, lambda i, line: line + "\r" * (i % 2)),
    "no last line end": CLEAN.rstrip(),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "UTF-16 unmarked": CLEAN.encode("utf-16-le"),
    "gzip": gzip.compress(CLEAN.encode()),
    "zstd": zstd(CLEAN),
    "title": "Visits by city; 2024, final\n\n" + CLEAN,
    "padded title": "Visits,,,\nExported,2024-01-05,,\n,,,\n" + CLEAN,
    "title that is the target": "y,,,\n" + CLEAN,
    "title above semicolons": "Export, with y, of visits\n" + saved(delimiter=";"),
    "comments": '# height, visits, city, y\n# 5" of rain\n' + CLEAN,
    "long preamble": "# note\n" * 300 + CLEAN,
    "sep line": "sep=;\n" + saved(delimiter=";"),
    "blank rows": each_line(CLEAN, lambda i, line: line + ["", "\n", "\n,,,", "\n  "][i % 4]) + "\n\n",
    "trailing separators": each_line(CLEAN, lambda _, line: line + ",,"),
    "trailing separators on rows": each_line(CLEAN, lambda i, line: line + "," * bool(i)),
    "trailing separators on some rows": each_line(CLEAN, lambda i, line: line + "," * (i % 3)),
    "padded header": saved(header=[" height", "visits ", "city", " y "]),
}


@pytest.fixture(params=["whole", "in small pieces"])
def any_cut(request, monkeypatch):
    if request.param != "whole":
        monkeypatch.setattr(table_module, "MOST_BLOCK_ROWS", 16)
        monkeypatch.setattr(unpacking, "CHUNK_BYTES", 2302)


@pytest.mark.parametrize("way", WAYS)
def test_each_way_gives_the_same_rows_and_a_result_that_reads_the_same(way, any_cut):
    expected = rows_of(CLEAN)
    assert [list(row.values()) for row in expected[:60]] == [[float(a), int(b), c, d] for a, b, c, d in ROWS]
    assert rows_of(WAYS[way]) == expected
    assert rows_of(resample("smote", WAYS[way]).content) == expected


@pytest.mark.parametrize(
    "way", ["decimal commas", "all quoted", "space after the comma", "CRLF", "trailing separators"]
)
def test_the_result_is_the_input_and_then_rows_in_its_style(way):
    result = resample("smote", WAYS[way]).content.decode()
    assert result.startswith(WAYS[way])

    def shapes(text):
        return {"".join(c for c in line.replace("New York", "") if not c.isalnum()) for line in text.split("\n")[1:]}

    assert shapes(result) == shapes(WAYS[way])


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("utf-8", ["Zürich", "Oslo"]),
        ("utf-8", ["北京", "Zürich", "Москва", "🙂"]),
        ("cp1252", ["Zürich", "São Paulo", "Besançon"]),
        ("cp1252", ["Málaga", "Oslo"]),
        ("cp1252", ["José", "François", "Müller", "Peña"]),
        ("cp1252", ["Città", "Forlì"]),
        ("cp1252", ["£5", "3 m³"]),
        ("cp1250", ["Łódź", "Kraków", "Gdańsk"]),
        ("euc_jp", ["東京都", "さいたま市", "大阪府"]),
        ("cp1252", ["5 €", "Málaga"]),
        ("cp1251", ["Москва", "Новосибирск", "Казань"]),
        ("gb18030", ["北京市", "上海市", "广州市", "中国香港"]),
        ("cp950", ["臺北市", "高雄市", "臺中市", "新北市"]),
        ("cp932", ["東京都", "さいたま市", "大阪府", "つくば市"]),
        ("cp949", ["서울특별시", "부산광역시", "대구광역시"]),
        ("utf-16", ["北京", "Zürich"]),
    ],
)
def test_encodings_are_found_and_kept(encoding, cities, any_cut):
    text = saved([*ROWS, *ROWS, *make_rows(cities)])
    assert rows_of(text.encode(encoding)) == rows_of(text, encoding="utf-8")
    assert resample("smote", text.encode(encoding)).content.decode(encoding).startswith(text)


def test_quoted_cells_may_hold_separators_quotes_and_line_breaks(any_cut):
    cities = ['a "b", c', "two\n\nlines", "x\r\ny", "plain"]
    text = saved(make_rows(cities) * 4)
    result = resample("smote", text).content.decode()
    assert result.startswith(text)
    assert {row["city"] for row in csv.DictReader(io.StringIO(result, newline=""))} == set(cities)


def test_a_quote_inside_an_unquoted_cell_is_text():
    assert {row["city"] for row in rows_of(CLEAN.replace("Oslo", '5" pipe'))} == {'5" pipe', "New York", "NA"}


def test_an_unnamed_index_column_is_carried_along():
    text = each_line(CLEAN, lambda i, line: f"{i * i if i else ''},{line}")
    assert [list(row.values())[1:] for row in rows_of(text)] == [list(row.values()) for row in rows_of(CLEAN)]
    assert resample("smote", text).content.decode().startswith(text)


def test_without_a_header_no_row_is_lost_and_none_is_added():
    text = saved(header=None)
    result = resample("smote", text, target="c4", header=False)
    assert result.content == resample("smote", CLEAN).content.split(b"\n", 1)[1]


@pytest.mark.parametrize("names", [["0", "1", "2", "y"], ["2019", "2020", "city", "y"]])
def test_numbers_may_be_column_names(names):
    assert list(rows_of(saved(header=names))[0]) == names


@pytest.mark.parametrize(
    ("data", "fields", "code", "names"),
    [
        (saved(header=None), {}, "no_header", "header=false"),
        (saved(header=None), {"target": "yes"}, "no_header", "c1 to c4"),
        (saved(header=None), {"target": ROWS[9][1]}, "no_header", "Line 1"),
        (saved(header=None), {"target": ROWS[0][1]}, "no_header", "Line 1"),
        (saved(header=None) + CLEAN, {}, "no_header", "Line 1"),
        (CLEAN, {"target": "cty"}, "unknown_column", "Did you mean 'city'"),
        (saved(header=["a", "y", "city", "y"]), {}, "duplicate_columns", "'y'"),
        (saved([*ROWS, ["1.5", "2", "no"]]), {}, "ragged_row", "Line 62 has 3 cells"),
        ("Title\n\n" + saved([["1", "2", "a", "b", "no"], *ROWS]), {}, "ragged_row", "Line 4 has 5 cells"),
        (saved([["cm", "count", "", ""], *ROWS]), {}, "units_row", "line 2"),
        (saved([*ROWS, HEADER[::-1], *ROWS]), {}, "repeated_header", "Line 62"),
        (CLEAN + '1.5,2,"open,no\n' + saved(header=None), {}, "unclosed_quote", "Line 62"),
        (CLEAN + '1.5,2,"open,no\n1.5,2,"Oslo",no\n', {}, "unclosed_quote", "Line 62"),
        ("", {}, "empty_file", "empty"),
        ("\n \n", {}, "empty_file", "no rows"),
        ("a,y\n", {}, "empty_file", "no rows"),
        (saved(make_rows(["Zürich"])).encode("cp1252"), {"encoding": "utf-8"}, "wrong_encoding", "encoding"),
        (gzip.compress(CLEAN.encode())[:-30], {}, "damaged_file", "cut short"),
        (zstd(CLEAN)[:-30], {}, "damaged_file", "cut short"),
        (CLEAN, {"delimiter": "ab"}, "invalid_field", "semicolon"),
        (CLEAN, {"encoding": "rot13"}, "invalid_field", "cp1252"),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 25 else "",
)
def test_refusals_name_the_cause(data, fields, code, names, any_cut):
    with pytest.raises(RebalanceError, match=names) as refusal:
        resample("smote", data, **fields)
    assert refusal.value.code == code


def test_a_named_delimiter_is_used():
    assert rows_of(saved(delimiter=":"), delimiter=":") == rows_of(saved(delimiter=";"), delimiter="Semicolon")


def test_spaces_and_unicode_form_do_not_split_a_category():
    text = saved(make_rows(["Z\u00fcrich", "\uff3au\u0308rich", "Z\u00fcrich ", "Oslo"]))
    assert resample("smote", text).diagnostics["columns"]["city"]["levels"] == 2


@pytest.mark.parametrize("cities", [["Oslo", "oslo", "OSLO", "Rome"], ["Ürümqi", "ürümqi", "ÜRÜMQI", "Rome"]])
def test_letter_case_splits_a_category_only_on_request(cities):
    text = saved(make_rows(cities))
    found, clean = resample("smote", text), resample("smote", saved(make_rows([*cities[:1] * 3, "Rome"])))
    assert found.content.decode().lower() == clean.content.decode().lower()
    assert (found.diagnostics["columns"]["city"]["levels"], found.diagnostics["mu"]) == (2, clean.diagnostics["mu"])
    assert "label_case=keep" in found.warnings["levels_merged"]
    assert resample("smote", text, label_case="keep").diagnostics["columns"]["city"]["levels"] == 4


def test_a_column_that_varies_only_by_case_keeps_its_levels():
    assert resample("smote", saved(make_rows(["mW", "MW"] * 2))).diagnostics["columns"]["city"]["levels"] == 2


def test_a_stray_nul_byte_is_named():
    with pytest.raises(RebalanceError, match="NUL"):
        resample("smote", CLEAN.replace("Oslo", "Os\0lo", 1))


def test_other_tools_headers_are_read():
    rows = [[a, b, c.replace(" ", "_"), d] for a, b, c, d in ROWS]
    expected = [list(row.values()) for row in rows_of(saved(rows))]
    for delimiter in " \t,":
        assert [list(row.values()) for row in rows_of("# " + saved(rows, delimiter=delimiter))] == expected
        named = saved([[i * i, *row] for i, row in enumerate(rows)], delimiter=delimiter, quoting=csv.QUOTE_ALL)
        assert [list(row.values())[1:] for row in rows_of(named)] == expected


@pytest.mark.parametrize("cell", ["NA", '""', r'"say \"hi\", ok"', '"Hi" she said', '"a,b"', "ab  "])
@pytest.mark.parametrize("provenance", [False, True])
def test_a_copied_cell_is_written_just_as_its_original(cell, provenance):
    text = each_line(
        CLEAN, lambda _, line: re.sub("(Oslo|New York|NA)(?=,yes)", lambda _: cell, line).replace("Oslo", '"Oslo"')
    )
    lines = resample("smote", text, provenance=provenance).content.decode().splitlines()
    assert sum(f",{cell},yes" in line for line in lines) == 45


def test_sparks_escaped_quotes_are_read():
    assert 'say "hi", ok' in {row["city"] for row in rows_of(CLEAN.replace("Oslo", r'"say \"hi\", ok"'))}


@pytest.mark.parametrize("text", ["x,y,\n0,b,0\n1,a,5\n2,a,7\n", "x,y,z\n0,b,0,\n1,a,\n2,a,7\n"])
def test_added_columns_line_up(text):
    rows = list(csv.reader(io.StringIO(resample("class-weight", text, provenance=True).content.decode())))
    assert [row[3] for row in rows] == ["_synthetic", "false", "false", "false"]


@pytest.mark.parametrize("first", ["#N/A,1,Oslo,no", ",,,no", "1.5,,,"])
def test_without_a_header_an_odd_first_row_is_still_a_row(first):
    result = resample("class-weight", f"Title\n{first}\n" + saved(header=None), target="c4", header=False)
    assert result.diagnostics["rows"]["input"] == 61


def test_stray_quotes_do_not_swallow_rows():
    with pytest.raises(RebalanceError, match="Line 62"):
        resample("smote", CLEAN + '1.5,2,"big,no\n1.5,2,Oslo,no\n1.5,2,pipe 5",no\n')


def test_lone_symbols_are_western():
    names = ["Temp (°C)", "Area (m²)", "µg", "y"]
    assert list(rows_of(saved(header=names).encode("cp1252"))[0]) == names


def test_columns_of_one_name_are_read_and_go_back_under_it():
    text = saved(header=["a", "a", "a.1", "y"])
    result = resample("smote", text, provenance=True)
    assert result.content.startswith(b"a,a,a.1,y,_synthetic") and "'a.2'" in result.warnings["duplicate_columns"]
    assert [list(row.values()) for row in rows_of(text)] == [list(row.values()) for row in rows_of(CLEAN)]
    assert list(rows_of(text)[0]) == ["a", "a.2", "a.1", "y"]


@pytest.mark.parametrize("way", WAYS)
def test_preview_reads_as_the_operations_do(way):
    assert run("preview", WAYS[way]).diagnostics["columns"] == run("preview", CLEAN).diagnostics["columns"]


@pytest.mark.parametrize("fields", [{}, {"target": "c999999"}])
def test_a_million_columns_are_too_many(fields):
    with pytest.raises(RebalanceError) as refusal:
        run("preview", ",".join(f"c{i}" for i in range(10**6)) + "\n" + "1," * 10**6 + "\n", **fields)
    assert refusal.value.code == "too_many_columns"


@pytest.mark.parametrize(
    ("encoding", "cities"),
    [
        ("cp1250", ["Łódź"]),
        ("cp1250", ["Győr", "Pécs"]),
        ("cp1251", ["Київ"]),
        ("cp1253", ["Αθήνα"]),
        ("cp1254", ["İstanbul", "Eskişehir"]),
        ("euc_jp", ["東京都"]),
        ("cp1250", ["Poznań"]),
    ],
)
def test_a_few_words_are_read_right_or_the_encoding_is_asked_for(encoding, cities):
    data = saved(make_rows(cities)).encode(encoding)
    try:
        rows = rows_of(data)
    except RebalanceError as refusal:
        assert "field encoding" in refusal.detail
        rows = rows_of(data, encoding=encoding)
    assert {row["city"] for row in rows} == set(cities)


@pytest.mark.parametrize("provenance", [False, True])
def test_a_character_with_two_codes_keeps_the_one_that_it_came_in(provenance, any_cut):
    text = saved(make_rows(["東京都≒", "さいたま市", "大阪府髙"]) * 3, header=["height", "≒", "city", "y"])
    data = text.encode("cp932").replace(b"\x81\xe0", b"\x87\x90", 30).replace(b"\xee\xe0", b"\xfb\xfc")
    lines = resample("smote", data, provenance=provenance).content.splitlines()
    assert [line.split(b",")[:4] for line in lines[:181]] == [line.split(b",") for line in data.splitlines()]
    assert rows_of(data) == rows_of(text)


def test_a_character_cut_by_a_chunks_end_is_still_utf8(monkeypatch):
    text = saved([*ROWS, ["1.5", "2", "北京", "no"]])
    for cut in (1, 2, 4):
        monkeypatch.setattr(unpacking, "CHUNK_BYTES", text.index("北") + cut)
        assert rows_of(text)[60]["city"] == "北京"


def test_reading_leaves_the_csv_modules_limit_alone():
    limit = csv.field_size_limit()
    assert "x" * 200_000 in {row["city"] for row in rows_of(CLEAN.replace("Oslo", '"' + "x" * 200_000 + '"', 1))}
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize("delimiter", ",;\t")
def test_the_splitter_agrees_with_the_csv_module(delimiter):
    rng = random.Random(0)
    for _ in range(2000):
        text = (
            "".join(rng.choices(['"', '"', delimiter, "a", "é", " ", "\n", "\r\n", "\\"], k=rng.randrange(16))) + "\n"
        )
        found = split(text.encode(), Dialect(delimiter))
        # An open quote swallows the last line, and its row is not complete.
        expected = list(csv.reader(io.StringIO(text + "end\n", newline=""), delimiter=delimiter))[:-1]
        assert [found.row(i) for i in range(len(found.ends))] == [row or [""] for row in expected]


def test_preview_warns_of_a_column_that_gives_the_label_away():
    text = saved([[a, b, y.upper() + "!", y] for a, b, _, y in ROWS * 3])
    assert "'city'" in run("preview", text, target="y").warnings["label_leak"]
