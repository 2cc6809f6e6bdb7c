"""SMOTE + Tomek links (Batista, Bazzan and Monard, 2003): oversample, then drop both ends of every link."""

from rebalance.methods.clean import tomek
from rebalance.methods.clean.cleaning import CleaningParams
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method, Step
from rebalance.methods.over.smote import SmoteParams, smote_step


def smote_tomek(params: SmoteParams) -> list[Step]:
    cleaning = CleaningParams(
        scale=params.scale, seed=params.seed, search=params.search, classes=params.classes, clean_minority=True
    )
    return [smote_step(params), Step(tomek.METHOD, cleaning)]


METHOD = Method(
    "smote-tomek",
    "combined",
    f"SMOTE, then drops both rows of every Tomek link. {SEARCH_COST}",
    SmoteParams,
    steps=smote_tomek,
)
