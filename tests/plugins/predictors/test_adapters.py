"""Each way to hand over a classifier or a regressor."""

from pathlib import Path
from unittest import mock

import joblib
import numpy as np
import pandas as pd
import pytest
import skops.io
import torch
from lightgbm import LGBMClassifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_diabetes
from sklearn.ensemble import GradientBoostingClassifier, RandomForestClassifier, RandomForestRegressor
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.svm import SVC, LinearSVC
from xgboost import XGBClassifier

import scanner
from models import auc_of, digit_groups, figures
from people import QUICK, pair, people, pipeline
from sensors import serving

LOSS = ["membership.loss"]
MEMBERS, OTHERS = digit_groups(200, 200)
DIGITS = {"members": MEMBERS, "non_members": OTHERS}
FOREST = RandomForestClassifier(10, random_state=0).fit(*MEMBERS)
INSIDE, OUTSIDE = people(300, 0), people(300, 1)
TABLES = {"members": INSIDE, "non_members": OUTSIDE, "label": "income"}


def to_onnx(*arguments, **options):
    """skl2onnx 1.20 imports two estimators that scikit-learn 1.10 has dropped. No test converts them."""
    dropped = {name: type(name, (), {}) for name in ("PassiveAggressiveClassifier", "PassiveAggressiveRegressor")}
    with mock.patch.multiple("sklearn.linear_model", create=True, **dropped):
        import skl2onnx
    return skl2onnx.to_onnx(*arguments, **options)


def scores(target, groups=DIGITS, **arguments):
    report = scanner.scan(target=target, **groups, probes=LOSS, **arguments)
    return np.exp(-np.exp(-report.to_frame().sort_values(["group", "row"]).score.to_numpy()))


def test_the_default_scan_of_a_forest_in_one_line():
    report = scanner.scan(target=FOREST, **DIGITS, out="run")
    found = {finding.name: finding.metrics["auc"].value for finding in report.results[0].findings}
    assert (report.verdict, len(found)) == ("leak", 9)
    assert min(found["membership.rmia (online)"], found["membership.lira (online)"]) > found["membership.loss"] + 0.04
    assert found["membership.nn"] > 0.65
    frame = report.to_frame()
    assert frame.group[:200].eq("members").all()
    assert frame.score[:200].is_monotonic_decreasing
    assert pd.read_csv("run/records.csv").row.tolist() == frame.row.tolist()
    assert "<iframe" in report._repr_html_()


def test_a_pipeline_over_text_gives_one_result_from_frames_pairs_and_files():
    model = pipeline(INSIDE)
    INSIDE.to_csv("in.csv", sep=";", decimal=",")
    OUTSIDE.iloc[::-1, ::-1].rename(columns=str.upper).to_excel("out.xlsx", index=False)
    ways = [
        TABLES,
        {"members": pair(INSIDE), "non_members": pair(OUTSIDE.iloc[:, ::-1])},
        {"members": "in.csv", "non_members": "out.xlsx", "label": "Income"},
    ]
    first, *others = (scanner.scan(target=model, **groups, probes=QUICK) for groups in ways)
    assert first.results[0].utility.value == model.score(*pair(OUTSIDE))
    assert auc_of(first) > 0.65
    assert all(figures(other) == figures(first) for other in others)


def test_words_are_given_to_the_model_as_it_learnt_them():
    padded = INSIDE.assign(job=" " + INSIDE.job)
    assert scores(pipeline(padded), TABLES) == pytest.approx(scores(pipeline(INSIDE), TABLES))


@pytest.mark.parametrize("padding", ["", " "])
def test_a_file_with_spaces_after_its_commas_reaches_a_function_as_that_learnt_it(padding):
    model = pipeline(INSIDE.assign(job=padding + INSIDE.job))
    for name, frame in (("in.csv", INSIDE), ("out.csv", OUTSIDE)):
        Path(name).write_text(
            frame.drop(columns="region").assign(region=frame.region).to_csv(index=False).replace(",", ", ")
        )
    function = lambda frame: model.predict_proba(frame.assign(region=frame.region.str.strip()))  # noqa: E731
    files = {"members": "in.csv", "non_members": "out.csv", "label": "income"}
    assert scores(function, files) == pytest.approx(scores(pipeline(INSIDE), TABLES))


@pytest.mark.parametrize(
    "values", [[True, False, np.nan], ["0", "1", "3+"], ["0", "1", "?"], [1.0, 2.0], ["a", None, "b"]], ids=str
)
def test_a_column_reaches_the_model_as_pandas_had_it(values):
    frames = [frame.assign(job=pd.Series(values * 300, dtype=object)[:300]) for frame in (INSIDE, OUTSIDE)]
    if None not in values:
        for name, frame in zip(("in.csv", "out.csv"), frames, strict=True):
            frame.to_csv(name, index=False)
        frames = ["in.csv", "out.csv"]
    expected, seen = pd.read_csv("in.csv").job if None not in values else frames[0].job, []
    scores(lambda frame: seen.append(frame.job) or frame.age / 100, TABLES | dict(zip(TABLES, frames, strict=False)))
    assert (seen[-1].dtype, set(map(repr, seen[-1]))) == (expected.dtype, set(map(repr, expected)))


def test_documents_an_id_that_is_dropped_and_a_column_that_one_group_leaves_empty():
    texts = [
        (frame.job + " " + frame.region + " aged" + frame.age.astype(str), frame.income) for frame in (INSIDE, OUTSIDE)
    ]
    reader = make_pipeline(TfidfVectorizer(), RandomForestClassifier(5, random_state=0)).fit(*texts[0])
    report = scanner.scan(target=reader, members=texts[0], non_members=texts[1], probes=QUICK)
    assert report.results[0].utility.value == reader.score(*texts[1])

    inside, outside = INSIDE.assign(id=range(300), note="new"), OUTSIDE.assign(id=range(300, 600), note=np.nan)
    columns = make_column_transformer((OneHotEncoder(), ["job"]), ("passthrough", ["age"]))
    model = make_pipeline(columns, RandomForestClassifier(5, random_state=0)).fit(*pair(inside))
    report = scanner.scan(target=model, members=inside, non_members=outside, label="income", probes=QUICK)
    assert report.results[0].utility.value == model.score(*pair(outside))


def test_no_report_names_a_unit_or_holds_a_pair_of_lists():
    frames = [frame.assign(patient=[f"Person{n % 6}" for n in range(300)]) for frame in (INSIDE, OUTSIDE)]
    report = scanner.scan(
        target=pipeline(INSIDE), members=frames[0], non_members=frames[1], label="income", unit="patient", probes=LOSS
    )
    assert "Person" not in report.model_dump_json()
    report = scanner.scan(target=FOREST, members=[part.tolist() for part in MEMBERS], non_members=OTHERS, probes=LOSS)
    assert report.recipe["data"]["members"] == "<tuple in memory>"


@pytest.mark.filterwarnings("ignore")
def test_a_class_too_rare_for_a_copy_of_the_target_does_not_stop_the_scan():
    keep = (MEMBERS[1] != 3) | (np.cumsum(MEMBERS[1] == 3) <= 5)
    members, others = tuple(part[keep] for part in MEMBERS), tuple(part[OTHERS[1] != 3] for part in OTHERS)
    model = CalibratedClassifierCV(RandomForestClassifier(2), cv=5).fit(*members)
    assert len(scanner.scan(target=model, members=members, non_members=others, probes=QUICK).results[0].findings) == 1


def test_a_column_that_the_model_needs_is_named():
    groups = {name: frame.drop(columns="job") for name, frame in (("members", INSIDE), ("non_members", OUTSIDE))}
    with pytest.raises(scanner.InputError, match=r"missing.*job"):
        scanner.scan(target=pipeline(INSIDE), **groups, label="income")


def test_exposure_shows_the_region_that_is_learnt_by_heart_and_names_no_rare_value():
    inside = INSIDE.assign(job=INSIDE.job.mask(INSIDE.index == 5, "astronaut"))
    settings = {"data.attributes": ["region", "job", "age"]}
    report = scanner.scan(
        target=pipeline(inside), **TABLES | {"members": inside}, probes=QUICK, settings=settings, out="run"
    )
    found = {(one.attribute, one.value): one.metrics["auc"] for one in report.results[0].exposure}
    assert found["region", "south"].low > found["region", "north"].high
    assert [attribute for attribute, _ in found] == ["class"] * 2 + ["region"] * 2 + ["job"] * 3 + ["age"] * 4
    assert "astronaut" not in Path("run/report.json").read_text() + Path("run/report.html").read_text()
    assert scanner.rescore("run").results[0].exposure == report.results[0].exposure
    metrics = report.results[0].target_metrics
    assert metrics["overfitting_gap"].value == metrics["utility_on_tested"].value - metrics["utility"].value


@pytest.mark.parametrize("make", [XGBClassifier, lambda **options: LGBMClassifier(verbose=-1, n_estimators=20)])
def test_boosters_with_columns_of_categories(make):
    typed = [
        f.astype({"job": "category", "region": "category"}).assign(income=(f.income == "low") * 1)
        for f in (INSIDE, OUTSIDE)
    ]
    model = make(enable_categorical=True, n_estimators=20).fit(*pair(typed[0]))
    report = scanner.scan(target=model, members=typed[0], non_members=typed[1], label="income", probes=QUICK)
    assert report.results[0].utility.value == model.score(*pair(typed[1]))
    assert auc_of(report) > 0.53


@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(max_iter=20),
        SVC(decision_function_shape="ovo"),
        GradientBoostingClassifier(n_estimators=2),
        LGBMClassifier(verbose=-1, n_estimators=3),
        XGBClassifier(n_estimators=3, early_stopping_rounds=2),
        GridSearchCV(RandomForestClassifier(3), {"max_depth": [2, 8]}, cv=2),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_other_estimators_are_copied_for_their_siblings(model):
    model.fit(*MEMBERS, **({"eval_set": [OTHERS], "verbose": False} if isinstance(model, XGBClassifier) else {}))
    (result,) = scanner.scan(target=model, **DIGITS, probes=QUICK).results
    assert result.utility.value == pytest.approx(model.score(*OTHERS), abs=0.011)
    assert (result.errors, len(result.findings)) == ([], 1)


def siblings_of(target, register, **arguments):
    seen = []
    probe = lambda context, options: seen.extend(context.siblings(2)) or scanner.Evidence(np.zeros(400))  # noqa: E731
    register(scanner.ProbeSpec, "spy", probe, siblings=lambda options: 2)
    scanner.scan(target=target, **DIGITS, probes=["spy"], **arguments)
    return seen


def test_no_sibling_keeps_a_frozen_part_of_the_target(register):
    model = CalibratedClassifierCV(FrozenEstimator(FOREST)).fit(*digit_groups(400, 200)[1])
    assert siblings_of(model, register)[0].model.facts["model"] == "RandomForestClassifier"


def test_a_shadow_may_have_other_settings_another_model_and_size(register):
    (stump, _) = siblings_of(FOREST, register, shadow={"parameters": {"max_depth": 1}, "size": 150})
    assert len(stump.members) == 150
    assert (stump.model.predict(stump.members).argmax(axis=1) == stump.members.y).mean() < 0.8
    assert scanner.scan(target=FOREST, **DIGITS, probes=QUICK, shadow={"architecture": "linear"}).verdict == "leak"
    with pytest.raises(scanner.InputError, match=r"shadow: parameters.*max_dept"):
        scanner.scan(target=FOREST, **DIGITS, shadow={"parameters": {"max_dept": 1}})


def test_a_regressor_with_whole_numbers_for_labels():
    inputs, labels = load_diabetes(return_X_y=True)
    order = np.random.default_rng(0).permutation(440)
    members, others = ((inputs[rows], labels[rows]) for rows in order.reshape(2, -1))
    model = RandomForestRegressor(10, random_state=0).fit(*members)
    report = scanner.scan(target=model, members=members, non_members=others)
    found = {finding.name: finding.metrics["auc"].value for finding in report.results[0].findings}
    assert (report.verdict, report.target["kind"]) == ("leak", "regressor")
    assert report.results[0].utility.value == pytest.approx(model.score(*others), abs=0.02)
    assert min(found["membership.rmia (online)"], found["membership.lira (online)"]) > found["membership.loss"] + 0.03


@pytest.mark.parametrize(("zipmap", "batch"), [(True, None), (False, None), (False, 7)])
def test_onnx_with_a_list_of_maps_or_a_fixed_batch(zipmap, batch):
    exported = to_onnx(FOREST, MEMBERS[0][:1].astype(np.float32), options={"zipmap": zipmap})
    if batch:
        exported.graph.input[0].type.tensor_type.shape.dim[0].dim_value = batch
    Path("model.onnx").write_bytes(exported.SerializeToString())
    assert scores("model.onnx") == pytest.approx(scores(FOREST), abs=1e-5)


def test_onnx_with_an_input_for_each_column_and_built_in_references():
    inside, outside = (frame.drop(columns="hours") for frame in (INSIDE, OUTSIDE))
    columns = make_column_transformer((OneHotEncoder(), ["job", "region"]), remainder="passthrough")
    model = make_pipeline(columns, RandomForestClassifier(10, random_state=0)).fit(*pair(inside))
    example = pair(inside)[0].astype({"age": "float32", "job": object, "region": object})
    Path("model.onnx").write_bytes(to_onnx(model, example).SerializeToString())
    groups = {"members": inside, "non_members": outside, "label": "income"}
    assert scores("model.onnx", groups) == pytest.approx(scores(model, groups), abs=1e-5)
    assert auc_of(scanner.scan(target="model.onnx", **groups, probes=QUICK)) > 0.58


def test_skops_opens_freely_and_a_pickle_only_on_trust():
    skops.io.dump(FOREST, "model.skops")
    joblib.dump(FOREST, "model.joblib")
    assert scores("model.skops").tolist() == scores("model.joblib", trust_code=True).tolist() == scores(FOREST).tolist()
    with pytest.raises(scanner.InputError, match="--trust-code"):
        scores("model.joblib")


def test_an_endpoint_gets_each_row_once_with_its_text_and_gaps():
    model = pipeline(INSIDE)

    def respond(body, number):
        rows = pd.DataFrame(body["inputs"], columns=pair(INSIDE)[0].columns).astype({"hours": float})
        return {"probabilities": model.predict_proba(rows).tolist()}

    with serving(respond) as server:
        report = scanner.scan(target=server.url, **TABLES, probes=LOSS + QUICK)
    assert report.results[0].utility.value == model.score(*pair(OUTSIDE))
    assert report.target["queries"] == "600"


def train(inputs, labels):
    network = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(64, 32), torch.nn.ReLU(), torch.nn.Linear(32, 10))
    optimizer = torch.optim.Adam(network.parameters(), 0.05)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), labels).backward()
        optimizer.step()
    return network


def test_a_torch_module_live_exported_and_on_images():
    torch.manual_seed(0)
    pictures = {
        name: (np.rint(x * 255 / 16).reshape(-1, 1, 8, 8).astype("f") / 255, y) for name, (x, y) in DIGITS.items()
    }
    network = train(*map(torch.tensor, pictures["members"]))
    expected = scores(network, pictures)
    right = network(torch.tensor(pictures["members"][0])).softmax(1)[range(200), MEMBERS[1]]
    assert expected[:200] == pytest.approx(right.detach().numpy(), abs=1e-5)
    torch.export.save(torch.export.export(network, (torch.zeros(4, 1, 8, 8),)), "model.pt2")
    assert scores("model.pt2", pictures, trust_code=True) == pytest.approx(expected, abs=1e-4)

    for name, (images, labels) in pictures.items():
        np.savez(name, images=images, labels=labels)
    files = {name: f"{name}.npz" for name in pictures}
    assert scores({"model": network, "mean": [0], "std": [1]}, files) == pytest.approx(expected, abs=0.05)
    with pytest.raises(scanner.InputError, match=r"target\.mean"):
        scores(network, files)

    first, second = (
        scanner.scan(target={"model": network, "train": train}, **pictures, probes=QUICK) for _ in range(2)
    )
    assert auc_of(first) > 0.58
    assert figures(first) == figures(second)
    with pytest.raises(scanner.InputError, match="a new model"):
        scanner.scan(target={"model": network, "train": lambda x, y: network}, **pictures, probes=QUICK)


def test_a_training_function_in_a_recipe_needs_trust():
    with pytest.raises(scanner.InputError, match="--trust-code"):
        scanner.scan(target={"model": FOREST, "train": "os:getcwd"}, **DIGITS)


def test_a_built_in_model_is_trained_on_the_members():
    report = scanner.scan(target={"kind": "classifier", "architecture": "forest"}, **TABLES, probes=LOSS)
    assert report.results[0].target_metrics["utility_on_tested"].value > 0.98
