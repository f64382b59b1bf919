"""Opening an untrusted `.skops` file. skops vets the types in it, and this module what native code would index by."""

import importlib
import sys
from collections.abc import Callable
from functools import partial
from inspect import isroutine
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.ensemble._gb import BaseGradientBoosting
from sklearn.ensemble._hist_gradient_boosting.gradient_boosting import BaseHistGradientBoosting
from sklearn.neighbors import BallTree, KDTree
from sklearn.neighbors._base import NeighborsBase
from sklearn.svm._base import BaseLibSVM
from sklearn.tree import BaseDecisionTree
from sklearn.utils import check_array

from scanner import InputError

from ..archives import check_zip
from ..estimators import parts

# A file can call any name here with arguments of its choice, so none may import, evaluate or open anything.
# XGBoost and LightGBM stay out: loading hands the file's bytes to a C++ parser before anything can be checked.
# So do SciPy's distributions, which run `exec` on their own state as they load.
NAMES_BY_MODULE = {
    "functools": "partial",
    "numpy": "dtype",
    "scipy.sparse._csr": "csr_array csr_matrix",
    "sklearn._loss.loss": "HalfTweedieLoss HalfTweedieLossIdentity",
    "sklearn.calibration": "_CalibratedClassifier _SigmoidCalibration _TemperatureScaling",
    "sklearn.compose._column_transformer": "make_column_selector",
    "sklearn.ensemble._hist_gradient_boosting.predictor": "TreePredictor",
    "sklearn.feature_selection._univariate_selection": "chi2 f_classif f_regression",
    "sklearn.metrics._classification": "accuracy_score balanced_accuracy_score brier_score_loss f1_score log_loss "
    "matthews_corrcoef precision_score recall_score",
    "sklearn.metrics._dist_metrics": "ChebyshevDistance64 EuclideanDistance64 ManhattanDistance64 MinkowskiDistance64",
    "sklearn.metrics._ranking": "average_precision_score roc_auc_score",
    "sklearn.metrics._regression": "mean_absolute_error mean_squared_error r2_score root_mean_squared_error",
    "sklearn.metrics._scorer": "_MultimetricScorer _PassthroughScorer _Scorer",
    "sklearn.model_selection._split": "GroupKFold KFold RepeatedKFold RepeatedStratifiedKFold ShuffleSplit "
    "StratifiedKFold StratifiedShuffleSplit TimeSeriesSplit",
    "sklearn.neighbors._ball_tree": "BallTree",
    "sklearn.neighbors._kd_tree": "KDTree",
    "sklearn.neural_network._stochastic_optimizers": "AdamOptimizer SGDOptimizer",
    "sklearn.tree._tree": "Tree",
    "sklearn.utils._bunch": "Bunch",
    "sklearn.utils.validation": "check_array",
}
REVIEWED = [f"{module}.{name}" for module, names in NAMES_BY_MODULE.items() for name in names.split()]
TORCH_ADAPTER = "sklearn.externals.array_api_compat.torch"
TRUST = "If you trust whoever made it, pass --trust-code."


def load_skops(path: Path, *, trust_code: bool) -> Any:
    """The estimator in the file. `trust_code` admits every type, and the indices are checked all the same."""
    try:
        check_zip(path)
        skops = _skops()
        content = path.read_bytes()
        unlisted = sorted(set(skops.get_untrusted_types(data=content)) - set(REVIEWED))
        if unlisted and not trust_code:
            raise InputError(f"{path} names {', '.join(map(ascii, unlisted))}, which could run code. {TRUST}")
        model = skops.loads(content, trusted=REVIEWED + unlisted if trust_code else REVIEWED)
        if not trust_code and any(map(_is_rewired, parts(model))):
            raise InputError(
                f"{path} replaces a method or binds a function's arguments, which hides them from checks. {TRUST}"
            )
        _check(model)
        if not hasattr(model, "predict"):
            raise InputError(f"{path} holds a {type(model).__name__}, which cannot predict. Save the estimator itself.")
    except InputError:
        raise
    except ModuleNotFoundError as error:
        raise InputError(f"{path} needs the module {error.name}. Install the package that provides it.") from None
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror or error}. Check the path and the file.") from None
    except Exception as error:  # A damaged file can fail in any constructor.
        raise InputError(
            f"{path} is damaged, or is no skops file ({type(error).__name__}: {error}). "
            "Save the model again with skops.io.dump, under the scikit-learn that is installed here."
        ) from None
    return model


def _skops() -> Any:
    """Its import walks all of scikit-learn, where one package would import torch: seconds, and half a gigabyte."""
    modules: dict[str, Any] = sys.modules
    modules.setdefault(TORCH_ADAPTER, None)  # The walk passes over a package that cannot be imported.
    try:
        return importlib.import_module("skops.io")
    finally:
        if modules[TORCH_ADAPTER] is None:
            del modules[TORCH_ADAPTER]


def _is_rewired(part: Any) -> bool:
    if isinstance(part, partial):  # Histogram boosting keeps one of these for categorical inputs.
        return part.func is not check_array or bool(part.args)
    return any(isroutine(getattr(type(part), name, None)) for name in getattr(part, "__dict__", ()))


def _check(model: object) -> None:
    for part in parts(model):
        for kind, fitted, is_sound in RULES:
            if isinstance(part, kind) and hasattr(part, fitted) and not is_sound(part):
                raise ValueError(f"the indices or sizes in its {type(part).__name__} do not fit together")


def _within(indices: Any, stop: int) -> bool:
    indices = np.asarray(indices)
    return bool(np.all((indices >= 0) & (indices < stop)))


def _nodes_are_sound(splits: Any, left: Any, right: Any, features: Any, width: int) -> bool:
    """A walk from the root ends, because every child comes after its parent."""
    children, parents = np.stack([left, right])[:, splits], np.flatnonzero(splits)
    in_range = len(splits) > 0 and _within(children, len(splits)) and _within(features[splits], width)
    return in_range and bool(np.all(children > parents))


def _tree_is_sound(model: Any) -> bool:
    tree, width = model.tree_, model.n_features_in_
    left, right = tree.children_left, tree.children_right
    return (
        tree.n_features == width
        and tree.value.size > 0
        and _nodes_are_sound(left != -1, left, right, tree.feature, width)
    )


def _boosting_is_sound(model: Any) -> bool:
    """Only the first tree validates the input, and each stage writes into the array that `init_` returns."""
    stages, width = np.asarray(model.estimators_), model.n_features_in_
    _check([model.init_, stages])
    if not all(isinstance(one, BaseDecisionTree) and one.tree_.n_features == width for one in stages.flat):
        return False
    return bool(model._raw_predict_init(np.zeros((3, width))).shape == (3, stages.shape[1]))


def _histograms_are_sound(model: Any) -> bool:
    width, is_categorical = model.n_features_in_, np.asarray(model._bin_mapper.is_categorical_)
    if model._preprocessor is not None:  # The trees read its output, whose width nothing validates.
        _check(model._preprocessor)
        blank = pd.DataFrame(
            np.full((1, width), np.nan), columns=getattr(model, "feature_names_in_", None), dtype=object
        )
        width = model._preprocessor.transform(blank).shape[1]
    for tree in (tree for stage in model._predictors for tree in stage):
        nodes, bitsets = np.asarray(tree.nodes), tree.raw_left_cat_bitsets
        splits, features = nodes["is_leaf"] == 0, nodes["feature_idx"]
        by_category = splits & (nodes["is_categorical"] != 0)
        if not (
            _nodes_are_sound(splits, nodes["left"], nodes["right"], features, width)
            and bitsets.shape[1:] == (8,)
            and _within(nodes["bitset_idx"][by_category], len(bitsets))
            and is_categorical[features[by_category]].all()
        ):
            return False
    return True


def _search_tree_is_sound(tree: Any) -> bool:
    points, order, nodes, bounds, *_, metric, weights = tree.__getstate__()
    count, width = points.shape
    scales = metric.__getstate__()[1]
    return (
        np.array_equal(np.sort(order), np.arange(count))
        and len(nodes) > 0
        and _within([nodes["idx_start"], nodes["idx_end"]], count + 1)
        and _within(2 * np.flatnonzero(nodes["is_leaf"] == 0) + 2, len(nodes))
        and bounds.shape == (2 if isinstance(tree, KDTree) else 1, len(nodes), width)
        and (weights is None or len(weights) == count)
        and ("Minkowski" not in type(metric).__name__ or len(scales) in (0, width))
    )


def _neighbours_are_sound(model: Any) -> bool:
    votes_natively = hasattr(model, "classes_") and not model.outputs_2d_
    return (
        model._fit_X.shape == (model.n_samples_fit_, model.n_features_in_)
        and (model.metric != "precomputed" or model.effective_metric_ == "precomputed")
        and (not votes_natively or (len(model._y) == model.n_samples_fit_ and _within(model._y, len(model.classes_))))
    )


def _svm_is_sound(model: Any) -> bool:
    """skops trusts these by default, but libsvm takes the length of each array from another."""
    count, classes, classifies = len(model.support_), len(model._n_support), model._impl in ("c_svc", "nu_svc")
    pairs = classes * (classes - 1) // 2
    if callable(model.kernel) or model.kernel == "precomputed":
        vectors_fit = _within(model.support_, model.shape_fit_[0])
    else:
        vectors_fit = count == 0 or model.support_vectors_.shape == (count, model.n_features_in_)
    probability = classifies and getattr(model, "_effective_probability", model.probability)
    return (
        vectors_fit
        and classes >= 2
        and model._dual_coef_.size == (classes - 1) * count
        and len(model._intercept_) == pairs
        and len(model._probA) == len(model._probB) in ((pairs,) if probability else (0, pairs))
        and (not classifies or (_within(model._n_support, count + 1) and np.sum(model._n_support) == count))
    )


def _sparse_is_sound(matrix: Any) -> bool:
    matrix.check_format(full_check=True)
    return bool(np.all(np.diff(matrix.indptr) >= 0))  # SciPy skips this when the last offset is 0.


# The attribute tells a fitted estimator from the unfitted template that a search or an ensemble also keeps.
RULES: list[tuple[Any, str, Callable[[Any], bool]]] = [
    (BaseDecisionTree, "tree_", _tree_is_sound),
    (BaseGradientBoosting, "estimators_", _boosting_is_sound),
    (BaseHistGradientBoosting, "_predictors", _histograms_are_sound),
    ((KDTree, BallTree), "data", _search_tree_is_sound),
    (NeighborsBase, "_fit_X", _neighbours_are_sound),
    (BaseLibSVM, "support_vectors_", _svm_is_sound),
    ((sparse.sparray, sparse.spmatrix), "indptr", _sparse_is_sound),
]
