"""SMOTE + ENN (Batista, Prati and Monard, 2004): oversample, then edit every class."""

from rebalance.methods.clean import enn
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method, Step
from rebalance.methods.over import smote


class SmoteEnnParams(smote.SmoteParams):
    enn_k: enn.VoterCount = 3
    rule: enn.Rule = "all"


def smote_enn(params: SmoteEnnParams) -> list[Step]:
    return [Step.of(smote.METHOD, params), Step.of(enn.METHOD, params, clean_minority=True, k=params.enn_k)]


METHOD = Method(
    "smote-enn",
    "combined",
    f"SMOTE, then drops rows of any class that their neighbours disagree with. {SEARCH_COST}",
    SmoteEnnParams,
    steps=smote_enn,
)
