import json
import os
import sys
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
import skops.io
from scipy import sparse
from sklearn import ensemble, linear_model, neighbors, svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.utils import check_array

from scanner import InputError
from scanner.toolkit.sources.skops_files import load_skops

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")

LABELS = np.arange(90) % 3
NUMBERS = np.random.default_rng(0).random((90, 4))
FRAME = pd.DataFrame(NUMBERS, columns=list("abcd")).assign(town=pd.Categorical(list("xyz") * 30))
SPARSE = sparse.csr_array(NUMBERS)

FOREST = ensemble.RandomForestClassifier(2, random_state=0)
BOOSTING = ensemble.GradientBoostingClassifier(n_estimators=2)
HISTOGRAMS = ensemble.HistGradientBoostingClassifier(max_iter=2)
NEIGHBOURS = neighbors.KNeighborsClassifier(leaf_size=5)
COLUMNS = make_column_transformer(
    (OneHotEncoder(), ["town"]),
    (make_pipeline(SimpleImputer(), StandardScaler()), make_column_selector(dtype_include="number")),
)


@pytest.fixture
def save(tmp_path):
    def save(model):
        skops.io.dump(model, tmp_path / "model.skops")
        return tmp_path / "model.skops"

    return save


@pytest.mark.parametrize(
    ("model", "inputs"),
    [
        (FOREST, NUMBERS),
        (ensemble.ExtraTreesRegressor(2, max_leaf_nodes=5), NUMBERS),
        (BOOSTING, NUMBERS),
        (ensemble.GradientBoostingRegressor(n_estimators=2, init=linear_model.Ridge()), NUMBERS),
        (HISTOGRAMS, FRAME),
        (ensemble.HistGradientBoostingRegressor(max_iter=2), NUMBERS),
        (ensemble.HistGradientBoostingRegressor(max_iter=2, categorical_features=[0]), (NUMBERS * 4).round()),
        (linear_model.SGDClassifier(), NUMBERS),
        (svm.SVC(), NUMBERS),
        (svm.SVC(), SPARSE),
        (svm.SVC(kernel="precomputed"), NUMBERS @ NUMBERS.T),
        (svm.SVR(), NUMBERS),
        (NEIGHBOURS, NUMBERS),
        (NEIGHBOURS, SPARSE),
        (neighbors.KNeighborsRegressor(algorithm="ball_tree", p=3), NUMBERS),
        (MLPClassifier(3, max_iter=2), NUMBERS),
        (MLPRegressor(hidden_layer_sizes=3, max_iter=2, solver="sgd"), NUMBERS),
        (CalibratedClassifierCV(GaussianNB(), cv=2), NUMBERS),
        (GridSearchCV(FOREST, {"max_depth": [1, None]}, scoring="f1_macro", cv=KFold(2)), NUMBERS),
        (make_pipeline(COLUMNS, linear_model.LogisticRegression()), FRAME),
    ],
    ids=lambda value: type(value).__name__,
)
def test_usual_models_open_without_trust_and_predict_as_before(save, model, inputs):
    model = clone(model).fit(inputs, LABELS)
    np.testing.assert_array_equal(load_skops(save(model), trust_code=False).predict(inputs), model.predict(inputs))


def root(forest):
    return forest.estimators_[-1].tree_.__getstate__()["nodes"]


def histogram_root(model):
    return model._predictors[-1][-1].nodes


def search_state(model):
    return model._tree.__getstate__()


@pytest.mark.parametrize(
    ("model", "inputs", "array", "value"),
    [
        (FOREST, NUMBERS, lambda model: root(model)["left_child"], 10**6),
        (FOREST, NUMBERS, lambda model: root(model)["right_child"], -1),
        (FOREST, NUMBERS, lambda model: root(model)["right_child"], 0),
        (FOREST, NUMBERS, lambda model: root(model)["feature"], 4),
        (FOREST, NUMBERS, lambda model: root(model)["feature"], -2),
        (make_pipeline(COLUMNS, FOREST), FRAME, lambda model: root(model[-1])["feature"], 7),
        (BOOSTING, NUMBERS, lambda model: model.estimators_[1, 2].tree_.children_left, 0),
        (HISTOGRAMS, NUMBERS, lambda model: histogram_root(model)["left"], 0),
        (HISTOGRAMS, NUMBERS, lambda model: histogram_root(model)["right"], 10**6),
        (HISTOGRAMS, NUMBERS, lambda model: histogram_root(model)["feature_idx"], 4),
        (HISTOGRAMS, FRAME, lambda model: histogram_root(model)["bitset_idx"], 99),
        (HISTOGRAMS, FRAME, lambda model: model._bin_mapper.is_categorical_, 0),
        (NEIGHBOURS, NUMBERS, lambda model: search_state(model)[1], 90),
        (NEIGHBOURS, NUMBERS, lambda model: search_state(model)[2]["idx_end"], 91),
        (NEIGHBOURS, NUMBERS, lambda model: search_state(model)[2]["is_leaf"][-1:], 0),
        (NEIGHBOURS, NUMBERS, lambda model: model._y, 3),
        (NEIGHBOURS, SPARSE, lambda model: model._fit_X.indices, 4),
        (svm.SVC(), NUMBERS, lambda model: model._n_support, -1),
        (svm.SVC(kernel="precomputed"), NUMBERS @ NUMBERS.T, lambda model: model.support_, 90),
    ],
)
def test_one_wrong_index_is_refused(save, model, inputs, array, value):
    model = clone(model).fit(inputs, LABELS)
    array(model)[0] = value
    with pytest.raises(InputError, match=r"model\.skops is damaged.*indices"):
        load_skops(save(model), trust_code=False)


@pytest.mark.parametrize(
    ("model", "inputs", "owner", "name", "value"),
    [
        (FOREST, NUMBERS, lambda model: model.estimators_[1], "n_features_in_", 1),
        (BOOSTING, NUMBERS, lambda model: model.init_, "class_prior_", np.array([0.5, 0.5])),
        (HISTOGRAMS, FRAME, lambda model: model, "_preprocessor", make_column_transformer(("drop", ["a"])).fit(FRAME)),
        (NEIGHBOURS, NUMBERS, lambda model: model, "n_samples_fit_", 91),
        (svm.SVC(), NUMBERS, lambda model: model, "_intercept_", np.zeros(1)),
        (svm.SVR(), NUMBERS, lambda model: model, "_dual_coef_", np.zeros((1, 1))),
    ],
)
def test_sizes_that_disagree_are_refused_even_with_trust(save, model, inputs, owner, name, value):
    model = clone(model).fit(inputs, LABELS)
    setattr(owner(model), name, value)
    with pytest.raises(InputError, match="indices or sizes"):
        load_skops(save(model), trust_code=True)


def test_a_replaced_method_needs_trust(save):
    model = clone(FOREST).fit(NUMBERS, LABELS)
    model.estimators_[0]._validate_X_predict = check_array
    with pytest.raises(InputError, match=r"replaces a method.*--trust-code"):
        load_skops(save(model), trust_code=False)


@pytest.mark.parametrize(("function", "cause"), [(np.sort, r"numpy\.sort"), (partial(np.add, 1), "binds")])
def test_an_unreviewed_function_opens_only_with_trust(save, function, cause):
    model = make_pipeline(FunctionTransformer(function), GaussianNB()).fit(NUMBERS, LABELS)
    with pytest.raises(InputError, match=rf"model\.skops.*{cause}.*--trust-code"):
        load_skops(save(model), trust_code=False)
    np.testing.assert_array_equal(load_skops(save(model), trust_code=True).predict(NUMBERS), model.predict(NUMBERS))


@pytest.mark.parametrize(("package", "kind"), [("xgboost", "XGBClassifier"), ("lightgbm", "LGBMClassifier")])
def test_native_boosters_open_only_with_trust(save, package, kind):
    model = getattr(pytest.importorskip(package), kind)(n_estimators=2, n_jobs=1).fit(NUMBERS, LABELS)
    with pytest.raises(InputError, match=rf"{package}.*Booster.*--trust-code"):
        load_skops(save(model), trust_code=False)
    np.testing.assert_array_equal(load_skops(save(model), trust_code=True).predict(NUMBERS), model.predict(NUMBERS))


def test_a_missing_package_is_named_and_never_imported_without_trust(save):
    path = save(GaussianNB())
    with zipfile.ZipFile(path) as archive:
        schema = json.loads(archive.read("schema.json"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("schema.json", json.dumps(schema | {"__module__": "absent_package"}))
    with pytest.raises(InputError, match="--trust-code"):
        load_skops(path, trust_code=False)
    with pytest.raises(InputError, match="needs the module absent_package"):
        load_skops(path, trust_code=True)


def test_missing_skops_is_named(save, monkeypatch):
    path = save(GaussianNB())
    monkeypatch.setitem(sys.modules, "skops.io", None)
    with pytest.raises(InputError, match="needs the module skops"):
        load_skops(path, trust_code=False)


@pytest.mark.parametrize("length", [0, 200])
def test_a_file_cut_short_is_called_damaged(save, length):
    path = save(GaussianNB())
    os.truncate(path, length)
    with pytest.raises(InputError, match=r"model\.skops is damaged"):
        load_skops(path, trust_code=False)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(InputError, match=r"absent\.skops cannot be read"):
        load_skops(tmp_path / "absent.skops", trust_code=False)


def test_a_file_without_an_estimator_is_refused(save):
    with pytest.raises(InputError, match="holds a dict"):
        load_skops(save({"weights": NUMBERS}), trust_code=False)
