"""However labels and outputs are written, the result is that of the plain form."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis.extra.numpy import arrays
from hypothesis.strategies import floats
from scipy import special
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from xgboost import XGBClassifier

import scanner
from models import auc_of, digit_groups
from people import QUICK
from scanner_plugins.predictors.tasks import log_softmax

WORDS = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
LOSS = ["membership.loss"]
MEMBERS, OTHERS = digit_groups(150, 150)


def forest(inputs, labels):
    return RandomForestClassifier(10, random_state=0).fit(inputs, labels)


def scan(target, members=MEMBERS, others=OTHERS, probes=LOSS):
    return scanner.scan(target=target, members=members, non_members=others, probes=probes)


def plain_auc(probabilities, members=MEMBERS, others=OTHERS):
    right = [probabilities(x)[np.arange(len(y)), y] for x, y in (members, others)]
    return roc_auc_score(np.arange(300) < 150, np.concatenate(right).round(12))


@given(arrays(float, (3, 4), elements=floats(-500, 500)))
def test_log_softmax_agrees_with_scipy(logits):
    assert log_softmax(logits) == pytest.approx(special.log_softmax(logits, axis=1), abs=1e-9)


@pytest.mark.parametrize(
    ("taught", "given"),
    [
        (lambda y: WORDS[y], lambda y: WORDS[y]),
        (lambda y: WORDS[y], lambda y: np.char.upper(WORDS[y])),
        (lambda y: y + 1, lambda y: y + 1),
        (lambda y: y, lambda y: y + 1),
        (lambda y: y, lambda y: np.eye(10)[y]),
        (lambda y: y * 1.0, lambda y: y.astype(str)),
    ],
)
def test_labels_as_words_from_one_or_one_hot(taught, given):
    model = forest(MEMBERS[0], taught(MEMBERS[1]))
    columns = [list(model.classes_).index(name) for name in taught(np.arange(10))]
    report = scan(model, *((x, given(y)) for x, y in (MEMBERS, OTHERS)))
    assert auc_of(report) == pytest.approx(plain_auc(lambda x: model.predict_proba(x)[:, columns]), abs=1e-9)


def test_labels_that_are_not_the_models_are_refused():
    with pytest.raises(scanner.InputError, match="do not fit"):
        scan(
            forest(MEMBERS[0], WORDS[MEMBERS[1]]), *((x, np.where(y % 2, "odd", "even")) for x, y in (MEMBERS, OTHERS))
        )


@pytest.mark.parametrize(
    "make", [lambda: RandomForestClassifier(10, random_state=0), lambda: XGBClassifier(n_estimators=8)]
)
def test_a_class_with_one_record_leaves_the_others_aligned(make, register):
    keep = (MEMBERS[1] != 3) | (np.cumsum(MEMBERS[1] == 3) == 1)
    members, others = (MEMBERS[0][keep], MEMBERS[1][keep]), tuple(part[OTHERS[1] != 3] for part in OTHERS)
    seen = []

    def probe(context, options):
        seen.extend(context.siblings(2))
        return scanner.Evidence(-context.target.loss(context.records))

    register(scanner.ProbeSpec, "spy", probe, siblings=lambda options: 2)
    assert not scan(make().fit(*members), members, others, ["spy", *QUICK]).results[0].errors
    assert sorted(3 in sibling.members.y for sibling in seen) == [False, True]
    assert all((one.model.predict(one.members).argmax(axis=1) == one.members.y).mean() > 0.9 for one in seen)


def test_a_class_that_the_model_never_met_has_probability_zero():
    members = tuple(part[MEMBERS[1] != 9] for part in MEMBERS)
    report = scan(forest(*members), members, probes=LOSS + QUICK)
    assert report.results[0].target_metrics["utility_on_tested"].value > 0.95
    losses = scan(forest(*members), members).to_frame().query("group == 'non_members'")
    assert set(np.flatnonzero(OTHERS[1] == 9)) <= set(losses.row[losses.score == losses.score.min()])


BINARY = [(x, y % 2) for x, y in (MEMBERS, OTHERS)]
LINEAR = LogisticRegression(alpha=100, max_iter=500).fit(*BINARY[0])


@pytest.mark.parametrize(
    "function",
    [
        lambda x: LINEAR.predict_proba(x)[:, 1],
        lambda x: LINEAR.predict_proba(x)[:, 1:],
        LINEAR.decision_function,
        lambda x: LINEAR.predict_log_proba(x) + 7,
        LINEAR.predict_log_proba,
        lambda x: 100 * LINEAR.predict_proba(x),
    ],
)
def test_one_column_logits_and_percentages_are_two_probability_columns(function):
    expected = scan(LINEAR, *BINARY).to_frame()
    pd.testing.assert_frame_equal(scan(function, *BINARY).to_frame(), expected)


def test_a_model_that_gives_only_labels_is_scored_by_being_right():
    model = forest(MEMBERS[0], WORDS[MEMBERS[1]])
    report = scan(model.predict, *((x, WORDS[y]) for x, y in (MEMBERS, OTHERS)))
    accuracies = [model.score(x, WORDS[y]) for x, y in (MEMBERS, OTHERS)]
    assert auc_of(report) == pytest.approx(0.5 + (accuracies[0] - accuracies[1]) / 2)


def test_saturated_probabilities_tie_and_a_tie_that_does_not_fit_finds_nobody():
    model = RandomForestClassifier(2, bootstrap=False, random_state=0).fit(*MEMBERS)
    (finding,) = scan(model).results[0].findings
    assert finding.metrics["tpr_at_1pct_fpr"].value == 0
    assert finding.metrics["tpr_at_0.1pct_fpr"].note == "needs at least 1,000 non-members"


def test_classes_in_the_wrong_order_look_misconfigured_and_naming_them_mends_it():
    training, members, others = digit_groups(400, 600, 600)
    model = forest(*training)
    backwards = {"model": lambda x: model.predict_proba(x)[:, ::-1], "kind": "classifier"}
    assert "misconfigured" in scan(backwards, members, others).summary
    assert scan(backwards | {"classes": list(range(9, -1, -1))}, members, others).verdict == "no_leak_found"


@pytest.mark.parametrize(
    ("function", "message"),
    [(lambda x: np.ones((len(x), 3)), "gives 3 outputs"), (lambda x: np.full((len(x), 10), np.nan), "NaN")],
)
def test_outputs_that_cannot_be_right_are_refused(function, message):
    with pytest.raises(scanner.InputError, match=message):
        scan(function)


def test_an_estimator_that_is_not_fitted_is_refused():
    with pytest.raises(scanner.InputError, match="not fitted"):
        scan(RandomForestClassifier())


def saved(model, records, names):
    frame = pd.DataFrame(model.predict_proba(records[0]), columns=names)
    return frame.assign(label=records[1], age=np.arange(len(frame)) % 50 + 0.5)


@pytest.mark.parametrize("names", [list(range(10)), [f"P({n})" for n in range(10)], [f"prob_{n}" for n in range(10)]])
def test_saved_predictions_score_as_the_model_does_and_say_which_checks_could_not_run(names, cli):
    model = forest(*MEMBERS)
    saved(model, MEMBERS, names).to_csv("in.csv")
    saved(model, OTHERS, names).iloc[:, ::-1].to_csv("out.csv", sep=";", decimal=",", index=False)
    result = cli("scan", "--set=target.kind=outputs", "--members=in.csv", "--non-members=out.csv", "--json")
    report = scanner.Report.model_validate_json(result.stdout)
    assert auc_of(report) == pytest.approx(plain_auc(model.predict_proba), abs=1e-9)
    assert [c.name for c in report.results[0].checks if c.status == "not_applicable"] == ["blind", "difficulty"]
    assert any("blind, difficulty" in note for note in report.results[0].notes)


@pytest.mark.parametrize(("name", "column"), [("score", 1), ("p_1", 1), ("p_0", 0)])
def test_one_saved_column_is_the_probability_of_the_class_that_it_names(name, column):
    frames = [pd.DataFrame({name: LINEAR.predict_proba(x)[:, column], "y_true": y}) for x, y in BINARY]
    assert auc_of(scan({"kind": "outputs"}, *frames)) == pytest.approx(auc_of(scan(LINEAR, *BINARY)))


def test_saved_numbers_are_a_regressors():
    truth = np.random.default_rng(0).normal(size=(2, 200))
    noise = np.random.default_rng(1).normal(size=(2, 200)) * [[0.1], [0.3]]
    frames = [pd.DataFrame({"prediction": t + e, "target": t}) for t, e in zip(truth, noise, strict=True)]
    expected = roc_auc_score(np.arange(400) < 200, -np.abs(noise).ravel())
    assert auc_of(scan({"kind": "outputs"}, *frames)) == pytest.approx(expected)


def test_saved_columns_may_start_with_their_class():
    frames = [
        pd.DataFrame(LINEAR.predict_proba(x)[:, ::-1], columns=["yes_prob", "no_prob"]).assign(
            y=np.where(y, "yes", "no")
        )
        for x, y in BINARY
    ]
    assert auc_of(scan({"kind": "outputs"}, *frames)) == pytest.approx(auc_of(scan(LINEAR, *BINARY)))


@pytest.mark.parametrize("shift", [0, 1.7])
def test_a_sound_model_of_a_rare_class_does_not_look_misconfigured(shift):
    generator = np.random.default_rng(0)
    logits = generator.normal(-1.7, 0.7, (2, 1000))
    labels = generator.random(logits.shape) < special.expit(logits)
    groups = zip(special.expit(logits + shift), labels, strict=True)
    assert scan({"kind": "outputs"}, *groups).verdict == "no_leak_found"


@pytest.mark.parametrize("other", ["customer_id", "y_pred"])
def test_saved_columns_that_could_be_anything_are_asked_for(other):
    frames = [pd.DataFrame({"prob": LINEAR.predict_proba(x)[:, 1], other: x[:, 6], "label": y}) for x, y in BINARY]
    with pytest.raises(scanner.InputError, match=r"data\.columns"):
        scan({"kind": "outputs"}, *frames)
