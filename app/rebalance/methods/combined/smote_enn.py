"""SMOTE + ENN (Batista, Prati and Monard, 2004): oversample, then edit every class."""

from rebalance.methods.clean import enn
from rebalance.methods.clean.enn import EnnParams, Rule, VoterCount
from rebalance.methods.costs import SEARCH_COST
from rebalance.methods.method import Method, Step
from rebalance.methods.over.smote import SmoteParams, smote_step


class SmoteEnnParams(SmoteParams):
    enn_k: VoterCount = 3
    rule: Rule = "all"


def smote_enn(params: SmoteEnnParams) -> list[Step]:
    editing = EnnParams(
        scale=params.scale,
        seed=params.seed,
        search=params.search,
        classes=params.classes,
        clean_minority=True,
        k=params.enn_k,
        rule=params.rule,
    )
    return [smote_step(params), Step(enn.METHOD, editing)]


METHOD = Method(
    "smote-enn",
    "combined",
    f"SMOTE, then drops rows of any class that their neighbours disagree with. {SEARCH_COST}",
    SmoteEnnParams,
    steps=smote_enn,
)
