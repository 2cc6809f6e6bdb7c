"""Any scikit-learn classifier, fitted to each of our bags."""

from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.utils import check_consistent_length, check_random_state, column_or_1d, get_tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_array, check_is_fitted, validate_data

from rebalance.calls.frames import frame_library
from rebalance.core.points import Floats, Ints
from rebalance.core.strata import Strata
from rebalance.errors import InvalidInputError, shown
from rebalance.evaluation.choosing.search_space import usual_bags
from rebalance.evaluation.scores.thresholds import decide
from rebalance.evaluation.trials.estimators import seeded
from rebalance.evaluation.trials.matrices import MOST_LEVELS
from rebalance.library.containers import like, to_table
from rebalance.library.local import resample
from rebalance.library.sampler import TARGET, request_fields
from rebalance.tables.results.added_columns import BAG


class BagClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Fits a copy of `estimator` to each bag, averages their probabilities, and cuts the mean at the bags' threshold.

    `method` is any that takes bags, or "auto", and `fields` are its other fields. By default the estimator is
    scikit-learn's boosted trees, and a bag has five rows of each larger class for one of the minority.
    """

    def __init__(
        self,
        estimator: Any = None,
        *,
        method: str = "random-under",
        bags: int = 10,
        ratio: float | None = None,
        fields: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.bags = bags
        self.ratio = ratio
        self.fields = fields
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        X, y = self._checked(X, reset=True), column_or_1d(y, warn=True)
        check_consistent_length(X, y)
        check_classification_targets(check_array(y, ensure_2d=False, dtype=None, input_name="y"))
        self.classes_, labels = np.unique(y, return_inverse=True)
        if len(self.classes_) < 2:
            raise ValueError("y has one class, and bags take two or more.")
        seed = int(check_random_state(self.random_state).randint(2**31 - 1))
        estimator = HistGradientBoostingClassifier() if self.estimator is None else self.estimator
        if not hasattr(estimator, "predict_proba"):
            estimator = CalibratedClassifierCV(estimator, cv=3, ensemble=False)

        features = to_table(X)
        fields = request_fields(self.method, self._fields(labels, seed), X, features.column_names)
        # The estimator will see every column, so it is judged with those that seem to give the label away.
        fields = {"model": "boosting" if self.estimator is None else estimator, "trust": features.column_names} | fields
        table = features.append_column(TARGET, pa.array(labels))
        result = resample(self.method, table, target=TARGET, bags=self.bags, **fields)
        self.diagnostics_, self.thresholds_ = result.diagnostics, _by_class(result.diagnostics, len(self.classes_))

        sizes = np.bincount(result.table[BAG].to_numpy())
        parts = (result.table.slice(start, size) for start, size in zip(sizes.cumsum() - sizes, sizes, strict=True))
        bags = [(like(X, part.drop_columns([TARGET, BAG])), self.classes_[part[TARGET].to_numpy()]) for part in parts]
        if _may_take_columns(estimator):
            try:
                self.estimators_ = self._fitted(estimator, bags, seed)
                self.estimators_[0].predict_proba(X)  # The bags may have left out every row that it cannot take.
                return self
            except (TypeError, ValueError):
                pass  # If the fault is not the columns', it shows again below.
        self.estimators_ = self._fitted(make_pipeline(_encoder(features.schema), estimator), bags, seed)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The plain mean. `diagnostics_.prior_correction` takes it back to the true class shares."""
        check_is_fitted(self)
        X = self._checked(X, reset=False)
        total = np.zeros((len(X), len(self.classes_)))
        for model in self.estimators_:
            total[:, self.classes_.searchsorted(model.classes_)] += model.predict_proba(X)
        return total / len(self.estimators_)

    def predict(self, X: Any) -> Any:
        """The class whose probability is greatest against its value in `thresholds_`."""
        decided = decide(self.predict_proba(X), self.thresholds_)
        return self.classes_[decided]

    def _checked(self, X: Any, reset: bool) -> Any:
        if frame_library(X):
            return validate_data(self, X, reset=reset, skip_check_array=True)
        return validate_data(self, X, reset=reset, dtype=[np.float64, np.float32], ensure_all_finite="allow-nan")

    def _fields(self, labels: Ints, seed: int) -> dict[str, Any]:
        """A class goes by its place in `classes_`, so that no label is read as anything else."""
        fields: dict[str, Any] = {"seed": seed, "ratio": self.ratio} | (self.fields or {})
        if "sample_weight" in fields:
            raise InvalidInputError("invalid_field", "This classifier takes no sample_weight. Use rebalance.resample.")
        if self.method == "random-under" and fields["ratio"] is None and "counts" not in fields:
            fields["ratio"] = usual_bags(Strata(tuple(map(str, self.classes_)), np.bincount(labels)))["ratio"]
        if "counts" in fields:
            fields["counts"] = {self._place(label): rows for label, rows in fields["counts"].items()}
        if "classes" in fields:
            fields["classes"] = [self._place(label) for label in fields["classes"]]
        return fields

    def _place(self, label: Any) -> int:
        if label not in (classes := self.classes_.tolist()):
            raise InvalidInputError("unknown_class", f"fields names the class {shown(label)}, which is not in y.")
        return int(classes.index(label))

    def _fitted(self, estimator: Any, bags: list[tuple[Any, Any]], seed: int) -> list[Any]:
        fits = (delayed(seeded(clone(estimator), seed + place).fit)(*bag) for place, bag in enumerate(bags))
        return list(Parallel(self.n_jobs)(fits))


def _by_class(diagnostics: Any, classes: int) -> Floats:
    if classes > 2:
        return np.array([diagnostics.threshold[str(label)] for label in range(classes)])
    is_minority = np.arange(2) == int(diagnostics.separability.minority)
    return np.where(is_minority, diagnostics.threshold, 1 - diagnostics.threshold).clip(1e-100)


def _may_take_columns(estimator: Any) -> bool:
    """One that takes no missing cell takes no category either, unless it is made of others, as a pipeline is."""
    is_composite = any(hasattr(part, "fit") for part in estimator.get_params().values())
    return bool(is_composite or get_tags(estimator).input_tags.allow_nan)


def _encoder(schema: pa.Schema) -> Any:
    """Numbers and times are filled with their median, and all else is one-hot."""
    kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal, pa.types.is_timestamp, pa.types.is_date)
    are_numbers = np.array([any(is_kind(kind) for is_kind in kinds) for kind in schema.types])
    filled = make_pipeline(FunctionTransformer(_numbers), SimpleImputer(strategy="median", keep_empty_features=True))
    one_hot = OneHotEncoder(handle_unknown="infrequent_if_exist", max_categories=MOST_LEVELS, sparse_output=False)
    return make_column_transformer(
        (filled, are_numbers), (make_pipeline(FunctionTransformer(_texts), one_hot), ~are_numbers)
    )


def _numbers(X: Any) -> Floats:
    def counted(column: Any) -> Any:
        is_time = pa.types.is_temporal(column.type)
        return column.cast(pa.timestamp("s"), safe=False).cast(pa.int64()) if is_time else column

    columns = to_table(X).columns
    return np.column_stack([counted(column).cast(pa.float64(), safe=False).to_numpy() for column in columns])


def _texts(X: Any) -> Any:
    return np.array([list(map(str, column.to_pylist())) for column in to_table(X).columns], object).T
