"""Generated tables and damaged files, for the property test and for benchmarks/fuzz.py."""

import csv
import gzip
import io
from functools import cache

from rebalance.errors import RebalanceError
from tests.support import SAMPLE, resample

CELLS = [
    *["", " ", "NA", "?", "0", "-1", "007", "1.5", "1,5", "1.234", "1,234", "1,234.5", "1e400", "-inf", "nan", "5%"],
    *["$3", "€ 4", "9" * 19, "9" * 39, "true", "FALSE", "2024-02-29", "2024-02-30", "01/02/2024", "13.1.24", "12:30"],
    *["0000-01-01", "9999-12-31 23:59:59.999999999", "2024-01-01T00:00:00+99:99", "3 Sept. 2020", "11:59 pm", "٣"],
    *[
        "a",
        "é",
        "北",
        "a b",
        '"',
        'a"b',
        "a,b",
        "a;b",
        "a\nb",
        "a\r",
        "\t",
        "#",
        "=1",
        "y",
        "sep=;",
        "\x1a",
        "\x85",
        "ſ",
    ],
]
SPLICES = [b'"', b",", b";", b"\t", b" ", b"\n", b"\r", b"\0", b"\xff", b"\xef\xbb\xbf", b"#", b"y", b"\n\n", b",,,"]
FIELDS = [
    *[{}] * 8,
    *({"output": output} for output in ("csv", "parquet", "arrow", "xlsx", "json")),
    *({"delimiter": mark} for mark in ("space", ";", "\\", "]")),
    *[{"header": False, "target": "c1"}, {"header": True}, {"decimal": ","}, {"date_order": "ymd"}],
    *[{"missing": ["0"]}, {"numeric": ["a"]}, {"categorical": ["a"]}, {"time_column": "a"}, {"provenance": True}],
    *[{"encoding": "utf-16"}, {"encoding": "latin-1"}, {"label_case": "merge"}, {"scale": "none"}],
]


def random_rows(rng):
    """A header and rows whose columns each draw on a few of the awkward cells."""
    pools = [rng.sample(CELLS, rng.randint(1, 4)) + rng.choice([[], ["1", "2", "3"]]) for _ in range(rng.randint(1, 4))]
    labels = ["p", "q", "p", "q", *rng.choices("ppq", k=rng.randint(1, 30))]
    return [[*"abcd"[: len(pools)], "y"], *([*map(rng.choice, pools), label] for label in labels)]


def as_text(rows, rng):
    text = io.StringIO()
    csv.writer(text, delimiter=rng.choice(",;\t|"), quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL])).writerows(
        rows
    )
    return text.getvalue().encode()


@cache
def sound_files():
    text = "".join(SAMPLE.read_text().replace("churned", "y").replace("months", "a").splitlines(True)[:60])
    typed = [resample("class-weight", text, output=output).content for output in ("parquet", "arrow", "xlsx")]
    arff = "@relation r\n@attribute a real\n@attribute 'b c' string\n@attribute y {p,q}\n@data\n"
    arff += "".join(f"{i},'x {i % 2}',p\n{{0 {i}.5, 2 {'pq'[i % 2]}}}\n" for i in range(9))
    libsvm = "".join(f"{i % 3 // 2} 1:{i} {2 + i % 2}:0.5\n" for i in range(18))
    report = "a,b,y\n" + "".join(f"{i},2.5,{'pq'[i % 3 // 2]}\n" for i in range(9)) + "---\n36,22.5,Total\nBy: me,,\n"
    typed += [each.encode() for each in (arff, libsvm, report * 2)]
    return [text.encode(), text.encode("utf-16"), gzip.compress(text.encode(), mtime=0), *typed]


def damaged(data, rng):
    data = bytearray(data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(data) + 1)
        change = rng.randrange(4)
        if change == 0:
            del data[at : at + rng.choice([1, 9, len(data)])]
        elif change == 1:
            data[at : at + 1] = rng.randbytes(1)
        else:
            data[at:at] = rng.choice(SPLICES) if change == 2 else rng.choice(CELLS).encode()
    return bytes(data)


def try_random_file(rng):
    """True if it was resampled, False if it was refused. Anything else is a fault, and is raised."""
    data = rng.choice(sound_files()) if rng.random() < 0.3 else as_text(random_rows(rng), rng)
    data = damaged(data, rng) if rng.random() < 0.6 else data
    try:
        resample("smote", data, **rng.choice(FIELDS) | rng.choice(FIELDS))
    except RebalanceError:
        return False
    return True
