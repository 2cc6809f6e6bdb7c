"""SMOTE + Tomek links (Batista, Bazzan and Monard, 2003): oversample, then drop both ends of every link."""

from rebalance.methods.clean import tomek
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method, Step
from rebalance.methods.over import smote


def smote_tomek(params: smote.SmoteParams) -> list[Step]:
    return [Step.of(smote.METHOD, params), Step.of(tomek.METHOD, params, clean_minority=True)]


METHOD = Method(
    "smote-tomek",
    "combined",
    f"SMOTE, then drops both rows of every Tomek link. {SEARCH_COST}",
    smote.SmoteParams,
    steps=smote_tomek,
)
