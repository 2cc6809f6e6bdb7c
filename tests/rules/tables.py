"""Small tables with rules planted in them."""

import numpy as np
import pyarrow as pa

from tests.support import resample

ROWS = 400
METHODS = ["smote", "rose"]


def table(rows=ROWS, seed=0, **columns):
    """A free column, a label with a fifth in class 1, and the columns given."""
    rng = np.random.default_rng([seed, 99])
    return {"free": rng.normal(size=rows).round(4), **columns, "y": (rng.permutation(rows) % 5 == 0).astype(int)}


def new_rows(method, data, **fields):
    """The new rows as a data frame, and the result."""
    result = resample(method, data, **fields)
    return result.table.slice(len(pa.table(data))).to_pandas(date_as_object=False), result


def found(result):
    return {rule["id"]: rule for rule in result.diagnostics["rules"]["found"]}


def obeyed_only_with_rules(method, data, obeys, **fields):
    """Every new row obeys, some would not without rules, and the free column is still blended."""
    new, result = new_rows(method, data, **fields)
    assert np.all(obeys(new))
    assert not np.all(obeys(new_rows(method, data, **fields | {"rules": "none"})[0]))
    assert new["free"].isin(data["free"]).mean() < 0.15
    return new, result
