"""Replies that name their outputs."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

import scanner
from scanner.toolkit.sources.mapping import outputs_in
from scanner.toolkit.sources.maps import Names
from sensors import serving

PETS = Names(classes=("cat", "dog", "eel"))
NUMBERED = Names(classes=("0", "1", "2"))
SHARES = [0.7, 0.1, 0.2]


def scored(**scores):
    return [{"label": label, "score": score} for label, score in scores.items()]


@pytest.mark.parametrize(
    ("output", "names", "expected"),
    [
        ({"eel": 0.2, "Cat": 0.7, "dog": 0.1}, PETS, SHARES),
        ({"eel": -2, "cat": 7, "dog": 1}, PETS, [7, 1, -2]),
        ({"2": 0.2, "0": 0.7, "1": 0.1}, PETS, SHARES),
        ({"eel": 0.2, "cat": 0.7, "dog": 0.1}, NUMBERED, SHARES),
        (scored(cat=0.7, eel=0.2, dog=0.1), PETS, SHARES),
        (scored(cat=0.7, eel=0.2), PETS, SHARES),
        (scored(LABEL_2=0.5, LABEL_1=0.4), PETS, [0.1, 0.4, 0.5]),
        ({"label": "dog", "confidence": 0.8}, PETS, [0.1, 0.8, 0.1]),
        ({"id": 7, "label": "cat", "probabilities": SHARES}, PETS, SHARES),
        ({"label": "cat", "scores": {"dog": 0.1, "eel": 0.2, "cat": 0.7}}, PETS, SHARES),
        ({"price": 12.5}, Names(), 12.5),
        ([{"time": "noon", "b": 2, "A": 1}, {"a": 3, "b": 4}], Names(columns=("a", "b")), [[1, 2], [3, 4]]),
        ({"b": [2, 4], "a": [1, 3]}, Names(columns=("a", "b")), [[1, 2], [3, 4]]),
    ],
)
def test_outputs_are_placed_by_their_names(output, names, expected):
    np.testing.assert_allclose(outputs_in({"predictions": [output] * 2}, None, 2, names), [expected] * 2)
    np.testing.assert_allclose(outputs_in(output, None, None, names), [expected])


@pytest.mark.parametrize(
    ("output", "names", "cause"),
    [
        ({"cat": 0.5, "fox": 0.5}, PETS, "target.classes"),
        ({"cat": 5, "dog": 1}, PETS, "target.classes"),
        ({"1": 0.5, "0": 0.4}, PETS, "target.classes"),
        ({"id": 3, "score": 0.9, "version": 1}, NUMBERED, "names id, score, version"),
        ({"id": 3, "price": 12.5}, Names(), "keys id, price"),
        ({"logits": SHARES, "probabilities": SHARES}, PETS, "http.response"),
    ],
)
def test_names_that_could_mean_something_else_are_refused(output, names, cause):
    with pytest.raises(scanner.InputError, match=cause):
        outputs_in([output], None, 1, names)


def test_an_endpoint_that_ranks_its_labels_gives_the_models_own_result():
    generator = np.random.default_rng(0)
    members, others = ((generator.normal(size=(80, 4)), generator.choice(PETS.classes, 80)) for _ in range(2))
    model = RandomForestClassifier(8, random_state=0).fit(*members)

    def respond(body, number):
        rows = [scored(**dict(zip(PETS.classes, row, strict=True))) for row in model.predict_proba(body["inputs"])]
        return [sorted(row, key=lambda one: -one["score"]) for row in rows]

    def auc(target):
        report = scanner.scan(target=target, members=members, non_members=others, probes=["membership.loss"])
        return report.results[0].best().metrics["auc"].value

    with serving(respond) as server:
        assert auc(server.url) == auc(model) > 0.8
