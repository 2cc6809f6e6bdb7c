"""Finds a column that names a repeated entity, such as a patient, whose rows a split must not part."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from rebalance.core.compiled import compiled
from rebalance.core.points import Ints, Mask
from rebalance.tables.features.roles import NEARLY_ALL, is_whole, name_words
from rebalance.tables.frame import Frame
from rebalance.tables.kinds import is_scalar
from rebalance.tables.kinds.kind import Role
from rebalance.tables.numbers.reading import NumericFeature, Reading, unscaled_numbers
from rebalance.tables.parts import column_of
from rebalance.tables.table import SAMPLE_ROWS
from rebalance.tables.ticks import as_levels, decoded, is_text, to_ticks, value_type

_ENTITY = re.compile(
    "(?:patient|pat|subject|subj|participant|person|individual|respondent|member|customer|cust|client|user|account|"
    "acct|card|cc|cardholder|policy|policyholder|device|machine|sensor|unit|engine|serial|household|family|student|"
    "employee|driver|player|donor|borrower|visitor|author|speaker|session|animal)"
)
_KEY = re.compile("id|ids|uid|uuid|guid|key|no|nr|nbr|num|number|hash")
_ENTITY_KEY = re.compile(f"u?{_ENTITY.pattern}(?:{_KEY.pattern})|mrn|pid|uid|ssn|iban|imei|vin|email")
_CATEGORY = re.compile(
    "type|kind|category|cat|class|status|state|level|grade|code|zip|zipcode|postcode|postal|port|country|region|city|"
    "(?:year|month|week|day|hour|minute)s?|age|source|reason|disposition|channel|plan|brand|model|product|diagnosis|"
    "diag|icd[0-9]*|price|amount|cost|income|salary|duration|count|total"
)

FEWEST_NAMED, FEWEST_UNNAMED = 5, 20
# No entity has this share of a table's rows, as a category's usual value does.
MOST_SHARE = 0.3
# How much of the way from chance to always an unnamed entity's rows must share their label, and how surely.
LEAST_AGREEMENT, LEAST_Z = 0.4, 4
MOST_CORRELATION = 0.6  # by rank, of an unnamed entity's numbers with any other column
MOST_PAIRS = 8  # of one value, or a common one such as -1 would speak for the column
RUNS, RUN_ROWS, OUTER_COLUMNS = 32, 256, 50


@dataclass(frozen=True)
class _Pairs:
    """Rows, each with another row of its value in a column, and a row of the next value."""

    rows: Ints
    same: Ints
    next: Ints

    @classmethod
    def of(cls, values: pa.Array) -> "_Pairs":
        ranks, rng = pc.rank(values, tiebreaker="dense").to_numpy().astype(np.intp) - 1, np.random.default_rng(0)
        # Rows of one value go by lot, so that a file sorted by its label shows no agreement.
        shuffled = rng.permutation(np.flatnonzero(values.is_valid().to_numpy(zero_copy_only=False)))
        order = shuffled[np.argsort(ranks[shuffled].astype(np.min_scalar_type(len(ranks))), kind="stable")]
        ranks = ranks[order]
        sizes, paired = np.bincount(ranks), np.flatnonzero(ranks[1:] == ranks[:-1])
        paired = paired[paired - (np.cumsum(sizes) - sizes)[ranks[paired]] < MOST_PAIRS]
        following = (ranks[paired] + 1) % len(sizes)
        drawn = np.cumsum(sizes)[following] - 1 - rng.integers(sizes[following])
        return cls(order[paired], order[paired + 1], order[drawn])

    def agreement(self, labels: Ints, counted: Mask | slice = slice(None)) -> float:
        """Cohen's κ of one value's rows, where chance is what they share with the next value's. 0 if it may be luck.

        A measurement tells as much of the next value's label as of its own. A name does not.
        """
        within, between = ((labels[self.rows] == labels[other])[counted] for other in (self.same, self.next))
        pairs, gained, lost = len(within), int((within > between).sum()), int((within < between).sum())
        is_sure = gained - lost > LEAST_Z * np.sqrt(gained + lost)  # McNemar's test
        return (gained - lost) / (pairs - int(between.sum())) if is_sure else 0.0


def find_entity(frame: Frame, roles: dict[str, Role]) -> str | None:
    """By its name, or else by rows that share their label as no measurement's or category's do."""
    frame = frame.labelled()
    table = frame.table
    free = [name for name, role in roles.items() if _may_name_entities(role, table.types[name])]
    named = {name: count for name in free if (count := _named_entities(frame, name))}
    if named:  # The fewest values join the most rows: patients, and not their visits.
        return min(named, key=lambda name: named[name])
    outer = dict.fromkeys([*free[:OUTER_COLUMNS], *free[-OUTER_COLUMNS:]])
    unnamed = [name for name in outer if _has_many_repeated_values(name, column_of(table.glance, name))]
    if not unnamed:
        return None
    rows = _runs(len(table))
    sample, labels = table.gather(rows, unnamed), frame.labels[rows]
    agreements = {}
    for name in unnamed:
        pairs = _Pairs.of(decoded(column_of(sample, name)))
        if pairs.agreement(labels) >= LEAST_AGREEMENT and not _is_measure(frame, roles, rows, name):
            agreements[name] = pairs.agreement(labels, _differ_otherwise(frame, roles, rows, pairs))
    best = max(agreements, key=lambda name: agreements[name], default=None)
    return best if best is not None and agreements[best] >= LEAST_AGREEMENT else None


def _may_name_entities(role: Role, kind: pa.DataType) -> bool:
    """A column that the user leaves out of the features may still be what joins rows."""
    kind = value_type(kind)
    is_free = role.reason == "ignore" or (is_scalar(role) and not role.stated)
    is_key = pa.types.is_integer(kind) or is_text(kind) or pa.types.is_float64(kind) or pa.types.is_decimal128(kind)
    return is_free and is_key


def _named_entities(frame: Frame, name: str) -> int:
    """How many entities a column has if it is named like their key, and otherwise 0."""
    *before, last = name_words(name) or [""]
    is_key = bool(_KEY.fullmatch(last))
    subject = before[-1] if is_key and before else last
    certain = bool(_ENTITY_KEY.fullmatch(last) or (is_key and _ENTITY.fullmatch(subject)))
    # A bare `device` may hold makes, and `store_id` a few shops. They need many values.
    possible = (is_key and last.endswith("id")) or (not before and bool(_ENTITY.fullmatch(last)))
    if not (certain or possible) or _CATEGORY.fullmatch(subject):
        return 0
    values = decoded(column_of(frame.table.sample(SAMPLE_ROWS, [name]), 0)).drop_null()
    if not len(values) or not (is_text(values.type) or is_whole(values)):
        return 0
    sizes = np.bincount(as_levels(values).indices.to_numpy())
    enough = FEWEST_NAMED if certain else max(FEWEST_UNNAMED, np.sqrt(len(values)))
    repeated = enough <= len(sizes) < NEARLY_ALL * len(values) and sizes.max() <= MOST_SHARE * len(values)
    return len(sizes) if repeated else 0


def _has_many_repeated_values(name: str, glanced: pa.Array) -> bool:
    if pa.types.is_floating(glanced.type) or any(map(_CATEGORY.fullmatch, name_words(name))):
        return False
    values = decoded(glanced)
    values = values.drop_null() if values.null_count else values
    if pa.types.is_integer(values.type):
        keys = np.sort(to_ticks(values)[0]).astype(np.int64)
    else:
        levels = values.dictionary_encode()
        keys = np.sort(to_ticks(pc.rank(levels.dictionary))[0][to_ticks(levels.indices)[0]]).astype(np.int64)
    return _repeat_as_names_do(keys, MOST_SHARE * len(glanced))


@compiled
def _repeat_as_names_do(keys: Ints, most: float) -> bool:
    """Sorted keys are many, and none has over `most` rows. Only a measurement's common value has common neighbours."""
    sizes, count = np.zeros(len(keys)), 0
    for row in range(len(keys)):
        count += row == 0 or keys[row] != keys[row - 1]
        sizes[count - 1] += 1
        if sizes[count - 1] > most:
            return False
    mean = products = squares = before = largest = pairs = 0.0
    for key in range(count):
        mean, largest, pairs = mean + np.log(sizes[key]) / count, max(largest, sizes[key]), pairs + sizes[key] ** 2
    # A few usual values and a tail of rare ones are not many. The commonest may stand for "unknown".
    if (len(keys) - largest) ** 2 < FEWEST_UNNAMED * 0.6 * (pairs - largest**2):
        return False
    for key in range(count):
        offset = np.log(sizes[key]) - mean
        products, squares, before = products + offset * before, squares + offset * offset, offset
    return count >= FEWEST_UNNAMED and products <= max(0.15, 3 / np.sqrt(count)) * squares + 1e-9


def _runs(rows: int) -> Ints:
    """Runs of rows from all over the table, since an entity's rows often lie together."""
    if rows <= RUNS * RUN_ROWS:
        return np.arange(rows)
    return np.add.outer(np.arange(RUNS) * rows // RUNS, np.arange(RUN_ROWS)).ravel()


def _is_measure(frame: Frame, roles: dict[str, Role], rows: Ints, name: str) -> bool:
    """A price rises with a size, and houses of one price may be alike. Ids do so only by being given out in order."""
    numeric = [other for other, role in roles.items() if role.kind == "numeric" and other != name]
    if not pa.types.is_integer(frame.table.types[name]) or not numeric:
        return False
    part = frame.table.gather(rows, [name, *numeric[: 2 * OUTER_COLUMNS]])
    values = unscaled_numbers(part, [NumericFeature(each, Reading(roles[each].reader)) for each in part.column_names])
    if np.count_nonzero(np.diff(values[0])) < 1.5 * len(np.unique(values[0])):  # Its rows lie together.
        return False
    ranks = np.array([np.searchsorted(np.sort(column), column) for column in values], np.float64)
    with np.errstate(all="ignore"):
        return bool((np.abs(np.asarray(np.corrcoef(ranks))[0, 1:]) > MOST_CORRELATION).any())


def _differ_otherwise(frame: Frame, roles: dict[str, Role], rows: Ints, pairs: _Pairs) -> Mask:
    """Copies of a row share their label too, but are no sign of an entity."""
    features = [name for name, role in roles.items() if is_scalar(role)]
    sample, differ = frame.table.gather(rows, features[: 2 * OUTER_COLUMNS]), np.zeros(len(pairs.rows), bool)
    for place in range(sample.num_columns):
        codes = as_levels(column_of(sample, place)).indices.to_numpy()
        differ |= codes[pairs.rows] != codes[pairs.same]
    return differ
