"""Says which new rows could not be real. It shares no code with the product: it only reads two data frames.

A row is impossible if it breaks a rule that every real row obeys, in the whole table or in the row's class.
Each check yields a description, and the new rows that fail it.
"""

from itertools import combinations, permutations

import numpy as np
import pandas as pd

FEW = 20  # values, for a column to count as levels
EXPECTED = 12  # rows that chance would have put where there are none
FEWEST_IN_CLASS = 50


def impossible_rows(real, new, target):
    """Whether each new row breaks a rule, and how many break each."""
    broken, reasons = np.zeros(len(new), bool), {}
    scopes = [("", real, np.ones(len(new), bool))]
    for label, own in real.groupby(target):
        if len(own) >= FEWEST_IN_CLASS and (new[target] == label).any():
            scopes.append((f"class {label}: ", own, (new[target] == label).to_numpy()))
    for scope, own, asked in scopes:
        own, made = own.drop(columns=target), new[asked].drop(columns=target)
        checks = [bounds, levels, steps, gaps, packed] if not scope else []
        for check in [*checks, orders, formulas, fixings, pairs]:
            for reason, failed in check(own, made):
                if (failed := np.asarray(failed, bool)).any():
                    reasons[scope + reason] = int(failed.sum())
                    broken[np.flatnonzero(asked)[failed]] = True
    return broken, reasons


def copies(real, new):
    """Whether each new row equals a real one."""
    known = pd.util.hash_pandas_object(pd.concat([real, new]), index=False).to_numpy()
    return np.isin(known[len(real) :], known[: len(real)])


def numeric(real):
    return [name for name in real if real[name].dtype.kind in "iuf" and real[name].nunique() > 1]


def decimals(values):
    values = values.dropna().to_numpy(float)
    return next((d for d in range(9) if np.allclose(values, values.round(d), rtol=1e-12, atol=0)), None)


def bounds(real, new):
    for name in numeric(real):
        yield f"range of {name}", (new[name] < real[name].min()) | (new[name] > real[name].max())


def levels(real, new):
    for name in real:
        if name not in numeric(real[[name]]) or real[name].nunique() <= min(FEW, len(real) / 10):
            yield f"values of {name}", ~new[name].isin(real[name]) & new[name].notna()


def steps(real, new):
    for name in numeric(real):
        if (digits := decimals(real[name])) is not None and real[name].nunique() > 10:
            whole = np.rint(real[name].dropna().to_numpy(float) * 10**digits).astype(np.int64)
            step = np.gcd.reduce(whole - whole[0])
            counted = (new[name] * 10.0**digits - whole[0]) / step
            yield f"step of {name}", (counted - counted.round()).abs() > 1e-3


def gaps(real, new):
    """A repeated value at either end, with a gap beside it that is wide for the column."""
    for name in numeric(real):
        counts = real[name].value_counts().sort_index()
        for values, repeats in ((counts.index, counts.iloc[0]), (counts.index[::-1], counts.iloc[-1])):
            if len(values) > FEW and repeats >= max(3, 0.005 * len(real)):
                low, high = sorted(values[:2])
                if high - low > 5 * np.median(np.abs(np.diff(values[1:12]))):
                    yield f"gap beside {values[0]} in {name}", (new[name] > low) & (new[name] < high)


def packed(real, new):
    def valid(values, form, width):
        text = values.dropna().round().astype("int64").astype(str).str.zfill(width)
        return pd.to_datetime(text, format=form, errors="coerce").notna() & (text.str.len() == width)

    for name in numeric(real):
        if decimals(real[name]) == 0 and real[name].nunique() > 4 and real[name].median() > 300:
            for form, width in (("%Y%m", 6), ("%Y%m%d", 8), ("%H%M", 4)):
                seen = real[name].drop_duplicates()
                if (width > 4 or (seen % 100).nunique() > 30) and valid(seen, form, width).all():
                    yield f"{name} as {form}", ~valid(new[name], form, width).reindex(new.index, fill_value=True)


def orders(real, new):
    shuffled = real.sample(frac=1, random_state=0)
    for a, b in permutations(numeric(real), 2):
        lesser = real[a].to_numpy(float)
        if not (lesser > real[b].to_numpy(float)).any() and (lesser > shuffled[b].to_numpy(float)).sum() >= EXPECTED:
            yield f"{a} <= {b}", new[a] > new[b]


FORMS = {
    "{}": lambda a, b, c: a,
    "{} + {}": lambda a, b, c: a + b,
    "{} - {}": lambda a, b, c: a - b,
    "{} * {}": lambda a, b, c: a * b,
    "{} / {}": lambda a, b, c: a / b,
    "100 * {} / {}": lambda a, b, c: 100 * a / b,
    "{} + {} + {}": lambda a, b, c: a + b + c,
}


def formulas(real, new):
    names = [name for name in numeric(real) if real[name].nunique() > 4]
    if not names:
        return
    known, made = real[names].to_numpy(float).T, new[names].to_numpy(float).T
    units = np.array([0 if (d := decimals(real[name])) is None else 10.0**-d for name in names])

    def off(results, values, unit):
        return (np.abs(results - values) > 0.501 * unit + 1e-6 * np.abs(results)) & np.isfinite(values)

    for text, form in FORMS.items():
        count = text.count("{}")
        for inputs in (permutations if count == 2 else combinations)(range(len(names)), count):
            padded = [*inputs, 0, 0][:3]
            with np.errstate(all="ignore"):
                fitting = ~off(known[:, :24], form(*known[padded, :24]), units[:, None]).any(axis=1)
                for result in set(np.flatnonzero(fitting)) - set(inputs):
                    values, own, unit = form(*known[padded]), known[result], units[result]
                    if not off(own, values, unit).any() and off(own[::-1], values, unit).mean() > 0.3:
                        reason = f"{names[result]} = {text.format(*(names[i] for i in inputs))}"
                        yield reason, off(made[result], form(*made[padded]), unit)


def coded(real, new, names):
    both = {name: pd.factorize(pd.concat([real[name], new[name]]), use_na_sentinel=False)[0] for name in names}
    return {name: (codes[: len(real)], codes[len(real) :]) for name, codes in both.items()}


def fixings(real, new):
    """One column by another whose values repeat."""
    real = real.drop_duplicates()
    codes = coded(real, new, real.columns)
    for key in (name for name in real if 1 < real[name].nunique() <= len(real) / 5):
        for name in real.columns.drop(key):
            (keys, asked), (values, given) = codes[key], codes[name]
            table = np.full(max(keys.max(), asked.max()) + 1, -1)
            table[keys] = values
            if (table[keys] == values).all() and np.bincount(values).max() < 0.9 * len(real):
                yield f"{name} by {key}", (table[asked] >= 0) & (table[asked] != given)


def pairs(real, new):
    """Levels that never meet. A number with many values has three: zero, missing and any other."""

    def states(frame):
        many = [name for name in numeric(real) if real[name].nunique() > FEW]
        return frame.assign(**{name: (frame[name] != 0).astype(int) + frame[name].isna() for name in many})

    known, made = states(real), states(new)
    codes = coded(known, made, [name for name in known if 1 < known[name].nunique(dropna=False) <= 60])
    for a, b in combinations(codes, 2):
        (first, new_first), (second, new_second) = codes[a], codes[b]
        height, width = max(first.max(), new_first.max()) + 1, max(second.max(), new_second.max()) + 1
        counts = np.bincount(first * width + second, minlength=height * width).reshape(height, width)
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / len(real)
        yield f"pairs of {a} and {b}", ((counts == 0) & (expected >= EXPECTED))[new_first, new_second]
