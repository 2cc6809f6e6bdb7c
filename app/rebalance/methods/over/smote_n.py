"""SMOTE-N (Chawla, Bowyer, Hall and Kegelmeyer, 2002): for tables of categories. A row and its
neighbours, by the value difference metric, vote on each cell.
"""

import numpy as np
from pydantic import Field

from rebalance.core.neighbors.value_difference import value_difference_neighbors
from rebalance.core.plan import NewRows, Plan
from rebalance.core.runtime import warn
from rebalance.core.training_set import TrainingSet
from rebalance.core.voting import voted_donors
from rebalance.errors import shown
from rebalance.methods.costs import check_pairs
from rebalance.methods.method import BagParams, Method, NeighborCount, RuleParams, SizeParams, warn_of_few_rows
from rebalance.methods.over.growth import growths
from rebalance.methods.searching import SearchParams

MOST_PAIRS = 5 * 10**10


class SmoteNParams(SearchParams, BagParams, RuleParams, SizeParams):
    k: NeighborCount = Field(5, description="How many nearest neighbours vote along with a row.")


def smote_n(data: TrainingSet, params: SmoteNParams) -> Plan:
    growing, new = growths(data, params), []
    if (classes := len(data.strata.names)) > 2:
        largest = max((len(growth.rows) for growth in growing), default=0)
        check_pairs(largest**2 * classes, MOST_PAIRS, "a class's rows, squared, times the classes")
    table = data.points()
    if numeric := table.numbers.shape[1]:
        warn(
            "numbers_copied",
            f"smote-n votes on categories only, so new rows copy their parent's numbers ({numeric} columns). "
            "Name those columns in categorical to vote on them, or use smote-nc to blend them.",
        )
    for growth in growing:
        rows = growth.rows
        warn_of_few_rows(f"Class {shown(growth.name)}", len(rows), params.k)
        places = np.arange(len(rows))
        nearest = value_difference_neighbors(table, data.labels, rows, params.k, params.seed)
        voters = rows[np.column_stack([places, nearest])]
        elections = np.repeat(places, growth.evenly())
        donors = voted_donors(table.codes, voters, elections, growth.rng)
        new.append(NewRows(rows[elections], rows[elections], np.zeros(growth.added), donors=donors))
    return Plan(new=new, details={"voted_columns": table.codes.shape[1]})


METHOD = Method(
    "smote-n",
    "over",
    "SMOTE for tables of categories: a row and its neighbours vote on each cell. "
    f"Quadratic with over two classes: a class's rows squared, times the classes, up to {MOST_PAIRS:.0e}.",
    SmoteNParams,
    smote_n,
)
